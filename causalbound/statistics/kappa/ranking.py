"""A query's equivalent expressions, each measured on the data."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf

from causalbound.errors import TooLargeError
from causalbound.identify.equivalents import Form, reordered_forms, short_forms
from causalbound.identify.point import other_levels
from causalbound.identify.query import AS_WRITTEN, Identification
from causalbound.identify.tables import KernelTable
from causalbound.problem.expression import Arithmetic, Quantity, Sum, operands
from causalbound.problem.problem import Problem, Query
from causalbound.problem.text import text
from causalbound.results.kappa import Alternative
from causalbound.statistics.kappa.measures import Measurement

# The most expressions that are compared for one query.
MAX_ALTERNATIVES = 24
# Figures that agree to this many digits are tied, and the expression that was found first wins.
TIE_DIGITS = 10


@dataclass(frozen=True, eq=False)
class Equivalent:
    expression: Quantity
    summary: Alternative
    # None without data.
    measurement: Measurement | None = None


def distinct(
    expressions: Iterable[tuple[str, Quantity]], query: Query, problem: Problem
) -> list[Equivalent]:
    """The first of each expression, with the name of its form, not yet measured."""
    found: dict[Hashable, Equivalent] = {}
    for form, expression in expressions:
        if (key := _unordered(expression)) not in found:
            inner = text(expression, problem.variables, do=True)
            whole = f"{query.transform}({inner})" if query.transform else inner
            found[key] = Equivalent(expression, Alternative(form=form, expression=whole))
        if len(found) == MAX_ALTERNATIVES:
            break
    return list(found.values())


def _unordered(quantity: Quantity) -> Hashable:
    """A key that expressions share if they differ only in the order of factors or of summands."""
    match quantity:
        case Sum(indices, body):
            return indices, _unordered(body)
        case Arithmetic("*" | "+" as operator):
            keys = Counter(_unordered(part) for _, part in operands(quantity, operator))
            return operator, frozenset(keys.items())
        case Arithmetic(operator, left, right):
            return operator, _unordered(left), _unordered(right)
    # A long condition is slow to hash, so that is done once.
    return hash(quantity)


def forms(found: Identification, tables: Sequence[KernelTable]) -> Iterator[tuple[str, Quantity]]:
    """The expressions of an identified query, the algorithm's own first. `tables` may be empty."""
    if any(found.problem.variables[name].numeric for name in found.written.free):
        # At one value of a numeric variable there may be a single unit.
        yield f"{found.method}, simplified", found.simplified().expression
    yield found.method, found.written.expression
    if found.method == AS_WRITTEN or not found.kernels:
        return
    yield from _in_forms(found, short_forms())
    with suppress(TooLargeError):
        yield f"{found.method}, simplified", found.simplified().expression
    for written in other_levels(found, tables) if tables else ():
        yield f"{found.method}, another level", written.expression
    yield from _in_forms(found, reordered_forms(found.graph))


def _in_forms(
    found: Identification, named: Iterator[tuple[str, Form]]
) -> Iterator[tuple[str, Quantity]]:
    for name, form in named:
        with suppress(TooLargeError):
            if written := found.in_form(form):
                yield name, written.expression


def with_figures(equivalent: Equivalent, found: Measurement) -> Equivalent:
    summary = replace(
        equivalent.summary,
        value=found.value,
        kappa=found.relative(found.sensitivity),
        sensitivity=found.sensitivity,
        variance_bound=found.relative(found.spread),
        standard_error=found.standard_error,
        relative_error=found.relative(found.standard_error),
    )
    return Equivalent(equivalent.expression, summary, found)


def ranked(alternatives: list[Alternative]) -> tuple[Alternative, ...]:
    """Lowest kappa first. Those whose value is zero have none, and follow by sensitivity."""
    return tuple(
        sorted(
            alternatives, key=lambda a: (_tied(a.kappa), a.kappa is None and _tied(a.sensitivity))
        )
    )


def best(alternatives: tuple[Alternative, ...], field: str) -> int | None:
    """The position of the least of a figure."""
    # A sample in which a stratum happens to be unanimous shows no error at all. It is not the best.
    figures = {
        place: _tied(getattr(each, field))
        for place, each in enumerate(alternatives)
        if getattr(each, field) is not None and each.standard_error != 0
    }
    return min(figures, key=figures.__getitem__, default=None)


def _tied(figure: float | None) -> float:
    return inf if figure is None else float(f"{figure:.{TIE_DIGITS}g}")
