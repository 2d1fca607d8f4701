"""Other formulas for an effect. They agree on data that fit the graph, and differ off it."""

from collections.abc import Callable, Iterator
from functools import partial
from graphlib import TopologicalSorter
from typing import TypeAlias

from causalbound.identify.algorithm import Effect, exchanged, id_formula
from causalbound.identify.failures import HedgeError
from causalbound.identify.formula import (
    Addition,
    AtLevels,
    Division,
    Formula,
    Marginal,
    Multiplication,
    Observed,
    at,
    marginal,
    product,
    ratio,
)
from causalbound.identify.graphs import NONE, blanket, cut, descendants, separated
from causalbound.problem.graph import Graph

# A way to write an effect, which gives None where it does not apply.
Form: TypeAlias = Callable[[Effect, Graph], Formula | None]


def short_forms() -> Iterator[tuple[str, Form]]:
    yield "plain conditional", conditional_form
    for pruning in ("outcome", "treatment", "both", "none"):
        yield "back door", partial(back_door, pruning=pruning)
    for mediators in ("first", "last", "all"):
        yield "front door", partial(front_door, mediators=mediators)


def reordered_forms(graph: Graph) -> Iterator[tuple[str, Form]]:
    for order in other_orders(graph):
        yield "ID, another order", partial(_in_order, order=order)


def conditional_form(effect: Effect, graph: Graph) -> Formula | None:
    """P(y | x, z), where rule 2 allows it."""
    y, x, z = effect.outcomes, effect.treatments, effect.conditions
    return Observed(y, x | z) if separated(cut(graph, out_of=x), y, x, z) else None


def back_door(effect: Effect, graph: Graph, pruning: str) -> Formula | None:
    """Adjustment for the ancestors that precede treatment, or for those of them that one end needs.

    If any set meets the back-door criterion, the whole of those ancestors does.
    """
    y, x, z = effect.outcomes, effect.treatments, effect.conditions
    affected, paths = descendants(graph, x), cut(graph, out_of=x)
    covariates = frozenset(graph.ancestors(y | x | z)) - affected - y - z
    if not z.isdisjoint(affected) or not separated(paths, y, x, covariates | z):
        return None
    if pruning in ("outcome", "both"):
        covariates &= blanket(paths, y, covariates | z)
    if pruning in ("treatment", "both"):
        covariates &= blanket(paths, x, covariates | z)
    if not covariates:
        return Observed(y, x | z)
    return Marginal(
        covariates, Multiplication((Observed(covariates, z), Observed(y, covariates | x | z)))
    )


def front_door(effect: Effect, graph: Graph, mediators: str) -> Formula | None:
    """Pearl's front-door formula, through the first, the last or all of the mediators."""
    effect = exchanged(effect, graph)
    y, x = effect.outcomes, effect.treatments
    m = descendants(graph, x) & graph.ancestors(y, x) - x - y
    if mediators != "all":
        ends, beside = (x, graph.children) if mediators == "first" else (y, graph.parents)
        m &= {name for end in ends for name in beside[end]}
    applies = (
        m
        and not effect.conditions
        and x.isdisjoint(graph.ancestors(y, m) | descendants(graph, m))
        and separated(cut(graph, out_of=x), m, x, NONE)
        and separated(cut(graph, out_of=m), y, m, x)
    )
    onward = Marginal(x, Multiplication((Observed(x), Observed(y, x | m))))
    return Marginal(m, Multiplication((Observed(m, x), onward))) if applies else None


def simplified(formula: Formula, graph: Graph) -> Formula:
    """The formula with each variable given only what it is not separated from."""
    done: dict[Formula, Formula] = {}

    def simplify(part: Formula) -> Formula:
        if part not in done:
            match part:
                case Observed():
                    done[part] = product(_markov_factors(part, graph))
                case Multiplication(factors):
                    done[part] = product(map(simplify, factors))
                case Marginal(over, body):
                    done[part] = marginal(over, simplify(body))
                case Division(above, below, outcomes):
                    done[part] = ratio(simplify(above), simplify(below), outcomes)
                case AtLevels(levels, body):
                    done[part] = at(levels, simplify(body))
                case Addition(summands, subtracted):
                    done[part] = Addition(
                        (*map(simplify, summands),), (*map(simplify, subtracted),)
                    )
        return done[part]

    return simplify(formula)


def _markov_factors(observed: Observed, graph: Graph) -> Iterator[Observed]:
    """The chain rule's factors, each still within one stratum of its table."""
    before, kernel, stratum = observed.given, observed.kernel, NONE
    if kernel and not kernel.is_joint:
        graph, stratum = cut(graph, into=kernel.arms), kernel.arms | kernel.given
    for name in filter(observed.outcomes.__contains__, graph.order):
        one, given = frozenset({name}), before
        # With fewer conditions there are fewer ancestors, and so perhaps more to drop.
        while (needed := blanket(graph, one, given) | stratum) != given:
            given = needed
        yield Observed(one, given, kernel)
        before |= one


def other_orders(graph: Graph) -> list[tuple[str, ...]]:
    """Topological orders that put variables as early or as late as can be, with ties either way."""
    found = []
    for names in (graph.order, graph.order[::-1]):
        early = TopologicalSorter({name: graph.parents[name] for name in names}).static_order()
        late = TopologicalSorter({name: graph.children[name] for name in names}).static_order()
        found += [tuple(early), tuple(late)[::-1]]
    return [order for order in dict.fromkeys(found) if order != graph.order]


def _in_order(effect: Effect, graph: Graph, order: tuple[str, ...]) -> Formula | None:
    try:
        return id_formula(effect, Graph({n: graph.parents[n] for n in order}, graph.latents))
    except HedgeError:
        return None
