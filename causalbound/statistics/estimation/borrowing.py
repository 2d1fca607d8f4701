"""Terms for the many laws at which no LP is solved, from those of a sample of the laws."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from causalbound.arrays import Floats, Ints
from causalbound.model.scalars import Evaluation
from causalbound.problem.table import Table
from causalbound.statistics.estimation.laws import Laws
from causalbound.statistics.estimation.multipliers import Lagrangian, Mix, Terms
from causalbound.tolerances import SAME

# The terms that serve so many laws serve all.
_PILOT = 2000

# From some laws, their numbers and the circuit at them, to the number of each one's term.
Chooser: TypeAlias = Callable[[Mapping[Table, Floats], Ints, Evaluation], Ints]


class Offer(NamedTuple):
    """Terms of a mix of goals that suit every law, and the law that each came from."""

    mix: Mix
    terms: Terms
    offsets: Floats
    sources: Ints
    # The range of the mix, and the price of a unit of variance in units of the bound.
    spread: float
    penalty: float


def nearest(at_solved: Evaluation, own: Ints) -> Chooser:
    """Each law takes the term of the solved law whose coefficients are nearest to its own."""
    centres = at_solved.outputs
    norms = (centres**2).sum(axis=0) / 2
    return lambda _, which, at: own[(at.outputs.T @ centres - norms).argmax(axis=1)]


def best(lagrangian: Lagrangian, laws: Laws, offer: Offer) -> Chooser:
    """Each law takes the best of the terms that are best at some law of a pilot sample."""
    pilot = np.union1d(offer.sources, np.arange(0, laws.count, -(-laws.count // _PILOT)))
    choose = _best_among(lagrangian, laws, offer, np.arange(len(offer.offsets)))
    weights = laws.at(pilot)
    winners = choose(weights, pilot, lagrangian.circuit.at(weights))
    # A law outside the pilot may have no other term that it can use.
    safe = np.flatnonzero(~offer.terms.multipliers.any(axis=0))[:1]
    return _best_among(lagrangian, laws, offer, np.union1d(winners, safe))


def _best_among(lagrangian: Lagrangian, laws: Laws, offer: Offer, among: Ints) -> Chooser:
    """A term's variance at another law is taken to be that of the same scores within each arm."""
    (grid,), penalty = laws.population.grids, offer.penalty
    terms, offsets, own = (
        offer.terms.take(among),
        offer.offsets[among],
        laws.at(offer.sources[among]),
    )
    gradient = lagrangian.linearised(lagrangian.circuit.at(own), offer.mix, terms, offsets)[1]
    scores = gradient.get(grid.table, 0 * own[grid.table]).reshape(*grid.shape, -1)
    scores = scores * own[grid.table].reshape(scores.shape).sum(axis=1, keepdims=True)
    # Among terms that are equal but for rounding, the first one always wins.
    offsets = offsets - SAME * offer.spread * np.arange(len(among))

    def choose(weights: Mapping[Table, Floats], which: Ints, at: Evaluation) -> Ints:
        merits = offsets - lagrangian.constants(at).T @ terms.multipliers
        by_arm = weights[grid.table].reshape(*grid.shape, -1)
        for law, of_arm in zip(by_arm, scores, strict=True) if penalty else ():
            share = law.sum(axis=0)
            merits -= (law * (penalty / share**2)).T @ of_arm**2
            merits += np.square((law * np.sqrt(penalty / share**3)).T @ of_arm)
        if (lacks := laws.unsupported[which]).any():
            # No unit would correct a term that reads an arm which these laws all but lack.
            reach = lagrangian.leverage(at)[:, lacks].T @ np.abs(terms.multipliers)
            most = lagrangian.rows * laws.population.size * offer.spread
            merits[lacks] = np.where(reach > most, -np.inf, merits[lacks])
        return np.asarray(among[merits.argmax(axis=1)])

    return choose
