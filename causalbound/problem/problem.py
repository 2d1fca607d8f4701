"""A whole spec, checked and resolved."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from causalbound.errors import Location
from causalbound.problem.expression import Event, Index, Quantity, Relation
from causalbound.problem.graph import Graph
from causalbound.problem.table import Table
from causalbound.problem.variable import Variable


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    where: Location
    quantity: Quantity
    # A rising function that is applied to the ends, once the quantity is bounded.
    transform: Literal["log", "exp"] | None = None
    # Only this end is wanted, so the other may be left at the logical range.
    side: Literal["lower", "upper"] | None = None

    def transformed(self, end: float) -> float:
        """An end of the query, given that end of its quantity. A log starts at minus infinity."""
        if self.transform == "log":
            return -math.inf if end <= 0 else math.log(end)
        if self.transform == "exp":
            return math.inf if end > math.log(sys.float_info.max) else math.exp(end)
        return end


@dataclass(frozen=True)
class Statement:
    """A relation between two quantities, from `information` or `assume`."""

    text: str
    where: Location
    left: Quantity
    relation: Literal["=", "<=", ">="]
    right: Quantity
    # It holds within each stratum of the covariates that has mass, and not just overall.
    per_stratum: bool = False
    # It holds for each level of these, which a numeric variable gets only from its knots.
    indices: tuple[Index, ...] = ()
    # It holds for each lower and higher level of one variable, and is transitive in them.
    rising: tuple[Index, Index] | None = None
    # It comes from `for` or from a name, so it says nothing where its condition has no mass.
    may_be_vacuous: bool = False


@dataclass(frozen=True)
class Assumption:
    """An event that holds for every unit."""

    text: str
    where: Location
    event: Event


@dataclass(frozen=True)
class Expectation:
    """A line of `expect`. The number keeps its digits, which `=` rounds to."""

    text: str
    where: Location
    query: str
    field: str
    relation: Relation
    number: Decimal


@dataclass(frozen=True)
class Scenario:
    """Further assumptions, under which every query is answered."""

    name: str
    statements: tuple[Statement, ...] = ()
    assumptions: tuple[Assumption, ...] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    # The graph as drawn. `model_graph` is the one that bounds are computed under.
    graph: Graph
    variables: Mapping[str, Variable]
    queries: tuple[Query, ...] = ()
    tables: tuple[Table, ...] = ()
    statements: tuple[Statement, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    parameters: Mapping[str, float] = field(default_factory=dict)
    model: Literal["graph", "joint"] = "graph"
    expectations: tuple[Expectation, ...] = ()
    covariates: tuple[str, ...] = ()
    # Variables that no covariate affects.
    randomized: tuple[str, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    # The parameters that a table's `where` reads, which were used up in reading it.
    row_parameters: frozenset[str] = frozenset()
    name: str | None = None
    # The spec's path as the user gave it.
    source: str = "<spec>"

    @property
    def model_graph(self) -> Graph:
        return self.graph.with_one_latent() if self.model == "joint" else self.graph

    @property
    def has_numbers(self) -> bool:
        return any(variable.numeric for variable in self.variables.values())

    @property
    def has_open_range(self) -> bool:
        """Whether a number has no declared range, so that a far knot stands in for infinity."""
        return any(each.knots and each.knots.open_levels for each in self.variables.values())
