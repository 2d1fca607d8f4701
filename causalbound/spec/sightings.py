"""What the data show of a variable whose levels the spec does not list: labels, or numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causalbound.arrays import Floats, Ints
from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.problem.table import MISSING
from causalbound.problem.text import number_text
from causalbound.problem.variable import Numeric, Variable
from causalbound.spec.levels import BOOLEANS, Scale, declaration, labelled, meaning
from causalbound.spec.words import listed, shown, tidy

# An undeclared column with more numbers than this is numeric.
FEW_LEVELS = 20
MAX_LABELS = 50_000
# The words that numbers are often mixed with: 3+, 2a, >5.
OPEN_ENDED = re.compile(r"[<>=≤≥ ]*\d")


@dataclass
class Sightings:
    """The values of one variable in all tables. Labels are coded in the order met."""

    name: str
    # The place of its declaration, or of the graph.
    where: Location
    is_covariate: bool = False
    # Whether an expression names it. One that does, and is no covariate, may show few labels only.
    is_named: bool = False
    # Declared as `labels`, so that numbers among them are codes.
    is_nominal: bool = False
    # Declared as numeric, or found to be so.
    is_numeric: bool = False
    # The declared range of a numeric variable. With `observed` it is None.
    limits: tuple[float, float] | None = (-math.inf, math.inf)
    # The categories of its ordered columns, lowest first.
    order: list[float | str] = field(default_factory=list)
    codes: dict[float | str, int] = field(default_factory=dict)
    spellings: list[set[str]] = field(default_factory=list)
    places: list[Location] = field(default_factory=list)
    # The numbers met as labels, and the least and the greatest of each later batch.
    numbers: list[float] = field(default_factory=list)

    def add(self, label: str, where: Location) -> int:
        """The code of a label. One number too many makes the variable numeric."""
        key = meaning(label)
        code = self.codes.setdefault(key, len(self.codes))
        if code == len(self.places):
            self.spellings.append(set())
            self.places.append(where)
            if not isinstance(key, str):
                self.numbers.append(key)
        self.spellings[code].add(tidy(label))
        if len(self.numbers) > FEW_LEVELS and not self.is_nominal:
            self._become_numeric()
        elif code - len(self.numbers) >= FEW_LEVELS and not self._may_have_many_labels:
            message = (
                f"{self.name} shows more than {FEW_LEVELS} labels, such as {shown(label)}. Check "
                f"its column, or declare its levels: {declaration(self.name, '[...]')}."
            )
            raise InvalidError(message, where)
        elif code >= MAX_LABELS:
            message = f"{self.name} shows more than {MAX_LABELS:,} labels. Is it an identifier?"
            raise TooLargeError(message, where)
        return code

    def add_ordered(self, labels: Sequence[str], where: Location) -> None:
        """Takes the categories of an ordered column as the levels, as if they were declared."""
        order = list(dict.fromkeys(map(meaning, labels)))
        if self.order not in ([], order):
            mend = declaration(self.name, "[...]")
            message = f"the tables order the categories of {self.name} differently. Add {mend}."
            raise InvalidError(message, where)
        self.order, self.is_nominal = order, True
        for label in labels:
            self.add(label, where)

    def _become_numeric(self) -> None:
        self.is_numeric = True
        for key, place in zip(self.codes, self.places, strict=True):
            if isinstance(key, str):
                message = f"{self.name} shows {shown(self._label(key))}, which {self.no_number}"
                raise InvalidError(message, place)

    @property
    def _may_have_many_labels(self) -> bool:
        return self.is_covariate or self.is_nominal or not self.is_named

    @property
    def no_number(self) -> str:
        """The cause and the mend, for text in the column of a numeric variable."""
        return (
            f"is not a finite number, but {self.name} is numeric. Mend the cell, or write NA if "
            f"it is missing. If the numbers are codes, add {declaration(self.name, 'labels')}."
        )

    def see(self, values: Floats) -> None:
        """Takes note of a batch of numbers, in which NaN is missing."""
        if not np.isnan(least := np.fmin.reduce(values)):
            self.numbers += [float(least), float(np.fmax.reduce(values))]

    def decoded(self, codes: Ints) -> Ints | Floats:
        """The level of each code or, if the variable has turned out numeric, its number."""
        if self.is_numeric:
            return np.array([*self.codes, np.nan])[codes]
        level_of = {meaning(label): level for level, label in enumerate(self.scale.variable.labels)}
        return np.array([*(level_of[key] for key in self.codes), MISSING])[codes]

    @cached_property
    def scale(self) -> Scale:
        """The variable, once every table has been read. The order of rows plays no part."""
        if self.is_numeric:
            return self._numeric_scale()
        if self.codes.keys() <= {0.0, 1.0}:
            return labelled(self.name, ("0", "1"), declared=False)
        if self.codes.keys() == set(self.order):
            return labelled(self.name, tuple(map(self._label, self.order)), declared=True)
        if self.codes.keys() <= set(BOOLEANS):
            labels = tuple(self._label(key) if key in self.codes else key for key in BOOLEANS)
            return Scale(Variable(self.name, labels, (0.0, 1.0), declared=False))
        keys = sorted(self.codes, key=lambda key: (isinstance(key, str), key))
        labels = tuple(map(self._label, keys))
        mend = declaration(self.name, f"[{listed(labels)}, ...]")
        if len(keys) > FEW_LEVELS:
            mend = declaration(self.name, "labels")
        if len(keys) == 1 and not self.is_covariate:
            message = (
                f"{self.name} shows only the value {shown(labels[0])}. Declare every level that "
                f"it could take: {mend}."
            )
            raise InvalidError(message, self.places[0])
        for key, label in zip(keys, labels, strict=True):
            if isinstance(key, str) and not self.is_nominal and (cause := self._doubt(key)):
                message = f"{self.name} shows {shown(label)}, {cause}, or declare it: {mend}."
                raise InvalidError(message, self.places[self.codes[key]])
        return labelled(self.name, labels, declared=False)

    def _numeric_scale(self) -> Scale:
        if not self.numbers:
            message = f"{self.name} is numeric, but no table has a number for it. Add its data."
            raise InvalidError(message, self.where)
        seen = min(self.numbers), max(self.numbers)
        if self.limits is None and seen[0] == seen[1]:
            message = f"{self.name} shows only one number, which makes no range. Give both ends."
            raise InvalidError(message, self.where)
        numeric = Numeric(*(self.limits or seen), seen, is_observed=self.limits is None)
        return Scale(Variable(self.name, ("number",), (0.0,), numeric=numeric))

    def _doubt(self, word: str) -> str | None:
        """Why a word is more likely a slip than a level, and the mend."""
        if (stem := meaning(word.strip(".,;:!*?'\" "))) != word and stem in self.codes:
            return f"which is nearly {shown(self._label(stem))}. Mend the cell"
        if self.numbers and not OPEN_ENDED.match(word):
            return "among numbers. Write NA if it is missing, delete the row if it is no data"
        return None

    def _label(self, key: float | str) -> str:
        spelling = min(self.spellings[self.codes[key]])
        is_code = re.fullmatch(r"0\d+", spelling)
        return spelling if isinstance(key, str) or is_code else number_text(key)
