"""Samples that miss the model: the fit against closed forms, and the test against its level."""

import math
from functools import partial

import numpy as np
import pytest

import causalbound
from benchmarks import rejection
from causalbound.deadline import OutOfTimeError
from causalbound.errors import TooLargeError
from causalbound.statistics.fit.tails import tail
from tests.bound.test_known_answers import BOW, INSTRUMENT, rows
from tests.fit import designs

NO_HARM = {"graph": "X -> Y", "assume": ["Y(X=1) >= Y(X=0)"], "query": "P(Y(X=1) = 1)"}


def value(spec, **options):
    result = causalbound.bound(spec, **options)
    assert result.status == "ok", result.message
    assert result["query"].upper - result["query"].lower < 1e-6
    return result["query"].lower, result.fit


def test_data_that_fit_are_left_as_they_are():
    found, fit = value({**NO_HARM, "data": rows("XY", [[70, 30], [60, 40]])})
    assert found == 0.4
    assert (fit.fitted, fit.complete, fit.p_value) == (False, True, 1)


def test_an_identified_query_is_read_off_the_data_as_observed():
    found, fit = value({**NO_HARM, "data": rows("XY", [[130, 70], [70, 30]])})
    assert found == pytest.approx(0.3)
    assert fit.fitted
    assert "moved" in fit.notes[0]


def test_a_large_study_weighs_more():
    studies = [
        {"data": rows("XY", [[300, 200], [100, 400]])},
        {"data": rows("XY", [[8, 3], [3, 6]])},
    ]
    found, _ = value({"graph": BOW, "information": studies, "query": "P(X = 1, Y = 1)"})
    assert found == pytest.approx(406 / 1020, abs=1e-5)


def test_a_broken_independence_gives_the_product_of_the_conditionals():
    counts = np.array([[[40, 10], [12, 18]], [[15, 6], [20, 39]]])
    found, fit = value({"graph": "X -> M -> Y", "data": rows("XMY", counts), "query": "E[Y(X=1)]"})
    mediator, outcome = counts[1].sum(1) / counts[1].sum(), counts.sum(0)
    assert found == pytest.approx(mediator @ (outcome[:, 1] / outcome.sum(1)))
    assert fit.fitted


def test_a_clear_misfit_is_refused_with_its_constraint_unless_the_level_is_zero():
    spec = {**NO_HARM, "data": rows("XY", [[100, 200], [200, 100]])}
    result = causalbound.bound(spec)
    assert result.status == "falsified"
    assert "Y(X=1) >= Y(X=0)" in result.message
    assert "(p " in result.message
    assert value(spec, significance=0)[0] == pytest.approx(1 / 3)


@pytest.mark.parametrize(("treated", "status"), [(0.299, "ok"), (0.28, "falsified")])
def test_probabilities_may_miss_by_their_rounding_only(treated, status):
    data = rows("XY", [[0.7, 0.3], [round(1 - treated, 3), treated]], "prob")
    spec = {**NO_HARM, "information": [{"distribution": "P(Y | do(X))", "data": data}]}
    assert causalbound.bound(spec).status == status


def test_survey_weights_count_for_their_effective_size():
    cells = rows("XY", [[20, 25], [25, 20]])
    units = [{"X": c["X"], "Y": c["Y"], "w": 1000} for c in cells for _ in range(c["count"])]
    weighted = {**NO_HARM, "information": [{"data": units, "weight": "w"}]}
    assert value(weighted)[1].p_value == value({**NO_HARM, "data": cells})[1].p_value


def test_a_broken_verma_constraint_is_found():
    data = rows("WZXY", np.rint(1e5 * rejection.napkin_joint(direct=0.1)).astype(int))
    graph = "W -> Z -> X -> Y; W <-> X; W <-> Y"
    assert (
        causalbound.bound({"graph": graph, "data": data, "query": "ATE(X, Y)"}).status
        == "falsified"
    )


def test_thin_strata_are_counted():
    counts = np.stack([np.full((2, 2, 2), 20), np.full((2, 2, 2), 2)])
    spec = {"graph": INSTRUMENT, "covariates": ["C"], "data": rows("CZXY", counts)}
    (note,) = causalbound.bound({**spec, "query": "ATE(X, Y)"}).fit.notes
    assert "4 strata of C, Z (2 with fewer than 20 units)" in note


def test_strata_are_counted_when_the_treatment_has_missing_cells():
    data = [*rows("CXY", np.full((2, 2, 2), 4)), {"C": 0, "X": "NA", "Y": 1, "count": 9}]
    spec = {"graph": "X -> Y", "covariates": ["C"], "data": data, "query": "P(Y = 1)"}
    (note,) = causalbound.bound(spec).fit.notes
    assert "2 strata of C (1 with fewer than 20 units)" in note


@pytest.mark.parametrize(
    ("make", "n"),
    [
        (partial(rejection.instrument, arms=rejection.ON_EDGE), 1000),
        (rejection.no_defiers, 30),
        (partial(rejection.chain, levels=50), 300),
    ],
)
def test_a_true_model_is_seldom_rejected(make, n):
    random = np.random.default_rng(1)
    assert sum(rejection.is_rejected(make(random, n), seed) for seed in range(50)) <= 2


@pytest.mark.parametrize("statistic", [0.1, 1, 6.63, 40])
def test_the_tail_is_that_of_a_chi_square(statistic):
    assert tail(statistic, 1, 2) == pytest.approx(math.erfc(math.sqrt(statistic / 2)))
    assert tail(statistic, 2, 4) == pytest.approx(math.exp(-statistic / 2))


def test_data_that_a_model_with_two_latents_gives_exactly_are_not_refused():
    shares = np.array([[0.5, 0.5], [5 / 12, 7 / 12]])
    trial = np.rint(3e9 * np.array([5 / 9, 4 / 9])[:, None] * shares[:, None]).astype(int)
    tables = {"P(D | do(C))": rows("CD", trial.sum(1)), "P(D)": rows("D", [12 * 10**8, 18 * 10**8])}
    known = [{"distribution": name, "data": data} for name, data in tables.items()]
    spec = {"graph": "B -> C -> D; B -> D; B <-> C <-> D", "information": known}
    assert value({**spec, "query": "P(D = 1)"})[0] == pytest.approx(0.6, abs=1e-7)


@pytest.mark.parametrize(
    "name", ["chain, 12 clusters", "no compliers, 12 clusters", "chain, weights"]
)
def test_a_true_model_is_seldom_rejected_under_clusters_or_weights(name):
    assert designs.rejections(name, 25) <= 1


def test_a_false_model_is_rejected_under_clusters():
    assert designs.rejections("false: chain, 60 clusters", 5) >= 4


def test_counts_that_a_model_gives_exactly_are_not_moved():
    u, v, a, flip = np.indices((3, 3, 2, 3)).reshape(4, -1)
    b, c, d = (u > a) ^ (flip == 0), (u + v + a) % 3 == 0, v > a
    counts = np.zeros((2, 2, 2, 2), int)
    np.add.at(counts, tuple(each.astype(int) for each in (c, a, b, d)), 50 * (1 + u) * (1 + a + v))
    table = {"distribution": "P(A, B, D | C)", "data": rows("CABD", counts)}
    spec = {"graph": "A -> {B C D}; B <-> C <-> D", "information": [table], "query": "P(D = 1)"}
    result = causalbound.bound(spec, estimator="plug-in", time_limit=1)
    assert not result.fit.fitted
    assert result["query"].lower <= counts[..., 1].sum() / counts.sum() <= result["query"].upper


def test_monotone_selection_is_fitted_by_pooling_the_arms():
    """The treated do slightly worse, which the two assumptions forbid. The fit has no effect."""
    spec = {"graph": BOW, "data": rows("XY", [[290, 310], [205, 195]]), "query": "ATE(X, Y)"}
    spec["assume"] = ["MTR(X, Y)", "MTS(X, Y)"]
    result = causalbound.bound(spec, estimator="plug-in")
    assert result["query"].upper == pytest.approx(0, abs=1e-6)
    assert "local search" not in " ".join(result["query"].notes)
    assert 0.2 < result.fit.p_value < 0.7


def test_a_bound_at_a_local_fit_is_not_called_sharp():
    data = rows("XMY", [[[140, 60], [40, 60]], [[72, 28], [84, 116]]])
    spec = {"graph": "X -> M -> Y", "data": data, "assume": ["ATE(X, Y) <= 0.08"]}
    result = causalbound.bound({**spec, "query": "PNS(X, Y)"}, estimator="plug-in")
    assert result.fit.fitted
    assert not result["query"].sharp
    assert "local search" in result["query"].notes[0]


@pytest.mark.parametrize("graph", [BOW, "X -> M -> Y; X <-> Y"])
def test_assumptions_that_contradict_each_other_are_named(graph):
    names = "XMY" if "M" in graph else "XY"
    spec = {"graph": graph, "data": rows(names, np.full([2] * len(names), 25))}
    spec["assume"] = ["Y(X=1) >= Y(X=0)", "P(Y(X=0) = 1 | X = 1, Y = 0) >= 0.1"]
    result = causalbound.bound({**spec, "query": "ATE(X, Y)"})
    assert result.status == "falsified"
    assert all(each in result.message for each in spec["assume"])
    assert "no mass" not in result.message


def failing(error):
    def fail(*_):
        raise error("it does not fit")

    return fail


def test_a_fit_that_runs_out_of_time_leaves_valid_bounds_and_no_p_value(monkeypatch):
    monkeypatch.setattr("causalbound.statistics.fit.move.best_projection", failing(OutOfTimeError))
    spec = {**NO_HARM, "data": rows("XY", [[130, 70], [70, 30]]), "query": "PNS(X, Y)"}
    result = causalbound.bound(spec, estimator="plug-in")
    assert (result["query"].lower, result["query"].upper, result["query"].sharp) == (0, 1, False)
    assert (result.fit.p_value, result.fit.complete) == (None, False)


def test_data_too_large_to_compile_still_identify_and_have_no_p_value(monkeypatch):
    monkeypatch.setattr("causalbound.statistics.fit.gather", failing(TooLargeError))
    spec = {"graph": "X -> Y", "data": rows("XY", [[130, 70], [70, 30]]), "query": "ATE(X, Y)"}
    found, fit = value(spec, estimator="plug-in")
    assert found == pytest.approx(-0.05)
    assert (fit.p_value, fit.complete) == (None, False)


def test_a_sample_with_a_row_that_shows_no_outcome_is_fitted():
    data = [*rows("YX", [[60, 38], [45, 55]]), {"Y": 0, "X": "NA", "count": 2}]
    known = [{"distribution": "P(X | Y)", "data": data}, "P(Y = 1) = 0.1", "P(X = 1) = 0.36"]
    spec = {"graph": "X -> Y", "information": known, "query": "P(X = 1 | Y = 1)"}
    result = causalbound.bound(spec, estimator="plug-in")
    assert result.fit.fitted
    assert 0.5 < result["query"].lower <= result["query"].upper < 0.55
