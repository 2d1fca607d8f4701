"""Moves along the directions that the data cannot see.

Allocation alone crosses such a direction in about n steps, for n units, so large samples would
never mix. Along it the posterior is the prior, and one step can go anywhere on the chord.
"""

import numpy as np
from numpy.random import Generator

from causalbound.arrays import Floats, Ints
from causalbound.tolerances import SAME

# A gamma variate with a small shape can underflow, and would leave a state no share at all.
TINY = 1e-300


class Chord:
    """Some classes gain what others lose, in fixed proportions."""

    def __init__(self, classes: Ints, direction: Floats, prior: Floats) -> None:
        order = np.argsort(-direction)
        self._classes, self._speed = classes[order], np.abs(direction[order])
        self._gaining = int((direction > 0).sum())
        self._side = (direction[order] < 0).astype(np.int64)
        self._directions = np.outer(direction[order], [1, -1])
        self._prior = prior[self._classes]
        self._is_flat = bool((self._prior == 1).all())

    def move(self, mass: Floats, rng: Generator, rates: Floats | None = None) -> None:
        """A Metropolis step of each chain, in place. `rates` are those of the masses' gamma priors.

        The proposal is the beta law of the two classes that run out at the chord's ends, drawn
        towards the end that the rates favour.
        """
        before = mass[:, self._classes] / self._speed
        chains, half = np.arange(len(mass))[:, None], self._gaining
        ends = np.empty((len(mass), 2), dtype=np.int64)
        ends[:, 0], ends[:, 1] = before[:, :half].argmin(1), half + before[:, half:].argmin(1)
        room, shapes = before[chains, ends], self._prior[ends]
        length = room[:, :1] + room[:, 1:]
        # How steeply the prior falls as each side gains, over the whole chord.
        slopes = 0.0 if rates is None else length * (rates[:, self._classes] @ self._directions)
        pulls = 1 + np.maximum(slopes, 0) / shapes[:, ::-1]
        shares = (rng.standard_gamma(shapes) + TINY) / pulls
        shares *= length / (shares[:, :1] + shares[:, 1:])
        after = before - room[:, self._side] + (shares[:, self._side] + TINY)
        if rates is not None or not self._is_flat:
            change = np.log(after) - np.log(before)
            change[chains, ends] = 0
            loss = change @ (1 - self._prior)
            if rates is not None:
                loss += (slopes * (shares - room) / length).sum(axis=1) / 2
                loss -= shapes.sum(1) * np.log((pulls * shares).sum(1) / (pulls * room).sum(1))
            is_refused = loss > rng.standard_exponential(len(mass))
            after[is_refused] = before[is_refused]
        mass[:, self._classes] = after * self._speed


def chords(rows: Floats, mass: Floats, prior: Floats) -> list[Chord]:
    """A basis of the rows' null space: each light class, traded against a few heavy ones."""
    tableau, basic = rows.astype(float), []
    for done in range(len(rows)):
        scores = (np.abs(tableau[done:]) > SAME) * mass
        if not scores.any():
            break
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        tableau[[done, done + row]] = tableau[[done + row, done]]
        pivot = tableau[done] / tableau[done, column]
        tableau -= np.outer(tableau[:, column], pivot)
        tableau[done] = pivot
        basic.append(int(column))
    found = []
    for free in sorted({*range(len(mass))} - {*basic}):
        direction = np.append(-tableau[: len(basic), free], 1.0)
        moved = np.abs(direction) > SAME
        found.append(Chord(np.array([*basic, free])[moved], direction[moved], prior))
    return found
