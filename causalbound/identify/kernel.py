"""Which distribution a table holds, apart from its numbers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from causalbound.identify.graphs import NONE, Names
from causalbound.problem.expression import (
    Compare,
    Expression,
    Index,
    Mean,
    Probability,
    Quantity,
    Term,
    conjuncts,
    parts,
    terms,
)

# The levels that some variables are at.
Levels: TypeAlias = Mapping[str, int | Index]


@dataclass(frozen=True)
class Kernel:
    """P(outcomes | do(arms), given). Some arms and conditions may be there at one level only."""

    outcomes: Names
    arms: Names = NONE
    given: Names = NONE
    fixed: tuple[tuple[str, int], ...] = ()

    @property
    def columns(self) -> Names:
        return self.outcomes | self.arms | self.given

    @property
    def is_joint(self) -> bool:
        """Whether it is the observational distribution of its columns in the whole population."""
        return not self.arms and not self.given

    def covers(self, levels: Levels) -> bool:
        """Whether none of these levels differs from a fixed one."""
        return all(levels.get(name, level) == level for name, level in self.fixed)

    def holds(self, part: Probability | Mean) -> bool:
        """Whether the probability or mean is that of one stratum, so that it can be read off."""
        if not (read := terms(part)):
            return self.is_joint
        world = read[0].settings
        stratum = {name: to for name, to in world if not isinstance(to, Term)}
        if stratum.keys() != self.arms or len(stratum) < len(world):
            return False
        for event in conjuncts(part.given):
            match event:
                case Compare(Term(name), "=", int() | Index() as level):
                    stratum.setdefault(name, level)
        seen = self.outcomes | self.given
        return (
            all(term.settings == world and term.variable in seen for term in read)
            and self.given <= stratum.keys()
            and self.covers(stratum)
        )


def indicators(kernels: Iterable[Kernel]) -> Names:
    """The variables that some table holds at one level, such as those of selection or response."""
    return frozenset(name for kernel in kernels for name, _ in kernel.fixed)


def readings(quantity: Quantity) -> Iterator[Probability | Mean]:
    """The probabilities and means in a quantity."""
    stack: list[Expression] = [quantity]
    while stack:
        if isinstance(top := stack.pop(), Probability | Mean):
            yield top
        else:
            stack.extend(parts(top))


def is_readable(quantity: Quantity, kernels: Iterable[Kernel]) -> bool:
    """Whether each probability and mean in the quantity can be read off one of the tables."""
    kernels = tuple(kernels)
    return all(any(kernel.holds(part) for kernel in kernels) for part in readings(quantity))
