"""What the columns of a data file hold, and guesses at their roles, for `init --data`."""

import re
from dataclasses import dataclass, field

import numpy as np

from causalbound.problem.text import number_text
from causalbound.spec.data.coding import IDENTIFIER
from causalbound.spec.data.layout import FREQUENCY
from causalbound.spec.data.margins import is_total_word, starts_with_units
from causalbound.spec.data.notation import Column, is_missing
from causalbound.spec.data.sheet import HEAD_ROWS, Batch, Sheet, distinct
from causalbound.spec.levels import meaning
from causalbound.spec.sightings import FEW_LEVELS
from causalbound.spec.words import number

NO_VARIABLE = re.compile(r"prob|weights?|wt|percent|%", re.IGNORECASE)
GROUP = re.compile(r".*(cluster|site|village|school|cent(er|re)|clinic|household|psu).*", re.I)
TREATMENT = re.compile(r"x|t|d|.*(treat|expos|arm|drug|dose).*", re.IGNORECASE)
OUTCOME = re.compile(r"y|.*(outcome|result|response|death|died|surviv).*", re.IGNORECASE)
# Words that stand for the lowest or the highest level, wherever they sort.
LOWER = re.compile(r"placebo|control|none|low|worse|untreated|unexposed")
UPPER = re.compile(r"high|better|alive|drug|active|case|exposed|treated|success|present")


@dataclass
class Profile:
    """What one column holds."""

    column: Column
    # The label of each value, up to the batch in which they become many.
    labels: dict[float | str, str] = field(default_factory=dict)
    # The numbers of that batch, and how many rows have been looked at.
    numbers: list[float] = field(default_factory=list)
    rows: int = 0

    @property
    def title(self) -> str:
        return self.column.sheet.header[self.column.index]

    @property
    def has_many_values(self) -> bool:
        return len(self.labels) > FEW_LEVELS

    @property
    def is_numeric(self) -> bool:
        """Whether it has many values, nearly all numbers. The reader will point out the others."""
        words = sum(isinstance(key, str) for key in self.labels)
        return len(self.labels) - words > max(FEW_LEVELS, words)

    @property
    def is_variable(self) -> bool:
        is_set_aside = NO_VARIABLE.fullmatch(self.title) or IDENTIFIER.fullmatch(self.title)
        is_measured = self.is_numeric or 1 < len(self.labels) <= FEW_LEVELS
        return is_measured and not is_set_aside

    @property
    def may_be_cluster(self) -> bool:
        """Whether its values name groups of rows."""
        if not 2 < len(self.labels) <= self.rows / 2:
            return False
        is_named_so = GROUP.fullmatch(self.title) or IDENTIFIER.fullmatch(self.title)
        return bool(is_named_so) or (self.has_many_values and not self.is_numeric)

    def add(self, batch: Batch) -> None:
        if self.has_many_values or not len(batch):
            return
        words, codes = distinct(self.column.cells(batch))
        values = np.full(len(words), np.nan)
        for code, word in enumerate(words):
            if not is_missing(word) and not is_total_word(word):
                try:
                    label = self.column.plain(word)
                except ValueError:  # The reader will explain it, if the column is used.
                    label = word
                value = values[code] = number(label)
                self.labels.setdefault(
                    meaning(label), label if value is None else number_text(value)
                )
        self.numbers = values[codes][~np.isnan(values[codes])].tolist()
        self.rows += len(batch)

    def levels(self) -> list[str]:
        """The labels, lowest first as far as the file or the words tell."""
        order = self.column.sheet.orders.get(self.column.index)
        return list(order or (self.labels[key] for key in sorted(self.labels, key=_rank)))


def profiles(sheet: Sheet) -> list[Profile]:
    """The profile of each named column that holds no frequencies."""
    found: list[Profile] = []
    for batch in filter(len, sheet.batches):
        if not found:
            found = [
                Profile(Column.of(sheet, index, batch.take(slice(HEAD_ROWS))))
                for index, name in enumerate(sheet.header)
                if name and not FREQUENCY.fullmatch(name)
            ]
            every = dict.fromkeys(range(len(sheet.header)), lambda _: False)
            if starts_with_units(batch, sheet, every):
                batch = batch.take(slice(1, None))
        for profile in found:
            profile.add(batch.take(slice(HEAD_ROWS)))
            profile.add(batch.take(slice(HEAD_ROWS, None)))
    return found


def roles(variables: list[Profile]) -> tuple[Profile, Profile]:
    """A treatment and an outcome: by their names, or else the last columns with few levels."""
    ranked = sorted(variables, key=lambda it: (it.is_numeric, len(it.labels) > 2, -it.column.index))
    treatment = next((it for it in ranked if TREATMENT.fullmatch(it.title)), None)
    discrete = [it for it in ranked if not it.is_numeric]
    if treatment is None and len(discrete) == 1:
        treatment = discrete[0]
    rest = [it for it in ranked if it is not treatment]
    # Three words or more seldom have a mean.
    measures = [it for it in rest if len(it.labels) == 2 or it.numbers]
    outcome = next((it for it in rest if OUTCOME.fullmatch(it.title)), (measures or rest)[0])
    return treatment or next(it for it in rest if it is not outcome), outcome


def _rank(key: float | str) -> tuple[int, float | str]:
    if not isinstance(key, str):
        return 0, key
    return 1 if LOWER.fullmatch(key) else 3 if UPPER.fullmatch(key) else 2, key
