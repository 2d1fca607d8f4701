"""The LP of a program, laid out once so that it can be solved at many draws of its coefficients.

It is split into the blocks that share no row, such as strata. Blocks of one shape share their
bases, and are solved together as if they were more draws.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causalbound.arrays import Floats, Ints, Sparse, ranges, renumber
from causalbound.domains import build
from causalbound.domains.domain import Domain
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.model.scalars import Circuit
from causalbound.problem.graph import connected
from causalbound.problem.table import Table
from causalbound.solve.bases import ParametricLP, Solutions
from causalbound.solve.check import Draws
from causalbound.solve.clock import Clock
from causalbound.solve.system import Forms, System

# Numbers held at once for a batch of draws.
BATCH = 2_000_000


class Coefficients:
    """The linear rows of a program and some linear goals on its atoms, as they follow the data."""

    def __init__(self, program: Program, goals: Sequence[Polynomial]) -> None:
        position = {atom: number for number, atom in enumerate(program.atoms)}
        self.rows = Forms([row.polynomial for row in program.linear_rows], position)
        self.goals = [Forms([goal], position) for goal in goals]
        self.circuit = Circuit(n for part in (self.rows, *self.goals) for n in part.numbers)

    def split(self, numbers: Floats) -> list[Floats]:
        """The circuit's outputs: those of the rows, and then those of each goal."""
        sizes = [len(part.numbers) for part in (self.rows, *self.goals)]
        return np.split(numbers, np.cumsum(sizes)[:-1])

    def slopes(
        self, mix: Sequence[float], points: Floats, multipliers: Floats
    ) -> dict[Table, Floats]:
        """The gradient of the Lagrangian of a mix of the goals, averaged over some solutions."""
        atoms = np.vstack([points, np.ones(points.shape[1])])
        rows = (multipliers[self.rows.row] * atoms[self.rows.column]).mean(axis=1)
        goals = (
            w * atoms[goal.column].mean(axis=1) for w, goal in zip(mix, self.goals, strict=True)
        )
        return self.circuit.gradient(np.concatenate([-rows, *goals]))


class Layout:
    """The LP has the program's linear rows and then the domain's, and a column for each arc."""

    def __init__(
        self, program: Program, goals: Sequence[Polynomial], domain: Domain | None = None
    ) -> None:
        self.coefficients = Coefficients(program, goals)
        self.circuit, forms = self.coefficients.circuit, self.coefficients.rows
        self.domain = domain = domain or build(program, "diagram")
        system, one = System.of(program.linear_rows, *forms.split()), len(forms.numbers)
        conservation, supply = domain.conservation()
        self.rows, self.sign = len(system.sign), np.append(system.sign, 0 * supply)

        # The linear maps from the coefficients, and a last 1, to the LP's numbers.
        number, on_atom = np.arange(one), forms.column < forms.shape[1]
        self.scale, scaled = system.scale, 1 / system.scale[forms.row]
        spread = Sparse(
            number[on_atom], forms.column[on_atom], scaled[on_atom], (one, forms.shape[1])
        ).times(domain.completes)
        rows, arcs = np.append(forms.row[spread.row], conservation.row + self.rows), domain.columns
        place, keys = renumber(rows * arcs + np.append(spread.column, conservation.column))
        sources = np.append(spread.row, np.full(len(conservation.row), one))
        values = np.append(spread.value, conservation.value)
        self._values = Sparse(place, sources, values, (len(keys), one + 1))
        self._target = Sparse(
            np.append(forms.row[~on_atom], np.arange(self.rows, len(self.sign))),
            np.append(number[~on_atom], np.full(len(supply), one)),
            np.append(-scaled[~on_atom], supply),
            (len(self.sign), one + 1),
        )
        at_data = self._values @ np.array([*map(float, forms.numbers), 1.0])
        self.matrix = Sparse(*np.divmod(keys, arcs), at_data, (len(self.sign), arcs))
        self.blocks = Blocks(self.matrix, self.sign)
        # The numbers that one draw takes.
        self.size = max(len(place), len(self.circuit.nodes))

    def at(self, numbers: Floats) -> tuple[Draws, list[Floats]]:
        """From the circuit's outputs: the rows, and each goal's cost by arc, then its constant."""
        of_rows, *of_goals = self.coefficients.split(numbers)
        of_rows = np.vstack([of_rows, np.ones(numbers.shape[1])])
        lp = Draws(_mapped(self._values, of_rows), _mapped(self._target, of_rows), numbers[:0])
        return lp, list(map(self._by_arc, self.coefficients.goals, of_goals))

    def _by_arc(self, goal: Forms, numbers: Floats) -> Floats:
        by_atom = np.zeros((goal.shape[1] + 1, numbers.shape[1]))
        by_atom[goal.column] = numbers
        return np.vstack([self.domain.completes.T @ by_atom[:-1], by_atom[-1]])


class _Block(NamedTuple):
    """The entries of the matrix, the rows and the columns that belong to a block."""

    places: Ints
    rows: Ints
    columns: Ints


class Blocks:
    """An LP of the form that a ParametricLP takes, cut into the parts that share no row."""

    def __init__(self, matrix: Sparse, sign: Floats) -> None:
        self.shape = matrix.shape
        last_row = np.zeros(matrix.shape[1], dtype=np.int64)
        last_row[matrix.column] = matrix.row
        # A row without entries joins the last one, so that it is checked too.
        bare = np.flatnonzero(np.bincount(matrix.row, minlength=len(sign)) == 0).tolist()
        links = set(zip(matrix.row.tolist(), last_row[matrix.column].tolist(), strict=True))
        order = np.argsort(matrix.row, kind="stable")
        starts = np.searchsorted(matrix.row[order], np.arange(len(sign) + 1))
        by_shape: dict[tuple[bytes, ...], tuple[ParametricLP, list[_Block]]] = {}
        for group in connected(range(len(sign)), [*links, (*bare, len(sign) - 1)]):
            rows = np.array(group)
            places = order[ranges(starts[rows], starts[rows + 1] - starts[rows])]
            row = np.searchsorted(rows, matrix.row[places])
            column, columns = renumber(matrix.column[places])
            shape = row.tobytes(), column.tobytes(), sign[rows].tobytes()
            if shape not in by_shape:
                part = Sparse(row, column, matrix.value[places], (len(rows), len(columns)))
                by_shape[shape] = ParametricLP(part, sign[rows]), []
            by_shape[shape][1].append(_Block(places, rows, columns))
        # Each array of a shape's _Block has a column for each block.
        self._by_shape = [
            (solver, _Block(*map(np.column_stack, zip(*blocks, strict=True))))
            for solver, blocks in by_shape.values()
        ]

    def minimize(self, lp: Draws, form: Floats, clock: Clock) -> Solutions:
        """The solution at each draw. `form` has the cost of each column, and then a constant."""
        count = form.shape[1]
        found = Solutions.blank(self.shape, count)
        found.bounds[:], found.is_tight[:] = form[-1], True
        for solver, (places, rows, columns) in self._by_shape:
            parts = lp.values[places], lp.target[rows], form[columns]
            each = solver.minimize(Draws(*(_side_by_side(part, count) for part in parts)), clock)
            whole = rows.shape[1], count
            shape = whole if len(each.bounds) > 1 else (1, 1)
            found.bounds[:] += np.broadcast_to(each.bounds.reshape(shape), whole).sum(axis=0)
            found.is_tight[:] &= each.is_tight.reshape(shape).all(axis=0)
            found.points[columns] = each.points.reshape(len(columns), *shape)
            found.multipliers[rows] = each.multipliers.reshape(len(rows), *shape)
        return found


def _side_by_side(part: Floats, count: int) -> Floats:
    """From rows by blocks by draws, to a column for each draw of each block, or one for all."""
    if (part == part[:, :1, :1]).all():
        return part[:, 0, :1]
    return np.broadcast_to(part, (*part.shape[:2], count)).reshape(len(part), -1)


def _mapped(linear: Sparse, numbers: Floats) -> Floats:
    """`linear @ numbers`, as one column if no draw differs."""
    read = numbers[renumber(linear.column)[1]]
    return linear @ (numbers[:, :1] if (read == read[:, :1]).all() else numbers)
