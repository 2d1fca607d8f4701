"""Moves some tables onto the model, with everything else held as it is."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact
from causalbound.model.incomplete import with_free_rows
from causalbound.model.polynomial import ZERO, contents
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.statistics.fit.held import held_facts, without_positive_factors
from causalbound.statistics.fit.losses import Deviance, Loss, Rounding
from causalbound.statistics.fit.multinomials import Multinomials
from causalbound.statistics.fit.projection import LP_ERROR, Projection, best_projection
from causalbound.statistics.fit.space import FitSpace


def without(evidence: Evidence, tables: Collection[Table]) -> Evidence:
    """The tables' strata stay: they have mass, whatever their shares."""
    return replace(
        evidence,
        facts=tuple(fact for fact in evidence.facts if fact.table not in tables),
        imputed=tuple(cell for cell in evidence.imputed if cell.table not in tables),
    )


class Mover:
    """The tables are all samples, or all probabilities."""

    def __init__(self, evidence: Evidence, tables: Collection[Table]) -> None:
        self._evidence = free = with_free_rows(evidence, tables)
        cleared = without_positive_factors(evidence)
        held = held_facts(cleared)
        is_moved = {fact: fact.table in tables and fact not in held for fact in free.facts}
        self._facts = [fact for fact in free.facts if is_moved[fact]]
        # A held fact needs its own row, since those that add up to it may move.
        self._held = tuple(
            replace(fact, is_implied=False) if fact in held else fact
            for fact in free.facts
            if not is_moved[fact]
        )
        own = [each for each in evidence.factorizations if each.table in tables]
        self.cells = cells = Multinomials(own, self._facts)
        sizes = cells.totals(cells.weights)
        self.loss: Loss = (
            Deviance(cells.weights, sizes)
            if own[0].table.is_sample
            else Rounding(cells.weights, sizes, cells.roundings, cells.totals(cells.roundings))
        )
        self._read = [part for fact in self._facts for part in (fact.event, fact.given)]
        hard = Constraints(replace(free, facts=self._held, violations=cleared.violations))
        program = hard.around(ZERO, watched=contents([*cells.shares, *self._read])[0])
        self.space = FitSpace(program, cells.shares)
        rest = hard.apart_from(program)
        # Whether a fit is a model of the whole problem.
        self.is_complete = not (program.relaxed or rest.relaxed or rest.nonlinear_rows)
        # Whether the likelihood is a product of powers of linear forms.
        self._is_concave = all(f.event.is_linear and f.given.is_constant for f in self._facts)
        # The floor costs a hundredth of a unit. It is taken up once a fit has needed it.
        self._floor = min(0.01 / cells.weights.sum(), 1e-4) if own[0].table.is_sample else 0.0

    @property
    def is_convex(self) -> bool:
        """Whether a local fit is the global one."""
        return self._is_concave and not self.space.program.nonlinear_rows

    def convex_relaxation(self) -> "Mover | None":
        """The same without the rows that are not linear, if only they keep it from being convex."""
        program = self.space.program
        if self.is_convex or not self._is_concave:
            return None
        relaxed, rows = copy(self), (*program.linear_rows, *program.strict_rows)
        relaxed.space = FitSpace(replace(program, rows=rows), self.cells.shares)
        return relaxed

    def fit(self, random: np.random.Generator, starts: int, clock: Clock) -> Projection | None:
        """The best of so many searches, or None if none ended at a model.

        One sample may lack a level that another is stratified by. The likelihood then grows as that
        stratum's mass goes to zero, and the fit is held just short of the limit.
        """
        fit = best_projection(self.space, self.loss, random, starts, clock)
        masses = [row.polynomial for row in self.space.program.strict_rows if self._floor]
        if masses and (not fit or self.space.read(masses, fit.point).min() < self._floor):
            space = self.space.floored(self._floor)
            if again := best_projection(space, self.loss, random, starts, clock):
                self.space, self._floor = space, 0.0
                return again
        return fit

    def evidence(self, fit: Projection, kept: Bools | None = None) -> Evidence:
        """With the facts at the fit, but for those that read the atoms of the `kept` cells."""
        events, givens = self.space.read(self._read, fit.point).reshape(-1, 2).T
        free = self._free_facts(fit.shares)
        spared = self.space.atoms_of(kept) if kept is not None else set()
        facts = []
        for fact, event, given in zip(self._facts, events.tolist(), givens.tolist(), strict=True):
            if spared and not spared.isdisjoint(contents([fact.event])[0]):
                facts.append(fact)
            elif fact not in free and given > 0:
                # What the LPs leave in a cell would pass for a rare event, to be met at its scale.
                is_rare = 0 < float(fact.value) < 1e5 * LP_ERROR
                rounding_error = LP_ERROR if is_rare else 100 * LP_ERROR
                value = event / given if event > rounding_error * given else 0.0
                is_same = abs(value - float(fact.value)) <= LP_ERROR * value
                # A sum of facts needs its own row once some of them are gone.
                is_implied = fact.is_implied and not free
                facts.append(
                    replace(fact, value=fact.value if is_same else value, is_implied=is_implied)
                )
        return replace(self._evidence, facts=(*self._held, *facts))

    def _free_facts(self, shares: Floats) -> set[Fact]:
        """The likelihood does not say how mass is shared among empty cells, so neither do we."""
        empty = self.cells.weights == 0
        is_free = (self.cells.totals(shares * empty) > 0) & (self.cells.totals(1.0 * empty) > 1)
        parts = (self.cells.parts[k] for k in set(self.cells.part[is_free].tolist()))
        return {fact for part in parts for fact in part.loose}
