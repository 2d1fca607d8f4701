"""Draws from a Dirichlet prior, given counts of units that are known to lie in sets of states.

States that the data cannot tell apart are one *class*. The split within a class keeps its prior,
and is drawn afresh each time. If each count falls on one class, the classes are conjugate too.
Otherwise they follow the allocation sampler of Appendix E, in several chains at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from causalbound.arrays import Bools, Floats, Ints, group_rows, sum_by
from causalbound.problem.graph import connected
from causalbound.statistics.posterior.allocation import Allocation
from causalbound.statistics.posterior.chords import TINY, Chord, chords
from causalbound.statistics.posterior.tilts import Tilts

# Allocation steps from the prior that give the chains their start.
_PILOT_STEPS = 20
_MAX_CHORDS_PER_STEP = 16


class CellPrior(NamedTuple):
    """A prior that is worth `weight` units for each event, however many states there are."""

    weight: float
    # The stratum of each event. The events of one stratum are disjoint.
    strata: Ints


class GibbsSampler:
    """The likelihood is the product of `(event / given) ** count`, with sets of states as rows.

    A number for `prior` is a Dirichlet prior's weight on each state.
    """

    def __init__(
        self, events: Bools, givens: Bools, counts: Floats, prior: float | CellPrior
    ) -> None:
        self._alpha = 1.0 if isinstance(prior, CellPrior) else prior
        self._class_of, first = group_rows(np.vstack([events, givens]).T.astype(np.int64))
        self.prior: Floats = self._alpha * np.bincount(self._class_of).astype(float)
        self.events = events[:, first]
        which, distinct = group_rows(givens[:, first].astype(np.int64))
        self._givens = givens[distinct][:, first].astype(float)
        sizes = self.events.sum(axis=1)
        self.is_conjugate = bool((self._givens.sum(axis=0) <= 1).all() and (sizes == 1).all())
        self._tilts: Tilts | None = None
        if isinstance(prior, CellPrior) and self.is_conjugate:
            self.prior = np.full(len(first), prior.weight)
        elif isinstance(prior, CellPrior):
            self._tilts = Tilts(self.events, prior.strata, self.prior, prior.weight)
        self._totals = sum_by(which, counts, len(distinct))
        self._own_units = counts[sizes == 1] @ self.events[sizes == 1]
        is_allocated = (sizes > 1) & (counts > 0)
        self._allocation = Allocation(self.events[is_allocated], counts[is_allocated])
        # The data say nothing of how the mass is shared among the blocks that no `given` joins.
        blocks = connected(range(len(first)), (np.flatnonzero(g).tolist() for g in self._givens))
        self._block_of = np.zeros(len(first), dtype=np.int64)
        for number, block in enumerate(blocks):
            self._block_of[list(block)] = number
        self._block_prior = sum_by(self._block_of, self.prior, len(blocks))
        self._chords: list[Chord] = []

    @property
    def work(self) -> int:
        """The random numbers that one step takes."""
        return self._allocation.work + len(self._class_of)

    def start(self, chains: int, rng: Generator) -> None:
        if self.is_conjugate:
            self._mass = np.ones((chains, len(self.prior)))
            return
        self._mass = _gamma(self.prior, chains, rng)
        if self._tilts:
            self._tilts.start(chains)
        for _ in range(_PILOT_STEPS):
            self._step(rng)
        rows = np.vstack([self.events, self._givens, np.ones(len(self.prior))])
        self._chords = chords(rows, self._mass.mean(axis=0), self.prior)
        self._next = 0

    def classes(self, steps: int, rng: Generator) -> Floats:
        """The next steps of all chains, as draws by classes. A draw's total is arbitrary."""
        if self.is_conjugate:
            drawn = _gamma(self.prior + self._own_units, steps * len(self._mass), rng)
            return drawn if len(self._block_prior) == 1 else self._rescaled(drawn, 1.0, rng)
        return np.concatenate([self._step(rng) for _ in range(steps)])

    def prior_classes(self, draws: int, rng: Generator) -> Floats:
        """Independent draws from the prior, as draws by classes."""
        scales = self._tilts.prior_scales(draws, rng) if self._tilts else 1.0
        return np.maximum(_gamma(self.prior, draws, rng) * scales, TINY)

    def states(self, classes: Floats, rng: Generator) -> Floats:
        """The probability of each state, as states by draws."""
        shares = (classes / classes.sum(axis=1, keepdims=True)).T
        if len(shares) == len(self._class_of):
            return np.asarray(shares[self._class_of])
        split = np.maximum(
            rng.standard_gamma(self._alpha, (len(self._class_of), len(classes))), TINY
        )
        split /= sum_by(self._class_of, split, len(shares))[self._class_of]
        return np.asarray(split * shares[self._class_of])

    def _step(self, rng: Generator) -> Floats:
        """The next masses of all chains: after an allocation, a gamma update and chord moves."""
        mass, tilts = self._mass, self._tilts
        units = self._own_units + self._allocation(mass, rng)
        # `given ** -n` is the mean of `exp(-t * given)` over t of density `t ** (n - 1)`.
        waits = _gamma(self._totals, len(mass), rng) / (mass @ self._givens.T)
        exposure = waits @ self._givens
        mass = np.maximum(rng.standard_gamma(self.prior + units), TINY)
        mass /= (tilts.rates if tilts else 1.0) + exposure
        if tilts:
            tilts.move_with(mass, units, exposure, rng)
            tilts.move_given(mass, rng)
        rates = tilts.rates if tilts else None
        mass = self._rescaled(mass, 1.0 if rates is None else rates, rng)
        for _ in range(min(len(self._chords), _MAX_CHORDS_PER_STEP)):
            self._next = (self._next + 1) % len(self._chords)
            self._chords[self._next].move(mass, rng, rates)
        self._mass = mass
        return mass

    def _rescaled(self, mass: Floats, rates: Floats | float, rng: Generator) -> Floats:
        """The masses with each block's total drawn from its prior, given the shares within it."""
        totals = sum_by(self._block_of, (mass * rates).T, len(self._block_prior)).T
        wanted = _gamma(self._block_prior, len(mass), rng)
        return np.maximum(mass / totals[:, self._block_of] * wanted[:, self._block_of], TINY)


def _gamma(shape: Floats, draws: int, rng: Generator) -> Floats:
    return np.maximum(rng.standard_gamma(shape, (draws, len(shape))), TINY)
