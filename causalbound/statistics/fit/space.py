"""The models that a fit searches: a flow through a domain gives each atom a probability."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalbound.arrays import Bools, Floats, Ints
from causalbound.domains import build
from causalbound.errors import TooLargeError
from causalbound.model.entries import Atom, entries_of
from causalbound.model.polynomial import Polynomial, contents
from causalbound.model.program import Program, Row
from causalbound.problem.graph import linked
from causalbound.solve.nonlinear.polynomial_map import PolynomialMap

MAX_ARCS = 200_000
MAX_COMPOUNDS = 5_000


class FitSpace:
    """The models of a program that has no data, with the share of each cell as a polynomial."""

    def __init__(self, program: Program, shares: Sequence[Polynomial]) -> None:
        self.program, self.shares = program, shares
        self.rows = [row for row in program.rows if row.relation != ">"]
        compounds = contents([*shares, *(row.polynomial for row in self.rows)])[1]
        if len(compounds) > MAX_COMPOUNDS:
            raise TooLargeError(f"the fit has more than {MAX_COMPOUNDS:,} products and ratios")
        self.domain = build(program, "diagram")
        if self.domain.columns > MAX_ARCS:
            raise TooLargeError(f"the fit has more than {MAX_ARCS:,} unknowns")
        self.is_linear = not compounds

    def floored(self, floor: float) -> "FitSpace":
        """The models in which whatever is conditioned on has at least this probability."""
        least, program = Polynomial.number(floor), self.program
        floors = (Row(row.polynomial - least, ">=", row.origin) for row in program.strict_rows)
        return FitSpace(replace(program, rows=(*program.rows, *floors)), self.shares)

    def read(self, polynomials: Sequence[Polynomial], point: Floats) -> Floats:
        return PolynomialMap(polynomials, self.program.atoms).values(point)

    def atoms_of(self, cells: Bools) -> set[Atom]:
        return set(contents(self.shares[k] for k in np.flatnonzero(cells).tolist())[0])

    def components(self, part: Ints) -> Ints:
        """For each cell, given its multinomial: a number that those it constrains have too."""
        polynomials = [*self.shares, *(row.polynomial for row in self.rows)]
        read = [*(contents([p])[0] for p in polynomials), *([a] for a in self.program.forbidden)]
        links = list(map(entries_of, read))
        for link, number in zip(links, part.tolist(), strict=False):
            link.append(~number)
        group_of = linked(links)[1]
        return np.array([group_of[~number] for number in part.tolist()])
