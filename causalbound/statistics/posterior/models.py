"""Models drawn from the posterior, on the quotients for one query."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from causalbound.arrays import Bools, Floats
from causalbound.errors import TooLargeError, UndefinedError
from causalbound.model.entries import EVERYONE
from causalbound.model.fold import Fold
from causalbound.model.polynomial import Compound, Product
from causalbound.model.program import Program, Row
from causalbound.model.quantities import Translator
from causalbound.model.scalars import Number
from causalbound.problem.graph import grouped
from causalbound.problem.problem import Query, Statement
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
        self._statements = evidence.statements
        stated = [Row(excess, said.relation, said) for said, excess in evidence.statements]
        asked = Program(entries, self.objective, tuple(stated), likelihood.forbidden)
        read = set(map(entries.district, [*asked.atoms, *asked.forbidden]))
        self._factors = {k: f for k, f in enumerate(likelihood.factors) if f.district in read}
        rows = (Row(p, "=", None) for f in self._factors.values() for p in (f.event, f.given))
        program = Program(entries, self.objective, (*stated, *rows), likelihood.forbidden)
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
        self._align_kept(atoms, chains)
        return self._drawn(atoms[:, :draws])

    def _align_kept(self, atoms: Floats, chains: int) -> None:
        """Moves the draws that meet the statements to the start of their chains, in place.

        Parts that no statement links are independent, and are each reordered by themselves. So the
        share of draws that meet a statement in every stratum does not shrink with their number.
        """
        part_of = {atom: k for k, each in enumerate(self._quotients) for atom in each.atoms}
        # A guard has mass at every draw or at none, so it links nothing.
        parts_read: Fold[set[int]] = Fold(
            lambda atom: {part_of[atom]} if atom else set(),
            lambda compound, read: read(compound.left) | read(compound.right),
            lambda summands: set().union(*(parts for _, parts in summands)),
        )
        links = [parts_read(excess) for _, excess in self._statements]
        at, parts = self._values(atoms), np.array([part_of[atom] for atom in self._atoms])
        broken = [_is_broken(said, at(excess)) for said, excess in self._statements]
        for members in grouped(range(len(links)), links):
            is_broken = np.any([broken[k] for k in members], axis=0).reshape(-1, chains)
            steps = np.argsort(is_broken, axis=0, kind="stable")
            own = np.isin(parts, [part for k in members for part in links[k]])
            atoms[own] = atoms[own][:, (steps * chains + np.arange(chains)).ravel()]

    def _drawn(self, atoms: Floats) -> Drawn:
        """The query and the factors, at the atoms' probabilities in each draw."""
        at = self._values(atoms)
        if np.isnan(value := at(self.objective)).all():
            raise UndefinedError("it divides by something that is zero in every model that fits")
        for said, excess in self._statements:
            value[_is_broken(said, at(excess))] = np.nan
        with np.errstate(all="ignore"):
            return Drawn(value, {k: at(f.event) / at(f.given) for k, f in self._factors.items()})

    def _values(self, atoms: Floats) -> Fold[Floats]:
        """The value of any polynomial at each draw, which is NaN where it is undefined."""
        draws = atoms.shape[1]
        rows = {EVERYONE: np.ones(draws), **dict(zip(self._atoms, atoms, strict=True))}

        def of_sum(summands: Iterable[tuple[Number, Floats]]) -> Floats:
            return sum((float(weight) * part for weight, part in summands), start=np.zeros(draws))

        return Fold(rows.__getitem__, _of_compound, of_sum)


@np.errstate(all="ignore")
def _of_compound(compound: Compound, at: Fold[Floats]) -> Floats:
    left, right, *guards = map(at, compound.operands)
    if isinstance(compound, Product):
        return np.where((left == 0) | (right == 0), 0.0, left * right)
    return np.where(np.all([right, *guards], axis=0), left / right, np.nan)


def _is_broken(said: Statement, excess: Floats) -> Bools:
    """Whether an inequality fails at each draw, given its left side less its right."""
    is_beyond = (excess if said.relation == "<=" else -excess) > ZERO_MASS
    return is_beyond if said.may_be_vacuous else is_beyond | np.isnan(excess)
