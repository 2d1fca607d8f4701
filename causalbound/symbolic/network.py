"""Polynomials in atoms as linear forms whose weights are expressions in the data.

Whatever the rows fix can be a weight or a denominator. What is left must be linear.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

from causalbound.errors import UndefinedError
from causalbound.model.entries import EVERYONE, Atom, Entries, entries_of
from causalbound.model.fold import Fold
from causalbound.model.polynomial import Compound, Polynomial, Product, contents
from causalbound.model.scalars import Number, Scalar
from causalbound.problem.expression import Parameter
from causalbound.problem.graph import grouped
from causalbound.problem.problem import Assumption
from causalbound.symbolic.block import AtomForm, ExactRow, ResponseBlock
from causalbound.symbolic.linear import Linear, Rational, combine, divided, exact, quotient
from causalbound.symbolic.refusals import NotLinearError
from causalbound.symbolic.symbols import Symbols
from causalbound.symbolic.values import Factors, Value

# The weight of each atom. That of the empty atom is the constant.
Weighted: TypeAlias = dict[Atom, Value]
# Forms that the data do not fix, each after its weight.
Open: TypeAlias = list[tuple[Value, AtomForm]]


class Network:
    """The linear constraints known so far. Parameters are symbols if `has_parameters`."""

    def __init__(
        self,
        entries: Entries,
        symbols: Symbols,
        rows: list[ExactRow],
        forbidden: dict[Atom, Assumption],
        has_parameters: bool,
    ) -> None:
        self.entries, self.symbols, self.has_parameters = entries, symbols, has_parameters
        self.rows, self.forbidden = rows, forbidden
        self._sides = {frozenset(t.form.items()): t.side for t in rows[::-1] if t.relation == "="}
        # A polynomial as a linear form in atoms. It raises NotLinearError if there is none.
        self.weighted = Fold(lambda atom: {atom: _ONE}, self._compound, self._sum)
        self._values: dict[Hashable, Value | None] = {}

    @cached_property
    def blocks(self) -> list[ResponseBlock]:
        """The rows and forbidden atoms, in groups that share no entry."""
        items: list[ExactRow | Atom] = [*self.rows, *self.forbidden]
        links = [entries_of(item.form if isinstance(item, ExactRow) else [item]) for item in items]
        return [
            ResponseBlock(
                self.entries,
                [item for item in members if isinstance(item, ExactRow)],
                {item: self.forbidden[item] for item in members if not isinstance(item, ExactRow)},
            )
            for members in grouped(items, links)
        ]

    @cached_property
    def _block_of(self) -> dict[int, int]:
        return {entry: number for number, block in enumerate(self.blocks) for entry in block.read}

    def around(self, atoms: Iterable[Atom]) -> Iterator[tuple[ResponseBlock, list[Atom]]]:
        """The atoms in groups that no row links, each with its block."""
        atoms = [atom for atom in atoms if atom]
        links = [{self._block_of.get(k, ~k) for k in entries_of([atom])} for atom in atoms]
        for members in grouped(atoms, links):
            numbers = {self._block_of[k] for k in entries_of(members) if k in self._block_of}
            parts = [self.blocks[number] for number in sorted(numbers)]
            if len(parts) == 1 and {*members} <= {*parts[0].atoms}:
                yield parts[0], members
                continue
            rows = [row for part in parts for row in part.rows]
            forbidden = {atom: by for part in parts for atom, by in part.forbidden.items()}
            yield ResponseBlock(self.entries, rows, forbidden, members), members

    def _sum(self, summands: Iterable[tuple[Number, Weighted]]) -> Weighted:
        parts: dict[Atom, list[tuple[Rational, Value]]] = {}
        for number, inner in summands:
            factor = self._number(number)
            for atom, weight in inner.items():
                parts.setdefault(atom, []).append((1, factor.times(weight)))
        return {atom: total for atom, terms in parts.items() if (total := Value.sum(terms))}

    def _number(self, number: Number) -> Value:
        if not isinstance(number, Scalar):
            return Value.number(exact(number))
        if number.operation == "parameter":
            if not self.has_parameters:
                return self._number(number.value)
            return Value.of({self.symbols.number(Parameter(number.left)): 1})
        left, right = self._number(number.left), self._number(number.right)
        if number.operation in "+-":
            return Value.sum([(1, left), (1 if number.operation == "+" else -1, right)])
        return left.times(right) if number.operation == "*" else left.over(right)

    def _compound(self, compound: Compound, weighted: Fold[Weighted]) -> Weighted:
        if isinstance(compound, Product):
            # The earlier side is the weight if it can be, as a covariate's distribution is.
            first, second = sorted(compound.operands, key=self.depth)
            for factor, other in ((first, second), (second, first)):
                if (value := self.value(factor)) is not None:
                    return {atom: value.times(w) for atom, w in weighted(other).items()}
            raise NotLinearError("it multiplies two quantities that the data do not fix")
        if any(self.value(guard) == _ZERO for guard in compound.guards):
            raise UndefinedError("it conditions on an event that has no mass in any model")
        if (below := self.value(compound.right)) is None:
            raise NotLinearError("it divides by a quantity that the data do not fix")
        if compound.is_probability:
            self.symbols.nonnegative.add(below)
        return {
            atom: w.over(below) for atom, w in {EVERYONE: _ZERO, **weighted(compound.left)}.items()
        }

    def depth(self, polynomial: Polynomial) -> int:
        """The place in the graph's order of the last variable that it reads."""
        names = (self.entries.variable[entry] for entry in entries_of(contents([polynomial])[0]))
        return max(map(self.entries.position.__getitem__, names), default=-1)

    def value(self, polynomial: Polynomial) -> Value | None:
        """The polynomial in terms of the data, if they fix it."""
        if polynomial.key not in self._values:
            known, parts = self.separate(self.weighted(polynomial))
            value = self._values[polynomial.key] = None if parts else self.symbols.tidy(known)
            if value and polynomial.is_nonnegative:
                self.symbols.nonnegative.add(value)
        return self._values[polynomial.key]

    def separate(self, weighted: Weighted) -> tuple[Value, list[tuple[ResponseBlock, Open]]]:
        """What the data fix of a sum, and what they leave open in each block."""
        known = [weighted.get(EVERYONE, _ZERO)]
        loose: Weighted = {}
        for atom, weight in weighted.items():
            if (side := self._sides.get(frozenset([(atom, 1)]))) is not None:
                known.append(_times(weight, side))
            elif atom and weight:
                loose[atom] = weight
        parts = []
        for block, atoms in self.around(loose):
            fixed, forms = self._within(block, {atom: loose[atom] for atom in atoms})
            known += fixed
            if forms:
                parts.append((block, forms))
        return Value.sum((1, value) for value in known), parts

    def _within(self, block: ResponseBlock, weighted: Weighted) -> tuple[list[Value], Open]:
        """What a block's rows fix of a sum, and the open forms, with proportional ones merged."""
        forms: dict[tuple[Factors, int], AtomForm] = {}
        for atom, value in weighted.items():
            for factors, linear in value.groups.items():
                for key, number in linear.items():
                    forms.setdefault((factors, key), {})[atom] = number
        known: list[Value] = []
        alike: dict[Hashable, list[tuple[Value, AtomForm, Rational, Linear]]] = {}
        for (factors, key), form in forms.items():
            weight = Value({factors: {key: 1}})
            left, fixed = block.split(form)
            if left:
                scale = left[max(left)]
                direction = frozenset(divided(left, scale).items())
                alike.setdefault(direction, []).append((weight, form, scale, fixed))
            else:
                known.append(_times(weight, fixed))
        found = []
        for members in alike.values():
            _, form, unit, base = members[0]
            shares = [(quotient(scale, unit), weight) for weight, _, scale, _ in members]
            for (share, weight), (*_, fixed) in zip(shares, members, strict=True):
                known.append(_times(weight, combine([(1, fixed), (-share, base)])))
            if total := self.symbols.tidy(Value.sum(shares)):
                found.append((total, form))
        return known, found


_ZERO, _ONE = Value.number(0), Value.number(1)


def _times(weight: Value, form: Linear) -> Value:
    return weight.times(Value.of(form))
