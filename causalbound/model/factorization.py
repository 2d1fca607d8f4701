"""How a table splits into Tian's c-factors, in the graph of its own columns.

Nodes that the table leaves out are projected away. The columns are then taken in order, and each
depends on the earlier ones only through its *pillow*: its district among them, with its parents.
"""

from dataclasses import dataclass

import numpy as np

from causalbound.model.nodes import Node, Source, ancestry
from causalbound.model.quantities import Vocabulary
from causalbound.problem.table import MISSING, Table


@dataclass(frozen=True)
class Step:
    """One outcome column. Other fields list columns, in the order in which they are taken."""

    column: int
    past: tuple[int, ...]
    # The column's district among the past and itself.
    district: tuple[int, ...]
    pillow: tuple[int, ...]


@dataclass(frozen=True)
class Factorization:
    """A table as a product of steps, as far as it is one."""

    table: Table
    # The node of each column.
    sources: tuple[Source, ...]
    # The districts of the `given` columns among themselves.
    strata: tuple[tuple[int, ...], ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def is_whole(self) -> bool:
        """Whether the steps say all that the table does."""
        return len(self.steps) == len(self.table.outcomes)

    @property
    def runs(self) -> list[list[Step]]:
        """The steps, with those such as P(X | Z), P(Y | Z, X) that make one P(X, Y | Z) joined."""
        runs: dict[tuple[int, ...], list[Step]] = {}
        for step in self.steps:
            before = runs.get(step.district[:-1])
            goes_on = before and set(step.pillow) == {*before[-1].pillow, before[-1].column}
            runs[step.district] = [*runs.pop(step.district[:-1]), step] if goes_on else [step]
        return list(runs.values())


def factorize(table: Table, vocabulary: Vocabulary) -> Factorization:
    """The steps of the columns that have no missing cell among their ancestors.

    There are none if a `given` column is a child of an outcome.
    """
    arms = {name: vocabulary.nodes.arm(name) for name in table.arms}
    sources = tuple(vocabulary.nodes.source(term, {}, arms) for term in table.columns)
    column_of = {node: k for k, node in enumerate(sources) if isinstance(node, Node)}
    incomplete = set(np.flatnonzero((table.cells == MISSING).any(axis=0)).tolist())
    conditions = set(range(table.conditions))
    if len(column_of) < len(sources) or incomplete & conditions:
        return Factorization(table, sources)

    latents = vocabulary.entries.graph.latents
    parents: dict[int, set[int]] = {}
    noises: dict[int, set[str | frozenset[str]]] = {}
    for node in sorted(column_of, key=lambda node: (column_of[node] not in conditions, node.rank)):
        behind = [] if node in arms.values() else ancestry([node], stop=column_of)
        names = {hidden.variable for hidden in behind}
        column = column_of[node]
        parents[column] = {column_of[p] for n in behind for p in n.parents if p in column_of}
        noises[column] = {*names, *(latent for latent in latents if latent & names)}
    if any(not parents[column] <= conditions for column in conditions):
        return Factorization(table, sources)

    past: list[int] = []
    districts: list[set[int]] = []
    strata: list[set[int]] = []
    steps = []
    for column in parents:
        if column in incomplete or not parents[column] <= set(past):
            continue
        joined = [d for d in districts if any(noises[column] & noises[other] for other in d)]
        district = {column}.union(*joined)
        districts = [*(d for d in districts if d not in joined), district]
        if column in conditions:
            strata = [d for d in districts if min(d) >= len(arms)]
        else:
            pillow = district.union(*(parents[member] for member in district))
            members = (*(k for k in past if k in district), column)
            steps.append(Step(column, tuple(past), members, tuple(k for k in past if k in pillow)))
        past.append(column)
    ordered = tuple(tuple(k for k in past if k in stratum) for stratum in strata)
    return Factorization(table, sources, ordered, tuple(steps))
