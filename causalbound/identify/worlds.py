"""Potential outcomes in their shortest form, and the one intervention that gives several."""

from collections.abc import Mapping
from typing import TypeAlias

from causalbound.identify.algorithm import Effect
from causalbound.identify.kernel import Levels
from causalbound.problem.expression import Compare, Event, Index, Term, Value, conjuncts
from causalbound.problem.graph import Graph

# A conjunction: the level of each of some terms.
Case: TypeAlias = dict[Term, int | Index]


def case_of(event: Event) -> Case:
    """The levels that the conjuncts of an event fix."""
    return {
        part.left: part.right
        for part in conjuncts(event)
        if isinstance(part, Compare) and part.relation == "=" and not isinstance(part.right, Term)
    }


def shortest(term: Term, graph: Graph) -> Value:
    """The term without the settings that change nothing. One that sets itself is that setting."""
    settings = {
        name: shortest(to, graph) if isinstance(to, Term) else to for name, to in term.settings
    }
    if term.variable in settings:
        return settings[term.variable]
    # Composition: to set a variable to what it would be anyway is to leave it alone.
    for name in [name for name, to in settings.items() if isinstance(to, Term)]:
        others = {other: to for other, to in settings.items() if other != name}
        if settings[name] == _under(name, others, graph):
            settings = others
    return _under(term.variable, settings, graph)


def _under(variable: str, settings: Mapping[str, Value], graph: Graph) -> Term:
    reaching = graph.ancestors([variable], settings) if settings else ()
    return Term(variable, tuple((n, settings[n]) for n in sorted(settings) if n in reaching))


def as_effect(event: Case, given: Case, graph: Graph) -> tuple[Effect, Levels] | None:
    """P(event | given) as the effect of one intervention, if one shows all these shortest terms."""
    both, world = event | given, dict[str, int | Index]()
    for term in both:
        for name, to in term.settings:
            if isinstance(to, Term):
                return None
            world.setdefault(name, to)
    if any(term != _under(term.variable, world, graph) for term in both):
        return None
    outcomes, conditions = (frozenset(term.variable for term in case) for case in (event, given))
    levels = world | {term.variable: level for term, level in both.items()}
    return Effect(outcomes, frozenset(world), conditions), levels
