"""The value of an expression in the tables, on the rows that occur, and its gradient by row.

Each part of the expression is evaluated at once for all the assignments that the sums around it
need. A sum is variable elimination: it takes in one factor at a time, drops the assignments that
have no mass, and sums out an index as soon as no factor is left to read it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import UndefinedError
from causalbound.identify.assignments import SCALAR, Assignments
from causalbound.identify.indices import at_levels, free_indices
from causalbound.identify.kernel import is_readable
from causalbound.identify.masses import Masses, support
from causalbound.identify.tables import KernelTable
from causalbound.identify.tape import (
    Recorded,
    Tape,
    Totals,
    constant,
)
from causalbound.problem.expression import (
    SURE,
    And,
    Arithmetic,
    Compare,
    Event,
    Index,
    Mean,
    Number,
    Parameter,
    Probability,
    Quantity,
    Sum,
    Term,
    conjuncts,
    operands,
    walk,
)
from causalbound.problem.problem import Problem
from causalbound.problem.text import text
from causalbound.problem.variable import Variable

# Up to this many assignments, a sum runs over all levels and not only those that occur.
DENSE_ROWS = 4096
# The characters of an expression that a message quotes.
QUOTED = 300
# The column of a sum's frame that holds which of the sums being evaluated a row belongs to.
OWNER = Index("", "")


@dataclass(frozen=True, eq=False)
class Evaluated:
    value: float
    # For each table that was read, the derivative by the probability of each of its rows.
    gradients: Mapping[KernelTable, Floats]
    # The same value, computed from other numbers for the tables' margins.
    replay: Callable[[Totals], Any]


def evaluate(quantity: Quantity, tables: Sequence[KernelTable], problem: Problem) -> Evaluated:
    """The value of a quantity that the tables hold. Raises UndefinedError at an empty stratum.

    It is read from one table if one will do, and otherwise each part from the first that holds it.
    """
    if len(tables) > 1:
        errors = []
        for table in (each for each in tables if is_readable(quantity, each.kernels)):
            try:
                return evaluate(quantity, [table], problem)
            except UndefinedError as error:
                errors.append(error)
        if errors:
            raise errors[0]
    evaluator = _Evaluator(tables, problem.variables, problem.parameters)
    tape, result = evaluator.tape, evaluator.value(quantity, SCALAR)
    if result.causes[0]:
        raise UndefinedError(tape.reason(int(result.causes[0])))
    tape.differentiate(result)
    gradients = {table: masses.gradient for table, masses in evaluator.masses.items()}
    return Evaluated(
        float(result.values[0]), gradients, lambda totals: tape.replay(result, totals)[0]
    )


@dataclass
class _Evaluator:
    tables: Sequence[KernelTable]
    variables: Mapping[str, Variable]
    parameters: Mapping[str, float]
    masses: dict[KernelTable, Masses] = field(default_factory=dict)
    tape: Tape = field(default_factory=Tape)

    def value(self, quantity: Quantity, frame: Assignments) -> Recorded:
        """The quantity at each row of a frame that gives all its free indices."""
        match quantity:
            case Number(number):
                return constant(np.full(frame.rows, float(number)))
            case Parameter(name):
                return constant(np.full(frame.rows, float(self.parameters[name])))
            case Index(_, variable):
                scores = np.array(self.variables[variable].scores, dtype=np.float64)
                return constant(scores[frame.levels[quantity]])
            case Probability() | Mean():
                return self._reading(quantity, frame)
            case Sum(indices, body):
                return self._sum(indices, body, frame)
        assert isinstance(quantity, Arithmetic)
        (_, first), *rest = operands(quantity, "+-" if quantity.operator in "+-" else "*/")
        result = self.value(first, frame)
        for operator, operand in rest:
            other = self.value(operand, frame)
            if operator == "/":
                result = self._divide(result, other, operand, frame)
            else:
                result = self.tape.combine(operator, result, other)
        return result

    def _table(self, part: Probability | Mean) -> KernelTable:
        if len(self.tables) == 1:
            return self.tables[0]
        return next(table for table in self.tables if is_readable(part, table.kernels))

    def _reading(self, part: Probability | Mean, frame: Assignments) -> Recorded:
        table, stratum = self._table(part), _stratum(part)
        if isinstance(part, Mean):
            mass = self._mass(table, stratum, part.body, frame)
        else:
            mass = self._mass(table, And((part.event, stratum)), None, frame)
        return self._within(table, stratum, mass, frame)

    def _within(
        self, table: KernelTable, stratum: Event, mass: Recorded, frame: Assignments
    ) -> Recorded:
        """A mass as a share of its stratum's."""
        if not conjuncts(stratum):
            return mass
        whole = self._mass(table, stratum, None, frame)
        return self._divide(mass, whole, Probability(stratum), frame)

    def _divide(
        self, above: Recorded, below: Recorded, divisor: Quantity, frame: Assignments
    ) -> Recorded:
        def describe(row: int) -> str:
            variables = self.variables
            culprit = at_levels(divisor, frame.at(row), variables)
            if isinstance(culprit, Probability) and culprit.given == SURE:
                stratum = _shortened(text(culprit.event, variables))
                return f"the expression divides by the empty stratum {stratum}"
            return (
                f"the expression divides by {_shortened(text(culprit, variables))}, which is zero"
            )

        return self.tape.divide(above, below, describe)

    def _mass(
        self, table: KernelTable, event: Event, body: Quantity | None, frame: Assignments
    ) -> Recorded:
        if table not in self.masses:
            self.masses[table] = Masses(table, self.tape, self.parameters)
        return self.masses[table].of(event, body, frame)

    def _sum(self, indices: tuple[Index, ...], body: Quantity, outer: Assignments) -> Recorded:
        tape = self.tape
        pending = [(factor, set(free_indices(factor))) for factor in _factors(body)]
        read = set[Index]().union(*(reads for _, reads in pending))
        context = [index for index in outer.levels if index in read and index not in indices]
        which, first = outer.groups(context)
        owners = len(first)
        frame = Assignments(owners, {OWNER: np.arange(owners), **outer.take(first, context).levels})
        weight = constant(np.full(owners, float(self._count(set(indices) - read))))
        # Terms that were set aside because they are undefined.
        lost = constant(np.zeros(owners))
        while pending:
            place = min(range(len(pending)), key=lambda n: self._cost(*pending[n], frame))
            factor, reads = pending.pop(place)
            fresh = [i for i in indices if i in reads and i not in frame.levels]
            if fresh and frame.rows * self._count(fresh) > DENSE_ROWS:
                # A later zero factor could yet cancel an undefined term, but to carry such terms
                # along would take all the levels, not those that occur.
                gaps = weight if not _leads(factor, frame) else self._gaps(factor, frame, weight)
                lost = tape.combine("+", lost, _undefined(tape, gaps, frame, owners))
                kept = np.flatnonzero(gaps.is_defined)
                frame, weight = frame.take(kept), tape.take(weight, kept)
                if isinstance(factor, Probability) and _leads(factor, frame):
                    frame, origin = frame.join(self._support(factor))
                    weight = tape.take(weight, origin)
            for index in fresh:
                if index not in frame.levels:
                    size = self._count([index])
                    frame, origin = frame.join(Assignments(size, {index: np.arange(size)}))
                    weight = tape.take(weight, origin)
            found = self.value(factor, frame)
            weight = tape.combine("*", weight, found)
            if isinstance(factor, Probability) and found.is_zero.any():
                # Only these zeros stay zero when the data move. A difference's does not.
                kept = np.flatnonzero(~found.is_zero)
                frame, weight = frame.take(kept), tape.take(weight, kept)
            needed = [i for i in frame.levels if i == OWNER or any(i in r for _, r in pending)]
            if len(needed) < len(frame.levels):
                group, first = frame.groups(needed)
                frame, weight = frame.take(first, needed), tape.total(weight, group, len(first))
        total = tape.combine("+", lost, tape.total(weight, frame.levels[OWNER], owners))
        return tape.take(total, which)

    def _count(self, indices: "set[Index] | list[Index]") -> int:
        return prod(self.variables[index.variable].size for index in indices)

    def _cost(self, factor: Quantity, reads: set[Index], frame: Assignments) -> tuple[bool, int]:
        """Factors that add no index go first, then those that add only levels that occur."""
        fresh = reads - frame.levels.keys()
        return bool(fresh) and not _leads(factor, frame), self._count(fresh)

    def _gaps(self, factor: Quantity, frame: Assignments, weight: Recorded) -> Recorded:
        """The weights, undefined also where the factor's condition is empty."""
        assert isinstance(factor, Probability)
        table, stratum = self._table(factor), _stratum(factor)
        sure = self._within(table, stratum, self._mass(table, stratum, None, frame), frame)
        return self.tape.combine("*", weight, sure)

    def _support(self, factor: Probability) -> Assignments:
        return support(self._table(factor), And((factor.event, _stratum(factor))))


def _stratum(part: Probability | Mean) -> Event:
    """The condition of a probability or mean, with the arm that its terms are set to."""
    world = next((term.settings for term in walk(part) if isinstance(term, Term)), ())
    arm = (Compare(Term(name), "=", to) for name, to in world)
    return And((*arm, *conjuncts(part.given))) if world else part.given


def _factors(body: Quantity) -> list[Quantity]:
    links = [operand for _, operand in operands(body, "*")]
    return links if len(links) == 1 else [factor for link in links for factor in _factors(link)]


def _leads(factor: Quantity, frame: Assignments) -> bool:
    """Whether the factor is a probability whose condition the frame settles."""
    return isinstance(factor, Probability) and frame.levels.keys() >= {
        *free_indices(_stratum(factor))
    }


def _undefined(tape: Tape, node: Recorded, frame: Assignments, owners: int) -> Recorded:
    """Zero for each owner, or undefined if one of its rows is."""
    return tape.total(Recorded(np.zeros(frame.rows), node.causes), frame.levels[OWNER], owners)


def _shortened(words: str) -> str:
    return words if len(words) <= QUOTED else words[:QUOTED] + " ..."
