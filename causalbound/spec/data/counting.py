"""One pass over a sheet: every row is counted, left out by a condition, or reported."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from causalbound.arrays import Bools, Floats
from causalbound.errors import InvalidError, Location
from causalbound.problem.table import MISSING
from causalbound.spec.data import margins
from causalbound.spec.data.coding import ClusterCoder, Coder
from causalbound.spec.data.distribution import Distribution
from causalbound.spec.data.layout import ColumnRoles, refuse_ambiguity
from causalbound.spec.data.notation import Column, is_missing
from causalbound.spec.data.sheet import HEAD_ROWS, Batch, Sheet
from causalbound.spec.data.tally import MASS, ROUNDING, SUMS, Chunk, Tally
from causalbound.spec.data.where import FALSE, TRUE, UNKNOWN, RowFilter
from causalbound.spec.language.scope import label_of
from causalbound.spec.levels import Scale
from causalbound.spec.sightings import Sightings
from causalbound.spec.words import rows_text
from causalbound.tolerances import SAME

# Beyond this, floats do not hold every whole number.
MAX_COUNT = 2**53
# Weights are squared, and must not overflow or vanish.
MAX_WEIGHT = 1e100
Kind = Literal["counts", "weights", "probabilities"]


@dataclass(frozen=True)
class Counts:
    """The tallied rows of one table, with labels still held as codes."""

    where: Location
    kind: Kind
    # A column for each slot, with 0 for a fixed condition, and then one for clusters, if any.
    chunks: Sequence[Chunk]
    # The sums over the rows that a condition left out.
    excluded: Floats
    notes: tuple[str, ...]


@dataclass
class RowCounter:
    """Reads the rows of one sheet into a tally."""

    sheet: Sheet
    layout: ColumnRoles
    distribution: Distribution
    levels: Mapping[str, Scale | Sightings]
    missing: str
    filter: RowFilter | None
    excluded: Floats = field(default_factory=lambda: np.zeros(len(SUMS)))
    notes: list[str] = field(default_factory=list)
    # The rows that a missing cell keeps a condition from judging, and those that fail `where`.
    undecided: int = 0
    filtered: int = 0

    def count(self) -> Counts:
        """The counts of all rows, without any row of units or of totals."""
        sheet, layout = self.sheet, self.layout
        batches = filter(len, sheet.batches)
        if (first := next(batches, None)) is None:
            raise InvalidError("there are no rows below the header. Add the data.", sheet.where)
        head = first.take(slice(HEAD_ROWS))
        self._prepare(head)
        if margins.starts_with_units(head, sheet, self._used()):
            self.notes.append(f"{self._place(first)} holds units, not data, and was skipped")
            first, head = first.take(slice(1, None)), head.take(slice(1, None))
        for coder in filter(None, self.coders) if layout.mass is None else ():
            coder.refuse_identifier(head)
        for batch in self._without_total(first, batches, head):
            self._add(batch)
        if self.filter:
            self.filter.check_labels()
            self.notes.append(
                f"where {self.filter.sentence.text}: {rows_text(self.filtered)} left out"
            )
        if not self.tally.chunks:
            message = (
                f"no row has data for {self.distribution.sentence.text}. Check its conditions."
            )
            raise InvalidError(message, sheet.where)
        self.tally.merge()
        chunks = self.tally.chunks
        refuse_ambiguity(sheet, layout, head, chunks[-1])
        if self.undecided:
            self.notes.append(f"{rows_text(self.undecided)} with a missing condition dropped")
        if sheet.empty_rows and any(is_empty(it).any() for c in chunks for it in c.columns):
            self.notes.append(f"{rows_text(len(sheet.empty_rows))} with only empty cells skipped")
        if layout.weight is not None and "count" in (sheet.header[i] for i in layout.unused):
            self.notes.append("the column count is not used, unless 'count: count' is added")
        kind: Kind = "counts"
        if layout.prob is not None or layout.weight is not None:
            kind = "weights" if layout.prob is None else "probabilities"
        return Counts(sheet.where, kind, chunks, self.excluded, tuple(self.notes))

    def _prepare(self, head: Batch) -> None:
        def column(index: int | None) -> Column | None:
            return None if index is None else Column.of(self.sheet, index, head)

        def coder(index: int, levels: Scale | Sightings) -> Coder:
            declared = levels if isinstance(levels, Scale) else None
            return Coder(Column.of(self.sheet, index, head, declared), levels)

        self.tally = Tally(self.sheet.where)
        self.notes += self.sheet.notes
        self.mass, self.weight = column(self.layout.mass), column(self.layout.weight)
        self.clusters = (found := column(self.layout.cluster)) and ClusterCoder(found)
        self.coders = [
            None if index is None else coder(index, self.levels[slot.variable])
            for slot, index in zip(self.distribution.slots, self.layout.slots, strict=True)
        ]
        self.variables = {it.column.index: it.is_declared for it in self.coders if it}

    def _used(self) -> margins.Declared:
        """The columns in use, each with its test for a declared level."""
        numeric = {column.index: lambda _: False for column in (self.mass, self.weight) if column}
        return {**self.variables, **numeric}

    def _without_total(self, batch: Batch, rest: Iterator[Batch], head: Batch) -> Iterator[Batch]:
        """The batches. The last row waits until the others are counted, as it may be their sum."""
        for following in rest:
            yield batch
            batch = following
        last = batch.take(slice(-1, None))
        if len(batch) and margins.may_be_total(last, self.sheet, self.variables):
            yield batch.take(slice(-1))
            batch = last
            if margins.is_total(last, head, self.sheet, self.variables, self._adds_up(last)):
                self.notes.append(f"{self._place(last)} holds totals, not data, and was skipped")
                batch, head = last.take(slice(0)), head.take(head.lines != last.lines[0])
        if len(head):
            unused = self.layout.unused
            margins.refuse_subtotals(head, self.sheet, self.variables, unused, self.mass)
        yield batch

    def _place(self, batch: Batch) -> str:
        return str(self.sheet.at(batch.lines[0]))

    def _adds_up(self, row: Batch) -> bool:
        """Whether a row's frequency is the sum of all those that were read before it."""
        if self.mass is None or self.weight is not None:
            return False
        total = self.excluded + sum(chunk.sums.sum(axis=0) for chunk in self.tally.chunks)
        (value,), _ = self.mass.with_rounding(row)
        return bool(abs(value - total[MASS]) <= total[ROUNDING] + SAME)

    def _add(self, batch: Batch) -> None:
        if len(batch) and not (meets := self._meets_conditions(batch)).all():
            if self.mass and not self.weight:
                values, rounding = self.mass.with_rounding(batch.take(~meets))
                self.excluded[MASS] += np.nansum(values)
                self.excluded[ROUNDING] += np.nansum(rounding) * (self.layout.prob is not None)
            batch = batch.take(meets)
        if not len(batch):
            return
        columns: list[NDArray[Any]] = []
        for slot, coder in zip(self.distribution.slots, self.coders, strict=True):
            if coder is None or slot.level is not None:
                columns.append(np.zeros(len(batch), np.int64))
                continue
            columns.append(coder.read(batch))
            if self.missing == "error":
                cause = (
                    "is missing, and the table has 'missing: error'. Fill it in, or use 'bound'."
                )
                coder.column.refuse(batch, is_empty(columns[-1]), cause)
        if self.clusters:
            columns.append(self.clusters.read(batch))
        self.tally.add(columns, self._amounts(batch))

    def _meets_conditions(self, batch: Batch) -> Bools:
        """Whether each row meets `where` and the fixed conditions."""
        truth = self.filter.truth(batch) if self.filter else np.full(len(batch), TRUE)
        self.filtered += int(np.count_nonzero(truth == FALSE))
        columns = list(self.filter.columns.values()) if self.filter else []
        for slot, coder in zip(self.distribution.slots, self.coders, strict=True):
            if coder is not None and slot.level is not None:
                codes = coder.read(batch)
                hits = codes == coder.code_of(label_of(slot.level) or "")
                truth = np.minimum(truth, np.where(is_empty(codes), UNKNOWN, hits))
                columns.append(coder.column)
        if len(unknown := np.flatnonzero(truth == UNKNOWN)) and self.missing != "drop":
            cause = (
                "is missing, so it is unclear whether the row meets the table's condition. "
                "Fill it in, or add 'missing: drop' to leave such rows out."
            )
            empty = next(it for it in columns if is_missing(*batch.row(unknown[0], [it.index])))
            raise empty.error(batch, unknown[0], cause)
        self.undecided += len(unknown)
        meets: Bools = truth == TRUE
        return meets

    def _amounts(self, batch: Batch) -> list[Floats]:
        """Each row's share of each of the `SUMS`."""
        rows = mass = np.ones(len(batch))
        rounding = np.zeros(len(batch))
        if self.mass and self.layout.prob is not None:
            mass, rounding = self.mass.with_rounding(batch)
            is_bad = ~(mass >= 0) | (mass > MAX_COUNT)
            self.mass.refuse(batch, is_bad, "is not a probability. Write one from 0 to 1.")
        elif self.mass:
            mass = self.mass.numbers(batch)
            cause = (
                "is not a count, which is a whole number from 0 to 2^53. Probabilities go in a "
                "column called prob, and survey weights are named with 'weight:'."
            )
            self.mass.refuse(batch, ~(mass >= 0) | (mass > MAX_COUNT) | (mass % 1 > 0), cause)
        if not self.weight:
            return [rows, mass, mass, mass, rounding]
        weights = self.weight.numbers(batch)
        is_bad = (weights != 0) & ~((weights >= 1 / MAX_WEIGHT) & (weights <= MAX_WEIGHT))
        self.weight.refuse(batch, is_bad, "is not a survey weight. Write 0 or more.")
        return [rows, mass * (weights > 0), mass * weights, mass * weights**2, rounding]


def is_empty(column: NDArray[Any]) -> Bools:
    """Which of a column's codes or numbers are missing."""
    empty: Bools = np.isnan(column) if column.dtype.kind == "f" else column == MISSING
    return empty
