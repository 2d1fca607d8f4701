"""A query's equivalent expressions, each measured on the data."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from math import inf

from causalbound.errors import TooLargeError
from causalbound.identify.effects import is_observational
from causalbound.identify.equivalents import Form, reordered_forms, short_forms
from causalbound.identify.evaluate import evaluate
from causalbound.identify.joint import Joint
from causalbound.identify.point import other_levels
from causalbound.identify.query import Identification
from causalbound.problem.expression import Arithmetic, Quantity, Sum, operands
from causalbound.problem.problem import Problem
from causalbound.problem.text import text
from causalbound.results.kappa import Alternative
from causalbound.statistics.kappa.exact import Conditioning, conditioning

# The most expressions that are compared for one query.
MAX_ALTERNATIVES = 24
# Figures that agree to this many digits are tied, and the expression that was found first wins.
TIE_DIGITS = 10


@dataclass(frozen=True, eq=False)
class Candidate:
    expression: Quantity
    summary: Alternative
    # None without data.
    conditioning: Conditioning | None = None


def candidates(found: Identification, joint: Joint | None) -> list[Candidate]:
    """The distinct expressions, not yet measured. The ID algorithm's is first."""
    return list(islice(_distinct(found, joint), MAX_ALTERNATIVES))


def _distinct(found: Identification, joint: Joint | None) -> Iterator[Candidate]:
    seen = set()
    for form, expression in _expressions(found, joint):
        if (key := _unordered(expression)) not in seen:
            seen.add(key)
            written = text(expression, found.variables)
            yield Candidate(expression, Alternative(form=form, expression=written))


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
    return quantity


def _expressions(found: Identification, joint: Joint | None) -> Iterator[tuple[str, Quantity]]:
    if is_observational(found.quantity):
        yield "as written", found.quantity
        return
    yield "ID", found.written.expression
    yield from _in_forms(found, short_forms())
    for written in other_levels(found, joint) if joint else ():
        yield "ID, another level", written.expression
    yield from _in_forms(found, reordered_forms(found.graph))


def _in_forms(
    found: Identification, forms: Iterator[tuple[str, Form]]
) -> Iterator[tuple[str, Quantity]]:
    for name, form in forms:
        # An effect that the form does not fit keeps the ID algorithm's formula.
        formula = cache(
            lambda effect, form=form: form(effect, found.graph) or found.formula(effect)
        )
        with suppress(TooLargeError):
            yield name, found.write(formula, {}).expression


def measured(candidate: Candidate, joint: Joint, problem: Problem) -> Candidate:
    """Raises UndefinedError if the expression divides by an empty stratum."""
    found = evaluate(candidate.expression, joint, problem.parameters)
    result = conditioning(joint.probabilities, found.gradient, found.value, joint.strata)
    error = result.standard_error(joint.totals) if joint.table.is_sample else None
    summary = replace(
        candidate.summary,
        value=found.value,
        kappa=result.kappa,
        sensitivity=result.sensitivity,
        variance_bound=result.variance_bound,
        standard_error=error,
        relative_error=None if error is None else result.relative(error),
    )
    return Candidate(candidate.expression, summary, result)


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
