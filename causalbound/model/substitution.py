"""Puts known values into polynomials. Most problems are linear afterwards."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping

from causalbound.model.entries import Atom
from causalbound.model.fold import Fold
from causalbound.model.polynomial import ONE, ZERO, Compound, Polynomial, Product
from causalbound.model.scalars import Number


class Substitution:
    """One pass over polynomials, with one state of knowledge.

    `atoms` says what an atom's probability is, in terms of what is unknown. `forms` holds the
    values of whole polynomials, by key; it applies to operands, and to queries.
    """

    def __init__(
        self, atoms: Callable[[Atom], Polynomial], forms: Mapping[Hashable, Number] | None = None
    ) -> None:
        self._forms = forms or {}
        self._operands: dict[Hashable, Polynomial | None] = {}
        self._fold = Fold(lambda atom: atoms(atom) if atom else ONE, self._compound, _sum)

    def __call__(self, polynomial: Polynomial, whole: bool = False) -> Polynomial | None:
        """The polynomial with the values put in, or None if it divides by a known zero."""
        return self._operand(polynomial) if whole else self._fold(polynomial)

    def divisions(self, polynomial: Polynomial) -> Iterator[Compound]:
        """The compounds that hold a ratio, but for those in a product with a factor of zero."""
        stack, seen = [polynomial], set()
        while stack:
            for symbol in stack.pop().terms:
                if isinstance(symbol, frozenset) or not symbol.divides or symbol in seen:
                    continue
                seen.add(symbol)
                if not isinstance(symbol, Product) or not self._has_zero(symbol):
                    yield symbol
                    stack += symbol.operands

    def _operand(self, polynomial: Polynomial) -> Polynomial | None:
        key = polynomial.key
        if key not in self._operands:
            known = self._forms.get(key)
            value = self._fold(polynomial) if known is None else Polynomial.number(known)
            self._operands[key] = value
        return self._operands[key]

    def _has_zero(self, product: Product) -> bool:
        return any(value and value.is_zero for value in map(self._operand, product.operands))

    def _compound(self, compound: Compound, _: object) -> Polynomial | None:
        left, right, *guards = map(self._operand, compound.operands)
        if isinstance(compound, Product):
            if left is None or right is None:
                return ZERO if self._has_zero(compound) else None
            return left * right
        if left is None or right is None or any(not d or d.is_zero for d in (right, *guards)):
            return None
        if not left.terms and (compound.is_probability or right.is_nonnegative):
            return ZERO
        if right.is_constant:
            return left.scaled(1.0 / right.constant)
        above, below = left.as_fraction(), right.as_fraction()
        if above and below and above.denominator.key == below.denominator.key and not above.signed:
            return above.numerator.over(below.numerator)
        return left.over(right, compound.is_probability)


def _sum(parts: Iterable[tuple[Number, Polynomial | None]]) -> Polynomial | None:
    defined = []
    for weight, part in parts:
        if part is None:
            return None
        defined.append((weight, part))
    return Polynomial.combine(defined)
