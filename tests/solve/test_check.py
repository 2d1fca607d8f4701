"""Whatever a solver returns, the bounds are valid, and sharp only if they are the true ones."""

import numpy as np
import pytest

from causalbound import bound
from causalbound.solve.bulk import Bulk
from causalbound.solve.clock import Clock
from causalbound.solve.highs import Highs, Proposal
from causalbound.solve.interval import End, Interval
from causalbound.solve.linear import linear_range
from causalbound.solve.polytope import InfeasibleError, Polytope
from tests.solve.test_engines import program_of, study

SOLVE = Highs.solve


def noise(like, seed=0):
    return np.random.default_rng(seed).normal(size=len(like))


def spoiled(change):
    """A solver that changes the true columns and multipliers, and says that they are optimal."""

    def solve(highs, *arguments):
        columns, multipliers, _ = SOLVE(highs, *arguments)
        return Proposal(*change(columns, multipliers), True)

    return solve


def for_other_costs(change):
    return lambda highs, cost, *rest: SOLVE(highs, change(cost), *rest)


def for_other_data(highs, *arguments):
    """As when a solver takes small coefficients for zeros, or meets rows only to its tolerance."""
    target = highs.target
    highs.set_target(np.where(target == 1, 1, np.round(target * 8) / 8))
    columns, multipliers, _ = SOLVE(highs, *arguments)
    highs.set_target(target)
    return Proposal(columns, multipliers, True)


def giving_up(highs, cost, *_):
    return Proposal(np.zeros(highs.columns), np.zeros(len(highs.target)), False)


FALSE_SOLVERS = {
    "the worst vertex": for_other_costs(np.negative),
    "any vertex": for_other_costs(noise),
    "other data": for_other_data,
    "says infeasible": giving_up,
    "nothing": spoiled(lambda x, y: (0 * x, 0 * y)),
    "no multipliers": spoiled(lambda x, y: (x, 0 * y)),
    "wrong signs": spoiled(lambda x, y: (x, -y)),
    "multipliers a little off": spoiled(lambda x, y: (x, y + 1e-4 * noise(y))),
    "huge multipliers": spoiled(lambda x, y: (x, 1e17 * noise(y))),
    "huge multipliers that cancel": spoiled(lambda x, y: (x, y + 1e16)),
    "overflow": spoiled(lambda x, y: (1e308 + x, 1e308 * np.sign(noise(y)))),
    "not numbers": spoiled(lambda x, y: (x * np.nan, y * np.nan)),
    "negative flows": spoiled(lambda x, y: (x + 0.05 * noise(x), y)),
    "rows a little missed": spoiled(lambda x, y: (x + 1e-5 * np.abs(noise(x)), y)),
}
SPECS = {
    "effect": study(3, 2, 2, 2, types=30),
    "inequality": {**study(3, 2, 2, 2, types=30), "assume": ["P(Y(X=1) = 1) <= 0.95"]},
    "ratio": study(3, 2, 2, 2, types=30, query="RR(X, Y)"),
    "ratio without a floor": study(3, 2, 2, 2, types=30, query="P(Y(X=0) = 1 | Y(X=1) = X(Z=0))"),
}


def solved(spec):
    program = program_of(spec)
    return linear_range(Polytope(program), program.objective, Clock())


@pytest.mark.parametrize("solver", FALSE_SOLVERS)
@pytest.mark.parametrize("spec", SPECS)
def test_a_false_proposal_never_narrows_a_range_or_passes_for_a_model(monkeypatch, spec, solver):
    true = solved(SPECS[spec])
    monkeypatch.setattr(Highs, "solve", FALSE_SOLVERS[solver])
    found = solved(SPECS[spec])
    low, high = true.lower.outer, true.upper.outer
    assert found.lower.outer <= low + 1e-12 and found.upper.outer >= high - 1e-12
    for end, truth in ((found.lower, low), (found.upper, high)):
        assert end.inner is None or low - 1e-7 <= end.inner <= high + 1e-7
        assert not end.is_sharp or end.outer == pytest.approx(truth, abs=1e-6)


@pytest.mark.parametrize("solver", FALSE_SOLVERS)
@pytest.mark.parametrize("spec", SPECS)
def test_a_false_proposal_gives_a_draw_its_true_range_or_none(monkeypatch, spec, solver):
    program = program_of(SPECS[spec])
    table = program.rows[0].origin.table
    weights = {table: table.weights[:, None] * np.random.default_rng(0).uniform(1, 1.1, (8, 5))}
    low, high = Bulk(program).ranges(weights)
    monkeypatch.setattr(Highs, "solve", FALSE_SOLVERS[solver])
    lower, upper = Bulk(program).ranges(weights)
    assert not np.isnan(low).any()
    is_given = ~np.isnan(lower)
    assert np.r_[lower[is_given], upper[is_given]] == pytest.approx(
        np.r_[low[is_given], high[is_given]]
    )


@pytest.mark.parametrize("solver", FALSE_SOLVERS)
def test_a_false_proposal_never_finds_a_model_where_there_is_none(monkeypatch, solver):
    program = program_of({**SPECS["effect"], "assume": ["P(Y(X=1) = 1) <= 0.001"]})
    with pytest.raises(InfeasibleError):
        Polytope(program).member(Clock())
    monkeypatch.setattr(Highs, "solve", FALSE_SOLVERS[solver])
    try:
        assert not Polytope(program).member(Clock()).fits
    except InfeasibleError as error:
        assert error.proof.bound > 0


def test_a_solver_that_fails_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(Highs, "solve", giving_up)
    result = bound(SPECS["effect"])
    (answer,) = result.queries
    assert result.status == "ok" and not answer.sharp
    assert "LP solver" in answer.notes[0]


def test_a_model_outside_a_proven_range_does_not_make_an_end_sharp():
    found = Interval(End(-3.0, -1.5), End(2.0 + 1e-9, 2.0 + 1e-9)).within(1.0, 2.0)
    assert (found.lower.outer, found.lower.inner) == (1.0, None)
    assert found.upper.is_sharp
