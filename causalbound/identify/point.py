"""The value of an identified query on a problem's data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from causalbound.arrays import group_rows, sum_by
from causalbound.errors import TooLargeError, UndefinedError
from causalbound.identify.algorithm import Effect, id_formula
from causalbound.identify.evaluate import Evaluated, evaluate
from causalbound.identify.failures import NotIdentifiableError
from causalbound.identify.formula import Formula, Observed
from causalbound.identify.indices import free_indices
from causalbound.identify.joint import Joint, stacked
from causalbound.identify.query import Identification, Written
from causalbound.problem.expression import Probability, Quantity
from causalbound.problem.graph import Graph
from causalbound.problem.problem import Problem
from causalbound.problem.text import text

# The most choices of levels for an expression's free variables that are tried.
MAX_FREE_CHOICES = 16


@dataclass(frozen=True, eq=False)
class Point:
    """A query's value, if the data fit the graph. That is not checked here."""

    expression: Quantity
    joint: Joint
    evaluated: Evaluated
    # The expression at other levels of its free variables. If the data fit, all have one value.
    others: tuple[tuple[Quantity, Evaluated], ...]

    @property
    def value(self) -> float:
        return self.evaluated.value

    @property
    def mixture(self) -> list[tuple[float, Evaluated]]:
        """The share of each choice of free levels in the estimate."""
        if not self.joint.table.is_sample:
            return [(1.0, self.evaluated)]
        each = [self.evaluated, *(other for _, other in self.others)]
        return [(1 / len(each), one) for one in each]

    @property
    def conflict(self) -> float | None:
        """Another value that a table of probabilities gives, further off than its rounding."""
        rounding = self.joint.table.rounding
        if rounding is None:
            return None
        for _, other in self.others:
            # Twice the first-order change, since the table was also scaled to sum to one.
            allowed = 2 * np.abs(other.gradient - self.evaluated.gradient) @ rounding
            if abs(other.value - self.value) > allowed + 1e-9 * max(1.0, abs(self.value)):
                return other.value
        return None


def identified_point(problem: Problem, quantity: Quantity) -> Point | None:
    """The ID expression's value on the first joint table that gives it, under `problem.model`."""
    for joint in joints(problem):
        if joint.table.conditions or not joint.table.has_numbers:
            continue
        try:
            found = Identification(
                quantity, problem.model_graph, problem.variables, joint.places, problem.parameters
            )
            if not all(can_occur(condition, problem, joint) for condition in found.conditions):
                continue
            defined = list(_defined(found, problem, joint))
        except (NotIdentifiableError, TooLargeError, UndefinedError):
            continue
        if defined:
            (expression, evaluated), *others = defined
            return Point(expression, joint, evaluated, tuple(others))
    return None


def _defined(
    found: Identification, problem: Problem, joint: Joint
) -> Iterator[tuple[Quantity, Evaluated]]:
    for written in (found.written, *other_levels(found, joint)):
        try:
            yield written.expression, evaluate(written.expression, joint, problem.parameters)
        except UndefinedError:
            continue


def joints(problem: Problem) -> list[Joint]:
    """The observational tables: those with numbers first, then joint ones, then the widest."""
    found = filter(None, (Joint.of(table, problem.variables) for table in problem.tables))
    return sorted(
        found, key=lambda j: (not j.table.has_numbers, j.table.conditions > 0, -len(j.places))
    )


def other_levels(found: Identification, joint: Joint) -> Iterator[Written]:
    """The ID expression at the other levels of its free variables, the most frequent first."""
    names = list(found.written.free)
    if not names:
        return
    cells = stacked([joint.columns[name] for name in names], len(joint.probabilities))
    group, first = group_rows(cells)
    ranked = first[np.argsort(-sum_by(group, joint.probabilities, len(first)), kind="stable")]
    choices = (dict(zip(names, cells[row].tolist(), strict=True)) for row in ranked)
    others = (choice for choice in choices if choice != found.written.free)
    for choice in islice(others, MAX_FREE_CHOICES - 1):
        yield found.write(found.formula, choice)


def can_occur(condition: Probability, problem: Problem, joint: Joint) -> bool:
    """Whether the data show that a query's condition has mass. Raises UndefinedError if none.

    IDC may drop a condition from its expression, which then has a value where the query has none.
    """
    if free_indices(condition):
        return True
    for form in (_as_observed, id_formula):
        with suppress(NotIdentifiableError, UndefinedError):
            found = Identification(
                condition, problem.model_graph, problem.variables, joint.places, form=form
            )
            if not joint.determines(found.written.expression):
                continue
            if evaluate(found.written.expression, joint, problem.parameters).value > 0:
                return True
            if form is id_formula:
                break
    else:
        return False
    event = text(condition.event, problem.variables)
    raise UndefinedError(f"the query's condition is the empty stratum {event}")


def _as_observed(effect: Effect, graph: Graph) -> Formula:
    """A lower bound on an effect: the units that show it and chose its treatments themselves."""
    return Observed(effect.outcomes | effect.treatments)
