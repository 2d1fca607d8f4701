"""The levels of a variable, and how the spec declares them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.problem.text import number_text
from causalbound.problem.variable import Variable
from causalbound.spec.schema import Cut
from causalbound.spec.words import folded, listed, number, shown, tidy

# Over all variables together. No mean over more levels could be written out.
MAX_LEVELS = 200_000
BOOLEANS = ("false", "true")


def meaning(label: str) -> float | str:
    """What two spellings of one level share: `1.0` is `1`, and `Yes` is `yes`."""
    value = number(label)
    return folded(label) if value is None else value


def declaration(name: str, levels: str) -> str:
    """A line of `variables` in quotes, for a message that suggests it."""
    return f"'variables: {{{name}: {levels}}}'"


@dataclass(frozen=True)
class Scale:
    """A variable, with what only reading needs to know about its levels."""

    variable: Variable
    # Whether its levels count as numbers of their own, and not as their positions.
    has_number_labels: bool = True
    has_mean: bool = True
    # False if its last level stands for empty cells, which are neither above nor below the others.
    has_order: bool = True

    @cached_property
    def _exact(self) -> Mapping[str, int]:
        return {label: level for level, label in enumerate(self.variable.labels)}

    @cached_property
    def _loose(self) -> Mapping[float | str, int | None]:
        found: dict[float | str, int | None] = {}
        for level, label in enumerate(self.variable.labels):
            key = meaning(label)
            found[key] = None if key in found else level
        # Where there are just these two levels, false and true are 0 and 1.
        for value, word in enumerate(BOOLEANS):
            if len(self.variable.labels) == 2 and found.keys() >= set(BOOLEANS):
                found[value] = found[word]
            elif len(self.variable.labels) == 2 and found.keys() >= {0, 1}:
                found[word] = found[value]
        return found

    def find(self, label: str, loosely: bool = True) -> int | None:
        """The level that a label spells. Case matters only between levels that differ by it."""
        if (level := self._exact.get(tidy(label))) is not None or not loosely:
            return level
        return self._loose.get(meaning(label))

    def with_level_for_missing(self) -> "Scale":
        """This scale with a last level for empty cells, as `missing: indicator` asks."""
        labels, scores = self.variable.labels, self.variable.scores
        label = next(word for word in ("missing", "(missing)", "") if self.find(word) is None)
        variable = replace(
            self.variable, labels=(*labels, label), scores=(*scores, max(scores) + 1)
        )
        return replace(self, variable=variable, has_mean=False, has_order=False)

    def no_such_level(self, label: str) -> str:
        """The message for a label that is not a level."""
        variable = self.variable
        mend = "Mend it, or declare the levels under 'variables'."
        if variable.cuts:
            mend = f"They number the bins of its cut at {listed(map(number_text, variable.cuts))}."
        return (
            f"{shown(label)} is not a level of {variable.name}, whose levels are "
            f"{listed(variable.labels)}. {mend}"
        )


def declare(name: str, levels: int | list[str] | Cut, room: int, where: Location) -> Scale:
    """The scale that a declaration gives. `room` is how many levels are left of the limit."""
    listing = levels.cut if isinstance(levels, Cut) else levels
    if (listing if isinstance(listing, int) else len(listing)) > room:
        message = (
            f"a spec may declare {MAX_LEVELS:,} levels in all. If {name} is a measurement, write "
            f"{declaration(name, 'numeric')}."
        )
        raise TooLargeError(message, where)
    if isinstance(levels, int):
        return Scale(Variable(name, *_counted(levels)))
    if isinstance(levels, Cut):
        return _binned(name, levels, where)
    labels = tuple(map(tidy, levels))
    seen: set[float | str] = set()
    for label in labels:
        key = label if (value := number(label)) is None else value
        if key in seen or not label:
            message = f"the level {shown(label)} of {name} is repeated or empty. Remove it."
            raise InvalidError(message, where)
        seen.add(key)
    return labelled(name, labels, declared=True)


def _counted(size: int) -> tuple[tuple[str, ...], tuple[float, ...]]:
    return tuple(map(str, range(size))), tuple(map(float, range(size)))


def labelled(name: str, labels: tuple[str, ...], declared: bool) -> Scale:
    """The scale with these levels. Numbers count as themselves, and words as their positions."""
    numbers = tuple(value for label in labels if (value := number(label)) is not None)
    are_numbers = len(numbers) == len(labels)
    scores = _counted(len(labels))[1]
    if are_numbers:
        # In order of size, so that the second of two levels is the higher one however it is named.
        scores, labels = zip(*sorted(zip(numbers, labels, strict=True)), strict=True)
    return Scale(Variable(name, labels, scores, declared=declared), are_numbers)


def _binned(name: str, bins: Cut, where: Location) -> Scale:
    if not bins.cut or any(low >= high for low, high in pairwise(bins.cut)):
        raise InvalidError(f"the cuts of {name} must rise, as in {{cut: [30, 50]}}.", where)
    labels, scores = _counted(len(bins.cut) + 1)
    if bins.values is not None and len(bins.values) != len(labels):
        message = f"{name} has {len(labels)} bins, so 'values' needs {len(labels)} numbers."
        raise InvalidError(message, where)
    variable = Variable(name, labels, tuple(bins.values or scores), tuple(bins.cut))
    return Scale(variable, has_mean=bins.values is not None or len(labels) == 2)
