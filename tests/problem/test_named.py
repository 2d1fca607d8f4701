"""Named assumptions, named queries and regimes against their closed forms."""

import itertools
import math

import numpy as np
import pytest

import causalbound
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import gather
from causalbound.model.polynomial import contents
from causalbound.problem.problem import Statement
from causalbound.spec import read

CONFOUNDED = "X -> Y; X <-> Y"


def spec(counts, names, graph, query, **keys):
    """A spec whose table has an axis of `counts` for each name."""
    cells = np.argwhere(counts).tolist()
    data = [{**dict(zip(names, c, strict=True)), "count": int(counts[*c])} for c in cells]
    variables = dict(zip(names, counts.shape, strict=True))
    return {"graph": graph, "variables": variables, "data": data, "query": query, **keys}


def ends(*arguments, **keys):
    result = causalbound.bound(spec(*arguments, **keys))
    assert result.status == "ok", result.message
    (answer,) = result.queries
    assert answer.sharp
    return pytest.approx((answer.lower, answer.upper), abs=2e-6)


def draw(seed, *shape):
    return np.random.default_rng(seed).integers(2000, 9000, shape)


def means(counts):
    """The mean of the last axis."""
    return counts @ np.arange(counts.shape[-1]) / np.maximum(counts.sum(-1), 1)


@pytest.mark.parametrize("unseen", [None, 2])
def test_monotone_selection_gives_manski_and_peppers_bounds(unseen):
    counts = np.array([[70, 30], [60, 40], [50, 50], [20, 30], [10, 40]]) * 100
    if unseen:
        counts[unseen] = 0
    share, mean = counts.sum(1) / counts.sum(), means(counts)
    for x in (1, 3):
        expected = share[x:].sum() * mean[x], share[: x + 1].sum() * mean[x] + share[x + 1 :].sum()
        assert ends(counts, "XY", CONFOUNDED, f"E[Y(X={x})]", assume="MTS(X, Y)") == expected
    # Their equation 21, for a rise from level 1 to level 3.
    high = share[:4].sum() * mean[3] + share[4:] @ mean[4:]
    low = share[:1] @ mean[:1] + share[1:].sum() * mean[1]
    both = ["MTR(X, Y)", "MTS(X, Y)"]
    assert ends(counts, "XY", CONFOUNDED, "ATE(X, Y, 3, 1)", assume=both) == (0, high - low)
    falling = [line.replace(")", ", decreasing)") for line in both]
    mirrored = ends(counts[:, ::-1], "XY", CONFOUNDED, "ATE(X, Y, 3, 1)", assume=falling)
    assert mirrored == (low - high, 0)


@pytest.mark.parametrize("unseen", [None, 1])
def test_a_monotone_instrument_gives_running_extremes(unseen):
    counts = draw(1, 4, 2, 2)
    if unseen:
        counts[unseen] = 0
    seen = counts[counts.any((1, 2))]
    size = seen.sum((1, 2))
    low = np.maximum.accumulate(seen[:, 1, 1] / size)
    high = np.minimum.accumulate((1 - seen[:, 1, 0] / size)[::-1])[::-1]
    graph = "Z -> X -> Y; Z <-> X <-> Y <-> Z"
    found = ends(counts, "ZXY", graph, "E[Y(X=1)]", assume="MIV(Z, X, Y)", model="joint")
    assert found == (low @ size / size.sum(), high @ size / size.sum())


def tan(counts, gamma, x):
    """The range of E[Y(x)]: weights in [1 / gamma, gamma] go to the lowest or highest levels."""
    levels, share = np.arange(counts.shape[1]), counts[x].sum() / counts.sum()
    if not share:
        return np.array([0, levels[-1]])
    law, found = counts[x] / counts[x].sum(), []
    for order in (levels, levels[::-1]):
        hidden = law / gamma
        for level in order:
            hidden[level] += min(1 - hidden.sum(), law[level] * (gamma - 1 / gamma))
        found.append((share * law + (1 - share) * hidden) @ levels)
    return np.array(found)


@pytest.mark.parametrize("gamma", [1, 1.7])
@pytest.mark.parametrize("arms", [2, 3])
def test_the_marginal_sensitivity_model_holds_in_each_stratum(gamma, arms):
    counts = draw(2, 4, arms, 3)
    # A zero cell, an arm that nobody took, and a stratum without anybody.
    counts[0, 1, 2] = counts[1, 0] = counts[2] = 0
    expected = sum(
        (tan(table, gamma, 1) - tan(table, gamma, 0)[::-1]) * table.sum() / counts.sum()
        for table in counts[[0, 1, 3]]
    )
    keys = {"covariates": ["C"], "parameters": {"G": gamma}, "assume": "MSM(X, Y, G)"}
    assert ends(counts, "CXY", CONFOUNDED, "ATE(X, Y, 1, 0)", **keys) == tuple(expected)


def test_each_row_of_that_model_limits_one_atom():
    keys = {"covariates": ["C"], "parameters": {"G": 2}, "assume": "MSM(X, Y, G)"}
    rows = Constraints(gather(read(spec(draw(3, 2, 2, 3), "CXY", CONFOUNDED, "1", **keys)))).rows
    limits = [row.polynomial for row in rows if isinstance(row.origin, Statement)]
    assert len(limits) == 2 * 2 * 3 * 2
    for limit in limits:
        (atom,) = contents([limit])[0]
        assert limit.terms[atom] in (1.0, -1.0)


@pytest.mark.parametrize("strength", [1, 1.5, None])
def test_the_bounding_factor_divides_the_risk_ratio(strength):
    counts = np.array([[900, 100], [300, 100]])
    ratio = 2.5
    strength = strength or ratio + math.sqrt(ratio * (ratio - 1))
    factor = strength**2 / (2 * strength - 1)
    found = ends(counts, "XY", CONFOUNDED, "RR(X, Y)", assume=f"EVALUE(X, Y, {strength})")
    assert found == (ratio / factor, ratio * factor)


def test_copies_for_each_stratum_are_the_named_assumption():
    counts = np.array([[[50, 20], [20, 30]], [[0, 0], [0, 0]], [[40, 10], [0, 0]]]) * 100
    line = "E[Y(X=x) | X = t, C = c] >= E[Y(X=x) | X = s, C = c] for x in X, c in C, s in X, t in X"
    found, expected = (
        ends(counts, "CXY", CONFOUNDED, "ATE(X, Y)", covariates=["C"], assume=assumed)
        for assumed in (f"{line} if t > s", "MTS(X, Y)")
    )
    assert found == expected.expected
    assert found.expected[1] == pytest.approx((12 * (0.6 - 2 / 7) + 5 * 0.8) / 17, abs=2e-6)


def test_named_effects_follow_from_the_mediation_formula():
    counts = draw(4, 2, 2, 2)
    risk, mediator = means(counts), counts.sum(2) / counts.sum((1, 2))[:, None]
    # The mean outcome under one treatment, with the mediator as under another.
    crossed = risk @ mediator.T
    low, high = crossed[0, 0], crossed[1, 1]
    expected = {
        "OR(X, Y)": high / (1 - high) / (low / (1 - low)),
        "ATU(X, Y)": high - low,
        "CDE(X, M, Y, 1)": risk[1, 1] - risk[0, 1],
        "TIE(X, M, Y)": high - crossed[1, 0],
        "TDE(X, M, Y)": high - crossed[0, 1],
        "PAF(X, Y)": 1 - low / means(counts.sum((0, 1))),
        "log(RR(X, Y))": math.log(high / low),
        "exp(ATE(X, Y))": math.exp(high - low),
    }
    for query, value in expected.items():
        assert ends(counts, "XMY", "X -> M -> Y; X -> Y", query) == (value, value), query


def test_a_confounded_odds_ratio_joins_the_ends_of_both_risks():
    odds = [risk / (1 - risk) for risk in (0.2, 0.7, 0.3, 0.8)]
    found = ends(np.array([[30, 20], [20, 30]]), "XY", CONFOUNDED, "OR(X, Y)")
    assert found == (odds[2] / odds[1], odds[3] / odds[0])


OVER_TIME = "L0 -> {A0 L1 A1 Y}; A0 -> {L1 A1 Y}; L1 -> {A1 Y}; A1 -> Y; L1 <-> Y"


def g_formula(counts, first, second):
    """The law of Y when the rules assign both treatments."""
    law = 0
    for l0, l1 in itertools.product(range(2), repeat=2):
        a0, a1 = first(l0), second(l0, l1)
        chance = counts[l0].sum() / counts.sum() * counts[l0, a0, l1].sum() / counts[l0, a0].sum()
        law = law + chance * counts[l0, a0, l1, a1] / counts[l0, a0, l1, a1].sum()
    return law


def test_regimes_follow_the_g_formula():
    counts, scores = draw(5, 2, 2, 2, 2, 3), np.arange(3)
    when_ill = g_formula(counts, lambda l0: l0, lambda l0, l1: l1)
    once_ill = g_formula(counts, lambda l0: 0, max)
    expected = {
        "E[Y(A1 := L1, A0 := L0)]": when_ill @ scores,
        "E[Y(A0 := L0, A1 := (A0 = 1))]": g_formula(counts, int, lambda l0, l1: l0) @ scores,
        "P(Y(A0 = 0, A1 := (L0 = 1 or L1 = 1)) >= 1)": once_ill[1:].sum(),
        "E[Y(A1 := (L0 = 1 or L1 = 1)) | do(A0 = 0)]": once_ill @ scores,
        "E[Y(A0 := L0, A1 := L1) - Y(A0 = 0, A1 := (L0 = 1 or L1 = 1))]": (when_ill - once_ill)
        @ scores,
    }
    for query, value in expected.items():
        assert ends(counts, ["L0", "A0", "L1", "A1", "Y"], OVER_TIME, query) == (value, value)


def test_a_confounded_regime_leaves_those_who_broke_it_unknown():
    counts = draw(6, 2, 2, 2, 2, 2)
    followed = sum(counts[l0, l0, l1, l1] for l0, l1 in np.ndindex(2, 2)) / counts.sum()
    names, query = ["L0", "A0", "L1", "A1", "Y"], "E[Y(A0 := L0, A1 := L1)]"
    graph = (
        "L0 -> A0 -> L1 -> A1 -> Y; U -> {L0 A0 L1 A1 Y}; A0 -> {A1 Y}; L0 -> {L1 A1 Y}; L1 -> Y"
    )
    assert ends(counts, names, graph, query, latent=["U"]) == (followed[1], 1 - followed[0])


def test_a_mean_may_divide_by_a_level_without_mass():
    information = [{"distribution": "P(X)", "data": [{"X": 1, "count": 3}, {"X": 4, "count": 1}]}]
    source = {"graph": "W -> X", "variables": {"W": 2, "X": 5}, "information": information}
    assert causalbound.bound({**source, "query": "E[1 / X]"}).queries[0].lower == 0.8125
    for query in ("E[1 / (X - 1)]", "0 / 0", "E[(X - X) / 0]"):
        assert causalbound.bound({**source, "query": query}).status == "undefined"
