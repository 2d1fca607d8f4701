"""An observable variable and its levels."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from causalbound.problem.expression import Relation
from causalbound.problem.knots import Knots

RELATIONS: dict[Relation, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True)
class Numeric:
    """What is known of a variable that takes real numbers."""

    # The declared range, which is an assumption. An end that was not declared is infinite.
    low: float
    high: float
    # The least and the greatest value in the data.
    seen: tuple[float, float]
    # Whether the range was declared as `observed`, and so is `seen`.
    is_observed: bool = False


@dataclass(frozen=True)
class Variable:
    """An observable variable. A level is a position in `labels`."""

    name: str
    labels: tuple[str, ...]
    # What each level counts as in a mean: its number, or its position if labels are words.
    scores: tuple[float, ...]
    # The edges of the bins, if a numeric column was cut.
    cuts: tuple[float, ...] = ()
    # False when the levels were taken from the data, or are 0/1 by default.
    declared: bool = True
    # A numeric variable is read with one level, which stands for any number. Its values are in
    # `Sample.numbers`, and a reduction gives it levels before anything is solved.
    numeric: Numeric | None = None
    # Set, in place of `numeric`, once the variable has been put on knots.
    knots: Knots | None = None

    @property
    def size(self) -> int:
        return len(self.labels)

    def compare(self, level: int, relation: Relation, other: "Variable", other_level: int) -> bool:
        """Whether a level of this variable stands in the relation to a level of another.

        Bins and knots are ordered by position, since several may have one score.
        """
        left = level if self.cuts or self.knots else self.scores[level]
        right = other_level if other.cuts or other.knots else other.scores[other_level]
        return RELATIONS[relation](left, right)
