"""Models drawn from the posterior, on the quotients for one query."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from causalbound.arrays import Floats
from causalbound.errors import TooLargeError, UndefinedError
from causalbound.model.entries import EVERYONE
from causalbound.model.polynomial import Polynomial, Product, Symbol, contents
from causalbound.model.program import Program, Row
from causalbound.model.quantities import Translator
from causalbound.problem.problem import Query
from causalbound.results.posterior import Simplex
from causalbound.statistics.posterior.likelihood import Likelihood
from causalbound.statistics.posterior.simplices import MAX_NUMBERS, Quotient, quotients
from causalbound.tolerances import ZERO_MASS

# The most random numbers for one query.
MAX_WORK = 1_000_000_000
# The numbers between two looks at the clock.
_CHUNK = 300_000


@dataclass(frozen=True)
class Drawn:
    """The query, which is NaN where a statement fails, and the factors of the likelihood."""

    value: Floats
    factors: dict[int, Floats]


class ModelSampler:
    """`alpha` is the prior's weight on each state of a district, or None for the default prior."""

    def __init__(self, likelihood: Likelihood, query: Query, alpha: float | None) -> None:
        self.likelihood = likelihood
        evidence, entries = likelihood.evidence, likelihood.entries
        self.objective = Translator(evidence.vocabulary).quantity(query.quantity, {})
        self._stated = [Row(excess, said.relation, said) for said, excess in evidence.statements]
        asked = Program(entries, self.objective, tuple(self._stated), likelihood.forbidden)
        read = set(map(entries.district, [*asked.atoms, *asked.forbidden]))
        self._factors = {k: f for k, f in enumerate(likelihood.factors) if f.district in read}
        rows = (Row(p, "=", None) for f in self._factors.values() for p in (f.event, f.given))
        program = Program(entries, self.objective, (*self._stated, *rows), likelihood.forbidden)
        self._quotients = quotients(program, list(self._factors.values()), alpha)
        self._atoms = [atom for each in self._quotients for atom in each.atoms]

    @property
    def simplices(self) -> tuple[Simplex, ...]:
        """What the result says of each district's prior."""
        districts: dict[int, list[Quotient]] = {}
        for each in self._quotients:
            districts.setdefault(each.district, []).append(each)
        return tuple(
            Simplex(
                variables=self.likelihood.entries.districts[number],
                parts=len(parts),
                states=sum(each.states for each in parts),
                prior_units=max(each.prior_units for each in parts),
                units=sum(strata := self.likelihood.strata(number)),
                smallest_stratum=min(strata, default=0.0),
                sampler="conjugate" if all(p.sampler.is_conjugate for p in parts) else "Gibbs",
            )
            for number, parts in sorted(districts.items())
        )

    def prior(self, draws: int, rng: Generator) -> Drawn:
        """Independent draws from the prior."""
        atoms = [np.empty((0, draws))]
        for each in self._quotients:
            chunks = np.array_split(np.arange(draws), math.ceil(draws * each.states / _CHUNK))
            classes = (each.sampler.prior_classes(len(chunk), rng) for chunk in chunks)
            atoms.append(np.hstack([each.incidence @ each.sampler.states(c, rng) for c in classes]))
        return self._drawn(np.vstack(atoms))

    def posterior(
        self, draws: int, burn: int, chains: int, rng: Generator, tick: Callable[[float], None]
    ) -> Drawn:
        """Draws from chains that share the steps. `tick` is told what share of them is done."""
        work = sum(each.sampler.work for each in self._quotients)
        held = len(self._atoms) + len(self._factors)
        if work * (draws + burn) > MAX_WORK or held * draws > MAX_NUMBERS:
            most = min(MAX_WORK // max(work, 1), MAX_NUMBERS // max(held, 1))
            total = sum(each.states for each in self._quotients)
            raise TooLargeError(
                f"on these {total:,} states, the limit is about {most:,} steps; lower --draws "
                "and --burn, merge levels, or use `bound --ci`"
            )
        dropped, kept = math.ceil(burn / chains), math.ceil(draws / chains)
        atoms, first = np.empty((len(self._atoms), kept * chains)), 0
        for done, each in enumerate(self._quotients):
            sampler, own = each.sampler, atoms[first : (first := first + len(each.atoms))]
            chunk = max(1, min(_CHUNK // (sampler.work * chains), 200))
            sampler.start(chains, rng)
            burnt = () if sampler.is_conjugate else range(-dropped, 0, chunk)
            for start in (*burnt, *range(0, kept, chunk)):
                tick((done + (dropped + start) / (dropped + kept)) / len(self._quotients))
                steps = min(chunk, kept - start if start >= 0 else -start)
                classes = sampler.classes(steps, rng)
                if start >= 0:
                    states = sampler.states(classes, rng)
                    own[:, start * chains : (start + steps) * chains] = each.incidence @ states
        return self._drawn(atoms[:, :draws])

    def _drawn(self, atoms: Floats) -> Drawn:
        """The query and the factors, at the atoms' probabilities in each draw."""
        values: dict[Symbol, Floats] = dict(zip(self._atoms, atoms, strict=True))
        values[EVERYONE] = np.ones(atoms.shape[1])

        def at(polynomial: Polynomial) -> Floats:
            terms = (float(weight) * values[symbol] for symbol, weight in polynomial.terms.items())
            return sum(terms, start=np.zeros(atoms.shape[1]))

        with np.errstate(all="ignore"):
            for compound in contents([self.objective, *(r.polynomial for r in self._stated)])[1]:
                left, right, *guards = map(at, compound.operands)
                if isinstance(compound, Product):
                    values[compound] = np.where((left == 0) | (right == 0), 0.0, left * right)
                else:
                    values[compound] = np.where(np.all([right, *guards], 0), left / right, np.nan)
            factors = {k: at(f.event) / at(f.given) for k, f in self._factors.items()}
        value = at(self.objective)
        if np.isnan(value).all():
            raise UndefinedError("it divides by something that is zero in every model that fits")
        for row in self._stated:
            excess = at(row.polynomial) * (1 if row.relation == "<=" else -1)
            value[~(excess <= ZERO_MASS)] = np.nan
        return Drawn(value, factors)
