"""The mass of an event in a table, at many levels of the event's indices at once."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.identify.assignments import Assignments
from causalbound.identify.indices import at_levels, free_indices
from causalbound.identify.tables import KernelTable, stacked
from causalbound.identify.tape import Objects, Recorded, Replay, Tape, added, snapped
from causalbound.problem.expression import And, Compare, Event, Index, Quantity, conjuncts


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

    def cells(self, table: KernelTable, rows: Ints) -> Assignments:
        """The level of each key on these rows."""
        levels = {index: table.columns[name][rows] for index, name in self.keys.items()}
        return Assignments(len(rows), levels)


class Masses:
    """Reads masses off one table, as operations on a tape."""

    def __init__(self, table: KernelTable, tape: Tape, parameters: Mapping[str, float]) -> None:
        self.table, self.tape, self.parameters = table, tape, parameters
        # The derivative by each row's probability, once the tape has been run backwards.
        self.gradient = np.zeros(len(table.probabilities))

    def of(self, event: Event, body: Quantity | None, frame: Assignments) -> Recorded:
        """The sum over an event's rows of their probability, times `body` if there is one."""
        table, pattern = self.table, _Pattern.of(event)
        met = table.holds(pattern.fixed)
        varying = free_indices(pattern.varying) + (free_indices(body) if body else [])
        batch, firsts = frame.groups(varying) if varying else (np.zeros(frame.rows), [None])
        values, reads = np.zeros(frame.rows), []
        for number, first in enumerate(firsts):
            levels = {} if first is None else frame.at(first)
            rest = at_levels(pattern.varying, levels, table.variables)
            rows = np.flatnonzero(met & table.holds(rest) if varying else met)
            targets = np.flatnonzero(batch == number)
            mine, theirs, size = frame.take(targets, pattern.keys).match(pattern.cells(table, rows))
            scores: Floats | float = 1.0
            if body is not None:
                scores = table.scores(
                    at_levels(body, levels, table.variables), rows, self.parameters
                )
            weights = table.probabilities[rows] * scores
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
                margin = np.full(len(table.probabilities), len(first))
                margin[rows] = group
                *masses, _ = totals = run.totals(table.table, margin, len(first) + 1)
                shares = np.array(masses, object) * each[first].astype(object) / sum(totals)
                found[targets] = added(theirs[first].astype(np.int64), shares, size)[mine]
            return found

        return self.tape.record(values, forward, back)


def support(table: KernelTable, event: Event) -> Assignments:
    """The levels of the event's indices at which it may have mass."""
    pattern = _Pattern.of(event)
    cells = pattern.cells(table, np.flatnonzero(table.holds(pattern.fixed)))
    return cells.take(cells.groups(pattern.keys)[1])
