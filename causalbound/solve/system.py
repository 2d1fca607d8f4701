"""The linear rows of a program as a matrix over its atoms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Partition, Sparse
from causalbound.model.entries import Atom
from causalbound.model.facts import Imputed
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Row
from causalbound.model.scalars import Number
from causalbound.solve.check import shortfall, usable
from causalbound.tolerances import EPSILON

# A fit meets the rows of missing cells this closely. The rest must not pass for a rare event.
_LEFT_BY_FIT = 1e-11
_SIGN = {"=": 0.0, ">=": 1.0, "<=": -1.0}
# What coefficients that cancel may leave behind.
_CANCELLED = 2 * EPSILON


class Form(NamedTuple):
    """`weights . atoms + constant`."""

    weights: Floats
    constant: float

    def at(self, point: Floats) -> float:
        return float(self.weights @ point) + self.constant

    def equals(self, other: "Form") -> bool:
        return self.constant == other.constant and np.array_equal(self.weights, other.weights)

    def plus(self, factor: float, other: "Form") -> "Form":
        return Form(self.weights + factor * other.weights, self.constant + factor * other.constant)

    def __neg__(self) -> "Form":
        return Form(-self.weights, -self.constant)


class Forms:
    """Linear polynomials as one matrix, with a last column for their constants.

    `numbers` are the coefficients, which a Circuit can recompute for other data.
    """

    def __init__(self, polynomials: Sequence[Polynomial], position: Mapping[Atom, int]) -> None:
        self.numbers: list[Number] = [value for p in polynomials for value in p.terms.values()]
        last = len(position)
        columns = [position[s] if s else last for p in polynomials for s in p.terms]  # type: ignore[index]
        self.column = np.array(columns, dtype=np.int64)
        self.row = np.repeat(np.arange(len(polynomials)), [len(p.terms) for p in polynomials])
        self.shape = (len(polynomials), last)

    def split(self, values: Floats | None = None) -> tuple[Sparse, Floats]:
        """The matrix over atoms and the constants, at the spec's data or at these coefficients."""
        if values is None:
            values = np.array([float(number) for number in self.numbers])
        on_atom = self.column < self.shape[1]
        constants = np.zeros(self.shape[0])
        constants[self.row[~on_atom]] = values[~on_atom]
        matrix = Sparse(self.row[on_atom], self.column[on_atom], values[on_atom], self.shape)
        return matrix, constants

    def dense(self, values: Floats | None = None) -> list[Form]:
        """Each polynomial as a Form."""
        matrix, constants = self.split(values)
        weights = np.zeros(self.shape)
        weights[matrix.row, matrix.column] = matrix.value
        return list(map(Form, weights, constants.tolist()))


@dataclass(frozen=True, eq=False)
class System:
    """`matrix @ atoms - target` is zero where `sign` is, and otherwise zero or of that sign.

    Each row is its polynomial divided by `scale`, so that its largest coefficient is one.
    """

    matrix: Sparse
    target: Floats
    sign: Floats
    scale: Floats

    @staticmethod
    def of(rows: Sequence[Row], matrix: Sparse, constants: Floats) -> "System":
        """The system of these rows, whose polynomials are `matrix @ atoms + constants`."""
        scale = np.zeros(len(rows))
        np.maximum.at(scale, matrix.row, np.abs(matrix.value))
        scale[scale <= _CANCELLED] = 1.0
        scaled = Sparse(matrix.row, matrix.column, matrix.value / scale[matrix.row], matrix.shape)
        sign = np.array([_SIGN[row.relation] for row in rows])
        is_imputed = np.array([isinstance(row.origin, Imputed) for row in rows], dtype=bool)
        target = np.where(is_imputed & (abs(constants) < _LEFT_BY_FIT * scale), 0.0, -constants)
        return System(scaled, target / scale, sign, scale)

    def shortfall(self, point: Floats) -> Floats:
        """How far each row is from holding."""
        return shortfall(self.matrix @ point - self.target, self.sign)

    def clipped(self, multipliers: Floats) -> Floats:
        """Multipliers with the signs that make a Lagrangian bound valid."""
        return usable(multipliers, self.sign)

    def split(self, rows: Partition, atoms: Partition) -> list["System"]:
        """The system of each part, if no row reads the atoms of another."""
        return [
            System(block, self.target[own], self.sign[own], self.scale[own])
            for block, own in zip(self.matrix.blocks(rows, atoms), rows.members, strict=True)
        ]

    @property
    def finest(self) -> float:
        """The smallest right side that is not zero: the scale at which the data must be met."""
        sizes = np.abs(self.target[self.matrix.row])
        return float(sizes[sizes > _CANCELLED].min(initial=1.0))
