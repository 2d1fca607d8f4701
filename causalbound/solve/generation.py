"""Column generation: an LP over a small pool of states, which pricing on the domain renews.

Three things make it converge in a few rounds. The first pool is drawn at annealed multipliers, so
it nearly holds the optimum. Each round *draws* many states that are cheap but unlike each other, as
the very cheapest all crowd onto the same rows. And the multipliers stay in a box around the best so
far, which is the same as letting rows be missed at a price; so the LP always has a solution.
"""

import math

import numpy as np

from causalbound.arrays import Floats, Sparse, ranges
from causalbound.domains.domain import Domain
from causalbound.solve.annealing import Annealing
from causalbound.solve.clock import Clock
from causalbound.solve.highs import TOLERANCE, Proposal, Watcher
from causalbound.solve.pool import Pool
from causalbound.solve.system import System
from causalbound.tolerances import ZERO_MASS

# States drawn at a time, for each row.
_DRAWS = 3.0
# The highest temperature of a later draw, as a share of the most that a state can gain.
_HEAT = 0.15
# These are in units of the largest cost: temperatures, and the box's half-width. Past the widest
# box, no model is thought to fit.
_HOT, _WARM, _COLD = 0.08, 0.03, 0.001
_FIRST_BOX, _WIDEST_BOX = 0.3, 1e7
# Passes of annealing: the range of those at the start, and those of a long cooling.
_FEWEST, _MOST, _COOLING = 20, 100, 300


class Generation:
    """The engine that hands HiGHS only the states that pricing finds worth a column."""

    def __init__(self, domain: Domain, system: System) -> None:
        self.domain, self.system = domain, system
        self.annealing, self._rng = Annealing(domain, system), np.random.default_rng(0)
        self._last: _Rounds | None = None
        # Each root gets draws in proportion to its atoms, from cold to hot.
        atoms = np.bincount(domain.root_of_atom, minlength=domain.layers[0].nodes)
        draws = 2 + (_DRAWS * len(system.target) * atoms / max(atoms.sum(), 1)).astype(np.int64)
        self._roots = np.repeat(np.arange(len(draws)), draws)
        self._heat = _HEAT * ranges(0 * draws, draws) / draws[self._roots]

    def minimize(
        self, weights: Floats, seconds: float, magnification: float, watch: Watcher = None
    ) -> Proposal:
        # A pool gathered for other costs is a worse start than none: it drives the multipliers
        # to the walls of the box. Nor is one used that Ctrl-C left half changed.
        clock, search, self._last = Clock.after(seconds), self._last, None
        if search is None or not np.array_equal(search.weights, weights):
            search = _Rounds(self, weights, clock, watch)
        proposal = search.run(clock, magnification, watch)
        self._last = search
        return proposal

    def nearest(self, seconds: float, magnification: float) -> Proposal:
        """Minimises the total by which the rows are missed."""
        return self.minimize(np.zeros(self.system.matrix.shape[1]), seconds, magnification)

    def draw_at(self, odds: Floats) -> Sparse:
        """States by their arcs, drawn at the odds that annealing ended with."""
        costs = -np.log(np.maximum(odds, np.finfo(float).tiny))
        drawn = self.annealing.domain.draw(costs, self._roots, np.ones(len(self._roots)), self._rng)
        return drawn.times(self.annealing.arcs)

    def draw_cheap(self, totals: Floats, prices: Floats) -> Sparse:
        """States by their arcs, most of which cost less than the LP pays at their roots."""
        gains = np.maximum(prices - self.domain.least_by_root(totals), 0)
        return self.domain.draw(totals, self._roots, self._heat * gains[self._roots], self._rng)


class _Rounds:
    """The rounds of column generation for one cost vector.

    If all costs are zero the box is never moved, and the LP then minimises what the rows miss.
    """

    def __init__(self, engine: Generation, weights: Floats, clock: Clock, watch: Watcher) -> None:
        self.engine, self.weights = engine, weights
        self.unit = float(np.abs(weights).max(initial=0.0))
        self.box = _FIRST_BOX * self.unit or 1.0
        # The multipliers that prove the most, and those that the box is around; and their bounds.
        self.best = self.centre = np.zeros(len(engine.system.target))
        self.proven = self.at_centre = -math.inf
        self._price(self.best, None)
        annealing, unit = engine.annealing, self.unit or 1.0
        passes = int(np.clip(annealing.affordable, _FEWEST, _MOST))
        temperatures = unit * np.geomspace(_HOT, _WARM, passes)
        warm, odds = annealing.run(weights, self.centre, temperatures, clock)
        self.pool = Pool(engine.domain, engine.system)
        self.pool.add(engine.draw_at(odds))
        if self.unit and annealing.affordable > _COOLING:
            # The LP will be slow, and time may run out. This proves much of its bound first.
            temperatures = unit * np.geomspace(_WARM, _COLD, _COOLING)
            self._price(annealing.run(weights, warm, temperatures, clock)[0], watch)
        self.at_centre = -math.inf
        self._price(warm if self.unit else self.centre, watch)

    def run(self, clock: Clock, magnification: float, watch: Watcher) -> Proposal:
        """The last mixture and the best multipliers, once they agree or no more can be done."""
        pool, precision = self.pool, max(TOLERANCE / magnification, ZERO_MASS)
        while True:
            mix = pool.solve(self.weights, self.centre, self.box, clock.left, magnification)
            totals = self._price(mix.multipliers, watch)
            fits, tolerance = mix.missed <= precision, precision * self._size
            is_done = fits and mix.value - self.proven <= tolerance
            # No model costs more than this, so a higher bound shows that none fits.
            is_refuted = self.unit and self.proven > 2 * np.abs(self.weights).sum()
            if is_done or is_refuted or not clock.left or math.isinf(mix.value):
                break
            drawn = self.engine.draw_cheap(totals, mix.prices)
            is_stuck = not pool.renew(drawn, self.weights, mix, tolerance)
            if is_stuck and (fits or not self.unit or self.box > _WIDEST_BOX * self.unit):
                break
            # The box is in the way when there is little left to gain within it.
            is_tight = is_stuck or mix.value - self.at_centre < 0.1 * self.box * mix.missed
            if self.unit and not fits and is_tight and self.box <= _WIDEST_BOX * self.unit:
                self.box *= 4 if is_stuck else 1.5
        return Proposal(mix.arcs.T @ mix.shares, self.best, fits and math.isfinite(mix.value))

    @property
    def _size(self) -> float:
        """The largest multiplier in the box, which sets the scale of rounding."""
        return self.box + float(np.abs(self.centre).max(initial=0.0))

    def _price(self, multipliers: Floats, watch: Watcher) -> Floats:
        """The cost to go of each arc. The multipliers are kept if they prove more than others."""
        domain, system = self.engine.domain, self.engine.system
        costs = self.weights - system.matrix.T @ multipliers
        least, totals = domain.costs_to_go(domain.completes.T @ costs)
        bound = float(multipliers @ system.target + least)
        sure = bound - ZERO_MASS * self._size
        if sure > self.at_centre and self.unit:
            self.centre, self.at_centre = multipliers, bound
        if sure > self.proven:
            self.best, self.proven = multipliers, bound
            if watch:
                watch(multipliers)
        return totals
