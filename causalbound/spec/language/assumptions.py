"""The assumptions that have names, written in forms that are linear once the data are put in."""

from dataclasses import replace
from itertools import pairwise

from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Index,
    Mean,
    Number,
    Parameter,
    Probability,
    Quantity,
    Term,
    partial_mean,
)
from causalbound.problem.problem import Assumption, Statement
from causalbound.spec.language.comparisons import between
from causalbound.spec.language.scope import Scope
from causalbound.spec.language.syntax import Phrase
from causalbound.spec.words import number

# The variables of each, and what follows them.
ASSUMPTIONS = {
    "MTR": (("X", "Y"), "decreasing"),
    "MTS": (("X", "Y"), "decreasing"),
    "MIV": (("Z", "X", "Y"), "decreasing"),
    "MSM": (("X", "Y"), "Gamma"),
    "EVALUE": (("X", "Y"), "strength"),
}


def assumption(node: Phrase, scope: Scope) -> list[Assumption] | list[Statement]:
    """What a named assumption stands for. All the parts have its text, and so show as one line."""
    names, last = _arguments(node, scope)
    *_, x, y = names
    scope.need_levels(x, node, "set it")
    if node.word == "MTR":
        return _monotone_response(x, y, last is not None, node, scope)
    if stratifying := [name for name in names if name in scope.names.covariates]:
        message = (
            f"{node.word} holds within strata of the covariates, where {stratifying[0]} does not "
            "vary. Take it out of 'covariates', and draw its edges in the graph."
        )
        raise scope.error(node, message)
    if last is None or node.word in ("MTS", "MIV"):
        found = _monotone_means(names[0], x, y, last is not None, node, scope)
    else:
        model = _marginal_sensitivity if node.word == "MSM" else _bounding_factor
        found = model(x, y, _strength(last, scope), node, scope)
    per_stratum = bool(scope.names.covariates)
    return [replace(said, per_stratum=per_stratum, may_be_vacuous=True) for said in found]


def _arguments(node: Phrase, scope: Scope) -> tuple[list[str], Phrase | None]:
    """The variables, and the strength or the word `decreasing`."""
    wanted, last = ASSUMPTIONS[node.word]
    names = [scope.variable(part) for part in node.parts[: len(wanted)] if part.kind == "name"]
    rest, form = node.parts[len(wanted) :], f"{node.word}({', '.join(wanted)}"
    if last == "decreasing":
        fits = [part.word for part in rest] in ([], [last])
        forms = f"{form}) or {form}, {last})"
    else:
        fits, forms = len(rest) == 1, f"{form}, {last})"
    if len(set(names)) != len(wanted) or not fits or node.given:
        raise scope.error(node, f"write {forms}, with different variables and no condition.")
    return names, next(iter(rest), None)


def _strength(node: Phrase, scope: Scope) -> Number | Parameter:
    is_parameter = node.kind == "name" and node.word in scope.names.parameters
    value = scope.names.parameters[node.word] if is_parameter else number(node.word)
    if value is None:
        message = f"{scope.quote(node)} should be a number, or a name under 'parameters'."
        raise scope.error(node, message)
    if value < 1:
        message = f"the strength is {value:g}. It must be at least 1, which is no confounding."
        raise scope.error(node, message)
    return Parameter(node.word) if is_parameter else Number(value)


def _at_most(
    left: Quantity, right: Quantity, scope: Scope, indices: tuple[Index, ...] = ()
) -> Statement:
    return Statement(scope.sentence.text, scope.sentence.where, left, "<=", right, indices=indices)


def _monotone_response(x: str, y: str, falls: bool, node: Phrase, scope: Scope) -> list[Assumption]:
    """Manski (1997): no unit's outcome falls from one level of the treatment to the next."""
    scope.need_order(x, node)
    scope.need_all_levels(y, node)
    outcomes = [scope.potential(y, {x: k}, node) for k in range(scope.scales[x].variable.size)]
    steps = pairwise(reversed(outcomes) if falls else outcomes)
    events = (between(higher, ">=", lower, node, scope) for lower, higher in steps)
    return [Assumption(scope.sentence.text, scope.sentence.where, event) for event in events]


def _monotone_means(
    z: str, x: str, y: str, falls: bool, node: Phrase, scope: Scope
) -> list[Statement]:
    """Manski and Pepper (2000): the mean of each potential outcome does not fall with `z`."""
    scope.need_levels(z, node, f"use it in {node.word}")
    scope.need_order(z, node)
    scope.need_mean(y, node)
    level, rising = Index("x", x), (Index("s", z), Index("t", z))
    outcome = scope.potential(y, {x: level}, node)
    means = [Mean(outcome, Compare(Term(z), "=", index)) for index in rising]
    lower, higher = reversed(means) if falls else means
    return [replace(_at_most(lower, higher, scope, (level,)), rising=rising)]


def _marginal_sensitivity(
    x: str, y: str, gamma: Quantity, node: Phrase, scope: Scope
) -> list[Statement]:
    """Tan (2006). By Bayes' rule, Gamma bounds P(Y(x) = y | X != x) / P(Y = y | X = x)."""
    level, value = Index("x", x), Index("y", y)
    took, other = (Compare(Term(x), relation, level) for relation in ("=", "!="))
    hidden = Probability(And((other, Compare(scope.potential(y, {x: level}, node), "=", value))))
    seen = Probability(Compare(Term(y), "=", value), took)
    return _within(gamma, hidden, Arithmetic("*", Probability(other), seen), scope, (level, value))


def _bounding_factor(
    x: str, y: str, strength: Quantity, node: Phrase, scope: Scope
) -> list[Statement]:
    """Ding and VanderWeele (2016): s^2 / (2s - 1) bounds E[Y(x) | X != x] / E[Y | X = x]."""
    scope.need_mean(y, node)
    outcome = scope.scales[y].variable
    least = min(outcome.numeric.seen if outcome.numeric else outcome.scores)
    if scope.scales[x].variable.size != 2 or least < 0:
        message = f"EVALUE needs {x} to have two levels, and {y} to have no negative values."
        raise scope.error(node, message)
    level, one = Index("x", x), Number(1.0)
    took, other = (Compare(Term(x), relation, level) for relation in ("=", "!="))
    below = Arithmetic("-", Arithmetic("*", Number(2.0), strength), one)
    factor = Arithmetic("/", Arithmetic("*", strength, strength), below)
    hidden = partial_mean(scope.potential(y, {x: level}, node), other)
    unconfounded = Arithmetic("*", Probability(other), Mean(Term(y), took))
    # The factor rises again below 1, where a sweep could take it for a model.
    return [*_within(factor, hidden, unconfounded, scope, (level,)), _at_most(one, strength, scope)]


def _within(
    factor: Quantity, hidden: Quantity, centre: Quantity, scope: Scope, indices: tuple[Index, ...]
) -> list[Statement]:
    """`centre / factor <= hidden <= centre * factor`. Only the outer sides move with the data."""
    return [
        _at_most(Arithmetic("/", centre, factor), hidden, scope, indices),
        _at_most(hidden, Arithmetic("*", centre, factor), scope, indices),
    ]
