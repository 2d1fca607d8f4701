"""The verdict on a query without an expression: false with a proof, and otherwise open."""

import math
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from causalbound.errors import CausalboundError, UndefinedError
from causalbound.identify.failures import HedgeError, NotIdentifiableError, UnmeasuredError
from causalbound.identify.worlds import case_of, shortest
from causalbound.problem.expression import Index, Mean, Probability, Term, conjuncts, walk
from causalbound.problem.problem import Problem, Query
from causalbound.results.kappa import Hedge, Kappa
from causalbound.solve.clock import Clock

if TYPE_CHECKING:
    from causalbound.solve.interval import Interval

# How long it may take to find two models: by an LP, which is sure to end, and by a search.
LINEAR_SECONDS, SEARCH_SECONDS = 10.0, 0.4
# Two models prove nothing by a difference that their own misfit could make. This is a hundred times
# the tolerance of a sharp end.
APART = 1e-4
# The most cells for which a program is compiled, since that has no time limit.
MAX_PROGRAM_CELLS = 2_000
BOUND = "`causalbound bound` gives the range of values that the data allow."


class _TwoModelsFound(Exception):
    """Ends a search that has found what is needed of it."""

    def __init__(self, found: "Interval") -> None:
        self.found = found


def has_graphical_proof(problem: Problem, query: Query, error: NotIdentifiableError) -> bool:
    """Whether the error proves that the information leaves the query open in general.

    The ID algorithm is complete for one observational table and variables that vary. Its proof is
    of one effect, which could cancel in a query that reads a term twice, or that divides by the
    probability of a condition.
    """
    (table, *others), parts = problem.tables, list(walk(query.quantity))
    read = Counter(shortest(part, problem.graph) for part in parts if isinstance(part, Term))
    conditions = (part.given for part in parts if isinstance(part, Probability | Mean))
    return (
        isinstance(error, HedgeError | UnmeasuredError)
        and not (others or problem.statements or problem.assumptions)
        and not (table.conditions or table.has_missing)
        and not any(term.settings for term in table.outcomes)
        and all(each.size > 1 or each.numeric for each in problem.variables.values())
        and not any(isinstance(part, Index) for part in parts)
        and all(times == 1 or term in table.outcomes for term, times in read.items())
        and all(len(case_of(given)) == len(conjuncts(given)) for given in conditions)
    )


def verdict(
    answer: Kappa,
    query: Query,
    error: NotIdentifiableError,
    is_proven: bool,
    found: "Interval | None",
) -> Kappa:
    """The answer to a query whose identification ended in the error, and whose range is `found`."""
    answer = replace(answer, status=error.status)
    if isinstance(error, HedgeError):
        answer = replace(answer, hedge=Hedge(forest=error.forest, subforest=error.subforest))
    if found and found.is_point:
        value = query.transformed(found.lower.outer)
        message = (
            f"no expression for all data was found, since {error}. These data do fix the query, at "
            f"{value:.6g}, and `causalbound bound --kappa` gives its condition number."
        )
        return replace(answer, message=message)
    if is_proven:
        message = f"the observed distribution does not determine this query, since {error}. {BOUND}"
        return replace(answer, identifiable=False, message=message)
    if found and (values := _two_values(found)):
        low, high = map(query.transformed, values)
        message = f"two models fit the information, and give {low:.6g} and {high:.6g}. {BOUND}"
        return replace(answer, identifiable=False, two_models=(low, high), message=message)
    message = (
        f"no expression was found, since {error}. Nor were two models found that differ, so the "
        f"query may yet be identifiable. {BOUND}"
    )
    return replace(answer, message=message)


def open_range(problem: Problem, query: Query, is_proven: bool) -> "Interval | None":
    """What the query's plan finds, up to two models that differ. None if that is not tried."""
    tables, variables = problem.tables, problem.variables
    sizes = [math.prod(variables[term.variable].size for term in t.columns) for t in tables]
    if (
        not all(table.has_numbers for table in tables)
        or sum(sizes) > MAX_PROGRAM_CELLS
        or any(variable.numeric for variable in variables.values())
        # Only empty cells, as under perfect compliance, are worth trying against a proof.
        or (is_proven and sizes == [len(table.cells) for table in tables])
    ):
        return None
    from causalbound.plan import Nonlinear, plan
    from causalbound.statistics.fit import fitted

    def report(found: "Interval") -> None:
        if _two_values(found):
            raise _TwoModelsFound(found)

    try:
        is_search = isinstance(plan(problem, query), Nonlinear)
        if is_proven and is_search:
            return None
        clock = Clock.after(SEARCH_SECONDS if is_search else LINEAR_SECONDS)
        return plan(fitted(problem, "diagram", clock), query).bounds(clock, report)
    except _TwoModelsFound as early:
        return early.found
    except UndefinedError:
        raise
    except CausalboundError:
        return None


def _two_values(found: "Interval") -> tuple[float, float] | None:
    """The values in the two models that reach furthest, if they are clearly apart."""
    low, high = found.lower.inner, found.upper.inner
    if low is None or high is None or math.isclose(low, high, rel_tol=APART, abs_tol=APART):
        return None
    return min(low, high), max(low, high)
