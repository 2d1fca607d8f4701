"""The sets of models that a local search moves in. Each gives atoms their probabilities."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Protocol

import numpy as np

from causalbound.arrays import Floats, Ints, sum_by
from causalbound.domains.domain import Domain
from causalbound.errors import TooLargeError
from causalbound.model.entries import LEVELS, Atom, Entries, entries_of
from causalbound.problem.graph import maximal_sets

# Atoms times joint states of the latents, or times weights. More take over 0.1 s to evaluate.
MAX_DENSE = 4_000_000


class WeightSpace(Protocol):
    """Vectors of non-negative weights, each of which is the chance of one choice among a few."""

    atoms: Sequence[Atom]
    size: int

    def normalized(self, weights: Floats) -> Floats:
        """The member of the space that makes each choice in proportion to these weights."""

    def probabilities(self, weights: Floats) -> Floats:
        """The probability of each atom."""

    def log_jacobian(self, weights: Floats) -> Floats:
        """The derivative of each atom's probability by the log of each weight, normalising too."""


class FlowSpace:
    """Any distribution over the responses of each district, as a flow through a domain."""

    def __init__(self, atoms: Sequence[Atom], domain: Domain) -> None:
        self.atoms, self.domain, self.size = atoms, domain, domain.columns

    def normalized(self, weights: Floats) -> Floats:
        return self.domain.flow(weights)

    def probabilities(self, weights: Floats) -> Floats:
        return self.domain.completes @ weights

    def log_jacobian(self, weights: Floats) -> Floats:
        """An arc's flow, times how much likelier an atom is below it than below its node."""
        domain, completes = self.domain, self.domain.completes
        chances = np.zeros((self.size, len(self.atoms)))
        np.add.at(chances, (completes.column, completes.row), completes.value)
        below = chances[:0]
        for layer, span in zip(domain.layers[::-1], domain.spans[::-1], strict=True):
            own, node = chances[span], layer.node_of_arc
            if len(below):
                own += layer.links @ below
            reaching = sum_by(node, weights[span], layer.nodes)[node]
            shares = weights[span] / np.where(reaching > 0, reaching, 1.0)
            below = sum_by(node, shares[:, None] * own, layer.nodes)
            own -= below[node]
        return chances.T * weights


class LatentSpace:
    """Independent latents with a few states each, and a law for each entry given its own latents.

    Every such vector is a model of the graph, whatever shape its latents have.
    """

    def __init__(self, atoms: Sequence[Atom], entries: Entries, states: int) -> None:
        self.atoms = atoms
        read = entries_of(atoms)
        names = dict.fromkeys(entries.variable[entry] for entry in read)
        latents = [*maximal_sets(latent.intersection(names) for latent in entries.graph.latents)]
        latents += [frozenset([name]) for name in names if not any(name in u for u in latents)]
        states = min(states, int((MAX_DENSE / len(atoms)) ** (1 / len(latents))))
        if states < 2:
            raise TooLargeError("there are too many latents to search")

        # An atom's probability is a sum over joint states of a product, with a factor for each
        # latent and each variable. A factor is an array of the weights to multiply, with an axis
        # for them, one for the atoms and one for each latent. Index -1 stands for the number one.
        sizes = [states] * len(latents)
        self._factors: list[Ints] = []
        for number in range(len(latents)):
            shape = [states if k == number else 1 for k in range(len(latents))]
            own = states * number + np.arange(states).reshape(shape)
            self._factors.append(np.broadcast_to(own, (1, len(atoms), *shape)))
        for name in names:
            shape = [states if name in latent else 1 for latent in latents]
            first, count = {}, math.prod(shape)
            for entry in (entry for entry in read if entries.variable[entry] == name):
                first[entry] = sum(sizes) + entries.size[entry] * np.arange(count).reshape(shape)
                sizes += [entries.size[entry]] * count
            literals = [[k for k in atom if k // LEVELS in first] for atom in atoms]
            factor = np.full((max(map(len, literals)), len(atoms), *shape), -1)
            for number, some in enumerate(literals):
                for place, literal in enumerate(some):
                    factor[place, number] = first[literal // LEVELS] + literal % LEVELS
            self._factors.append(factor)
        # The weights are one simplex after another.
        self._simplex = np.repeat(np.arange(len(sizes)), sizes)
        self._starts, self.size = np.cumsum(sizes) - sizes, sum(sizes)

    def normalized(self, weights: Floats) -> Floats:
        return weights / sum_by(self._simplex, weights, 0)[self._simplex]

    def probabilities(self, weights: Floats) -> Floats:
        totals: Floats = self._terms(weights).reshape(len(self.atoms), -1).sum(axis=1)
        return totals

    def log_jacobian(self, weights: Floats) -> Floats:
        """By the log of a weight, the derivative is the sum of the terms that have that weight."""
        terms, each = self._terms(weights), np.arange(len(self.atoms))[:, None]
        sums = np.zeros((len(self.atoms), self.size + 1))
        for factor in self._factors:
            others = tuple(k for k, size in enumerate(factor.shape[2:], 1) if size == 1)
            margin = terms.sum(axis=others).reshape(len(each), -1)
            sums[each, factor.reshape(len(factor), len(each), -1)] = margin
        sums = sums[:, :-1]
        return sums - np.add.reduceat(sums, self._starts, axis=1)[:, self._simplex] * weights

    def _terms(self, weights: Floats) -> Floats:
        """The probability of each atom together with each joint state of the latents."""
        padded = np.append(weights, 1.0)
        terms: Floats = reduce(np.multiply, (padded[each].prod(axis=0) for each in self._factors))
        return terms


class ProductSpace:
    """Spaces over different entries, side by side."""

    def __init__(self, parts: Sequence[WeightSpace]) -> None:
        self._parts = parts
        self.atoms: Sequence[Atom] = [atom for part in parts for atom in part.atoms]
        self.size = sum(part.size for part in parts)

    def normalized(self, weights: Floats) -> Floats:
        return np.concatenate([part.normalized(own) for part, own in self._split(weights)])

    def probabilities(self, weights: Floats) -> Floats:
        return np.concatenate([part.probabilities(own) for part, own in self._split(weights)])

    def log_jacobian(self, weights: Floats) -> Floats:
        whole, top, left = np.zeros((len(self.atoms), self.size)), 0, 0
        for part, own in self._split(weights):
            whole[top : top + len(part.atoms), left : left + part.size] = part.log_jacobian(own)
            top, left = top + len(part.atoms), left + part.size
        return whole

    def _split(self, weights: Floats) -> list[tuple[WeightSpace, Floats]]:
        cuts = np.cumsum([part.size for part in self._parts])[:-1]
        return list(zip(self._parts, np.split(weights, cuts), strict=True))
