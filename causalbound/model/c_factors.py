"""The facts of a table that factors: one for each level of each column, in each context seen.

A context with no mass says nothing, so its atoms stay unknown. They are not zero.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from causalbound import deadline
from causalbound.arrays import group_rows
from causalbound.errors import TooLargeError
from causalbound.model.conditions import all_of, equals
from causalbound.model.entries import LEVELS
from causalbound.model.factorization import Factorization, Step
from causalbound.model.facts import Block, Fact, Stratum
from causalbound.model.joint_table import margin_totals
from causalbound.model.nodes import Node, Source, ancestry
from causalbound.model.polynomial import ONE, Polynomial
from causalbound.model.quantities import Translator
from causalbound.model.scalars import Number

MAX_LITERALS = 5_000_000
# An empty cell costs as much as a full one. Those past a few for each full one count to this limit.
MAX_EMPTY_CELLS, _CELLS_PER_SEEN = 150_000, 4


class CFactors:
    """What one table says about the atoms of each district."""

    def __init__(self, factorization: Factorization, translator: Translator) -> None:
        self.factorization = factorization
        self.table = factorization.table
        self.translator = translator
        self._nodes = [node for node in factorization.sources if isinstance(node, Node)]
        self._margins: dict[frozenset[int], tuple[list[int], list[int], list[Number]]] = {}

    def strata(self) -> Iterator[Stratum]:
        """The probabilities that cannot be zero, since the table is conditional on them."""
        for columns in self.factorization.strata:
            probability = self._c_factor(columns)
            rows = self._margin(range(self.table.conditions))[1]
            found = (probability(cell) for cell in self.table.cells[rows].tolist())
            yield from (Stratum(p, self.table) for p in {p.key: p for p in found}.values())

    def facts(self) -> Iterator[Fact]:
        """Raises TooLargeError before any is made, if they would be too many."""
        steps = self.factorization.steps
        self._check_size()
        for position, step in enumerate(steps):
            later = [other for other in steps[position + 1 :] if step.column in other.district]
            is_extended = bool(later) and len(later[0].district) == len(step.district) + 1
            weighed = self.factorization.is_whole and not later
            yield from self._step_facts(step, is_extended, weighed)

    def _check_size(self) -> None:
        literals = spare = 0
        for step in self.factorization.steps:
            deadline.check("writing out the tables")
            cells = len(self._margin(step.pillow)[1]) * self._size(step)
            literals += cells * len(step.district)
            spare += cells - _CELLS_PER_SEEN * len(self._margin((*step.pillow, step.column))[1])
            if literals > MAX_LITERALS or spare > MAX_EMPTY_CELLS:
                raise TooLargeError(
                    f"the constraints of {self.table.text} have more than {MAX_LITERALS:,} "
                    f"literals, or over {MAX_EMPTY_CELLS:,} empty cells; use fewer variables or "
                    "levels",
                    self.table.where,
                )

    def _size(self, step: Step) -> int:
        return self.translator.variables[self._nodes[step.column].variable].size

    def _step_facts(self, step: Step, is_extended: bool, weighed: bool) -> Iterator[Fact]:
        """`is_extended`: a later step's facts add up to these. `weighed`: they carry counts."""
        table = self.table
        blocks = _blocks([s for s in self.factorization.steps if s.column in step.district])
        ratios = [(self._margin(given + own), self._margin(given)) for own, given in blocks]
        event = self._c_factor(step.district)
        given = self._c_factor([k for k in step.district if k < table.conditions])
        contexts, context_rows, _ = self._margin(step.pillow)
        groups, rows, totals = self._margin((*step.pillow, step.column))
        levels = table.cells[rows, step.column].tolist()
        seen = {(contexts[row], level): row for row, level in zip(rows, levels, strict=True)}
        for context, base in enumerate(table.cells[context_rows].tolist()):
            below = given(base)
            for level in range(self._size(step)):
                cell = [*base[: step.column], level, *base[step.column + 1 :]]
                deadline.check("writing out the tables")
                row = seen.get((context, level))
                if row is None:
                    yield Fact(event(cell), below, 0.0, 0.0, False, table, blocks, cell)
                    continue
                shares = (a[2][a[0][row]] / b[2][b[0][row]] for a, b in ratios)
                value = math.prod(shares, start=1.0)
                weight = float(totals[groups[row]]) if weighed else 0.0
                yield Fact(event(cell), below, value, weight, is_extended, table, blocks, cell)

    def _margin(self, columns: Sequence[int]) -> tuple[list[int], list[int], list[Number]]:
        """The group of each row by these columns, a row of each group, and each group's weight."""
        key = frozenset(columns)
        if key not in self._margins:
            group, rows = group_rows(self.table.cells[:, np.array(sorted(key), dtype=int)])
            totals = margin_totals(self.table, group, len(rows))
            self._margins[key] = group.tolist(), rows.tolist(), list(totals)
        return self._margins[key]

    def _c_factor(self, columns: Sequence[int]) -> Callable[[Sequence[int]], Polynomial]:
        """The probability that these columns are as in a cell, were all others set as in it."""
        if not columns:
            return lambda cell: ONE
        vocabulary = self.translator.vocabulary
        column_of = {node: column for column, node in enumerate(self._nodes)}
        members = [self._nodes[column] for column in columns]
        behind = ancestry(members, stop=self._nodes)

        if len(behind) == len(members) == len({node.variable for node in members}):
            # Nothing is hidden and no entry is read twice, so the event is one atom.
            entry = vocabulary.entries.entry
            plans = [
                (
                    column,
                    node.variable,
                    [column_of[s] if isinstance(s, Node) else ~s for s in node.inputs],
                )
                for column, node in zip(columns, members, strict=True)
            ]
            return lambda cell: Polynomial.of(
                frozenset(
                    entry(name, tuple([cell[k] if k >= 0 else ~k for k in slots])) * LEVELS
                    + cell[column]
                    for column, name, slots in plans
                )
            )

        def expanded(cell: Sequence[int]) -> Polynomial:
            replaced: dict[Node, Source] = dict(zip(self._nodes, cell, strict=True))
            parts = []
            for node in behind:
                rebuilt = vocabulary.nodes.with_inputs(node, replaced)
                if node in column_of:
                    parts.append(equals(rebuilt, cell[column_of[node]]))
                else:
                    replaced[node] = rebuilt
            return self.translator.probability(all_of(*parts))

        return expanded


def _blocks(steps: list[Step]) -> tuple[Block, ...]:
    """The steps' conditionals, with runs such as P(X | Z) P(Y | Z, X) joined into P(X, Y | Z)."""
    blocks: list[Block] = []
    for step in steps:
        if blocks and set(step.pillow) == {*blocks[-1][0], *blocks[-1][1]}:
            own, given = blocks.pop()
            blocks.append(((*own, step.column), given))
        else:
            blocks.append(((step.column,), step.pillow))
    return tuple(blocks)
