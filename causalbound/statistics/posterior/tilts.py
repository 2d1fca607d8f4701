"""The default prior's random factors, which leave each cell of the data about as free as in a
Dirichlet prior on the cells themselves.

A flat prior on many states all but fixes the probability of a cell, which is a sum of them. A small
weight on each state frees it, but piles the mass on a few states, among which chains do not move.
Instead, each cell gets a Gamma(weight) factor, and a state's mass is an exponential variate times
the factors of its cells.
"""

import numpy as np
from numpy.random import Generator

from causalbound.arrays import Bools, Floats, Ints
from causalbound.tolerances import ZERO_MASS


class Tilts:
    """The factor of each cell in each chain.

    `cells` has a row of classes for each cell, and `sizes` the states of each class. The cells of
    one stratum share no class, so their factors are drawn together.
    """

    def __init__(self, cells: Bools, strata: Ints, sizes: Floats, weight: float) -> None:
        self._cells, self._sizes, self._weight = cells.astype(float), sizes, weight
        self._strata = [np.flatnonzero(strata == each) for each in np.unique(strata)]

    def start(self, chains: int) -> None:
        self._factors = np.ones((chains, len(self._cells)))

    @property
    def rates(self) -> Floats:
        """Chains by classes: the rate of the gamma prior on each class's mass."""
        return np.asarray(np.exp(-np.log(self._factors) @ self._cells))

    def prior_scales(self, draws: int, rng: Generator) -> Floats:
        """Draws by classes: the product of the factors, drawn from their prior."""
        factors = np.maximum(rng.standard_gamma(self._weight, (draws, len(self._cells))), ZERO_MASS)
        return np.asarray(np.exp(np.log(factors) @ self._cells))

    def move_with(self, mass: Floats, units: Floats, exposure: Floats, rng: Generator) -> None:
        """Draws the factors and scales `mass` with them, in place. This mixes for thin cells.

        The likelihood of a class's mass is that of a Poisson count of `units` over `exposure`.
        """
        for rows in self._strata:
            cells, old = self._cells[rows], self._factors[:, rows]
            new = rng.standard_gamma(self._weight + units @ cells.T)
            new = np.maximum(new / (1 + (exposure * mass) @ cells.T / old), ZERO_MASS)
            mass *= np.exp(np.log(new / old) @ cells)
            self._factors[:, rows] = new

    def move_given(self, mass: Floats, rng: Generator) -> None:
        """A Metropolis step of the factors at a fixed `mass`. This mixes for full cells."""
        for rows in self._strata:
            cells, old = self._cells[rows], self._factors[:, rows]
            change = (
                (self.rates * mass) @ cells.T / rng.standard_gamma(cells @ self._sizes, old.shape)
            )
            new = np.maximum(old * change, ZERO_MASS)
            loss = new - old - self._weight * np.log(new / old)
            self._factors[:, rows] = np.where(loss < rng.standard_exponential(old.shape), new, old)
