"""Where no sample has a full resolution, and the options of `bound` on a numeric outcome."""

import numpy as np
import pandas as pd
from pytest import approx

from causalbound import bound
from tests.numeric.studies import (
    ATTRITION,
    BOW,
    NO_DEFIERS,
    SURVIVORS,
    TRIAL,
    answer,
    arms,
    ends,
    lee,
    makarov,
    marginal_sensitivity,
    quantile,
    sample,
    spec,
)

INSTRUMENT = "Z -> X -> Y; X <-> Y"


def encouraged(n, seed=0):
    """Half comply. Defiers and compliers differ in Y, so that densities narrow the bounds."""
    random = np.random.default_rng(seed)
    z, defies = random.integers(0, 2, n), random.random(n) < 0.4
    x = np.where(defies, 1 - z, z)
    return pd.DataFrame({"Z": z, "X": x, "Y": 0.6 * defies + 0.1 * x + 0.3 * random.random(n)})


def test_an_instrument_gets_a_stated_resolution():
    """The two kinds of unit never share a value, so fine knots identify the effect of 0.1."""
    found = answer(spec(INSTRUMENT, encouraged(4000), "ATE(X, Y)", limits=[0, 1]))
    assert (found.estimator, found.sharp, found.identified) == ("cross-fit", False, False)
    assert found.resolution > 2 and found.ci_lower < 0.1 < found.ci_upper
    assert found.upper - found.lower < 0.15


def test_the_plug_in_of_an_instrument_is_not_called_sharp():
    data = sample().rename(columns={"S": "Z"})
    found = answer(spec(INSTRUMENT, data, "ATE(X, Y)", limits="observed"), estimator="plug-in")
    assert found.resolution and not found.sharp and found.inner is None


def test_the_limits_of_a_mean_have_the_variance_of_the_numbers():
    data = sample(2000)
    error = np.sqrt(sum(arm.var() / len(arm) for arm in arms(data)))
    found = answer(spec(TRIAL, data, "ATE(X, Y)", limits=[-100, 100]), ci=0.95)
    assert found.ci_upper - found.ci_lower == approx(2 * 1.96 * error, rel=0.25)


def test_limits_hold_the_exact_bounds():
    data = sample(1500)
    for source, expected in [
        (spec(ATTRITION, data, SURVIVORS, NO_DEFIERS), lee(data)),
        (spec(TRIAL, data, "P(Y(X=1) > Y(X=0))"), makarov(data)),
    ]:
        found = answer(source, ci=0.95)
        assert ends(found) == approx(expected) and found.sharp
        assert found.lower - 0.4 < found.ci_lower < found.lower
        assert found.upper <= found.ci_upper < found.upper + 0.4


def test_the_limits_of_a_quantile_are_near_its_order_statistics():
    data = sample(2000)
    treated = arms(data)[1]
    reach = 1.96 * np.sqrt(0.25 / len(treated))
    found = answer(spec(TRIAL, data, "quantile(Y(X=1), 0.5)"), ci=0.95)
    assert quantile(treated, 0.5 - 1.5 * reach) < found.ci_lower <= quantile(treated, 0.502 - reach)
    assert quantile(treated, 0.498 + reach) <= found.ci_upper < quantile(treated, 0.5 + 1.5 * reach)


def test_explain_names_the_trimming_points():
    data = sample()
    found = answer(spec(ATTRITION, data, SURVIVORS, NO_DEFIERS, limits=[0, 30]), explain=True)
    share = data.S[data.X == 0].mean() / data.S[data.X == 1].mean()
    points = (quantile(arms(data[data.S == 1])[1], p) for p in (1 - share, share))
    assert "The bounds trim Y at {:.7g}, {:.7g}.".format(*points) in found.notes
    assert (found.explain.lower.bound, found.explain.upper.bound) == approx(lee(data))


def test_each_of_two_outcomes_has_its_own_knots():
    data = sample().assign(W=lambda frame: np.log(frame.Y))
    graph, queries = BOW + "; X -> W; X <-> W", {"y": "ATE(X, Y)", "w": "ATE(X, W)"}
    first, second = bound(spec(graph, data, queries, "MSM(X, Y, 2)", "MSM(X, W, 3)")).queries
    assert ends(first) == approx(marginal_sensitivity(data, 2))
    assert ends(second) == approx(marginal_sensitivity(data.assign(Y=data.W), 3))


def test_an_outcome_may_have_children():
    data = sample().assign(S=lambda frame: (frame.Y > 3).astype(int))
    control, treated = arms(data)
    found = answer(spec("X -> Y -> S", data, "ATE(X, Y)"))
    assert ends(found) == approx((treated.mean() - control.mean(),) * 2)


def test_conditions_that_compare_two_terms():
    """The true values, in a population where each unit's responses are known, lie inside."""
    data = sample(14)
    before = data.Y.to_numpy()
    after = before + np.random.default_rng(1).normal(0.5, 1, len(data))
    both = pd.DataFrame({"X": np.repeat([0, 1], len(data)), "Y": np.append(before, after)})
    gains = after > before
    for query, value in {
        "P(Y(X=1) > 3 | Y(X=1) > Y(X=0))": np.mean(after[gains] > 3),
        "E[Y(X=1) - Y(X=0) | Y(X=1) > Y(X=0)]": np.mean((after - before)[gains]),
    }.items():
        found = answer(spec(TRIAL, both, query, limits="observed"), estimator="plug-in")
        assert 0 < found.lower <= value <= found.upper


def test_covariates_narrow_the_bounds():
    random, data = np.random.default_rng(0), sample(1500)
    data["age"] = random.normal(size=len(data))
    data["Y"] += 5 * data.age
    source = spec(BOW, data, "ATE(X, Y)", "MSM(X, Y, 2)", covariates=["age"])
    found = answer(source, learner="linear")
    low, high = marginal_sensitivity(data.assign(Y=data.Y - 5 * data.age), 2)
    assert ends(found) == approx((low, high), abs=0.15) and found.adjustment


def test_the_limits_of_a_quantile_stay_at_a_heap():
    data = sample().assign(Y=lambda frame: frame.Y.where(frame.S == 0, 0.0))
    found = answer(spec(TRIAL, data, "quantile(Y(X=1), 0.3)"), ci=0.95)
    assert (found.ci_lower, found.lower, found.upper, found.ci_upper) == (0, 0, 0, 0)


def test_a_change_in_spread_alone_refutes_monotone_response():
    data = sample(2000)
    data["Y"] = np.random.default_rng(1).normal(size=len(data)) * (1 + 2 * data.X)
    result = bound(spec(TRIAL, data, "ATE(X, Y)", "MTR(X, Y)"))
    assert result.status == "falsified" and "knots" in result.message
