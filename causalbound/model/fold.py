"""The one walk over polynomials: a function of them that is defined symbol by symbol."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeAlias, TypeVar

from causalbound import deadline
from causalbound.model.entries import Atom
from causalbound.model.polynomial import Compound, Polynomial, Product
from causalbound.model.scalars import Number

T = TypeVar("T")


class Fold(Generic[T]):
    """Call it on a polynomial. Each compound is valued once, after those inside it.

    `of_compound` is handed the fold, to call on the operands. That never recurses deeply, so a
    chain of thousands of products is no trouble.
    """

    def __init__(
        self,
        of_atom: Callable[[Atom], T],
        of_compound: Callable[[Compound, "Fold[T]"], T],
        of_sum: Callable[[Iterable[tuple[Number, T]]], T],
    ) -> None:
        self._of_atom, self._of_compound, self._of_sum = of_atom, of_compound, of_sum
        self._values: dict[Compound, T] = {}

    def __call__(self, polynomial: Polynomial) -> T:
        stack = self._unvalued([polynomial])
        while stack:
            if inner := self._unvalued(stack[-1].operands):
                stack += inner
            elif (compound := stack.pop()) not in self._values:
                deadline.check("working through the polynomials")
                self._values[compound] = self._of_compound(compound, self)
        return self._of_sum(
            (weight, self._of_atom(s) if isinstance(s, frozenset) else self._values[s])
            for s, weight in polynomial.terms.items()
        )

    def _unvalued(self, polynomials: Iterable[Polynomial]) -> list[Compound]:
        symbols = (symbol for polynomial in polynomials for symbol in polynomial.terms)
        return [s for s in symbols if not isinstance(s, frozenset) and s not in self._values]


Rewrite: TypeAlias = Callable[[Polynomial], Polynomial]


def rebuilt(compound: Compound, rewrite: Rewrite) -> Polynomial:
    """The same product or ratio, of its rewritten operands."""
    left, right, *guards = map(rewrite, compound.operands)
    if isinstance(compound, Product):
        return left * right
    if right.is_constant and not right.is_zero and not guards:
        return left.scaled(1 / right.constant)
    return left.over(right, compound.is_probability, tuple(guards))


def rewriting(
    of_compound: Callable[[Compound, Rewrite], Polynomial] = rebuilt,
    of_atom: Callable[[Atom], Polynomial] = Polynomial.of,
) -> Rewrite:
    """The fold from polynomials to polynomials that replaces each symbol."""
    return Fold(of_atom, of_compound, Polynomial.combine)
