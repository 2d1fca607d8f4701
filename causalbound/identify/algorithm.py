"""The ID and IDC algorithms of Shpitser and Pearl (2006), and Tian's IDENTIFY.

Lines are numbered as in Algorithm 1 of Gordon, Kumar, Schulman and Srivastava (2021), "Condition
Number Bounds for Causal Inference". The order of the lines changes the condition number, so it is
kept.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from causalbound.identify.failures import HedgeError
from causalbound.identify.formula import Formula, Observed, conditional, marginal, product
from causalbound.identify.graphs import NONE, Names, ancestors_within, cut, separated
from causalbound.problem.graph import Graph


@dataclass(frozen=True)
class Effect:
    """P(outcomes | do(treatments), conditions), for three disjoint sets."""

    outcomes: Names
    treatments: Names
    conditions: Names = NONE


def id_formula(effect: Effect, graph: Graph, p: Observed | None = None) -> Formula:
    """The effect in `p`, the graph's joint distribution, by IDC. Raises HedgeError.

    Variables that line 3 intervenes on stay free in the formula: any value gives the effect.
    """
    effect = exchanged(effect, graph)
    everything = frozenset(graph.order)
    outcomes = effect.outcomes | effect.conditions
    joint = _id(outcomes, effect.treatments, p or Observed(everything), everything, graph)
    return conditional(joint, effect.outcomes, NONE) if effect.conditions else joint


def exchanged(effect: Effect, graph: Graph) -> Effect:
    """The same effect, with each condition that rule 2 allows turned into a treatment."""
    y, x, z = effect.outcomes, effect.treatments, effect.conditions
    for name in graph.order:
        if name in z:
            one = frozenset({name})
            if separated(cut(graph, into=x, out_of=one), y, one, x | z - one):
                return exchanged(Effect(y, x | one, z - one), graph)
    return effect


def _id(y: Names, x: Names, p: Formula, v: Names, graph: Graph) -> Formula:
    """ID(y, x, P, G), where G is the subgraph on `v` and `p` is a distribution over `v`."""
    # Line 1: nothing is set.
    if not x:
        return marginal(v - y, p)
    # Line 2: only ancestors of the outcomes matter.
    ancestors = ancestors_within(graph, y, v)
    if ancestors != v:
        return _id(y, x & ancestors, marginal(v - ancestors, p), ancestors, graph)
    # Line 3: setting what reaches the outcomes only through the treatments changes nothing.
    if w := v - x - ancestors_within(graph, y, v - x):
        return _id(y, x | w, p, v, graph)
    # Line 4: one factor for each district of what is not set.
    s, *others = map(frozenset, graph.districts(v - x))
    if others:
        return marginal(v - y - x, product(_id(c, v - c, p, v, graph) for c in (s, *others)))
    # Line 5: the treatments are confounded with everything that is left.
    district = _district_of(s, v, graph)
    if district == v:
        raise HedgeError(*(tuple(n for n in graph.order if n in part) for part in (v, s)))
    # Line 6: the district is not confounded with the treatments.
    if district == s:
        return marginal(s - y, _c_factor(s, p, v, graph))
    # Line 7: go on within the district that holds it.
    return _id(y, x & district, _c_factor(district, p, v, graph), district, graph)


def _district_of(part: Names, v: Names, graph: Graph) -> Names:
    return next(frozenset(found) for found in graph.districts(v) if not part.isdisjoint(found))


def _c_factor(district: Names, p: Formula, v: Names, graph: Graph) -> Formula:
    """The product over the district of P(each variable | all before it), under the current `p`."""
    found, later = [], v
    order = (name for name in graph.order if name in v)
    # By the chain rule, neighbours in the order make one factor.
    for inside, names in groupby(order, district.__contains__):
        run = frozenset(names)
        later -= run
        if inside:
            found.append(conditional(p, run, later))
    return product(found)


def computable(part: Collection[str], whole: Collection[str], graph: Graph) -> bool:
    """Tian's IDENTIFY(C, T, G): whether the c-factor Q[part] follows from Q[whole].

    Each set is one district of the subgraph on it, and `part` lies within `whole`.
    """
    c, t = frozenset(part), frozenset(whole)
    ancestors = ancestors_within(graph, c, t)
    if ancestors in (c, t):
        return ancestors == c
    return computable(c, _district_of(c, ancestors, graph), graph)
