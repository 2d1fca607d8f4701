"""ATE, PNS and the other named queries."""

from collections.abc import Sequence

from causalbound.problem.events import all_of, ranked
from causalbound.problem.expression import (
    Arithmetic,
    Compare,
    Event,
    Mean,
    Probability,
    Quantile,
    Quantity,
    Term,
    Value,
)
from causalbound.spec.language.events import conditions
from causalbound.spec.language.scope import Scope
from causalbound.spec.language.syntax import Node
from causalbound.spec.words import listed, number

ARGUMENTS = {
    **dict.fromkeys(("ATE", "ATT", "RR", "PNS", "PN", "PS"), ("X", "Y")),
    **dict.fromkeys(("NDE", "NIE"), ("X", "M", "Y")),
    "LATE": ("Z", "X", "Y"),
    "QTE": ("X", "Y", "0.5"),
}
# These may end with two levels of the treatment to contrast.
CONTRASTS = ("ATE", "ATT", "RR", "NDE", "NIE", "QTE")


def named(node: Node, scope: Scope) -> Quantity:
    given, scope = conditions(node.given, scope)
    names, levels = _arguments(node, scope)
    x, y = names[1 if node.word == "LATE" else 0], names[-1]
    scope.need_levels(x, node, "set it")
    high, low = [scope.value(x, level) for level in levels] or _two_levels(x, node, scope)

    def term(variable: str, *settings: tuple[str, Value]) -> Term:
        return scope.potential(variable, dict(settings), node)

    def mean(body: Quantity, *also: Event) -> Quantity:
        scope.need_mean(y, node)
        return Mean(body, all_of([*also, *given]))

    def chance(events: Sequence[Event], *also: Event) -> Quantity:
        return Probability(all_of(events), all_of([*also, *given]))

    treated, control = term(y, (x, high)), term(y, (x, low))
    effect = Arithmetic("-", treated, control)
    match node.word:
        case "ATE":
            return mean(effect)
        case "ATT":
            return mean(effect, Compare(term(x), "=", high))
        case "RR":
            return Arithmetic("/", mean(treated), mean(control))
        case "QTE":
            ends = (quantile(t, node.parts[2], given, scope) for t in (treated, control))
            return Arithmetic("-", *ends)
        case "PNS":
            yes, no = _two_levels(y, node, scope)
            return chance([Compare(treated, "=", yes), Compare(control, "=", no)])
        case "PN" | "PS":
            yes, no = _two_levels(y, node, scope)
            arm, seen, other = (high, yes, control) if node.word == "PN" else (low, no, treated)
            facts = Compare(term(x), "=", arm), Compare(term(y), "=", seen)
            return chance([Compare(other, "=", no if seen == yes else yes)], *facts)
        case "NDE" | "NIE":
            direct, indirect = (high, low) if node.word == "NDE" else (low, high)
            crossed = term(y, (x, direct), (names[1], term(names[1], (x, indirect))))
            return mean(Arithmetic("-", crossed, control))
    offers = zip(_two_levels(names[0], node, scope), (high, low), strict=True)
    return mean(effect, *(Compare(term(x, (names[0], z)), "=", taken) for z, taken in offers))


def quantile(term: Term, share: Node, given: Sequence[Event], scope: Scope) -> Quantile:
    scope.need_mean(term.variable, share)
    value = number(share.word) if share.kind == "number" else None
    if value is None or not 0 < value < 1:
        message = f"{scope.quote(share)} should be a number between 0 and 1: 0.5 is the median."
        raise scope.error(share, message)
    return Quantile(term, value, all_of(given))


def _arguments(node: Node, scope: Scope) -> tuple[list[str], Sequence[Node]]:
    wanted = ARGUMENTS[node.word]
    count = sum(map(str.isupper, wanted))
    variables, levels = node.parts[:count], node.parts[len(wanted) :]
    names = [scope.variable(part) for part in variables if part.kind == "name"]
    allowed = (0, 2) if node.word in CONTRASTS else (0,)
    if len(set(names)) != count or len(node.parts) - len(wanted) not in allowed:
        form = f"{node.word}({', '.join(wanted)})"
        raise scope.error(node, f"{node.word} takes {count} different variables: {form}.")
    return names, levels


def _two_levels(name: str, node: Node, scope: Scope) -> list[Value]:
    """The higher level and the lower."""
    scope.need_levels(name, node, f"use it in {node.word}")
    labels = scope.scales[name].variable.labels
    if len(labels) != 2:
        mend = "Write the query out with P(...) or E[...]."
        if node.word in CONTRASTS:
            form = ", ".join(part.word for part in node.parts)
            mend = f"Name the two to contrast: {node.word}({form}, {labels[-1]}, {labels[0]})."
        message = f"{node.word} needs {name} to have two levels, but it has {listed(labels)}."
        raise scope.error(node, f"{message} {mend}")
    scope.need_order(name, node)
    return [*reversed(ranked(scope.scales[name].variable))]
