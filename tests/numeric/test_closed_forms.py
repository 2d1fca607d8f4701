"""The general mechanism gives the published closed forms on a sample."""

import numpy as np
import pandas as pd
import pytest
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
    lowest_mean,
    makarov,
    marginal_sensitivity,
    quantile,
    sample,
    spec,
)

ATE = "ATE(X, Y)"
# Distinct values, and heaped ones.
DIGITS = pytest.mark.parametrize("digits", [6, 1])


def assert_exact(found, expected):
    assert ends(found) == approx(tuple(expected), abs=1e-8)
    assert (found.sharp, found.estimator, found.resolution) == (True, "plug-in", None)


def manski(data, low, high):
    x, y = data.X, data.Y
    return np.mean(np.where(x, y - high, low - y)), np.mean(np.where(x, y - low, high - y))


def test_manskis_bounds():
    data = sample()
    assert_exact(answer(spec(BOW, data, ATE, limits=[-1, 30])), manski(data, -1, 30))
    observed = manski(data, data.Y.min(), data.Y.max())
    assert_exact(answer(spec(BOW, data, ATE, limits="observed")), observed)


@DIGITS
@pytest.mark.parametrize("seed", range(2))
def test_lees_bounds_need_no_range(seed, digits):
    data = sample(seed=seed, digits=digits)
    seen = data.assign(Y=data.Y.where(data.S == 1))
    assert_exact(answer(spec(ATTRITION, seen, SURVIVORS, NO_DEFIERS)), lee(data))


def test_lees_bounds_when_only_a_few_units_are_trimmed():
    data = sample(4000)
    rank = data.groupby("X").cumcount() / data.groupby("X").X.transform("size")
    data["S"] = (rank < 0.7 + 0.001 * data.X).astype(int)
    assert_exact(answer(spec(ATTRITION, data, SURVIVORS, NO_DEFIERS)), lee(data))


@DIGITS
@pytest.mark.parametrize("margin", [0, 1.1, -0.7])
def test_makarovs_bounds(margin, digits):
    data = sample(digits=digits)
    low, high = makarov(data, margin)
    assert_exact(answer(spec(TRIAL, data, f"P(Y(X=1) - Y(X=0) > {margin})")), (low, high))
    opposite = f"P(Y(X=0) - Y(X=1) >= {-margin})"
    assert_exact(answer(spec(TRIAL, data, opposite)), (1 - high, 1 - low))


def test_makarovs_bounds_are_found_among_many_near_rivals():
    data = sample(20_000)
    data["X"] = np.random.default_rng(1).permutation(data.X)
    assert_exact(answer(spec(TRIAL, data, "P(Y(X=1) > Y(X=0))")), makarov(data))


@DIGITS
@pytest.mark.parametrize("gamma", [1.05, 2, 30])
def test_the_marginal_sensitivity_model(gamma, digits):
    data = sample(digits=digits)
    found = answer(spec(BOW, data, ATE, f"MSM(X, Y, {gamma})"))
    assert_exact(found, marginal_sensitivity(data, gamma))


def test_a_sweep_is_exact_at_each_step():
    data, values = sample(), [1, 2, 4]
    source = spec(BOW, data, ATE, "MSM(X, Y, G)", parameters={"G": 2})
    found = answer(source, sweep=("G", values))
    for step, value in zip(found.sweep, values, strict=True):
        assert ends(step) == approx(marginal_sensitivity(data, value)) and step.sharp
    assert marginal_sensitivity(data, found.breakdown)[0] == approx(0, abs=1e-6)


def test_monotone_response_and_selection_need_no_range():
    random = np.random.default_rng(0)
    x = random.integers(0, 4, 600)
    data = pd.DataFrame({"X": x, "Y": x + random.normal(size=600)})
    means, shares = data.groupby("X").Y.mean().to_numpy(), np.bincount(x) / len(x)
    upper = shares @ (means[np.maximum(np.arange(4), 2)] - means[np.minimum(np.arange(4), 1)])
    source = spec(BOW, data, "ATE(X, Y, 2, 1)", "MTR(X, Y)", "MTS(X, Y)", variables={"X": 4})
    assert_exact(answer(source), (0, upper))


def test_walds_ratio():
    data = sample()
    data["Z"] = np.where(np.random.default_rng(1).random(len(data)) < 0.6, data.X, data.S)
    means = data.groupby("Z").mean().diff().loc[1]
    source = spec("Z -> X -> Y; X <-> Y", data, "LATE(Z, X, Y)", "X(Z=1) >= X(Z=0)")
    found = answer(source, significance=0)
    assert ends(found) == approx((means.Y / means.X,) * 2) and found.identified


def test_missing_outcomes_take_the_ends_of_the_range():
    data = sample()
    data["Y"] = data.Y.where(data.S == 1)
    low, high = (data.fillna(end).groupby("X").Y.mean() for end in (0, 20))
    found = answer(spec(TRIAL, data, ATE, limits=[0, 20]))
    assert_exact(found, (low[1] - high[0], high[1] - low[0]))


def test_weights_count_as_repeated_rows():
    data = sample()
    data["w"] = np.random.default_rng(1).integers(1, 4, len(data))
    found = answer(spec(BOW, data, ATE, "MSM(X, Y, 2)", weight="w"))
    assert_exact(found, marginal_sensitivity(data.loc[data.index.repeat(data.w)], 2))


def test_two_trials_in_separate_tables():
    data = sample()
    tables = [
        {"distribution": f"P(Y | do(X={x}))", "data": data[x == data.X][["Y"]]} for x in (0, 1)
    ]
    source = {"graph": BOW, "information": tables, "query": "P(Y(X=1) > Y(X=0))"}
    assert_exact(answer(source), makarov(data))


@DIGITS
def test_thresholds_and_means_beyond_them(digits):
    data = sample(digits=digits)
    treated = arms(data)[1]
    at = treated[len(treated) // 2]
    queries = {
        "above": f"P(Y(X=1) > {at})",
        "from": f"P(Y(X=1) >= {at})",
        "at": f"P(Y(X=1) = {at})",
        "tail": f"E[Y(X=1) | Y(X=1) > {at}]",
    }
    expected = [np.mean(treated > at), np.mean(treated >= at), np.mean(treated == at)]
    found = bound(spec(TRIAL, data, queries)).queries
    for one, value in zip(found, [*expected, treated[treated > at].mean()], strict=True):
        assert_exact(one, (value, value))


def test_a_mean_among_those_whose_other_outcome_is_high():
    data = sample()
    control, treated = arms(data)
    share = np.mean(control > 2)
    found = answer(spec(TRIAL, data, "E[Y(X=1) | Y(X=0) > 2]"))
    assert_exact(found, (lowest_mean(treated, share), -lowest_mean(-treated, share)))


@DIGITS
def test_quantile_effects(digits):
    data = sample(digits=digits)
    control, treated = arms(data)
    found = answer(spec(TRIAL, data, "QTE(X, Y, 0.3)"))
    assert_exact(found, (quantile(treated, 0.3) - quantile(control, 0.3),) * 2)
    assert found.identified

    low, high = (
        [quantile(np.append(seen, [end] * (len(data) - len(seen))), 0.7) for seen in arms(data)]
        for end in (0, 20)
    )
    found = answer(spec(BOW, data, "QTE(X, Y, 0.7)", limits=[0, 20]))
    assert_exact(found, (low[1] - high[0], high[1] - low[0]))


def test_a_quantile_effect_among_survivors():
    data = sample()
    control, treated = arms(data[data.S == 1])
    share = data.S[data.X == 0].mean() / data.S[data.X == 1].mean()
    query = "QTE(X, Y, 0.5 | S(X=0) = 1, S(X=1) = 1)"
    expected = [quantile(treated, p) - quantile(control, 0.5) for p in (share / 2, 1 - share / 2)]
    assert_exact(answer(spec(ATTRITION, data, query, NO_DEFIERS)), expected)


def test_the_quantile_of_a_discrete_variable():
    data = sample(digits=0).assign(Y=lambda frame: frame.Y.clip(upper=5).astype(int))
    source = {"graph": BOW, "data": data, "variables": {"Y": 6}, "query": "quantile(Y(X=1), 0.7)"}
    treated = arms(data)[1]
    filled = [np.append(treated, [end] * (len(data) - len(treated))) for end in (0, 5)]
    assert_exact(answer(source), [quantile(values, 0.7) for values in filled])


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e5)])
def test_other_units_give_the_same_bounds(factor, shift):
    data = sample()
    moved = data.assign(Y=data.Y * factor + shift)
    limits = [shift - factor, shift + 30 * factor]
    for source, expected in [
        (spec(ATTRITION, moved, SURVIVORS, NO_DEFIERS), lee(data)),
        (spec(BOW, moved, ATE, "MSM(X, Y, 2)"), marginal_sensitivity(data, 2)),
        (spec(BOW, moved, ATE, limits=limits), manski(data, -1, 30)),
        (spec(BOW, moved, ATE, "MTR(X, Y)", "MTS(X, Y)"), (0, marginal_sensitivity(data, 1)[0])),
    ]:
        found = answer(source)
        assert (found.lower / factor, found.upper / factor) == approx(expected, abs=1e-7)
        assert found.sharp and not found.identified
