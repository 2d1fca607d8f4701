"""ATE, PNS and the other named queries."""

from collections.abc import Sequence

from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    Arithmetic,
    Compare,
    Event,
    Mean,
    Number,
    Probability,
    Quantile,
    Quantity,
    Term,
    Value,
)
from causalbound.spec.language.events import conditions
from causalbound.spec.language.scope import Scope
from causalbound.spec.language.syntax import Phrase
from causalbound.spec.words import listed, number

# The arguments of each. Those in capitals are variables.
ARGUMENTS = {
    **dict.fromkeys(("ATE", "ATT", "ATU", "RR", "OR", "PAF", "PNS", "PN", "PS"), ("X", "Y")),
    **dict.fromkeys(("NDE", "NIE", "TDE", "TIE"), ("X", "M", "Y")),
    "CDE": ("X", "M", "Y", "m"),
    "LATE": ("Z", "X", "Y"),
    "QTE": ("X", "Y", "0.5"),
}
# These may end with two levels of the treatment to contrast.
CONTRASTS = ARGUMENTS.keys() - {"PAF", "PNS", "PN", "PS", "LATE"}


def named(node: Phrase, scope: Scope) -> Quantity:
    """The quantity that a name stands for."""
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

    def crossed(direct: Value, indirect: Value) -> Term:
        return term(y, (x, direct), (names[1], term(names[1], (x, indirect))))

    treated, control = term(y, (x, high)), term(y, (x, low))
    effect = _less(treated, control)
    match node.word:
        case "ATE":
            return mean(effect)
        case "ATT" | "ATU":
            return mean(effect, Compare(term(x), "=", high if node.word == "ATT" else low))
        case "RR":
            return Arithmetic("/", mean(treated), mean(control))
        case "PAF":
            return _less(Number(1.0), Arithmetic("/", mean(control), mean(term(y))))
        case "QTE":
            return _less(*(quantile(t, node.parts[2], given, scope) for t in (treated, control)))
        case "NDE":
            return mean(_less(crossed(high, low), control))
        case "NIE":
            return mean(_less(crossed(low, high), control))
        case "TDE":
            return mean(_less(treated, crossed(low, high)))
        case "TIE":
            return mean(_less(treated, crossed(high, low)))
        case "CDE":
            scope.need_levels(names[1], node, "use it as a mediator")
            held = names[1], scope.value(names[1], node.parts[3])
            return mean(_less(term(y, (x, high), held), term(y, (x, low), held)))
        case "LATE":
            offers = zip(_two_levels(names[0], node, scope), (high, low), strict=True)
            return mean(effect, *(Compare(term(x, (names[0], z)), "=", to) for z, to in offers))
    yes, no = _two_levels(y, node, scope)
    match node.word:
        case "OR":
            odds = (
                Arithmetic("/", *(chance([Compare(arm, "=", level)]) for level in (yes, no)))
                for arm in (treated, control)
            )
            return Arithmetic("/", *odds)
        case "PN":
            facts = Compare(term(x), "=", high), Compare(term(y), "=", yes)
            return chance([Compare(control, "=", no)], *facts)
        case "PS":
            facts = Compare(term(x), "=", low), Compare(term(y), "=", no)
            return chance([Compare(treated, "=", yes)], *facts)
    return chance([Compare(treated, "=", yes), Compare(control, "=", no)])


def _less(left: Quantity, right: Quantity) -> Quantity:
    return Arithmetic("-", left, right)


def quantile(term: Term, share: Phrase, given: Sequence[Event], scope: Scope) -> Quantile:
    scope.need_mean(term.variable, share)
    variable = scope.scales[term.variable].variable
    if variable.cuts and variable.scores == tuple(range(variable.size)):
        message = f"{variable.name} is cut into bins, whose numbers are no quantile of it."
        raise scope.error(share, f"{message} Declare it numeric.")
    value = number(share.word) if share.kind == "number" else None
    if value is None or not 0 < value < 1:
        message = f"{scope.quote(share)} should be a number between 0 and 1: 0.5 is the median."
        raise scope.error(share, message)
    return Quantile(term, value, all_of(given))


def _arguments(node: Phrase, scope: Scope) -> tuple[list[str], Sequence[Phrase]]:
    wanted = ARGUMENTS[node.word]
    count = sum(map(str.isupper, wanted))
    variables, levels = node.parts[:count], node.parts[len(wanted) :]
    names = [scope.variable(part) for part in variables if part.kind == "name"]
    allowed = (0, 2) if node.word in CONTRASTS else (0,)
    if len(set(names)) != count or len(node.parts) - len(wanted) not in allowed:
        form = f"{node.word}({', '.join(wanted)})"
        raise scope.error(node, f"{node.word} takes {count} different variables: {form}.")
    return names, levels


def _two_levels(name: str, node: Phrase, scope: Scope) -> list[Value]:
    """The higher level and the lower."""
    variable = scope.scales[name].variable
    if variable.size != 2:
        mend = "Write the query out with P(...) or E[...]."
        if node.word in CONTRASTS and name == node.parts[0].word:
            form = ", ".join(scope.sentence.source(part) for part in node.parts)
            ends = f"{variable.labels[-1]}, {variable.labels[0]}"
            mend = f"Name the two to contrast: {node.word}({form}, {ends})."
        has = "is numeric" if variable.numeric else f"has {listed(variable.labels)}"
        message = f"{node.word} needs {name} to have two levels, but it {has}."
        raise scope.error(node, f"{message} {mend}")
    scope.need_order(name, node)
    return [1, 0]
