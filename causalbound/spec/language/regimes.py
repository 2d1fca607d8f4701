"""Dynamic regimes, such as `Y(A0 := L0, A1 := L1)`.

The rules split the units into branches by the treatments that they assign. Within a branch the term
is an ordinary potential outcome: `Y(A0=1, A1=0)` for the units with `L0 = 1, L1(A0=1) = 0`.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from causalbound.errors import TooLargeError
from causalbound.problem.events import all_of
from causalbound.problem.expression import Compare, Event, Not, Term, Value
from causalbound.problem.graph import Graph
from causalbound.spec.language.scope import Scope
from causalbound.spec.language.syntax import Phrase, descendants

MAX_BRANCHES = 256
ReadEvent = Callable[[Phrase, Scope], Event]


def regime_terms(nodes: Sequence[Phrase]) -> list[Phrase]:
    """The terms with rules among some operands and their arithmetic."""
    found = []
    for node in nodes:
        if node.kind != "call":
            found += regime_terms(node.parts)
        elif any(part.kind == "rule" for part in node.parts):
            found.append(node)
    return found


def branches(
    operands: Sequence[Phrase], scope: Scope, event: ReadEvent
) -> Iterator[tuple[list[Event], Scope]]:
    """The events that make each branch, and the scope in which the operands are read there.

    Operands without rules have one branch, which takes no events.
    """
    if not (nodes := regime_terms(operands)):
        yield [], scope
        return
    targets = [_target(p, scope) for node in nodes for p in node.parts if p.kind == "rule"]
    if math.prod(scope.scales[name].variable.size for name in targets) > MAX_BRANCHES:
        message = f"the rules of a regime may assign {MAX_BRANCHES} combinations of treatments."
        raise TooLargeError(message, scope.sentence.where)
    for chosen in product(*(_term_branches(node, scope, event) for node in nodes)):
        regimes = {node: term for node, (_, term) in zip(nodes, chosen, strict=True)}
        yield [when for when, _ in chosen], replace(scope, regimes=regimes)


def _target(rule: Phrase, scope: Scope) -> str:
    if rule.parts[0].kind != "name":
        raise scope.error(rule, "a rule starts with the variable that it sets, as in A := L.")
    scope.need_levels(name := scope.variable(rule.parts[0]), rule, "set it")
    return name


def _term_branches(node: Phrase, scope: Scope, event: ReadEvent) -> list[tuple[Event, Term]]:
    plain = replace(node, parts=tuple(part for part in node.parts if part.kind != "rule"))
    fixed = scope.settings(plain.parts)
    rules: dict[str, Phrase] = {}
    for part in node.parts:
        if part.kind == "rule":
            if (name := _target(part, scope)) in {*rules, *fixed}:
                raise scope.error(part, f"{name} is set twice. Keep one.")
            rules[name] = part.parts[1]
    world = dict(scope.term(plain).settings)
    found: list[tuple[list[Event], Mapping[str, Value]]] = [([], world)]
    for name in _in_time(rules, world, scope):
        found = [
            ([*events, when], {**before, name: level})
            for events, before in found
            for level, when in _choices(name, rules[name], scope, before, event).items()
        ]
    return [(all_of(events), scope.potential(node.word, last, node)) for events, last in found]


def _in_time(
    rules: Mapping[str, Phrase], fixed: Mapping[str, Value], scope: Scope
) -> Iterator[str]:
    """The treatments, each after those that affect what its rule reads."""
    graph, waiting = Graph(scope.names.variables), dict(rules)

    def is_ready(rule: Phrase) -> bool:
        read = {node.word for node in descendants(rule)} & scope.scales.keys()
        return not graph.ancestors(read, {*fixed, *rules}) & waiting.keys()

    while waiting:
        name = next((name for name, rule in waiting.items() if is_ready(rule)), None)
        if name is None:
            name = max(waiting, key=graph.order[::-1].index)
            message = f"the rule for {name} may read only variables that come before {name}."
            raise scope.error(waiting[name], message)
        del waiting[name]
        yield name


def _choices(
    name: str, rule: Phrase, scope: Scope, world: Mapping[str, Value], event: ReadEvent
) -> dict[int, Event]:
    """For each level of a treatment, the event that its rule assigns it in this world."""
    scope, treatment = replace(scope, intervention=world), scope.scales[name]
    if rule.kind in ("name", "call"):
        term = scope.term(rule)
        read = scope.scales[term.variable].variable
        levels = [level for label in read.labels if (level := treatment.find(label)) is not None]
        if not read.numeric and len(set(levels)) == read.size == treatment.variable.size:
            return {level: Compare(term, "=", own) for own, level in enumerate(levels)}
    elif treatment.variable.size == 2:
        scope.need_order(name, rule)
        when = event(rule, scope)
        return {0: Not(when), 1: when}
    message = (
        f"the rule for {name} must be a variable with the same levels, or an event if {name} has "
        "two levels, as in A := (L > 0)."
    )
    raise scope.error(rule, message)
