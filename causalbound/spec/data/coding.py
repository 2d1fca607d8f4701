"""From the cells of a column to the levels or numbers of a variable, or to clusters."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from causalbound.arrays import Floats, Ints
from causalbound.errors import InvalidError
from causalbound.problem.table import MISSING
from causalbound.problem.text import number_text
from causalbound.spec.data.margins import is_total_word
from causalbound.spec.data.notation import Column, is_missing, looks_numeric
from causalbound.spec.data.sheet import Batch, distinct
from causalbound.spec.levels import Scale, declaration, meaning
from causalbound.spec.sightings import FEW_LEVELS, Sightings
from causalbound.spec.words import listed, number

# Enough rows to tell most numeric columns, without spelling out a whole batch of numbers.
GLANCE_ROWS = 100
IDENTIFIER = re.compile(r"(.*[\W_])?(?i:id|seqn|key)|.*[a-z](Id|ID)")


def is_identifier(column: Column, head: Batch) -> bool:
    """Whether no two rows share a value, and the values are words or serial numbers."""
    glance, _ = distinct(column.cells(head.take(slice(FEW_LEVELS + 1))))
    numbers = [number(word) for word in glance if looks_numeric(word)]
    if len(glance) <= FEW_LEVELS or any(value is None or value % 1 for value in numbers):
        return False
    words, codes = distinct(column.cells(head))
    if len(words) < len(head):
        return False
    if not numbers or IDENTIFIER.fullmatch(column.sheet.header[column.index]):
        return True
    values = np.array([number(word) for word in words], float)[codes]
    return bool(np.ptp(values) < 2 * len(head) and not (values % 1).any())


@dataclass
class Coder:
    """Reads the column of one variable."""

    column: Column
    levels: Scale | Sightings
    known: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        sheet, levels = self.column.sheet, self.levels
        order = sheet.orders.get(self.column.index)
        if order and isinstance(levels, Sightings) and not levels.is_numeric:
            levels.add_ordered(
                [self.column.plain(it) for it in order if not is_missing(it)], sheet.where
            )

    def read(self, batch: Batch) -> Ints | Floats:
        """Each row's level, the code of its label among the sightings, or its number."""
        levels = self.levels
        if isinstance(levels, Scale):
            if not (cuts := levels.variable.cuts):
                return self._codes(batch)
            values = self.column.numbers(batch)
            return np.where(np.isnan(values), MISSING, np.searchsorted(cuts, values))
        if not self.known and not levels.is_numeric and len(batch) > GLANCE_ROWS:
            self._codes(batch.take(slice(GLANCE_ROWS)))
        if not levels.is_numeric:
            codes = self._codes(batch)
            if not levels.is_numeric:
                return codes
        return self._numbers(batch, levels)

    def refuse_identifier(self, head: Batch) -> None:
        """Refuses an undeclared covariate that tells the first rows apart and measures nothing."""
        levels = self.levels
        if (
            isinstance(levels, Scale)
            or not levels.is_covariate
            or levels.is_numeric
            or levels.is_nominal
        ):
            return
        if is_identifier(self.column, head):
            message = (
                f"the covariate {levels.name} has another value in every row, like an identifier, "
                "so no two units can be compared. Take it out of 'covariates', or if it measures "
                f"something, add {declaration(levels.name, 'numeric')}."
            )
            raise InvalidError(message, self.column.sheet.where)

    def _codes(self, batch: Batch) -> Ints:
        """The code of each row. They mean nothing if the variable turns out numeric on the way."""
        words, codes = distinct(self.column.cells(batch))
        if new := [code for code, word in enumerate(words) if word not in self.known]:
            first_row = np.empty(len(words), np.int64)
            first_row[codes[::-1]] = np.arange(len(codes))[::-1]
        for code in new:
            try:
                self.known[words[code]] = self._code(words[code], batch.lines[first_row[code]])
            except ValueError as cause:
                raise self.column.error(batch, first_row[code], str(cause)) from None
            if isinstance(self.levels, Sightings) and self.levels.is_numeric:
                return codes
        return np.array([self.known[word] for word in words], np.int64).take(codes)

    def _numbers(self, batch: Batch, sightings: Sightings) -> Floats:
        values = replace(self.column, no_number=sightings.no_number).numbers(batch)
        if sightings.limits:
            low, high = sightings.limits
            ends = ", ".join(map(number_text, sightings.limits))
            cause = (
                f"is outside the range [{ends}] of {sightings.name}. Widen the range, mend the "
                "cell, or write NA if it is a code for a missing value."
            )
            self.column.refuse(batch, (values < low) | (values > high), cause)
        sightings.see(values)
        return values

    def code_of(self, label: str) -> int | None:
        """The code of a level that the spec names, if it is known by now."""
        if isinstance(self.levels, Scale):
            return self.levels.find(label)
        return self.levels.codes.get(meaning(label))

    def is_declared(self, word: str) -> bool:
        """Whether a word is a declared level of the variable."""
        return isinstance(self.levels, Scale) and self.levels.find(word) is not None

    def _code(self, word: str, line: int) -> int:
        if isinstance(self.levels, Scale):
            return self._level(word, self.levels)
        if is_missing(word):
            return MISSING
        if is_total_word(word) and not self.levels.is_nominal:
            mend = declaration(self.levels.name, "[...]")
            raise ValueError(
                f"looks like a row of totals. Delete it, or declare the level: {mend}."
            )
        return self.levels.add(self.column.plain(word), self.column.sheet.at(line))

    def _level(self, word: str, scale: Scale) -> int:
        # A declared level wins over a spelling of "missing": NA may be North America.
        if not scale.has_number_labels and (level := scale.find(word)) is not None:
            return level
        if is_missing(word):
            return MISSING
        if (level := scale.find(self.column.plain(word))) is not None:
            return level
        raise ValueError(
            f"is not a level of {scale.variable.name}, whose levels are "
            f"{listed(scale.variable.labels)}. Mend the cell, write NA if it is missing, or add "
            "the level under 'variables'."
        )


@dataclass
class ClusterCoder:
    """Numbers the clusters of a table in the order met. Letter case does not tell them apart."""

    column: Column
    known: dict[str, int] = field(default_factory=dict)

    def read(self, batch: Batch) -> Ints:
        """Each row's cluster."""
        words, codes = distinct(batch.column(self.column.index))
        cause = "is missing, so the row has no cluster. Fill it in, or delete the row."
        self.column.refuse(batch, np.array([is_missing(word) for word in words])[codes], cause)
        numbers = [
            self.known.setdefault(word.casefold().removesuffix(".0"), len(self.known))
            for word in words
        ]
        return np.array(numbers)[codes]
