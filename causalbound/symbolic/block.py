"""Some entries with all that constrains them, as exact equations over the arcs of their diagram."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from causalbound.arrays import sum_by
from causalbound.domains import build
from causalbound.domains.domain import Domain
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.entries import Atom, Entries, entries_of
from causalbound.model.program import Program
from causalbound.problem.problem import Assumption
from causalbound.symbolic.linear import UNIT, Equations, Linear, Rational, combine
from causalbound.symbolic.refusals import TooManyTermsError

MAX_ROWS = 200
MAX_ARCS = 1_000

# Unknowns are numbered: first the symbols, then the quantities to bound, then the arcs. Equations
# are solved for the highest, so whatever the data fix comes out in symbols alone.
TARGETS, ARCS = 10**8, 2 * 10**8

AtomForm: TypeAlias = dict[Atom, Rational]


@dataclass(frozen=True, eq=False)
class ExactRow:
    """`form relation side`, between the probabilities of atoms and the symbols."""

    form: AtomForm
    relation: Literal["=", "<="]
    side: Linear


class ResponseBlock:
    def __init__(
        self,
        entries: Entries,
        rows: list[ExactRow],
        forbidden: Mapping[Atom, Assumption],
        watched: Iterable[Atom] = (),
    ) -> None:
        self.entries, self.rows, self.forbidden = entries, rows, forbidden
        self.atoms = tuple(dict.fromkeys([*(a for row in rows for a in row.form), *watched]))

    @cached_property
    def read(self) -> set[int]:
        """The entries that its atoms read."""
        return set(entries_of([*self.atoms, *self.forbidden]))

    @cached_property
    def names(self) -> list[str]:
        names = {self.entries.variable[entry] for entry in self.read}
        return sorted(names, key=self.entries.position.__getitem__)

    @property
    def has_one_latent(self) -> bool:
        """Whether, in each district, these entries can have any joint distribution."""
        entries = self.entries
        for district in {entries.district_of[name] for name in self.names}:
            names = {name for name in self.names if entries.district_of[name] == district}
            if len(names) > 1 and not any(names <= latent for latent in entries.graph.latents):
                return False
        return True

    def too_large(self, size: str, limit: int) -> TooManyTermsError:
        names = ", ".join(self.names)
        return TooManyTermsError(f"{names} need more than the limit of {limit:,} {size}")

    @cached_property
    def domain(self) -> Domain:
        if len(self.rows) > MAX_ROWS:
            raise self.too_large("cells", MAX_ROWS)
        program = Program(self.entries, forbidden=self.forbidden, watched=self.atoms)
        try:
            domain = build(program, "diagram", MAX_ARCS)
        except TooLargeError:
            raise self.too_large("arcs", MAX_ARCS) from None
        if domain.is_empty:
            said = " and ".join(dict.fromkeys(each.text for each in self.forbidden.values()))
            raise FalsifiedError(f"No unit can meet {said}. Drop or weaken an assumption.")
        return domain

    @property
    def states(self) -> float:
        """How many states the diagram tells apart."""
        below = np.zeros(0)
        for layer in self.domain.layers[::-1]:
            logs = sum_by(layer.link_arc, np.log(below[layer.link_child]), len(layer.node_of_arc))
            below = sum_by(layer.node_of_arc, np.exp(np.minimum(logs, 100)), layer.nodes)
        return round(float(np.exp(min(np.log(below).sum(), 100))))

    @cached_property
    def _arcs_of(self) -> dict[Atom, Linear]:
        completes, found = self.domain.completes, {atom: Linear() for atom in self.atoms}
        for atom, arc in zip(completes.row.tolist(), completes.column.tolist(), strict=True):
            found[self.atoms[atom]][ARCS + arc] = 1
        return found

    def on_arcs(self, form: AtomForm) -> Linear:
        """A form in atoms as one in the flows of the arcs."""
        return combine((weight, self._arcs_of[atom]) for atom, weight in form.items())

    def slack(self, row: ExactRow) -> Linear:
        return combine([(1, row.side), (-1, self.on_arcs(row.form))])

    @cached_property
    def equations(self) -> Equations:
        """The conservation of the flow, and the rows that are equalities."""
        matrix, supply = self.domain.conservation()
        nodes: list[Linear] = [{UNIT: -1} if given else {} for given in supply]
        for node, arc, sign in zip(
            *(a.tolist() for a in (matrix.row, matrix.column, matrix.value)), strict=True
        ):
            nodes[node][ARCS + arc] = nodes[node].get(ARCS + arc, 0) + int(sign)
        return Equations([*nodes, *(self.slack(row) for row in self.rows if row.relation == "=")])

    def split(self, form: AtomForm) -> tuple[Linear, Linear]:
        """What the equations leave open of a form, on the arcs, and what they fix."""
        reduced = self.equations.reduce(self.on_arcs(form))
        fixed = {key: weight for key, weight in reduced.items() if key < ARCS}
        return {key: weight for key, weight in reduced.items() if key >= ARCS}, fixed
