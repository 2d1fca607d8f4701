"""The likelihood of count tables, as factors that each lie within one district."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from causalbound.arrays import Floats, Ints, group_rows, sum_by
from causalbound.errors import FalsifiedError, InvalidError, Location
from causalbound.model.entries import Atom
from causalbound.model.evidence import gather
from causalbound.model.facts import Block, Fact
from causalbound.model.joint_table import JointTable
from causalbound.model.polynomial import Polynomial, Product, contents
from causalbound.problem.graph import Graph, maximal_sets
from causalbound.problem.problem import Assumption, Problem
from causalbound.problem.table import Table
from causalbound.reductions.empty_cells import with_empty_cells

# The most cells of one table, the empty ones too.
MAX_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Factor:
    """`(event / given) ** count`. Both are probabilities of events in one district."""

    event: Polynomial
    given: Polynomial
    count: float
    district: int | None
    # Factors that share it share their units.
    stratum: Hashable


class Likelihood:
    """`problem` has one latent for each district, and every cell in each stratum of its tables."""

    def __init__(self, problem: Problem) -> None:
        _require_counts(problem)
        graph = Graph(
            problem.graph.parents, maximal_sets(map(frozenset, problem.graph.districts()))
        )
        counts: dict[Table, Floats] = {}
        for table in (table for table in problem.tables if table.has_numbers):
            outcomes = range(table.conditions, len(table.columns))
            cells, places = with_empty_cells(table, problem.variables, MAX_CELLS, outcomes)
            filled = replace(table, cells=cells, weights=np.ones(len(cells)), sample=None)
            counts[filled] = sum_by(places, table.weights, len(cells))
        tables = tuple(counts)
        self.drawn_graph = problem.graph
        self.problem = replace(problem, graph=graph, tables=tables)
        self.evidence = gather(self.problem)
        self.entries = self.evidence.vocabulary.entries
        self.factors: list[Factor] = []
        # For each table: the factors of each cell, in rows that each cover all the cells.
        self._parts: dict[Table, list[Ints]] = {table: [] for table in tables}
        groups: dict[tuple[Table, tuple[Block, ...]], list[Fact]] = {}
        for fact in self.evidence.facts:
            if fact.weight:
                groups.setdefault((fact.table, fact.blocks), []).append(fact)
        for (table, _), facts in groups.items():
            if isinstance(table, JointTable):
                raise _does_not_factor(table.conditional)
            self._add(facts, counts[table])
        self.forbidden = self._forbidden()

    def cell_probabilities(self, factors: Mapping[int, Floats], draws: Ints) -> dict[Table, Floats]:
        """Cells by draws. The districts whose factors are not given count as uniform noise."""
        values = np.ones((len(self.factors), len(draws)))
        for number, drawn in factors.items():
            values[number] = drawn[draws]
        return {
            table: math.prod((values[part] for part in parts[1:]), start=values[parts[0]])
            for table, parts in self._parts.items()
        }

    def strata(self, district: int) -> list[float]:
        """The sizes of the samples that inform a district."""
        sizes: dict[Hashable, float] = {}
        for factor in self.factors:
            if factor.district == district and factor.count:
                sizes[factor.stratum] = sizes.get(factor.stratum, 0.0) + factor.count
        return list(sizes.values())

    def _add(self, facts: list[Fact], counts: Floats) -> None:
        """Adds a factor for each fact of one conditional distribution in a table."""
        table, blocks = facts[0].table, facts[0].blocks
        own = {column for outcomes, _ in blocks for column in outcomes}
        outside = sorted({column for _, given in blocks for column in given} - own)
        cells = np.vstack([[fact.cell for fact in facts], table.cells])
        group = group_rows(cells[:, [*own, *outside]])[0]
        part = np.argsort(group[: len(facts)])[group[len(facts) :]]
        self._parts[table].append(len(self.factors) + part)
        for fact, count in zip(facts, np.bincount(part, counts).tolist(), strict=True):
            atoms, compounds = contents([fact.event, fact.given])
            districts = set(map(self.entries.district, atoms))
            if compounds or len(districts) > 1:
                raise _does_not_factor(table)
            stratum = (table, blocks, *(fact.cell[column] for column in outside))
            district = min(districts, default=None)
            self.factors.append(Factor(fact.event, fact.given, count, district, stratum))

    def _forbidden(self) -> dict[Atom, Assumption]:
        """The atoms that the assumptions rule out, each with the assumption that does.

        A product is zero through its one factor that the data do not show to be positive.
        """
        seen = [
            atom
            for factor in self.factors
            if factor.count and len(factor.event.terms) == 1
            for atom in contents([factor.event])[0]
        ]

        @cache
        def is_positive(polynomial: Polynomial) -> bool:
            return any(
                any(symbol <= atom for atom in [frozenset(), *seen])
                if isinstance(symbol, frozenset)
                else all(map(is_positive, symbol.operands))
                for symbol in polynomial.terms
            )

        def zeros(polynomial: Polynomial, assumed: Assumption) -> Iterator[Atom]:
            for symbol in polynomial.terms:
                if isinstance(symbol, frozenset):
                    yield symbol
                    continue
                assert isinstance(symbol, Product)
                first, *others = (part for part in symbol.operands if not is_positive(part))
                if others:
                    raise InvalidError(
                        f"{assumed.text} ties districts together, and each has a prior of its own. "
                        "State it with all of a variable's parents set, or use `model: joint`.",
                        assumed.where,
                    )
                yield from zeros(first, assumed)

        forbidden: dict[Atom, Assumption] = {}
        for assumed, violation in self.evidence.violations:
            if is_positive(violation):
                raise FalsifiedError(f"some units in the data break {assumed.text}", assumed.where)
            forbidden |= dict.fromkeys(zeros(violation, assumed), assumed)
        return forbidden


def _does_not_factor(table: Table) -> InvalidError:
    return InvalidError(
        f"{table.text} does not factor by district: it leaves out a variable that joins two "
        "districts, or conditions on a later one. Give the joint table, set `model: joint`, or "
        "use `bound --ci`.",
        table.where,
    )


def _require_counts(problem: Problem) -> None:
    """Raises InvalidError unless the data are independent units, each counted once."""
    tables = [table for table in problem.tables if table.has_numbers]
    for said in problem.statements:
        if said.relation == "=":
            raise InvalidError(
                f"the prior gives no weight to an exact equality, as {said.text} is. Give it as a "
                "table of counts, as an event under `assume`, or as an inequality.",
                said.where,
            )
    if not tables:
        raise InvalidError("a posterior needs a table of counts", Location(problem.source))
    for table in tables:
        if not table.is_sample:
            raise InvalidError(
                f"{table.text} holds probabilities; a posterior needs counts, or the sample size "
                "as `n:`",
                table.where,
            )
        rows = table.rows
        if rows.clusters is not None or not np.array_equal(rows.mass, rows.units):
            design = "survey weights" if rows.clusters is None else "clusters"
            raise InvalidError(
                f"{table.text} has {design}. A posterior takes the units to be independent and "
                "to count alike, so its bands would be too narrow. Use `bound --ci`.",
                table.where,
            )
        if table.has_missing:
            raise InvalidError(
                f"{table.text} has missing cells, and no likelihood without a model of why. Draw "
                "that as a variable, set `missing: drop`, or use `bound --ci`.",
                table.where,
            )
