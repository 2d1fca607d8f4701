"""An observed joint distribution, held as the rows that occur, and the mass of events on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, group_rows, sum_by
from causalbound.errors import UndefinedError
from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Event,
    Mean,
    Not,
    Number,
    Or,
    Parameter,
    Probability,
    Quantity,
    Term,
    conjuncts,
    walk,
)
from causalbound.problem.table import MISSING, Table
from causalbound.problem.variable import Variable

OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def stacked(columns: list[Ints], rows: int) -> Ints:
    """The columns side by side, each contiguous."""
    return np.array(columns, dtype=np.int64).reshape(len(columns), rows).T


@dataclass(frozen=True, eq=False)
class Joint:
    """The factual columns of an observational table that have no missing cells.

    Rows are the table's own. If it is conditional, each stratum sums to one.
    """

    table: Table
    variables: Mapping[str, Variable]
    # The position in the table of each variable's column.
    places: Mapping[str, int]

    @staticmethod
    def of(table: Table, variables: Mapping[str, Variable]) -> "Joint | None":
        """None if the table is an experiment, or its strata cannot be told apart."""
        complete = table.cells.min(axis=0, initial=0) != MISSING
        usable = [not t.settings and complete[n] for n, t in enumerate(table.columns)]
        if table.arms or not all(usable[: table.conditions]):
            return None
        places = {t.variable: n for n, t in enumerate(table.columns) if usable[n]}
        return Joint(table, variables, places) if len(places) > table.conditions else None

    @cached_property
    def strata(self) -> Ints:
        if not self.table.conditions:
            return np.zeros(len(self.table.cells), dtype=np.int64)
        return group_rows(self.table.cells[:, : self.table.conditions])[0]

    @cached_property
    def totals(self) -> Floats:
        """The weight of each stratum."""
        return sum_by(self.strata, self.table.weights, 1 + int(self.strata.max()))

    @cached_property
    def probabilities(self) -> Floats:
        return self.table.weights / self.totals[self.strata]

    @cached_property
    def columns(self) -> Mapping[str, Ints]:
        # Narrow and contiguous: an expression may scan every column many times.
        widest = max(self.variables[name].size for name in self.places)
        narrow = self.table.cells.astype(np.min_scalar_type(-widest - 2))
        return {name: np.ascontiguousarray(narrow[:, n]) for name, n in self.places.items()}

    def determines(self, expression: Quantity) -> bool:
        """Whether every probability and mean in the expression lies within one stratum."""
        strata = {term.variable for term in self.table.given}
        return not strata or all(
            strata <= _pinned(part.given)
            for part in walk(expression)
            if isinstance(part, Probability | Mean)
        )

    def holds(self, event: Event) -> Bools:
        """Whether each row meets an event that reads no index."""
        match event:
            case Compare(left, "=", int(level)):
                return np.equal(self.columns[left.variable], level)
            case Compare(left, relation, right):
                own = self.variables[left.variable]
                other = own if isinstance(right, int) else self.variables[right.variable]
                levels = right if isinstance(right, int) else self.columns[right.variable]
                truth = [
                    [own.compare(a, relation, other, b) for b in range(other.size)]
                    for a in range(own.size)
                ]
                return np.asarray(np.array(truth)[self.columns[left.variable], levels])
            case Not(inner):
                return ~self.holds(inner)
            case And(events) | Or(events):
                every = isinstance(event, And)
                found = np.full(len(self.table.cells), every)
                for part in events:
                    found = found & self.holds(part) if every else found | self.holds(part)
                return found
        raise AssertionError(event)

    def scores(self, body: Quantity, rows: Ints, parameters: Mapping[str, float]) -> Floats:
        """The body of a mean, which reads no index, on each of these rows."""
        match body:
            case Term(name):
                return np.array(self.variables[name].scores)[self.columns[name][rows]]
            case Arithmetic(operator, left, right):
                first, second = (self.scores(side, rows, parameters) for side in (left, right))
                if operator == "/" and not second.all():
                    raise UndefinedError("a mean divides by zero for some units")
                return np.asarray(OPERATORS[operator](first, second))
            case Parameter(name):
                return np.full(len(rows), parameters[name])
        assert isinstance(body, Number)
        return np.full(len(rows), float(body.value))


def _pinned(event: Event) -> set[str]:
    """The variables that the event holds at one level."""
    return {
        part.left.variable
        for part in conjuncts(event)
        if isinstance(part, Compare) and part.relation == "=" and not isinstance(part.right, Term)
    }
