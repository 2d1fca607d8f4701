"""`--ci` against textbook intervals, and short runs of the coverage study."""

import math

import numpy as np
import pytest

import causalbound
from benchmarks import coverage
from benchmarks.coverage_designs import DESIGNS
from tests.bound.test_known_answers import BOW, rows

SURVEY = {"graph": BOW, "data": rows("XY", [[3000, 1000], [2400, 3600]]), "query": "ATE(X, Y)"}


def limits(spec, ci=0.95, **options):
    found = causalbound.bound(spec, ci=ci, **options)["query"]
    assert found.status == "ok", found.message
    return found.ci_lower, found.ci_upper


@pytest.mark.parametrize(("level", "z"), [(0.95, 1.96), (0.8, 1.2816)])
def test_smooth_bounds_get_the_normal_interval(level, z):
    reach = z * math.sqrt(0.34 * 0.66 / 10_000)
    assert limits(SURVEY, level) == pytest.approx((-0.34 - reach, 0.66 + reach), abs=0.12 * reach)


def test_no_events_give_clopper_and_pearsons_limit():
    spec = {"graph": "Y", "data": [{"Y": 0, "count": 1000}], "query": "P(Y = 1)"}
    lower, upper = limits(spec)
    assert lower == 0
    assert 0.95 < upper / (1 - 0.025 ** (1 / 1000)) < 1.3


def test_an_identified_ratio_gets_the_log_normal_interval():
    spec = {
        "graph": "X -> Y",
        "data": rows("XY", [[8000, 2000], [7000, 3000]]),
        "query": "RR(X, Y)",
    }
    reach = 1.96 * math.sqrt(0.8 / 2000 + 0.7 / 3000)
    wanted = math.log(1.5) - reach, math.log(1.5) + reach
    assert np.log(limits(spec)) == pytest.approx(wanted, abs=0.12 * reach)


def test_a_seed_repeats_it():
    tied = {"graph": "X -> Y", "data": rows("XY", [[52, 48], [47, 53]]), "query": "PNS(X, Y)"}
    assert limits(tied, seed=3) == limits(tied, seed=3) != limits(tied, seed=4)


def test_probabilities_need_a_sample_size():
    table = {"data": rows("XY", [[0.3, 0.1], [0.24, 0.36]], "prob")}
    spec = {"graph": BOW, "information": [table], "query": "ATE(X, Y)"}
    refused = causalbound.bound(spec, ci=0.95)
    assert refused.status == "invalid"
    assert "n: 500" in refused.message
    assert limits({**spec, "information": [{**table, "n": 10_000}]}) == pytest.approx(
        limits(SURVEY)
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_every_design_gets_an_interval_around_its_bounds(name):
    (ends,) = coverage.simulate(DESIGNS[name], 1000, 1, seed=0)
    assert ends.tolist() == sorted(ends)
    assert ends[3] - ends[0] > ends[2] - ends[1]
    assert np.isfinite(ends).all()


@pytest.mark.parametrize("name", ["tied at zero", "rare events", "empty cells"])
def test_it_covers_where_the_bounds_are_not_smooth(name):
    design = DESIGNS[name]
    low, high = coverage.bounds(design, [study.population() for study in design.studies])
    ends = coverage.simulate(design, 100, 40, seed=1)
    assert ((ends[:, 0] <= low + 1e-9) & (ends[:, 3] >= high - 1e-9)).sum() >= 36


def test_a_sum_of_squares_of_noise_may_be_zero():
    """The strata differ by just as much as chance explains."""
    counts = [[[25, 25], [20, 30]], [[25, 25], [30, 20]]] * 5
    spec = {
        "graph": "X -> Y",
        "covariates": ["C"],
        "variables": {"C": 10},
        "data": rows("CXY", counts),
    }
    query = "sum[c in C](P(C = c) * ATE(X, Y | C = c) * ATE(X, Y | C = c))"
    assert limits({**spec, "query": query})[0] <= 0
