"""Moves some tables onto the model, with everything else held as it is."""

from collections import defaultdict
from collections.abc import Collection
from copy import copy
from dataclasses import replace

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.model.constraints import Constraints
from causalbound.model.entries import entries_of
from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact, Imputed
from causalbound.model.fold import Rewrite, rebuilt, rewriting
from causalbound.model.incomplete import with_free_rows
from causalbound.model.polynomial import ZERO, Compound, Polynomial, contents
from causalbound.problem.problem import Assumption
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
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
        violations = _violations(evidence)
        separate = _separate_facts(replace(evidence, violations=violations))
        is_moved = {fact: fact.table in tables and fact not in separate for fact in free.facts}
        self._facts = [fact for fact in free.facts if is_moved[fact]]
        self._held = tuple(fact for fact in free.facts if not is_moved[fact])
        own = [each for each in evidence.factorizations if each.table in tables]
        self.cells = cells = Multinomials(own, self._facts)
        sizes = cells.totals(cells.weights)
        self.loss: Loss = (
            Deviance(cells.weights, sizes)
            if own[0].table.is_sample
            else Rounding(cells.weights, sizes, cells.roundings, cells.totals(cells.roundings))
        )
        self._read = [part for fact in self._facts for part in (fact.event, fact.given)]
        hard = Constraints(replace(free, facts=self._held, violations=violations))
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


def _separate_facts(evidence: Evidence) -> set[Fact]:
    """The facts of a table with missing cells that no fit would move, such as an instrument's law.

    They are those of a complete column that is a district by itself, if nothing else reads it. The
    likelihood then has a factor for them alone, and holding them often leaves a convex problem.
    """
    entries = evidence.vocabulary.entries
    readers: dict[int, set[Table | None]] = defaultdict(set)
    said = [polynomial for _, polynomial in (*evidence.statements, *evidence.violations)]
    read: dict[Table | None, list[Polynomial]] = defaultdict(list, {None: said})
    incomplete = {cell.table for cell in evidence.imputed}
    if not incomplete:
        return set()
    equations: list[Fact | Imputed] = [*evidence.facts, *evidence.imputed]
    for each in equations:
        read[each.table] += each.event, each.given
    for reader, polynomials in read.items():
        for entry in entries_of(contents(polynomials)[0]):
            readers[entry].add(reader)

    def is_separate(fact: Fact) -> bool:
        name = fact.table.columns[fact.column].variable
        return (name,) in entries.districts and all(
            entries.variable[entry] == name and len(readers[entry]) == 1
            for entry in entries_of(contents([fact.event])[0])
        )

    return {fact for fact in evidence.facts if fact.table in incomplete and is_separate(fact)}


def _violations(evidence: Evidence) -> tuple[tuple[Assumption, Polynomial], ...]:
    """Without the factors that the data show to be positive, since they are so in any fit.

    "No defiers" with covariates is the sum of P(c) * P(defier in c), which makes each stratum a
    linear problem of its own. A stratum without data is left to meet the assumption by itself.
    """
    if all(violation.is_linear for _, violation in evidence.violations):
        return evidence.violations
    put_in = Constraints(replace(evidence, violations=(), statements=())).known.substitution()

    def reduced(product: Compound, reduce: Rewrite) -> Polynomial:
        sides = product.left, product.right
        values = [float(p.constant) if (p := put_in(s)) and p.is_constant else None for s in sides]
        if any(values):
            return reduce(sides[1] if values[0] else sides[0])
        return ZERO if values.count(0) == 1 else rebuilt(product, reduce)

    reduce = rewriting(reduced)
    return tuple((assumed, reduce(violation)) for assumed, violation in evidence.violations)
