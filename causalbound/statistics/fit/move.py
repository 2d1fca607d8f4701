"""Moves some tables onto the model, with everything else held as it is."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact
from causalbound.model.incomplete import with_free_rows
from causalbound.model.polynomial import ZERO, Compound, Polynomial, contents
from causalbound.problem.problem import Assumption
from causalbound.problem.table import Table
from causalbound.solve.clock import Clock
from causalbound.statistics.fit.losses import Deviance, Loss, Rounding
from causalbound.statistics.fit.multinomials import Multinomials
from causalbound.statistics.fit.projection import NOISE, Projection, best_projection
from causalbound.statistics.fit.space import Space


def without(evidence: Evidence, tables: Collection[Table]) -> Evidence:
    """The tables' strata stay: they have mass, whatever their shares."""
    return replace(
        evidence,
        facts=tuple(fact for fact in evidence.facts if fact.table not in tables),
        imputed=tuple(cell for cell in evidence.imputed if cell.table not in tables),
    )


class Move:
    """The tables are all samples, or all probabilities."""

    def __init__(self, evidence: Evidence, tables: Collection[Table]) -> None:
        self._evidence = free = with_free_rows(evidence, tables)
        self._held = without(evidence, tables)
        self._facts = [fact for fact in free.facts if fact.table in tables]
        own = [each for each in evidence.factorizations if each.table in tables]
        self.cells = cells = Multinomials(own, self._facts)
        sizes = cells.totals(cells.weights)
        self.loss: Loss = (
            Deviance(cells.weights, sizes)
            if own[0].table.is_sample
            else Rounding(cells.weights, sizes, cells.roundings, cells.totals(cells.roundings))
        )
        self._read = [part for fact in self._facts for part in (fact.event, fact.given)]
        violations = _violations(evidence)
        hard = replace(self._held, imputed=free.imputed, violations=violations)
        self._hard = Constraints(hard)
        self.space = Space(self._hard, cells.shares, self._read, 0.0)
        rest = self._hard.apart_from(self.space.program)
        # Whether a fit is a model of the whole problem.
        self.is_complete = not (self.space.program.relaxed or rest.relaxed or rest.nonlinear_rows)
        # The floor costs a hundredth of a unit. It is taken up once a fit has needed it.
        self._floor = min(0.01 / cells.weights.sum(), 1e-4) if own[0].table.is_sample else 0.0

    def fit(self, random: np.random.Generator, starts: int, clock: Clock) -> Projection | None:
        """One sample may lack a level that another is stratified by. The likelihood then grows as
        that stratum's mass goes to zero, and the fit is held just short of the limit.
        """
        fit = best_projection(self.space, self.loss, random, starts, clock)
        masses = [row.polynomial for row in self.space.conditions]
        if (
            self._floor
            and masses
            and (not fit or self.space.read(masses, fit.point).min() < self._floor)
        ):
            space = Space(self._hard, self.cells.shares, self._read, self._floor)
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
                dust = NOISE if 0 < float(fact.value) < 1e5 * NOISE else 100 * NOISE
                value = event / given if event > dust * given else 0.0
                is_same = abs(value - float(fact.value)) <= NOISE * value
                # A sum of facts needs its own row once some of them are gone.
                is_implied = fact.is_implied and not free
                facts.append(
                    replace(fact, value=fact.value if is_same else value, is_implied=is_implied)
                )
        return replace(self._evidence, facts=(*self._held.facts, *facts))

    def _free_facts(self, shares: Floats) -> set[Fact]:
        """The likelihood does not say how mass is shared among empty cells, so neither do we."""
        empty = self.cells.weights == 0
        is_free = (self.cells.totals(shares * empty) > 0) & (self.cells.totals(1.0 * empty) > 1)
        parts = (self.cells.parts[k] for k in set(self.cells.part[is_free].tolist()))
        return {fact for part in parts for fact in part.loose}


def _violations(evidence: Evidence) -> tuple[tuple[Assumption, Polynomial], ...]:
    """Without the factors that the data show to be positive, since they are so in any fit.

    "No defiers" with covariates is the sum of P(c) * P(defier in c), which makes each stratum a
    linear problem of its own. A stratum without data is left to meet the assumption by itself.
    """
    compounds = contents(violation for _, violation in evidence.violations)[1]
    if not compounds:
        return evidence.violations
    put_in = Constraints(replace(evidence, violations=(), statements=())).known.substitution()
    reduced: dict[Compound, Polynomial] = {}

    def rebuilt(polynomial: Polynomial) -> Polynomial:
        return Polynomial.combine(
            (weight, Polynomial.of(symbol) if isinstance(symbol, frozenset) else reduced[symbol])
            for symbol, weight in polynomial.terms.items()
        )

    for product in compounds:
        sides = product.left, product.right
        values = [float(p.constant) if (p := put_in(s)) and p.is_constant else None for s in sides]
        if any(values):
            reduced[product] = rebuilt(sides[1] if values[0] else sides[0])
        else:
            reduced[product] = (
                ZERO if values.count(0) == 1 else rebuilt(sides[0]) * rebuilt(sides[1])
            )
    return tuple((assumed, rebuilt(violation)) for assumed, violation in evidence.violations)
