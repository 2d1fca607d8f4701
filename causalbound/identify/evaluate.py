"""The value of an observational expression on the rows that occur, and its gradient by row.

Each part of the expression is evaluated at once for all the assignments that the sums around it
need. A sum is variable elimination: it takes in one factor at a time, drops the assignments that
have no mass, and sums out an index as soon as no factor is left to read it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.errors import UndefinedError
from causalbound.identify.frame import SCALAR, Frame
from causalbound.identify.indices import at_levels, free_indices
from causalbound.identify.joint import Joint, stacked
from causalbound.identify.tape import (
    Objects,
    Recorded,
    Replay,
    Tape,
    Totals,
    added,
    constant,
    snapped,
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
    conjuncts,
    operands,
)
from causalbound.problem.text import text

# Up to this many assignments, a sum runs over all levels and not only those that occur.
DENSE_ROWS = 4096
# The characters of an expression that a message quotes.
QUOTED = 300
# The column of a sum's frame that holds which of the sums being evaluated a row belongs to.
OWNER = Index("", "")


@dataclass(frozen=True, eq=False)
class Evaluated:
    value: float
    # The derivative by the probability of each row of the table.
    gradient: Floats
    # The same value, computed from other numbers for the table's margins.
    replay: Callable[[Totals], Any]


def evaluate(quantity: Quantity, joint: Joint, parameters: Mapping[str, float]) -> Evaluated:
    """Raises UndefinedError, which names the empty stratum, if the value needs one."""
    evaluator = _Evaluator(joint, parameters, np.zeros(len(joint.probabilities)))
    result = evaluator.value(quantity, SCALAR)
    if result.causes[0]:
        raise UndefinedError(evaluator.tape.reason(int(result.causes[0])))
    evaluator.tape.differentiate(result)
    return Evaluated(
        float(result.values[0]),
        evaluator.gradient,
        lambda totals: evaluator.tape.replay(result, totals)[0],
    )


@dataclass(frozen=True)
class _Pattern:
    """An event in parts: columns that equal an index, and the rest with indices or without."""

    keys: Mapping[Index, str]
    fixed: Event
    varying: Event

    @staticmethod
    def of(event: Event) -> "_Pattern":
        keys: dict[Index, str] = {}
        fixed, varying = [], []
        for part in conjuncts(event):
            match part:
                case Compare(left, "=", Index() as index) if (
                    index.variable == left.variable and index not in keys
                ):
                    keys[index] = left.variable
                case _ if free_indices(part):
                    varying.append(part)
                case _:
                    fixed.append(part)
        return _Pattern(keys, And(tuple(fixed)), And(tuple(varying)))


@dataclass
class _Evaluator:
    joint: Joint
    parameters: Mapping[str, float]
    gradient: Floats
    tape: Tape = field(default_factory=Tape)

    def value(self, quantity: Quantity, frame: Frame) -> Recorded:
        """The quantity at each row of a frame that gives all its free indices."""
        match quantity:
            case Number(number):
                return constant(np.full(frame.rows, float(number)))
            case Parameter(name):
                return constant(np.full(frame.rows, float(self.parameters[name])))
            case Index(_, variable):
                scores = np.array(self.joint.variables[variable].scores, dtype=np.float64)
                return constant(scores[frame.levels[quantity]])
            case Probability(event, given):
                return self._given(self._mass(And((event, given)), None, frame), given, frame)
            case Mean(body, given):
                return self._given(self._mass(given, body, frame), given, frame)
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

    def _given(self, mass: Recorded, given: Event, frame: Frame) -> Recorded:
        if not conjuncts(given):
            return mass
        return self._divide(mass, self._mass(given, None, frame), Probability(given), frame)

    def _divide(
        self, above: Recorded, below: Recorded, divisor: Quantity, frame: Frame
    ) -> Recorded:
        def describe(row: int) -> str:
            variables = self.joint.variables
            culprit = at_levels(divisor, frame.at(row), variables)
            if isinstance(culprit, Probability) and culprit.given == SURE:
                stratum = _shortened(text(culprit.event, variables))
                return f"the expression divides by the empty stratum {stratum}"
            return (
                f"the expression divides by {_shortened(text(culprit, variables))}, which is zero"
            )

        return self.tape.divide(above, below, describe)

    def _mass(self, event: Event, body: Quantity | None, frame: Frame) -> Recorded:
        """The sum over an event's rows of their probability, times `body` if there is one."""
        pattern, joint = _Pattern.of(event), self.joint
        met = joint.holds(pattern.fixed)
        varying = free_indices(pattern.varying) + (free_indices(body) if body else [])
        batch, firsts = frame.groups(varying) if varying else (np.zeros(frame.rows), [None])
        values, reads = np.zeros(frame.rows), []
        for number, first in enumerate(firsts):
            levels = {} if first is None else frame.at(first)
            rest = at_levels(pattern.varying, levels, joint.variables)
            rows = np.flatnonzero(met & joint.holds(rest) if varying else met)
            targets = np.flatnonzero(batch == number)
            mine, theirs, size = frame.take(targets, pattern.keys).match(self._cells(pattern, rows))
            scores: Floats | float = 1.0
            if body is not None:
                scores = joint.scores(
                    at_levels(body, levels, joint.variables), rows, self.parameters
                )
            weights = joint.probabilities[rows] * scores
            sums = sum_by(theirs, weights, size)
            if body is not None:
                sums = snapped(sums, sum_by(theirs, abs(weights), size))
            values[targets] = sums[mine]
            # Derivatives are passed back for every read, so what they need is kept narrow.
            narrow = theirs.astype(np.min_scalar_type(size))
            reads.append((rows.astype(np.int32), narrow, targets, mine, size, scores))

        def back(adjoint: Floats) -> None:
            for rows, theirs, targets, mine, size, scores in reads:
                self.gradient[rows] += sum_by(mine, adjoint[targets], size)[theirs] * scores

        def forward(run: Replay) -> Objects:
            found = np.full(frame.rows, 0.0, object)
            for rows, theirs, targets, mine, size, scores in reads:
                # The cells of one assignment that have the same score make one margin.
                each = np.broadcast_to(scores, len(rows))
                ranks = np.unique(each, return_inverse=True)[1]
                group, first = group_rows(stacked([theirs.astype(np.int64), ranks], len(rows)))
                margin = np.full(len(joint.probabilities), len(first))
                margin[rows] = group
                *masses, _ = totals = run.totals(joint.table, margin, len(first) + 1)
                shares = np.array(masses, object) * each[first].astype(object) / sum(totals)
                found[targets] = added(theirs[first].astype(np.int64), shares, size)[mine]
            return found

        return self.tape.record(values, forward, back)

    def _cells(self, pattern: _Pattern, rows: Ints) -> Frame:
        columns = self.joint.columns
        return Frame(
            len(rows), {index: columns[name][rows] for index, name in pattern.keys.items()}
        )

    def _sum(self, indices: tuple[Index, ...], body: Quantity, outer: Frame) -> Recorded:
        tape = self.tape
        pending = [(factor, set(free_indices(factor))) for factor in _factors(body)]
        read = set[Index]().union(*(reads for _, reads in pending))
        context = [index for index in outer.levels if index in read and index not in indices]
        which, first = outer.groups(context)
        owners = len(first)
        frame = Frame(owners, {OWNER: np.arange(owners), **outer.take(first, context).levels})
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
                    frame, origin = frame.join(Frame(size, {index: np.arange(size)}))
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
        return prod(self.joint.variables[index.variable].size for index in indices)

    def _cost(self, factor: Quantity, reads: set[Index], frame: Frame) -> tuple[bool, int]:
        """Factors that add no index go first, then those that add only levels that occur."""
        fresh = reads - frame.levels.keys()
        return bool(fresh) and not _leads(factor, frame), self._count(fresh)

    def _gaps(self, factor: Quantity, frame: Frame, weight: Recorded) -> Recorded:
        """The weights, undefined also where the factor's condition is empty."""
        assert isinstance(factor, Probability)
        sure = self.value(Probability(SURE, factor.given), frame)
        return self.tape.combine("*", weight, sure)

    def _support(self, factor: Probability) -> Frame:
        """The assignments at which a probability may be positive."""
        pattern = _Pattern.of(And((factor.event, factor.given)))
        cells = self._cells(pattern, np.flatnonzero(self.joint.holds(pattern.fixed)))
        return cells.take(cells.groups(pattern.keys)[1])


def _factors(body: Quantity) -> list[Quantity]:
    links = [operand for _, operand in operands(body, "*")]
    return links if len(links) == 1 else [factor for link in links for factor in _factors(link)]


def _leads(factor: Quantity, frame: Frame) -> bool:
    """Whether the factor is a probability whose condition the frame settles."""
    return isinstance(factor, Probability) and frame.levels.keys() >= {*free_indices(factor.given)}


def _undefined(tape: Tape, node: Recorded, frame: Frame, owners: int) -> Recorded:
    """Zero for each owner, or undefined if one of its rows is."""
    return tape.total(Recorded(np.zeros(frame.rows), node.causes), frame.levels[OWNER], owners)


def _shortened(words: str) -> str:
    return words if len(words) <= QUOTED else words[:QUOTED] + " ..."
