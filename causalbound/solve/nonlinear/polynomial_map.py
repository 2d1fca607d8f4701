"""Polynomials as arrays, for their values and derivatives at many points in turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Bools, Floats, Sparse
from causalbound.model.entries import EVERYONE, Atom
from causalbound.model.polynomial import Compound, Polynomial, Ratio, Symbol, contents


class _Depth(NamedTuple):
    """Compounds of one depth. Their operands are sums of the symbols before them."""

    left: Sparse
    right: Sparse
    is_ratio: Bools


class PolynomialMap:
    def __init__(self, polynomials: Sequence[Polynomial], atoms: Sequence[Atom]) -> None:
        self._slot: dict[Symbol, int] = {atom: k for k, atom in enumerate((*atoms, EVERYONE))}
        depths: dict[Symbol, int] = {}
        layers: dict[int, list[Compound]] = {}
        for compound in contents(polynomials)[1]:
            inside = (*compound.left.terms, *compound.right.terms)
            depths[compound] = 1 + max((depths.get(symbol, 0) for symbol in inside), default=0)
            layers.setdefault(depths[compound], []).append(compound)
        self._layers = []
        for _, layer in sorted(layers.items()):
            left, right = self._sums([c.left for c in layer]), self._sums([c.right for c in layer])
            self._layers.append(_Depth(left, right, np.array([type(c) is Ratio for c in layer])))
            self._slot |= {compound: len(self._slot) + k for k, compound in enumerate(layer)}
        self._outputs = self._sums(polynomials)

    def values(self, atoms: Floats) -> Floats:
        """Each polynomial at these probabilities of the atoms; not finite where undefined."""
        with np.errstate(all="ignore"):
            return self._outputs @ self._symbols(atoms)

    def jacobian(self, atoms: Floats) -> Sparse:
        """The derivative of each polynomial by each atom, at a point where all are defined."""
        symbols, each = self._symbols(atoms), np.arange(len(atoms))
        inner = Sparse.ones(each, each, (len(atoms) + 1, len(atoms)))
        for left, right, is_ratio in self._layers:
            first, second = left @ symbols, right @ symbols
            below = np.where(is_ratio, second, 1.0)
            by_left = scaled_rows(left, np.where(is_ratio, 1 / below, second))
            by_right = scaled_rows(right, np.where(is_ratio, -first / below**2, first))
            inner = Sparse.stack([inner, _added(by_left, by_right).times(inner).merged()])
        return self._outputs.times(inner).merged()

    def dense_jacobian(self, atoms: Floats) -> Floats:
        sparse = self.jacobian(atoms)
        dense = np.zeros(sparse.shape)
        dense[sparse.row, sparse.column] = sparse.value
        return dense

    def _symbols(self, atoms: Floats) -> Floats:
        symbols = np.append(atoms, 1.0)
        for left, right, is_ratio in self._layers:
            first, second = left @ symbols, right @ symbols
            ratios = first / np.where(is_ratio, second, 1.0)
            symbols = np.append(symbols, np.where(is_ratio, ratios, first * second))
        return symbols

    def _sums(self, polynomials: Sequence[Polynomial]) -> Sparse:
        return Sparse(
            np.repeat(np.arange(len(polynomials)), [len(p.terms) for p in polynomials]),
            np.array([self._slot[symbol] for p in polynomials for symbol in p.terms], np.int64),
            np.array([float(value) for p in polynomials for value in p.terms.values()]),
            (len(polynomials), len(self._slot)),
        )


def scaled_rows(matrix: Sparse, factors: Floats) -> Sparse:
    return Sparse(matrix.row, matrix.column, matrix.value * factors[matrix.row], matrix.shape)


def _added(first: Sparse, second: Sparse) -> Sparse:
    parts = ((m.row, m.column, m.value) for m in (first, second))
    row, column, value = map(np.concatenate, zip(*parts, strict=True))
    return Sparse(row, column, value, first.shape)
