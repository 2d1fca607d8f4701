"""What is added to a problem so that it keeps more of its comparisons between two terms."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from causalbound.errors import InvalidError
from causalbound.problem.events import all_of
from causalbound.problem.expression import (
    Arithmetic,
    Compare,
    Index,
    Mean,
    Number,
    Term,
    Threshold,
    conjuncts,
    walk,
)
from causalbound.problem.graph import maximal_sets
from causalbound.problem.problem import Problem, Statement
from causalbound.problem.variable import Variable
from causalbound.reductions.knots.means import degree
from causalbound.reductions.knots.outcomes import expression_of, lines_of


def implied_means(problem: Problem, names: Collection[str]) -> Iterator[Statement]:
    """A limit on every unit's effect limits the mean effect at each level of the treatment.

    Levels keep that exactly, but the limit on each unit only to the width of a bin.
    """
    averaged = [name for name in names if any(degree(q.quantity, [name]) for q in problem.queries)]
    for assumed in problem.assumptions:
        for event in conjuncts(assumed.event):
            if not (isinstance(event, Threshold) and event.minus and event.number):
                continue
            if event.term.variable == event.minus.variable and event.term.variable in averaged:
                causes = dict.fromkeys(name for name, _ in event.term.settings)
                indices = tuple(Index(f"level of {name}", name) for name in causes)
                given = all_of([Compare(Term(index.variable), "=", index) for index in indices])
                yield Statement(
                    assumed.text,
                    assumed.where,
                    Mean(Arithmetic("-", event.term, event.minus), given),
                    "<=" if "<" in event.relation else ">=",
                    Number(event.number),
                    per_stratum=bool(problem.covariates),
                    indices=indices,
                    may_be_vacuous=True,
                )


def with_tie_breakers(
    problem: Problem, names: Collection[str]
) -> tuple[Problem, dict[Threshold, str]]:
    """The problem with a hidden variable for each comparison that a mean is conditional on.

    It says whether the comparison holds where the levels leave that open. No one way of counting
    ties would do, since a unit may raise the mean or lower it.
    """
    breakers: dict[Threshold, str] = {}
    for line in lines_of(problem):
        means = (part for part in walk(expression_of(line)) if isinstance(part, Mean))
        for event in (part for mean in means for part in walk(mean.given)):
            if not (isinstance(event, Threshold) and event.minus) or event in breakers:
                continue
            if event.term.variable not in names and event.minus.variable not in names:
                continue
            if (causes := _common_causes(problem, event.term, event.minus)) is None:
                raise InvalidError(
                    "a mean can be conditional on a comparison only of two responses of one "
                    "numeric variable, with its causes set. Compare each term with a number.",
                    line.where,
                )
            breakers[event] = name = f"tie {len(breakers) + 1} in {event.term.variable}"
            problem = _with_twin(problem, event.term.variable, name, causes)
    return problem, breakers


def _common_causes(problem: Problem, first: Term, second: Term) -> tuple[str, ...] | None:
    """The parents that neither term sets or changes. None if some other parent is not fixed."""
    graph, settings = problem.graph, (dict(first.settings), dict(second.settings))
    parents, assigned = graph.parents[first.variable], {*settings[0], *settings[1]}
    common = tuple(parent for parent in parents if not graph.ancestors([parent]) & assigned)
    is_fixed = all(isinstance(own.get(p), int) for own in settings for p in {*parents} - {*common})
    return common if is_fixed and first.variable == second.variable else None


def _with_twin(problem: Problem, known: str, name: str, parents: tuple[str, ...]) -> Problem:
    """With a binary variable that can depend on all the responses of a known one."""
    graph = problem.graph
    latents = (each | {name} if known in each else each for each in (*graph.latents, {known}))
    graph = replace(
        graph,
        parents={**graph.parents, name: parents},
        latents=maximal_sets(map(frozenset, latents)),
    )
    variables = {**problem.variables, name: Variable(name, ("0", "1"), (0.0, 1.0))}
    return replace(problem, graph=graph, variables=variables)
