"""The tables that identification can use, each held as the rows that occur."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from causalbound.arrays import Bools, Floats, Ints, group_rows, sum_by
from causalbound.errors import Location, UndefinedError
from causalbound.identify.kernel import Kernel
from causalbound.identify.stated import stated_tables
from causalbound.identify.tape import snapped
from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Event,
    Not,
    Number,
    Or,
    Parameter,
    Quantity,
    Term,
    Threshold,
)
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING, Table
from causalbound.problem.variable import RELATIONS, Variable
from causalbound.tolerances import EPSILON

# The most response indicators of one table. Each set of them gives a distribution.
MAX_RESPONSES = 5
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def stacked(columns: list[Ints], rows: int) -> Ints:
    """The columns side by side, each contiguous."""
    return np.array(columns, dtype=np.int64).reshape(len(columns), rows).T


@dataclass(frozen=True, eq=False)
class KernelTable:
    """A table as the distributions that can be read off it.

    Rows are the table's own. If it is conditional, each stratum sums to one.
    """

    table: Table
    variables: Mapping[str, Variable]
    # The position in the table of each variable's column, for those without settings of their own.
    places: Mapping[str, int]
    # The distribution of the columns that have no missing cells.
    kernel: Kernel

    @staticmethod
    def of(table: Table, variables: Mapping[str, Variable]) -> "KernelTable | None":
        """None if the table has no complete outcome, or its strata cannot be told apart."""
        places = {t.variable: n for n, t in enumerate(table.columns) if not t.settings}
        # A numeric column has one level until it is given more, and would pass for a constant.
        numbers = table.sample.numbers if table.sample else {}
        places = {v: n for v, n in places.items() if not (n in numbers and variables[v].numeric)}
        is_complete = table.cells.min(axis=0, initial=0) != MISSING
        complete = {n: name for name, n in places.items() if is_complete[n]}
        outcomes = frozenset(name for n, name in complete.items() if n >= table.conditions)
        if not outcomes or len(complete) < table.conditions + len(outcomes):
            return None
        fixed = tuple((complete[n], level) for n, level in sorted(table.fixed.items()))
        given = frozenset(term.variable for term in table.given)
        kernel = Kernel(outcomes, frozenset(table.arms), given, fixed)
        return KernelTable(table, variables, places, kernel)

    @cached_property
    def kernels(self) -> list[Kernel]:
        """`kernel`, and the distributions among the units who responded."""
        own, found = self.kernel, []
        for size in range(len(self._responses) + 1):
            for chosen in combinations(self._responses, size):
                given = frozenset(name for name, _ in chosen)
                outcomes = (own.outcomes - given).union(*(self._responses[r] for r in chosen))
                found.append(Kernel(outcomes, own.arms, own.given | given, own.fixed + chosen))
        return found

    @cached_property
    def _responses(self) -> dict[tuple[str, int], list[str]]:
        """The columns that are seen in just those rows where a response indicator has one level."""
        found: dict[tuple[str, int], list[str]] = {}
        for name in (name for name in self.places if name not in self.kernel.columns):
            is_seen = self.columns[name] != MISSING
            for other in (n for n in self.places if n in self.kernel.outcomes and is_seen.any()):
                level = int(self.columns[other][is_seen][0])
                if np.array_equal(self.columns[other] == level, is_seen):
                    found.setdefault((other, level), []).append(name)
                    break
        # One indicator cannot be at two levels.
        pairs = list(dict(list(found)).items())[:MAX_RESPONSES]
        return {pair: found[pair] for pair in pairs}

    @cached_property
    def strata(self) -> Ints:
        if not self.table.conditions:
            return np.zeros(len(self.table.cells), dtype=np.int64)
        return group_rows(self.table.cells[:, : self.table.conditions])[0]

    @cached_property
    def totals(self) -> Floats:
        """The weight of each stratum."""
        return sum_by(self.strata, self.table.weights, 1 + int(self.strata.max()))

    @cached_property
    def probabilities(self) -> Floats:
        return self.table.weights / self.totals[self.strata]

    @cached_property
    def columns(self) -> Mapping[str, Ints]:
        # Narrow and contiguous: an expression may scan every column many times.
        widest = max(self.variables[name].size for name in self.places)
        narrow = self.table.cells.astype(np.min_scalar_type(-widest - 2))
        return {name: np.ascontiguousarray(narrow[:, n]) for name, n in self.places.items()}

    def by_weight(self, gradient: Floats) -> Floats:
        """A derivative by the rows' probabilities, as one by their weights."""
        means = sum_by(self.strata, self.probabilities * gradient, len(self.totals))
        centre = means[self.strata]
        return snapped(gradient - centre, abs(centre)) / self.totals[self.strata]

    def weight(self, levels: Mapping[str, int]) -> float:
        """The weight of the rows that are at these levels, in those columns that it has."""
        own = (Compare(Term(n), "=", level) for n, level in levels.items() if n in self.places)
        return float(self.table.weights[self.holds(And(tuple(own)))].sum())

    def holds(self, event: Event) -> Bools:
        """Whether each row meets an event that reads no index."""
        match event:
            case Compare(left, "=", int(level)):
                return np.equal(self.columns[left.variable], level)
            case Compare(left, relation, right):
                own = self.variables[left.variable]
                other = own if isinstance(right, int) else self.variables[right.variable]
                levels = right if isinstance(right, int) else self.columns[right.variable]
                first, second = _order(own)[self.columns[left.variable]], _order(other)[levels]
                return np.asarray(RELATIONS[relation](first, second))
            case Threshold(term, relation, number, minus):
                every_row = np.arange(len(self.table.cells))
                values = self.scores(term, every_row, {})
                excess = values - (self.scores(minus, every_row, {}) if minus else 0) - number
                if minus:
                    # In floats 1.1 - 1.0 exceeds 0.1, which is not what the user's decimals say.
                    excess[abs(excess) <= 2 * EPSILON * (abs(values) + abs(number))] = 0.0
                return np.asarray(RELATIONS[relation](excess, 0.0))
            case Not(inner):
                return ~self.holds(inner)
            case And(events) | Or(events):
                every = isinstance(event, And)
                found = np.full(len(self.table.cells), every)
                for part in events:
                    found = found & self.holds(part) if every else found | self.holds(part)
                return found

    def scores(self, body: Quantity, rows: Ints, parameters: Mapping[str, float]) -> Floats:
        """The body of a mean, which reads no index, on each of these rows."""
        match body:
            case Term(name):
                return np.array(self.variables[name].scores)[self.columns[name][rows]]
            case Arithmetic(operator, left, right):
                first, second = (self.scores(side, rows, parameters) for side in (left, right))
                if operator == "/" and not second.all():
                    raise UndefinedError("a mean divides by zero for some units")
                return np.asarray(OPERATORS[operator](first, second))
            case Parameter(name):
                return np.full(len(rows), parameters[name])
        assert isinstance(body, Number)
        return np.full(len(rows), float(body.value))


def _order(variable: Variable) -> Floats:
    """The number by which `Variable.compare` orders each level."""
    is_by_position = variable.cuts or variable.knots
    return np.array(range(variable.size) if is_by_position else variable.scores, np.float64)


def kernel_tables(problem: Problem) -> list[KernelTable]:
    """The problem's tables in the order in which they are preferred."""

    def rank(each: KernelTable) -> tuple[float, ...]:
        table = each.table
        kinds = not table.has_numbers, bool(table.arms), bool(table.given)
        return *kinds, -len(each.places), -(table.size or np.inf)

    tables = (*problem.tables, *stated_tables(problem))
    return sorted(filter(None, (KernelTable.of(t, problem.variables) for t in tables)), key=rank)


def kernels_of(tables: Iterable[KernelTable]) -> list[Kernel]:
    return [kernel for table in tables for kernel in table.kernels]


def with_a_table(problem: Problem) -> Problem:
    """The problem, with the joint distribution of all variables if it has no table."""
    if problem.tables:
        return problem
    columns = tuple(map(Term, problem.graph.order))
    cells, where = np.zeros((0, len(columns)), np.int64), Location(problem.source)
    joint = Table("the joint distribution", where, (), (), columns, cells, np.zeros(0), False)
    return replace(problem, tables=(joint,))
