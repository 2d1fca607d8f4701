"""Sweeps, and the condition numbers of bounds."""

import numpy as np
import pytest

import causalbound
from tests.bound.test_known_answers import BOW, INSTRUMENT, ends, instrument_table, rows

HARM = {
    "graph": BOW,
    "data": rows("XY", [[30, 20], [10, 40]]),
    "parameters": {"harm": 0},
    "assume": ["P(Y(X=1) < Y(X=0)) <= harm", "P(Y(X=1) > Y(X=0)) >= 0.13"],
    "query": "ATE(X, Y)",
}


def test_a_sweep_follows_the_closed_form_and_finds_the_breakdown_between_steps():
    values = [0, 0.1, 0.2, 0.3, 0.4]
    found = causalbound.bound(HARM, sweep=("harm", values))["query"]
    assert [p.lower for p in found.sweep] == pytest.approx([0.13 - min(v, 0.3) for v in values])
    assert found.breakdown == pytest.approx(0.13, abs=1e-6)
    assert ends(HARM, parameters={"harm": 0.2})[0] == pytest.approx(found.sweep[2].lower)


def test_a_value_that_the_data_refute_is_a_gap_in_the_sweep():
    spec = {**HARM, "graph": "X -> Y", "data": rows("XY", [[0.1, 0.4], [0.3, 0.2]], "prob")}
    found = causalbound.bound(spec, sweep=("harm", [0, 0.3, 0.6]))["query"]
    assert [point.lower for point in found.sweep] == [None, None, pytest.approx(-0.4)]


def test_an_unknown_parameter_is_refused():
    result = causalbound.bound(HARM, sweep=("ham", [0, 1]))
    assert result.status == "invalid"
    assert "harm" in result.message


@pytest.mark.parametrize("query", ["ATE(X, Y)", "RR(X, Y)", "ATT(X, Y)"])
@pytest.mark.parametrize("seed", range(3))
def test_a_bounds_kappa_agrees_with_perturbing_the_data(seed, query):
    joint = instrument_table(np.random.default_rng(seed)) * np.reshape([0.4, 0.6], (2, 1, 1))
    joint = 0.8 * joint + 0.2 / 8

    def spec(cells):
        return {
            "graph": INSTRUMENT,
            "data": rows("ZXY", cells / cells.sum(), "prob"),
            "query": query,
        }

    found = causalbound.bound(spec(joint), kappa=True)["query"]
    step, base, p = 1e-6, np.array([found.lower, found.upper]), joint.ravel()
    moved = [ends(spec(joint + step * unit.reshape(2, 2, 2))) for unit in np.eye(8)]
    slopes = (np.array(moved) - base) / step
    # Theorem 5: the least mean absolute deviation of the slopes.
    spread = np.min([p @ abs(slopes - centre) for centre in slopes], axis=0)
    assert [found.kappa_lower, found.kappa_upper] == pytest.approx(spread / abs(base), rel=1e-3)


@pytest.mark.parametrize(
    ("query", "null"),
    [
        ("RR(X, Y)", 1),
        ("(P(Y(X=1) = 1) / P(Y(X=1) = 0)) / (P(Y(X=0) = 1) / P(Y(X=0) = 0))", 1),
        ("P(Y = 1 | X = 1) * P(Y = 0 | X = 0) / (P(Y = 0 | X = 1) * P(Y = 1 | X = 0))", 1),
        ("100 * RR(X, Y)", 100),
        ("1 - RR(X, Y)", 0),
        ("PNS(X, Y) / P(Y(X=1) = 1)", 0),
        ("ATE(X, Y) / E[Y(X=0)]", 0),
        ("P(Y = 1) / 2", 0),
    ],
)
def test_no_effect_is_the_value_when_settings_make_no_difference(query, null):
    spec = {"graph": "X -> Y", "data": rows("XY", [[30, 20], [10, 40]]), "query": query}
    assert causalbound.bound(spec)["query"].no_effect == null


def test_a_sweep_goes_on_where_the_specs_own_value_leaves_the_query_undefined():
    spec = {"graph": "X -> Y", "parameters": {"p": 0}, "information": ["P(X = 1) = p"]}
    found = causalbound.bound({**spec, "query": "P(Y = 1 | X = 1)"}, sweep=("p", [0, 0.5]))
    assert [(step.lower, step.upper) for step in found["query"].sweep] == [(None, None), (0, 1)]


def test_the_kappa_of_a_pooled_value_is_not_that_of_one_study():
    def kappa(*tables):
        spec = {"graph": "X -> Y", "information": [{"data": rows("XY", t)} for t in tables]}
        return causalbound.bound({**spec, "query": "ATE(X, Y)"}, kappa=True)["query"].kappa

    pooled = kappa([[30, 20], [20, 30]], [[35, 15], [18, 32]])
    assert pooled != pytest.approx(kappa([[30, 20], [20, 30]]), rel=1e-3)


def test_a_sweep_has_a_band_and_the_breakdown_of_its_limits():
    """A bias of at most b leaves the effect at least 0.2 - b."""
    spec = {
        "graph": "X -> Y; X <-> Y",
        "data": rows("XY", [[600, 400], [400, 600]]),
        "parameters": {"b": 0},
        "assume": ["E[Y(X=x) | X = 1] - E[Y(X=x) | X = 0] <= b for x in X"],
        "query": "ATE(X, Y)",
    }
    found = causalbound.bound(spec, sweep=("b", [0, 0.1, 0.3]), ci=0.95)["query"]
    reach = 1.96 * (2 * 0.24 / 1000) ** 0.5
    assert found.breakdown == pytest.approx(0.2)
    assert found.ci_breakdown == pytest.approx(0.2 - reach, abs=0.003)
    assert found.sweep[1].ci_lower == pytest.approx(0.1 - reach, abs=0.003)


def test_a_breakdown_that_no_model_shows_is_a_bracket():
    from types import SimpleNamespace

    from causalbound.solve.clock import Clock
    from causalbound.solve.interval import End, Interval
    from causalbound.statistics.answers import Estimate
    from causalbound.statistics.sweep import Sweeper

    def at(parameters):
        """The search stops short: its proof falls below zero at 1, and its model only past 2."""
        value = parameters["b"]
        found = Interval(End(1 - value, 2.5 - value), End(9, 9))
        estimate = Estimate(interval=found, estimator="plug-in", identified=False)
        return SimpleNamespace(
            check=lambda _: SimpleNamespace(fitted=False), answer=lambda *_: estimate
        )

    sweeper = Sweeper(
        SimpleNamespace(at=at),
        SimpleNamespace(parameters={"b": 0}, row_parameters=()),
        "b",
        range(5),
    )
    swept = sweeper.sweep(None, 0.0, Clock())
    assert (swept.breakdown, swept.bracket) == (None, (0, 3))
