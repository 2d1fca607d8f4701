"""Events, and the conditions that follow a bar."""

from collections.abc import Sequence
from itertools import pairwise

from causalbound.problem.events import all_of, any_of
from causalbound.problem.expression import And, Event, Not, Or
from causalbound.spec.language.comparisons import comparison
from causalbound.spec.language.regimes import branches
from causalbound.spec.language.scope import Scope
from causalbound.spec.language.syntax import Phrase


def event(node: Phrase, scope: Scope) -> Event:
    match node.kind:
        case "not":
            return Not(event(node.parts[0], scope))
        case "and":
            return And(tuple(event(part, scope) for part in node.parts))
        case "or":
            return Or(tuple(event(part, scope) for part in node.parts))
        case "compare":
            links = zip(pairwise(node.parts), node.signs, strict=True)
            return all_of([_link(left, sign, right, scope) for (left, right), sign in links])
        case "do":
            raise scope.error(node, "do(...) goes after the bar, as in P(Y = 1 | do(X = 1)).")
    mend = "Compare a variable with a level, as in Y = 1."
    if node.kind in ("name", "call"):
        variable, term = scope.scales[scope.variable(node)].variable, scope.sentence.source(node)
        mend = f"Compare it with a level, as in {term} = {variable.labels[-1]}."
        if variable.numeric:
            mend = f"Compare it with a number, as in {term} > 0."
    raise scope.error(node, f"{scope.quote(node)} is not an event. {mend}")


def conditions(nodes: Sequence[Phrase], scope: Scope) -> tuple[list[Event], Scope]:
    """The events after a bar, and the scope in which its `do` applies to every term."""
    flat = [part for node in nodes for part in (node.parts if _joins_do(node) else (node,))]
    inner = scope.under([part for node in flat if node.kind == "do" for part in node.parts])
    return [event(node, inner) for node in flat if node.kind != "do"], inner


def _link(left: Phrase, sign: str, right: Phrase, scope: Scope) -> Event:
    cases = branches((left, right), scope, event)
    return any_of([all_of([*when, comparison(left, sign, right, inner)]) for when, inner in cases])


def _joins_do(node: Phrase) -> bool:
    return node.kind == "and" and any(part.kind == "do" for part in node.parts)
