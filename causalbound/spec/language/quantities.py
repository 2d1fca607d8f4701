"""Quantities: probabilities, means, sums and arithmetic."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    Arithmetic,
    Event,
    Expression,
    Index,
    Mean,
    Number,
    Operator,
    Parameter,
    Probability,
    Quantity,
    Sum,
    partial_mean,
    parts,
)
from causalbound.spec.language.assumptions import ASSUMPTIONS
from causalbound.spec.language.events import conditions, event
from causalbound.spec.language.named import ARGUMENTS, named, quantile
from causalbound.spec.language.regimes import branches, regime_terms
from causalbound.spec.language.scope import Scope
from causalbound.spec.language.syntax import Phrase
from causalbound.spec.words import listed, number, shown, suggestion

# Later stages recurse over expressions, so longer chains are balanced and depth is limited.
LONGEST_PLAIN_CHAIN = 16
MAX_DEPTH = 150
TRANSFORMS = ("log", "exp")
FUNCTIONS = ("P", "E", "quantile", *TRANSFORMS, *ARGUMENTS)


def quantity(node: Phrase, scope: Scope) -> Quantity:
    found = _quantity(node, scope, in_mean=False)
    layer: list[Expression] = [found]
    for _ in range(MAX_DEPTH):
        if not (layer := [part for item in layer for part in parts(item)]):
            return found
    raise scope.error(node, f"operations are nested more than {MAX_DEPTH} deep. Simplify it.")


def _quantity(node: Phrase, scope: Scope, in_mean: bool) -> Quantity:
    match node.kind:
        case "number":
            if (value := number(node.word)) is None:
                raise scope.error(node, f"{scope.quote(node)} is too large a number.")
            return Number(value)
        case "minus":
            return Arithmetic("-", Number(0.0), _quantity(node.parts[0], scope, in_mean))
        case "add" | "multiply":
            return _chain([_quantity(part, scope, in_mean) for part in node.parts], node)
        case "name":
            return _name(node, scope, in_mean)
        case "call" if in_mean and (node.word in scope.scales or node.word not in FUNCTIONS):
            scope.need_mean(scope.variable(node), node)
            return scope.term(node)
        case "call" | "mean" | "sum" if in_mean:
            raise scope.error(node, f"{scope.quote(node)} cannot be inside E[...]. Move it out.")
        case "call" | "mean":
            return _call(node, scope)
        case "sum":
            indices = scope.ranges(node.ranges)
            inner = replace(scope, bound={**scope.bound, **{i.name: i for i in indices}})
            return Sum(indices, _quantity(node.parts[0], inner, in_mean))
    message = f"{scope.quote(node)} is not a number. For the chance of an event, write P(...)."
    raise scope.error(node, message)


def _name(node: Phrase, scope: Scope, in_mean: bool) -> Quantity:
    name = node.word
    if name in scope.bound:
        if in_mean and name in scope.scales:
            raise scope.error(node, f"{name} is both an index and a variable. Rename the index.")
        index = scope.bound[name]
        if isinstance(index, Index):
            scope.need_mean(index.variable, node)
            return index
        scope.need_mean(index[0], node)
        return Number(scope.scales[index[0]].variable.scores[index[1]])
    if name in scope.names.parameters:
        return Parameter(name)
    if in_mean:
        scope.need_mean(scope.variable(node), node)
        return scope.term(node)
    if name in scope.scales:
        raise _outside_mean(node, scope)
    mend = suggestion(name, scope.names.parameters, "parameters")
    raise scope.error(node, f"{shown(name)} is not under 'parameters'. {mend}")


def _outside_mean(node: Phrase, scope: Scope) -> Exception:
    term = scope.sentence.source(node)
    return scope.error(node, f"{term} differs between units. Write E[{term}] or P({term} = 1).")


def _call(node: Phrase, scope: Scope) -> Quantity:
    if node.word in ARGUMENTS:
        return named(node, scope)
    if node.word not in FUNCTIONS or node.word in TRANSFORMS:
        raise _not_a_function(node, scope)
    given, scope = conditions(node.given, scope)
    if node.word == "P":
        return Probability(all_of([event(part, scope) for part in node.parts]), all_of(given))
    if node.word == "quantile":
        if len(node.parts) != 2:
            raise scope.error(node, "quantile takes a term and a share: quantile(Y(X=1), 0.5).")
        return quantile(scope.term(node.parts[0]), node.parts[1], given, scope)
    if len(node.parts) > 1:
        raise scope.error(node, "a mean is of one quantity. Conditions go after '|'.")
    return _mean(node.parts[0], all_of(given), scope)


def _not_a_function(node: Phrase, scope: Scope) -> Exception:
    word = node.word
    if word in scope.scales:
        return _outside_mean(node, scope)
    if word in TRANSFORMS:
        return scope.error(node, f"{word} takes a whole query, as in {word}(RR(X, Y)).")
    if word in ASSUMPTIONS:
        return scope.error(node, f"{word} is an assumption. Give it a line under 'assume'.")
    return scope.error(node, f"{shown(word)} is not a function. {spelling(word, FUNCTIONS)}")


def spelling(word: str, known: Sequence[str]) -> str:
    """The mend for an unknown name. One letter tells ATE from ATT, so only case is forgiven."""
    if same := [name for name in known if name.casefold() == word.casefold()]:
        return f"Did you mean {shown(same[0])}?"
    return f"The names are {listed(known, len(known))}."


def _mean(body: Phrase, given: Event, scope: Scope) -> Quantity:
    if not regime_terms([body]):
        return Mean(_quantity(body, scope, in_mean=True), given)
    if body.kind == "add":
        # Taken apart, a difference of two regimes never reads both of their worlds at once.
        return _chain([_mean(part, given, scope) for part in body.parts], body)
    means = [
        partial_mean(_quantity(body, inner, in_mean=True), all_of(when), given)
        for when, inner in branches([body], scope, event)
    ]
    return _balanced("+", means)


def _chain(operands: Sequence[Quantity], node: Phrase) -> Quantity:
    found, rest = operands[0], list(zip(node.signs, operands[1:], strict=True))
    if len(operands) <= LONGEST_PLAIN_CHAIN:
        for sign, operand in rest:
            found = Arithmetic(cast(Operator, sign), found, operand)
        return found
    join: Operator = "+" if node.kind == "add" else "*"
    undo: Operator = "-" if node.kind == "add" else "/"
    found = _balanced(join, [found, *(operand for sign, operand in rest if sign == join)])
    undone = [operand for sign, operand in rest if sign == undo]
    return Arithmetic(undo, found, _balanced(join, undone)) if undone else found


def _balanced(operator: Operator, operands: Sequence[Quantity]) -> Quantity:
    if len(operands) == 1:
        return operands[0]
    half = len(operands) // 2
    left, right = _balanced(operator, operands[:half]), _balanced(operator, operands[half:])
    return Arithmetic(operator, left, right)
