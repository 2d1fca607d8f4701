"""One comparison: of a term with a level, a number or a term, or of a difference with a number."""

from typing import cast

from causalbound.problem.events import on_levels
from causalbound.problem.expression import And, Compare, Event, Or, Relation, Term, Threshold
from causalbound.problem.text import number_text, quoted
from causalbound.spec.language.scope import Scope, label_of
from causalbound.spec.language.syntax import Phrase
from causalbound.spec.words import listed, number

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def comparison(left: Phrase, sign: str, right: Phrase, scope: Scope) -> Event:
    is_level = left.kind in ("number", "minus") or left.word in scope.bound
    if is_level and left.word not in scope.scales:
        left, sign, right = right, MIRRORED.get(sign, sign), left
    relation, amount = cast(Relation, sign), _number(right, scope)
    if left.kind in ("add", "multiply") or right.kind in ("add", "multiply"):
        return _difference(left, relation, amount, scope)
    term = scope.term(left)
    scale = scope.scales[term.variable]
    if scale.variable.numeric and amount is not None:
        return threshold(term, relation, amount, None, scope)
    if sign in MIRRORED:
        scope.need_all_levels(term.variable, left)
        if amount is not None and right.word not in scope.bound:
            if scale.variable.cuts:
                return _at_cut(term, relation, amount, left, scope)
            if scale.has_number_labels and scale.find(label_of(right) or "") is None:
                return threshold(term, relation, amount, None, scope)
    value = scope.value(term.variable, right)
    if isinstance(value, Term):
        return between(term, relation, value, right, scope)
    return Compare(term, relation, value)


def between(left: Term, relation: Relation, right: Term, node: Phrase, scope: Scope) -> Event:
    """The event that two terms stand in the relation."""
    first, second = scope.scales[left.variable], scope.scales[right.variable]
    alike = (first.has_number_labels and second.has_number_labels) or (
        first.variable.labels == second.variable.labels
    )
    if not alike or first.variable.cuts != second.variable.cuts:
        message = (
            f"{left.variable} and {right.variable} cannot be compared, since their levels differ. "
            "Declare the same levels for both, in the same order, or compare each with a level."
        )
        raise scope.error(node, message)
    if relation in MIRRORED:
        scope.need_all_levels(right.variable, node)
    return threshold(left, relation, 0.0, right, scope)


def threshold(
    term: Term, relation: Relation, amount: float, minus: Term | None, scope: Scope
) -> Event:
    """The event that `term - minus` stands in the relation to a number, in levels if it has any."""
    variables = {t.variable: scope.scales[t.variable].variable for t in (term, minus) if t}
    has_levels = not any(variable.numeric for variable in variables.values())
    if has_levels and minus and amount == 0:
        return Compare(term, relation, minus)
    if relation == "=":
        return And(tuple(threshold(term, side, amount, minus, scope) for side in (">=", "<=")))
    if relation == "!=":
        return Or(tuple(threshold(term, side, amount, minus, scope) for side in (">", "<")))
    event = Threshold(term, relation, amount, minus)
    return on_levels(event, variables) if has_levels else event


def _number(node: Phrase, scope: Scope) -> float | None:
    """The number that a node spells, or that an index of `for` is at."""
    bound = scope.bound.get(node.word) if node.kind == "name" else None
    if isinstance(bound, tuple):
        variable = scope.scales[bound[0]].variable
        return None if variable.cuts else number(variable.labels[bound[1]])
    return number(label_of(node) or "")


def _difference(node: Phrase, relation: Relation, amount: float | None, scope: Scope) -> Event:
    if node.signs != ("-",) or amount is None or any(p.kind == "number" for p in node.parts):
        message = (
            "the only arithmetic in an event is a difference of two terms, which is compared "
            "with a number, as in Y(X=1) - Y(X=0) > 5."
        )
        raise scope.error(node, message)
    term, minus = map(scope.term, node.parts)
    for name in (term.variable, minus.variable):
        scope.need_all_levels(name, node)
        if scope.scales[name].variable.cuts:
            message = f"the bins of {name} do not tell how large a difference is. Remove its 'cut'."
            raise scope.error(node, message)
    return threshold(term, relation, amount, minus, scope)


def _at_cut(term: Term, relation: Relation, amount: float, node: Phrase, scope: Scope) -> Event:
    """An order comparison of a cut variable with a number, which is in the column's units."""
    variable = scope.scales[term.variable].variable
    name, said, cuts = quoted(variable.name), number_text(amount), variable.cuts
    is_bin = amount.is_integer() and 0 <= amount < variable.size
    # A value at a cut is in the bin below, so only > and <= are told by the bins.
    is_told = amount in cuts and relation in (">", "<=")
    if is_told and (not is_bin or cuts.index(amount) == amount):
        return Compare(term, relation, cuts.index(amount))
    cause = f"the bins of {name} do not tell whether it is {relation} {said}"
    if is_bin:
        cause = f"{said} could be a value of {name} or the number of one of its bins"
    mend = f"Use > or <= with one of its cuts ({listed(map(number_text, cuts))}), or name bins"
    if is_told:
        mend = "Name the bins"
    raise scope.error(node, f"{cause}. {mend}, as in {name} = 0 or {name} = 1.")
