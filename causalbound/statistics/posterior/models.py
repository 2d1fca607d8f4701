"""Models drawn from the posterior, on each district's quotient for one query."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from causalbound.arrays import Bools, Floats
from causalbound.domains import build
from causalbound.errors import FalsifiedError, TooLargeError, UndefinedError
from causalbound.model.entries import EVERYONE
from causalbound.model.polynomial import Polynomial, Product, Symbol, contents
from causalbound.model.program import Program, Row
from causalbound.model.quantities import Translator
from causalbound.problem.problem import Query
from causalbound.results.posterior import Simplex
from causalbound.solve.system import Forms
from causalbound.statistics.posterior.gibbs import Sampler
from causalbound.statistics.posterior.likelihood import Likelihood

# Random numbers for one query, and numbers that are held at once.
MAX_WORK = 1_000_000_000
MAX_NUMBERS = 40_000_000
# The numbers between two looks at the clock.
_CHUNK = 300_000


@dataclass(frozen=True)
class Drawn:
    """The query, which is NaN where a statement fails, and the factors of the likelihood."""

    value: Floats
    factors: dict[int, Floats]


@dataclass(frozen=True)
class _District:
    number: int
    # The atoms of the district, and which states have each.
    atoms: Bools
    incidence: Floats
    sampler: Sampler


class Models:
    def __init__(self, likelihood: Likelihood, query: Query, alpha: float) -> None:
        self.likelihood, self.alpha = likelihood, alpha
        evidence, entries = likelihood.evidence, likelihood.entries
        self.objective = Translator(evidence.vocabulary).quantity(query.quantity, {})
        stated = [Row(excess, said.relation, said) for said, excess in evidence.statements]
        asked = Program(entries, self.objective, tuple(stated), likelihood.forbidden)
        read = set(map(entries.district, [*asked.atoms, *asked.forbidden]))
        self._stated = stated
        self._factors = {k: f for k, f in enumerate(likelihood.factors) if f.district in read}
        rows = (Row(p, "=", None) for f in self._factors.values() for p in (f.event, f.given))
        program = Program(entries, self.objective, (*stated, *rows), likelihood.forbidden)
        self._position = {atom: number for number, atom in enumerate(program.atoms)}
        self._districts = self._quotients(program) if program.atoms else []

    @property
    def simplices(self) -> tuple[Simplex, ...]:
        return tuple(
            Simplex(
                variables=self.likelihood.entries.districts[each.number],
                states=each.incidence.shape[1],
                prior_units=self.alpha * each.incidence.shape[1],
                units=sum(strata := self.likelihood.strata(each.number)),
                smallest_stratum=min(strata, default=0.0),
                sampler="conjugate" if each.sampler.is_conjugate else "Gibbs",
            )
            for each in self._districts
        )

    def prior(self, draws: int, rng: Generator) -> Floats:
        atoms = np.empty((len(self._position), draws))
        for each in self._districts:
            alphas = np.full(each.incidence.shape[1], self.alpha)
            for part in np.array_split(np.arange(draws), math.ceil(draws * len(alphas) / _CHUNK)):
                states = rng.dirichlet(alphas, len(part)).T
                atoms[np.ix_(each.atoms, part)] = each.incidence @ states
        return self._drawn(atoms).value

    def posterior(
        self, draws: int, burn: int, chains: int, rng: Generator, tick: Callable[[float], None]
    ) -> Drawn:
        """The chains share the steps. `tick` is told what share of them is done."""
        work = sum(each.sampler.work for each in self._districts)
        held = len(self._position) + len(self._factors)
        if work * (draws + burn) > MAX_WORK or held * draws > MAX_NUMBERS:
            most = min(MAX_WORK // max(work, 1), MAX_NUMBERS // max(held, 1))
            total = sum(each.states for each in self.simplices)
            raise TooLargeError(
                f"on these {total:,} states, the limit is about {most:,} steps; lower --draws "
                "and --burn, merge levels, or use `bound --ci`"
            )
        dropped, kept = math.ceil(burn / chains), math.ceil(draws / chains)
        chunk = max(1, min(_CHUNK // (max(work, 1) * chains), 200))
        atoms = np.empty((len(self._position), kept * chains))
        for each in self._districts:
            each.sampler.start(chains, rng)
        for start in (*range(-dropped, 0, chunk), *range(0, kept, chunk)):
            tick((dropped + start) / (dropped + kept))
            steps = min(chunk, kept - start if start >= 0 else -start)
            for each in self._districts:
                if start >= 0:
                    states = each.sampler.states(each.sampler.classes(steps, rng), rng)
                    part = slice(start * chains, (start + steps) * chains)
                    atoms[each.atoms, part] = each.incidence @ states
                elif not each.sampler.is_conjugate:
                    each.sampler.classes(steps, rng)
        return self._drawn(atoms[:, :draws])

    def _quotients(self, program: Program) -> list[_District]:
        try:
            domain = build(program, "quotient")
        except TooLargeError:
            raise TooLargeError(
                "a district has too many response types to list, and the prior needs them listed; "
                "merge levels, leave out covariates, or use `bound --ci`"
            ) from None
        if domain.is_empty:
            raise FalsifiedError("no unit can meet all the assumptions")
        if domain.columns * len(program.atoms) > MAX_NUMBERS:
            raise TooLargeError(
                f"the quotient has {domain.columns:,} states, too many for a prior; merge levels, "
                "leave out covariates, or use `bound --ci`"
            )
        incidence = np.zeros(domain.completes.shape)
        incidence[domain.completes.row, domain.completes.column] = 1
        entries, root = program.entries, domain.layers[0].node_of_arc
        district_of = np.array([entries.district(atom) for atom in program.atoms])
        # The roots are the districts that are read, in order.
        read = sorted(set(map(entries.district, [*program.atoms, *program.forbidden])))
        found = []
        for place, number in enumerate(read):
            states = incidence[:, root == place]
            seen = [f for f in self._factors.values() if f.district == number and f.count]
            events = self._sets([factor.event for factor in seen], states)
            givens = self._sets([factor.given for factor in seen], states)
            if not events.any(axis=1).all():
                raise FalsifiedError("the data have units in a cell that the assumptions rule out")
            sampler = Sampler(events, givens, np.array([f.count for f in seen]), self.alpha)
            atoms = district_of == number
            found.append(_District(number, atoms, states[atoms], sampler))
        return found

    def _sets(self, events: Sequence[Polynomial], incidence: Floats) -> Bools:
        matrix, constants = Forms(events, self._position).split()
        return np.asarray(matrix @ incidence + constants[:, None] > 0.5)

    def _drawn(self, atoms: Floats) -> Drawn:
        values: dict[Symbol, Floats] = dict(zip(self._position, atoms, strict=True))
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
            value[~(excess <= 1e-14)] = np.nan
        return Drawn(value, factors)
