"""The expression language, with names and labels resolved.

Levels are positions in `Variable.labels`. Named queries, `for` and `do` are gone by now:
`P(Y = 1 | do(X = 1))` is held as `P(Y(X=1) = 1)`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypeVar, cast

Relation: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">="]
Operator: TypeAlias = Literal["+", "-", "*", "/"]


@dataclass(frozen=True)
class Index:
    """The level of `variable` that an enclosing `Sum` is at. As a number, that level's score."""

    name: str
    variable: str


@dataclass(frozen=True)
class Term:
    """A variable or a potential outcome. Settings are sorted by variable name.

    A setting may be another term, of the variable that is set. A term that sets its own variable,
    as X does under `do(X = 1)`, is that setting.
    """

    variable: str
    settings: tuple[tuple[str, Value], ...] = ()


Value: TypeAlias = "int | Index | Term"


@dataclass(frozen=True)
class Compare:
    """The meaning of each relation is `Variable.compare`."""

    left: Term
    relation: Relation
    right: Value


@dataclass(frozen=True)
class Threshold:
    """The event `term - minus > number`, or the like, on a variable that takes real numbers.

    It has no meaning for the solvers: `events.on_levels` rewrites it once there are levels.
    """

    term: Term
    relation: Literal["<", "<=", ">", ">="]
    number: float
    minus: Term | None = None


@dataclass(frozen=True)
class Not:
    event: Event


@dataclass(frozen=True)
class And:
    """With no parts, the sure event."""

    events: tuple[Event, ...]


@dataclass(frozen=True)
class Or:
    """With no parts, the impossible event."""

    events: tuple[Event, ...]


Event: TypeAlias = Compare | Threshold | Not | And | Or
SURE = And(())


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Parameter:
    name: str


@dataclass(frozen=True)
class Probability:
    event: Event
    given: Event = SURE


@dataclass(frozen=True)
class Mean:
    """`body` is arithmetic on terms, numbers, parameters and indices."""

    body: Quantity
    given: Event = SURE


@dataclass(frozen=True)
class Quantile:
    """The least y with `P(term <= y | given) >= share`. The share is strictly between 0 and 1."""

    term: Term
    share: float
    given: Event = SURE


@dataclass(frozen=True)
class Arithmetic:
    """A leading minus is `0 - x`."""

    operator: Operator
    left: Quantity
    right: Quantity


@dataclass(frozen=True)
class Sum:
    """A sum over levels. A summand with a zero factor is zero, even if another is undefined."""

    indices: tuple[Index, ...]
    body: Quantity


# A term is a quantity only inside a mean.
Quantity: TypeAlias = (
    Number | Parameter | Index | Term | Probability | Mean | Quantile | Arithmetic | Sum
)
Expression: TypeAlias = Quantity | Event
AnyExpression = TypeVar("AnyExpression", bound=Expression)


def partial_mean(body: Quantity, event: Event, given: Event = SURE) -> Arithmetic:
    """The mean, under the condition, of what is `body` in the event and zero outside it."""
    return Arithmetic("*", Probability(event, given), Mean(body, And((event, given))))


def parts(expression: Expression) -> tuple[Expression, ...]:
    """The expressions directly inside this one. The settings of a term do not count."""
    match expression:
        case Compare(left, _, right):
            return (left,) if isinstance(right, int) else (left, right)
        case Threshold(term, _, _, minus):
            return (term, minus) if minus else (term,)
        case Not(event):
            return (event,)
        case And(events) | Or(events):
            return events
        case Probability(inner, given) | Mean(inner, given) | Quantile(inner, _, given):
            return (inner, given)
        case Arithmetic(_, left, right):
            return (left, right)
        case Sum(_, body):
            return (body,)
    return ()


def walk(expression: Expression) -> Iterator[Expression]:
    """The expression and all its parts, left to right."""
    stack = [expression]
    while stack:
        yield (top := stack.pop())
        stack.extend(reversed(parts(top)))


def rewritten(expression: AnyExpression, rule: Callable[[Expression], Expression]) -> AnyExpression:
    """The expression with the rule applied to each of its parts, innermost first, then to it."""

    def inner(field: Any) -> Any:
        if isinstance(field, Expression):
            return rewritten(field, rule)
        return tuple(map(inner, field)) if isinstance(field, tuple) else field

    found: Expression = expression
    if parts(found):
        found = replace(found, **{name: inner(field) for name, field in vars(found).items()})
    return cast(AnyExpression, rule(found))


def terms(expression: Expression) -> list[Term]:
    """The distinct outermost terms, in order of appearance."""
    return list(dict.fromkeys(part for part in walk(expression) if isinstance(part, Term)))


def conjuncts(event: Event) -> list[Event]:
    """The parts of a conjunction, however it is bracketed."""
    if isinstance(event, And):
        return [part for inner in event.events for part in conjuncts(inner)]
    return [event]


def operands(quantity: Quantity, operators: str) -> list[tuple[Operator, Quantity]]:
    """The links of a left-leaning chain of these operators. The first takes the first operator."""
    found: list[tuple[Operator, Quantity]] = []
    while isinstance(quantity, Arithmetic) and quantity.operator in operators:
        found.append((quantity.operator, quantity.right))
        quantity = quantity.left
    return [(cast(Operator, operators[0]), quantity), *reversed(found)]
