"""A range is an assumption: without one, just the ends that need it are infinite."""

import math

import numpy as np
import pytest
from pytest import approx

from causalbound import bound
from tests.numeric.studies import BOW, TRIAL, answer, arms, ends, quantile, sample, spec

DATA = sample()
CONTROL, TREATED = arms(DATA)
SHARE = DATA.X.mean()


def test_an_infinite_end_says_what_to_declare():
    found = answer(spec(BOW, DATA, "ATE(X, Y)"), ci=0.95)
    assert ends(found) == (found.ci_lower, found.ci_upper) == (-math.inf, math.inf) and found.sharp
    [note] = found.notes
    assert "{Y: {range: [LEAST, GREATEST]}}" in note and f"{DATA.Y.max():g}" in note


@pytest.mark.parametrize(
    ("query", "assume", "limits", "expected"),
    [
        ("E[Y(X=1)]", [], [0, math.inf], (SHARE * TREATED.mean(), math.inf)),
        ("1 - 2 * E[Y(X=1)]", [], [0, math.inf], (-math.inf, 1 - 2 * SHARE * TREATED.mean())),
        ("ATE(X, Y)", ["MTR(X, Y)"], None, (0, math.inf)),
        ("ATE(X, Y)", ["MTS(X, Y)"], None, (-math.inf, TREATED.mean() - CONTROL.mean())),
        ("E[Y(X=1)]", ["MTR(X, Y)"], None, (DATA.Y.mean(), math.inf)),
        ("E[Y(X=1)]", ["E[Y(X=1)] <= 50000"], None, (-math.inf, 50000)),
        ("E[Y(X=1)]", ["Y(X=1) <= 40"], None, (-math.inf, SHARE * (TREATED.mean() - 40) + 40)),
        ("quantile(Y(X=1), 0.4)", [], None, (-math.inf, quantile(TREATED, 0.4, len(DATA)))),
    ],
)
def test_only_the_end_that_needs_a_range_is_infinite(query, assume, limits, expected):
    found = answer(spec(BOW, DATA, query, *assume, limits=limits))
    assert ends(found) == approx(expected, abs=1e-6) and found.sharp


def test_one_missing_value_is_enough():
    data = sample(50_000)
    data.loc[np.argmax(data.X), "Y"] = np.nan
    assert ends(answer(spec(TRIAL, data, "ATE(X, Y)"))) == (-math.inf, math.inf)


def test_a_few_units_far_away_can_meet_a_statement_on_a_mean():
    """On any finite range, a high mean forces some of the hidden outcomes above the threshold."""
    found = answer(spec(BOW, DATA, "P(Y(X=1) > 3)", "E[Y(X=1)] >= 10"))
    assert found.lower == approx(SHARE * np.mean(TREATED > 3), abs=1e-12)


def test_a_ratio_of_means():
    found = answer(spec(TRIAL, DATA, "RR(X, Y)"))
    assert ends(found) == approx((TREATED.mean() / CONTROL.mean(),) * 2) and found.identified
    found = answer(spec(BOW, DATA, "RR(X, Y)", limits=[0, math.inf]))
    assert ends(found) == (0, math.inf)
    low, high = ([DATA.Y.where(x == DATA.X, end).mean() for x in (0, 1)] for end in (0, 20))
    found = answer(spec(BOW, DATA, "RR(X, Y)", limits=[0, 20]))
    assert ends(found) == approx((low[1] / high[0], high[1] / low[0])) and found.sharp


def test_a_limit_on_each_effect_limits_their_mean():
    found = answer(spec(BOW, sample(6), "ATE(X, Y)", "-1 <= Y(X=1) - Y(X=0) <= 2"))
    assert ends(found) == approx((-1, 2))


@pytest.mark.parametrize(
    ("query", "words"),
    [("E[Y * Y]", "column of its own"), ("E[1 / Y(X=1)]", "column of its own")],
)
def test_what_knots_do_not_keep_is_refused(query, words):
    result = bound(spec(TRIAL, DATA, query))
    assert result.status == "invalid" and words in result.message


def test_a_ratio_of_finite_means_is_sharp_without_a_range():
    with_range, without = (
        answer(spec(BOW, sample(16), "RR(X, Y)", "MSM(X, Y, 2)", limits=limits))
        for limits in ([0, 20], None)
    )
    assert ends(without) == approx(ends(with_range)) and without.sharp


@pytest.mark.parametrize(
    ("share", "given", "side", "end"),
    [(0.1, "> -7", 0, -7), (0.9, "< 90", 1, 90), (0.5, "> 90", 0, 90)],
)
def test_a_condition_limits_a_quantile(share, given, side, end):
    found = answer(spec(BOW, sample(30), f"quantile(Y(X=1), {share} | Y(X=1) {given})"))
    assert ends(found)[side] == end and not found.identified


def test_a_quantile_that_a_mean_holds_back_is_not_called_infinite_and_sharp():
    query, limits = "quantile(Y(X=1), 0.99999)", [0, math.inf]
    assert not answer(spec(BOW, sample(30), query, "E[Y(X=1)] <= 5", limits=limits)).sharp


def test_a_margin_is_read_in_decimals():
    """In floats, 0.7 + 0.1 falls short of 0.8."""
    data = DATA.assign(Y=0.7 + 0 * DATA.Y).assign(Y=lambda frame: frame.Y.where(frame.X == 0, 0.8))
    assert ends(answer(spec(TRIAL, data, "P(Y(X=1) - Y(X=0) > 0.1)"))) == (0, 0)
