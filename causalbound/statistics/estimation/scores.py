"""Chooses a term for each law, and scores each unit by the term of its law."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causalbound import deadline
from causalbound.arrays import Bools, Floats, Ints, sum_by
from causalbound.model.scalars import Evaluation
from causalbound.problem.table import Table
from causalbound.statistics.estimation.borrowing import Chooser, Offer, best, nearest
from causalbound.statistics.estimation.laws import Laws
from causalbound.statistics.estimation.multipliers import INSIDE, Guide, Lagrangian, Mix, Terms

# The LP is solved at so many laws where their terms can be shared,
# and otherwise at as many as this much work allows.
_SHARED_LAWS, _WORK = 128, 1_000_000
# Whether a goal is identified is judged at so many laws.
_PROBED_LAWS = 8
# Numbers held at once. A batch that stays in the cache is several times faster.
_BATCH = 1_500_000
# A cell with less than so many units in a law is in an arm that no term reads.
_UNSEEN = 1e-3
# Terms are judged by the lower limit that they would give at this many standard errors.
_DEVIATIONS = 2.0
# Terms that differ by less than this share of the range are one: INSIDE moves them a little.
_SAME_TERM = 100 * INSIDE


@dataclass(frozen=True, eq=False)
class Scores:
    """For each table, each piece's score, and the least that its law can give."""

    values: list[Floats]
    least: list[Floats]

    @staticmethod
    def constant(laws: Laws, value: float) -> "Scores":
        """The scores of a constant, of which each table carries an equal part."""
        each = value / len(laws.population.grids)
        values = [np.broadcast_to(each, len(scoring.law)) for scoring in laws.tables]
        return Scores(values, values)

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(
            [*map(np.add, self.values, other.values)], [*map(np.add, self.least, other.least)]
        )

    def only(self, marks: Sequence[Bools]) -> "Scores":
        """Zero but for some pieces, which are marked for each table."""
        return Scores(
            [*map(np.multiply, self.values, marks)], [*map(np.multiply, self.least, marks)]
        )


def negated(mix: Mix) -> Mix:
    return tuple(-weight for weight in mix)


class _Candidates(NamedTuple):
    """Terms, with their offsets, and their bounds and variances at the laws that they came from."""

    terms: Terms
    offsets: Floats
    bounds: Floats
    variances: Floats


class Scorer:
    """Scores mixes of the goals of one program."""

    def __init__(self, lagrangian: Lagrangian, laws: Laws, solved: Ints | None = None) -> None:
        """`solved` are the laws at which the LP is solved, if not as many as serve."""
        self.lagrangian, self.laws = lagrangian, laws
        self._solved = self._sample_of_laws() if solved is None else solved
        self.has_lp = bool(lagrangian.program.atoms)
        self._scores: dict[tuple[Mix, bool], Scores] = {}
        self._best: dict[Mix, _Candidates] = {}

    def scores(self, mix: Mix, is_exact: bool) -> Scores:
        """Unless `is_exact`, a term may give up some of the bound to have less variance."""
        if (mix, is_exact) not in self._scores:
            self._scores[mix, is_exact] = self._score(mix, *self._choose(mix, is_exact))
        return self._scores[mix, is_exact]

    def predicted(self, mix: Mix) -> float:
        """The sharp bound on a mix, were the laws true."""
        return float(self._best_terms(mix).bounds @ self._shares)

    def is_identified(self, mix: Mix) -> bool:
        """Whether both ends of a mix are one term, and not two that noise has brought together."""
        if not self.has_lp:
            return True
        return self._probe._has_one_term(mix)

    @cached_property
    def _probe(self) -> "Scorer":
        few = self._solved[:: -(-len(self._solved) // _PROBED_LAWS)]
        return self if len(few) == len(self._solved) else Scorer(self.lagrangian, self.laws, few)

    def _has_one_term(self, mix: Mix) -> bool:
        close = _SAME_TERM * self._spread(mix)
        total = {table: 0 * weights for table, weights in self._weights.items()}
        if abs(self.predicted(mix) + self.predicted(negated(mix))) > close:
            return False
        for each in (mix, negated(mix)):
            found = self._best_terms(each)
            gradient = self.lagrangian.linearised(self._at, each, found.terms, found.offsets)[1]
            total |= {table: total[table] + slopes for table, slopes in gradient.items()}
        return all(np.abs(self._weights[t] * total[t]).max() <= close for t in total)

    @cached_property
    def fits(self) -> bool:
        """Whether a model fits each law that the LP was solved at."""
        return not self.has_lp or bool(self.guide.miss.max() <= INSIDE)

    @cached_property
    def guide(self) -> Guide:
        return self.lagrangian.guide(self._at)

    def _spread(self, mix: Mix) -> float:
        return self.lagrangian.spread(self.guide, mix)

    def _sample_of_laws(self) -> Ints:
        """All laws, or a sample of them that has those with the least overlap."""
        lagrangian, used = self.lagrangian, np.flatnonzero(self.laws.shares)
        count = max(_WORK // (lagrangian.size * lagrangian.rows + 1), _SHARED_LAWS)
        if len(used) <= count:
            return used
        count = _SHARED_LAWS if lagrangian.is_fixed else count
        drawn = np.random.default_rng(0).permutation(used)[: 16 * count]
        rarest = np.argsort(-self._circuit_at(drawn).leverage.max(axis=0, initial=0.0))
        return np.union1d(drawn[: count - count // 16], drawn[rarest[: count // 16]])

    @property
    def _solves_all(self) -> bool:
        return len(self._solved) == np.count_nonzero(self.laws.shares)

    @cached_property
    def _shares(self) -> Floats:
        shares = self.laws.shares[self._solved]
        return np.asarray(shares / shares.sum())

    @cached_property
    def _weights(self) -> dict[Table, Floats]:
        return self.laws.at(self._solved)

    @cached_property
    def _at(self) -> Evaluation:
        return self.lagrangian.circuit.at(self._weights)

    def _circuit_at(self, which: Ints) -> Evaluation:
        return self.lagrangian.circuit.at(self.laws.at(which))

    def _best_terms(self, mix: Mix) -> _Candidates:
        if mix not in self._best:
            self._best[mix] = self._limited(mix, self.laws.population.size)
        return self._best[mix]

    def _limited(self, mix: Mix, limit: float) -> _Candidates:
        lagrangian = self.lagrangian
        if not self.has_lp:
            return self._linearised(mix, lagrangian.nothing(len(self._solved)))
        return self._linearised(mix, lagrangian.solve(self._at, self.guide, mix, limit))

    def _linearised(self, mix: Mix, terms: Terms) -> _Candidates:
        offsets = self.lagrangian.offsets(self._at, mix, terms)
        bounds, gradient = self.lagrangian.linearised(self._at, mix, terms, offsets)
        squares = ((self._weights[table] * slopes**2).sum(0) for table, slopes in gradient.items())
        return _Candidates(terms, offsets, bounds, sum(squares, np.zeros(len(bounds))))

    def _without_data(self, mix: Mix) -> _Candidates:
        """The term whose multipliers are all zero."""
        none = self.lagrangian.nothing(len(self._solved)).multipliers
        return self._linearised(mix, Terms(none, self.lagrangian.atoms_of(self.guide.flows)))

    def _candidates(self, mix: Mix, is_exact: bool) -> Iterator[_Candidates]:
        """The best terms, and then those under ever tighter limits on a unit's score."""
        if not any(mix):
            yield self._limited(mix, 1.0)
            yield self._without_data(mix)
            return
        yield (sharpest := self._best_terms(mix))
        if self.has_lp and self.laws.unsupported.any():
            yield self._without_data(mix)
        # A limit makes a term fall back on the worst case, which an open range does not have.
        is_open = self.laws.population.problem.has_open_range
        if is_exact or is_open or not self.has_lp or self.lagrangian.is_large:
            return
        reach = np.abs(sharpest.terms.multipliers) * self.lagrangian.leverage(self._at)
        doublings = np.log2(max(reach.max(initial=0.0) / self._spread(mix), 1.0))
        if doublings < 2 and not self._solves_all:
            # No arm is rare, and the terms of other laws leave enough to choose from.
            return
        for limit in np.geomspace(0.5, 2**doublings, min(int(doublings) + 1, 5), endpoint=False):
            yield self._limited(mix, float(limit))

    def _choose(self, mix: Mix, is_exact: bool) -> tuple[_Candidates, Chooser]:
        """All candidates, and the rule by which a law takes one. It reads no held-out unit."""
        found = list(self._candidates(mix, is_exact))
        terms = Terms(*map(np.hstack, zip(*(each.terms for each in found), strict=True)))
        every = _Candidates(terms, *map(np.hstack, zip(*(each[1:] for each in found), strict=True)))
        bounds, variances = (part.reshape(len(found), -1) for part in every[2:])
        penalty = 0.0 if is_exact else self._penalty(bounds, variances)
        solved = self._solved
        own = (bounds - penalty * variances).argmax(axis=0) * len(solved) + np.arange(len(solved))
        if self._solves_all or not self.has_lp:
            return every, lambda _, which, at: own[np.searchsorted(solved, which) % len(own)]
        if not self.lagrangian.is_fixed:
            return every, nearest(self._at, own)
        sources = np.tile(solved, len(found))
        offer = Offer(mix, terms, every.offsets, sources, self._spread(mix), penalty)
        return every, best(self.lagrangian, self.laws, offer)

    def _penalty(self, bounds: Floats, variances: Floats) -> float:
        """The price of variance at which the laws' choices give the best lower limit in all."""
        size, laws = self.laws.population.size, np.arange(bounds.shape[1])
        typical = np.sqrt(size * float(variances.min(axis=0) @ self._shares + variances.mean()))
        prices = _DEVIATIONS / 2 / (typical or 1.0) * 2.0 ** np.arange(-2, 9)

        def limit(price: float) -> float:
            chosen = (bounds - price * variances).argmax(axis=0)
            bound, variance = (part[chosen, laws] @ self._shares for part in (bounds, variances))
            return float(bound - _DEVIATIONS * np.sqrt(variance / size))

        chosen = (bounds - max(prices, key=limit) * variances).argmax(axis=0)
        variance = float(variances[chosen, laws] @ self._shares)
        return _DEVIATIONS / 2 / np.sqrt(size * variance) if variance else float(prices[-1])

    def _score(self, mix: Mix, every: _Candidates, choose: Chooser) -> Scores:
        laws, lagrangian = self.laws, self.lagrangian
        tables, size = len(laws.population.grids), laws.population.size
        values = [np.zeros(len(scoring.law)) for scoring in laws.tables]
        least = [np.zeros(len(scoring.law)) for scoring in laws.tables]
        step = max(_BATCH // lagrangian.size, 1000)
        for start in range(0, laws.count, step):
            deadline.check("scoring the units")
            which = np.arange(start, min(start + step, laws.count))
            weights = laws.at(which)
            at = lagrangian.circuit.at(weights)
            chosen = choose(weights, which, at)
            terms = every.terms.take(chosen)
            is_same = lagrangian.is_fixed
            if not is_same:
                # A borrowed multiplier keeps its meaning if its row was only rescaled.
                sizes = lagrangian.row_sizes(self._at)[:, chosen % len(self._solved)]
                terms = terms._replace(
                    multipliers=terms.multipliers * sizes / lagrangian.row_sizes(at)
                )
            offsets = every.offsets[chosen] if is_same else lagrangian.offsets(at, mix, terms)
            bounds, gradient = lagrangian.linearised(at, mix, terms, offsets)
            lowest = {
                table: slopes.min(axis=0, where=weights[table] > _UNSEEN / size, initial=0.0)
                for table, slopes in gradient.items()
            }
            for number, scoring in enumerate(laws.tables):
                grid, pieces = scoring.grid, scoring.scored_by(start, start + step)
                own, part = scoring.law[pieces] - start, grid.counts.sum() / size
                values[number][pieces] = least[number][pieces] = bounds[own] / tables
                if grid.table in gradient:
                    cells = grid.rows.cells.take(scoring.pieces.row[pieces])
                    slopes = cells.value * gradient[grid.table][cells.column, own[cells.row]]
                    values[number][pieces] += part * sum_by(cells.row, slopes, len(pieces))
                    least[number][pieces] += part * lowest[grid.table][own]
        return Scores(values, least)
