"""An odds ratio turned round, so that a sample that was chosen by its outcome can give it.

The odds ratio of Y given X is that of X given Y (Cornfield 1951). Neither of the four
probabilities in the first need be identified for those in the second to be.
"""

from causalbound.identify.equivalents import conditional_form
from causalbound.identify.kernel import Levels
from causalbound.identify.worlds import as_effect, case_of, shortest
from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    Arithmetic,
    Compare,
    Event,
    Probability,
    Quantity,
    Term,
    conjuncts,
)
from causalbound.problem.graph import Graph


def reversed_odds(quantity: Quantity, graph: Graph) -> Quantity | None:
    """The same odds ratio with exposure and outcome swapped. None if the quantity is not one."""
    match quantity:
        case Arithmetic("/", Arithmetic("/", a, b), Arithmetic("/", c, d)):
            cells = [cell for part in (a, b, c, d) if (cell := _conditional(part, graph))]
        case _:
            return None
    if len(cells) < 4:
        return None
    (case, exposed), (control, _), (_, unexposed), _ = cells
    pattern = [(y, x) for x in (exposed, unexposed) for y in (case, control)]
    differing = [name for name, level in exposed.items() if unexposed.get(name) != level]
    if cells != pattern or exposed.keys() != unexposed.keys() or not differing:
        return None
    stratum = {name: level for name, level in exposed.items() if name not in differing}

    def odds(outcome: Levels) -> Quantity:
        given = _event({**outcome, **stratum})
        arms = ({name: arm[name] for name in differing} for arm in (exposed, unexposed))
        return Arithmetic("/", *(Probability(_event(arm), given) for arm in arms))

    return Arithmetic("/", odds(case), odds(control))


def _conditional(part: Quantity, graph: Graph) -> tuple[Levels, Levels] | None:
    """The levels y and x, if the graph makes the part equal to P(y | x)."""
    if not isinstance(part, Probability):
        return None
    cases = []
    for side in (part.event, part.given):
        short = ((shortest(term, graph), level) for term, level in case_of(side).items())
        cases.append({term: level for term, level in short if isinstance(term, Term)})
    is_whole = len(cases[0] | cases[1]) == len(conjuncts(part.event) + conjuncts(part.given))
    if not is_whole or not (found := as_effect(cases[0], cases[1], graph)):
        return None
    effect, levels = found
    if conditional_form(effect, graph) is None:
        return None
    given = {name: level for name, level in levels.items() if name not in effect.outcomes}
    return {name: levels[name] for name in sorted(effect.outcomes)}, given


def _event(levels: Levels) -> Event:
    return all_of([Compare(Term(name), "=", level) for name, level in levels.items()])
