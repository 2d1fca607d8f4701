"""The value of an identified query on a problem's data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from causalbound.arrays import group_rows, sum_by
from causalbound.errors import TooLargeError, UndefinedError
from causalbound.identify.conditions import can_occur
from causalbound.identify.equivalents import short_forms
from causalbound.identify.evaluate import Evaluated, evaluate
from causalbound.identify.failures import NotIdentifiableError
from causalbound.identify.query import Identification, Written, identifications
from causalbound.identify.tables import KernelTable, kernel_tables, kernels_of, stacked
from causalbound.problem.expression import Quantity, terms
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING
from causalbound.tolerances import SAME

# The most choices of levels for an expression's free variables that are tried.
MAX_FREE_CHOICES = 16


@dataclass(frozen=True, eq=False)
class ExpressionValue:
    """A query's value, if the data fit the graph. That is not checked here."""

    quantity: Quantity
    # The expression at each choice of levels for its free variables that the data define. If the
    # data fit, all have one value.
    choices: tuple[tuple[Written, Evaluated], ...]

    @property
    def value(self) -> float:
        return sum(share * each.value for share, each in self.mixture)

    @cached_property
    def tables(self) -> list[KernelTable]:
        return list(dict.fromkeys(table for _, each in self.choices for table in each.gradients))

    @cached_property
    def mixture(self) -> list[tuple[float, Evaluated]]:
        """The share of each choice in the value. Exact probabilities need only the first."""
        samples = [each for each in self.tables if each.table.is_sample]
        if not samples or len(self.choices) == 1:
            return [(1.0, self.choices[0][1])]
        sizes = [self._size(written, samples) for written, _ in self.choices]
        return [(n / sum(sizes), each) for n, (_, each) in zip(sizes, self.choices, strict=True)]

    def _size(self, written: Written, samples: list[KernelTable]) -> float:
        """The harmonic size of the query's arms at these free levels, as in Mantel and Haenszel.

        Unlike an estimated variance, it does not favour a level whose outcomes happen to agree.
        """
        table = _holding(list(written.free), samples)
        worlds = dict.fromkeys(term.settings for term in terms(self.quantity))
        arms = ({name: to for name, to in world if isinstance(to, int)} for world in worlds)
        return 1 / sum(1 / (1 + table.weight({**arm, **written.free})) for arm in arms)

    @property
    def conflict(self) -> float | None:
        """Another value that tables of probabilities give, further off than their rounding."""
        if any(each.table.rounding is None for each in self.tables):
            return None
        (_, first), *others = self.choices
        for _, other in others:
            allowed = SAME * max(1.0, abs(first.value))
            for each in self.tables:
                change = other.gradients.get(each, 0.0) - first.gradients.get(each, 0.0)
                # Twice the first-order change, since the table was also scaled to sum to one.
                allowed += 2 * float(np.sum(np.abs(change) * np.asarray(each.table.rounding)))
            if abs(other.value - first.value) > allowed:
                return other.value
        return None


def expression_value(problem: Problem, quantity: Quantity) -> ExpressionValue | None:
    """The value of the first expression that the data define, under `problem.model`."""
    tables = [each for each in kernel_tables(problem) if each.table.has_numbers]
    if not tables:
        return None
    try:
        for found in identifications(quantity, problem, kernels_of(tables)):
            if not all(can_occur(condition, problem, tables) for condition in found.conditions):
                return None
            for expressions in _expressions(found, tables):
                if choices := tuple(_defined(expressions, problem, tables)):
                    return ExpressionValue(quantity, choices)
    except (NotIdentifiableError, TooLargeError, UndefinedError):
        return None
    return None


def _expressions(found: Identification, tables: list[KernelTable]) -> Iterator[list[Written]]:
    """Groups of expressions to estimate by, the best first."""
    if found.written.free and any(each.table.is_sample for each in tables):
        # An expression without free variables uses the whole sample.
        forms = [*(found.in_form(form) for _, form in short_forms()), found.simplified()]
        yield from ([written] for written in forms if written and not written.free)
    yield [found.written, *other_levels(found, tables)]


def _defined(
    expressions: list[Written], problem: Problem, tables: list[KernelTable]
) -> Iterator[tuple[Written, Evaluated]]:
    for written in expressions:
        try:
            yield written, evaluate(written.expression, tables, problem)
        except UndefinedError:
            continue


def other_levels(found: Identification, tables: Sequence[KernelTable]) -> Iterator[Written]:
    """The expression at the other levels of its free variables, the most frequent first."""
    if not (free := found.written.free):
        return
    table = _holding(list(free), [t for t in tables if {*t.kernels} & {*found.kernels}])
    names = [name for name in free if name in table.places]
    cells = stacked([table.columns[name] for name in names], len(table.probabilities))
    group, first = group_rows(cells)
    ranked = first[np.argsort(-sum_by(group, table.table.weights, len(first)), kind="stable")]
    choices = ({**free, **dict(zip(names, cells[row].tolist(), strict=True))} for row in ranked)
    others = (choice for choice in choices if choice != free and MISSING not in choice.values())
    yield from map(found.at_levels, islice(others, MAX_FREE_CHOICES - 1))


def _holding(names: list[str], tables: Sequence[KernelTable]) -> KernelTable:
    """The first table that has the most of these columns, each at all its levels."""
    return max(tables, key=lambda t: len((t.places.keys() - dict(t.kernel.fixed)) & {*names}))
