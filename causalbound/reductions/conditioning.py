"""Conditions on covariates, which leaves one small problem that every stratum shares.

The way back is the mean, over the units, of the bounds in their strata.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows
from causalbound.problem.graph import Graph, connected, maximal_sets
from causalbound.problem.problem import Problem, Statement
from causalbound.problem.sample import Sample
from causalbound.problem.variable import Variable
from causalbound.reductions.projection import (
    incomplete,
    names_in,
    needed,
    sentences,
    without,
    without_columns,
)

# With no more clusters than these, a label is often absent from the folds that should teach it.
# That matters once such labels have this share of the units.
_FEW_CLUSTERS, _FEW_UNITS = 4, 0.05


@dataclass(frozen=True, eq=False)
class Conditioned:
    # The problem within one stratum. Its one table has the rows of all strata.
    problem: Problem
    variables: Mapping[str, Variable]
    # Each row's level or number of each covariate.
    columns: Mapping[str, Floats]
    # The statements that hold over all strata together, and not in each.
    shared: tuple[Statement, ...] = ()
    # The variables that are independent of the covariates.
    randomized: frozenset[str] = frozenset()
    # The variables that were taken as unmeasured, although they cause something of interest.
    unmeasured: tuple[str, ...] = ()
    # Whether a covariate's labels are so nearly the clusters that a fold cannot take whole ones.
    splits_clusters: bool = False


def unconditioned(problem: Problem) -> Conditioned:
    """The problem as its own only stratum."""
    return Conditioned(problem, {}, {})


def on_covariates(problem: Problem) -> Conditioned | None:
    """The problem given its covariates, if its strata then share no constraint."""
    usable = _usable(problem)
    names = {
        *problem.covariates,
        *([] if problem.statements else _like_covariates(problem, usable)),
    }
    is_apart = all(said.per_stratum for said in problem.statements)
    return _conditioned(problem, names) if is_apart and names and names <= usable else None


def _like_covariates(problem: Problem, usable: set[str]) -> set[str]:
    """The drawn variables that are no instrument: they reach all that latents or causes reach."""
    graph = problem.graph
    confounded = frozenset().union(*graph.latents)
    caused = {name for name in graph.order if graph.parents[name] or name in confounded} - usable
    found = {name for name in usable - confounded if caused <= set(graph.children[name])}
    return {name for name in found if graph.ancestors([name]) <= found | set(problem.covariates)}


def conditionings(problem: Problem) -> Iterator[Conditioned]:
    """Valid ways to condition a problem. The last is the one to take if none identifies it.

    Drawn causes are tried in several sets, since conditioning on a collider or an instrument loses
    what the graph gives. A variable with empty cells is not conditioned on: the units that show it
    may differ from the others in any way.
    """
    graph, named = problem.graph, needed(problem)
    relevant = graph.ancestors(named)
    lacking, usable = incomplete(problem) - named, _usable(problem)
    numeric = {n for n in relevant if problem.variables[n].numeric and n not in named}
    listed = usable & set(problem.covariates)
    # Statements are about the listed strata, and may not hold in finer ones.
    drawn = set() if problem.statements else usable & relevant
    confounded = frozenset().union(*graph.latents) - listed
    clean = {name for name in drawn if not graph.ancestors([name]) & confounded}
    fallback = listed | (
        drawn & graph.ancestors(numeric | (drawn & named) | _like_covariates(problem, drawn))
    )
    tried = [listed | drawn, listed | clean, listed | (drawn & named)]
    for chosen in [*(each for each in _distinct(tried) if each != fallback), fallback]:
        hidden = (numeric | (lacking & relevant - _mediators(problem))) - chosen
        smaller = without(problem, hidden | (problem.variables.keys() - relevant - chosen))
        if smaller.graph.ancestors(chosen) != chosen:
            chosen = {n for n in chosen if smaller.graph.ancestors([n]) <= chosen}
        order = tuple(name for name in graph.order if name in hidden)
        yield replace(_conditioned(smaller, chosen), unmeasured=order)


def _distinct(sets: list[set[str]]) -> list[set[str]]:
    return [set(each) for each in dict.fromkeys(map(frozenset, sets))]


def _mediators(problem: Problem) -> set[str]:
    """The variables that something which is set can change."""
    assigned = names_in(sentences(problem))[1].union(*(table.arms for table in problem.tables))
    found: set[str] = set()
    for name, parents in problem.graph.parents.items():
        if name in assigned or found.intersection(parents):
            found.add(name)
    return found


def _usable(problem: Problem) -> set[str]:
    """The variables that can be conditioned on: complete, never changed, and in one sample."""
    tables = [table for table in problem.tables if table.has_numbers]
    if len(tables) != 1 or tables[0].given or problem.model == "joint":
        return set()
    assumed = set().union(*names_in(assumption.event for assumption in problem.assumptions))
    named = needed(problem)
    # A named variable is an outcome of interest, unless it is listed or is a numeric cause.
    outcomes = {
        name
        for name in named - set(problem.covariates)
        if not (problem.variables[name].numeric and problem.graph.children[name])
    }
    shown = {term.variable for term in tables[0].outcomes if not term.settings}
    barred = _mediators(problem) | outcomes | assumed
    free = {name for name in shown if not problem.graph.ancestors([name]) & barred}
    return free - incomplete(problem)


def _joined_clusters(rows: Sample, labels: Sequence[Floats]) -> Ints | None:
    """Each row's cluster, once those that share a label with few others are one. None if none do.

    Such a label's effect can be learned only within its own clusters, which ties their errors
    together: a site with itself, or the two sites of a matched pair.
    """
    if rows.clusters is None:
        return None
    links: list[list[int]] = []
    for column in labels:
        label = column.astype(np.int64)
        first = group_rows(np.column_stack([label, rows.clusters]))[1]
        is_narrow = np.bincount(label[first]) <= _FEW_CLUSTERS
        if rows.mass @ is_narrow[label] > _FEW_UNITS * rows.mass.sum():
            first = first[is_narrow[label[first]]]
            starts = np.flatnonzero(np.diff(label[first])) + 1
            links += (each.tolist() for each in np.split(rows.clusters[first], starts))
    if not links:
        return None
    joined = np.zeros(rows.clusters.max() + 1, np.int64)
    for number, members in enumerate(connected(range(len(joined)), links)):
        joined[list(members)] = number
    # Labels that cut across the clusters chain them into one, which has no variance to measure.
    is_chained = np.bincount(joined[rows.clusters], rows.mass).max() > rows.mass.sum() / 2
    return rows.clusters if is_chained else joined[rows.clusters]


def _conditioned(problem: Problem, names: Collection[str]) -> Conditioned:
    """The problem given an ancestral set."""
    if not names:
        return unconditioned(problem)
    graph = problem.graph
    (table,) = (table for table in problem.tables if table.has_numbers)
    rows = table.rows
    cell = np.zeros(len(rows.mass), np.int64)
    cell[rows.cells.row] = rows.cells.column
    columns = {
        term.variable: rows.numbers[k] if k in rows.numbers else table.cells[cell, k].astype(float)
        for k, term in enumerate(table.columns)
        if term.variable in names
    }
    block = frozenset(names)
    labels = [column for name, column in columns.items() if not problem.variables[name].numeric]
    if (clusters := _joined_clusters(rows, labels)) is not None:
        table = replace(table, sample=replace(rows, clusters=clusters))
    # Conditioning on a common effect joins the latents behind it.
    joined = (
        frozenset().union(*(latent for latent in graph.latents if latent.intersection(district)))
        for district in graph.districts(block)
    )
    parents = {
        name: tuple(parent for parent in found if parent not in block)
        for name, found in graph.parents.items()
        if name not in block
    }
    confounded = frozenset().union(*graph.latents)
    within = replace(
        problem,
        graph=Graph(parents, maximal_sets(each - block for each in (*graph.latents, *joined))),
        variables={name: problem.variables[name] for name in parents},
        tables=(without_columns(table, block),),
        statements=tuple(said for said in problem.statements if said.per_stratum),
        covariates=tuple(name for name in problem.covariates if name not in block),
    )
    return Conditioned(
        within,
        {name: problem.variables[name] for name in columns},
        columns,
        tuple(said for said in problem.statements if not said.per_stratum),
        frozenset(table.arms).union(
            n for n in parents if not graph.parents[n] and n not in confounded
        ),
        splits_clusters=clusters is not None,
    )
