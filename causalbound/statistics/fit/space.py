"""The models that a fit searches: a flow through a domain gives each atom a probability."""

from collections.abc import Sequence

import numpy as np

from causalbound.arrays import Bools, Floats, Ints
from causalbound.domains import build
from causalbound.errors import TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.entries import Atom, entries_of
from causalbound.model.polynomial import ZERO, Polynomial, Ratio, contents
from causalbound.model.program import Row
from causalbound.problem.graph import linked
from causalbound.solve.nonlinear.slopes import Slopes

MAX_ARCS = 200_000
MAX_COMPOUNDS = 5_000


class Space:
    """The models of some constraints, with the cells' shares and other polynomials to read."""

    def __init__(
        self,
        hard: Constraints,
        shares: Sequence[Polynomial],
        read: Sequence[Polynomial],
        floor: float,
    ) -> None:
        """A floor that is not zero is the least probability of whatever is conditioned on."""
        self.program = hard.around(ZERO, (Row(p, ">", None) for p in (*shares, *read)))
        self.rows = [row for row in self.program.rows if row.relation != ">"]
        self.conditions = [row for row in self.program.rows if row.relation == ">" and row.origin]
        for row in self.conditions if floor else ():
            self.rows.append(Row(row.polynomial - Polynomial.number(floor), ">=", row.origin))
        self._shares, excesses = shares, [_scaled(row) for row in self.rows]
        compounds = contents([*shares, *excesses])[1]
        if len(compounds) > MAX_COMPOUNDS:
            raise TooLargeError(f"the fit has more than {MAX_COMPOUNDS:,} products and ratios")
        self.domain = build(self.program, "diagram")
        if self.domain.columns > MAX_ARCS:
            raise TooLargeError(f"the fit has more than {MAX_ARCS:,} unknowns")
        self.is_linear = not compounds
        self.is_equation = np.array([row.relation == "=" for row in self.rows], dtype=bool)
        operands = {part.key: part for c in compounds for part in (c.left, c.right)}
        below = {c.right.key for c in compounds if isinstance(c, Ratio)}
        self.is_denominator = np.array([key in below for key in operands], dtype=bool)
        self._position = {atom: k for k, atom in enumerate(self.program.atoms)}
        self.slopes = Slopes([*shares, *operands.values(), *excesses], self._position)
        self.sizes = len(shares), len(operands), len(excesses)

    def values(self, point: Floats) -> list[Floats]:
        """The shares, the operands of products and ratios, and by how much each row is exceeded."""
        return np.split(np.nan_to_num(self.slopes.values(point)), np.cumsum(self.sizes[:2]))

    def read(self, polynomials: Sequence[Polynomial], point: Floats) -> Floats:
        return Slopes(polynomials, self._position).values(point)

    def atoms_of(self, cells: Bools) -> set[Atom]:
        return set(contents(self._shares[k] for k in np.flatnonzero(cells).tolist())[0])

    def components(self, part: Ints) -> Ints:
        """For each cell, given its multinomial: a number that those it constrains have too."""
        polynomials = [*self._shares, *(row.polynomial for row in self.rows)]
        read = [*(contents([p])[0] for p in polynomials), *([a] for a in self.program.forbidden)]
        links = list(map(entries_of, read))
        for link, number in zip(links, part.tolist(), strict=False):
            link.append(~number)
        group_of = linked(links)[1]
        return np.array([group_of[~number] for number in part.tolist()])


def _scaled(row: Row) -> Polynomial:
    """A polynomial that is not positive if the row holds, with one as its largest coefficient."""
    terms = row.polynomial.terms
    size = max((abs(float(value)) for symbol, value in terms.items() if symbol), default=1.0)
    return row.polynomial.scaled((-1.0 if row.relation == ">=" else 1.0) / max(size, 1e-9))
