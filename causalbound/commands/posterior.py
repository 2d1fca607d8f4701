"""`posterior`: Bayesian bands for each query and for its sharp bounds."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from causalbound.commands import frame
from causalbound.errors import CausalboundError, InvalidError, Status
from causalbound.plan import plan
from causalbound.problem.extent import extent
from causalbound.problem.problem import Problem, Query
from causalbound.results.base import Progress
from causalbound.results.posterior import Posterior, PosteriorResult
from causalbound.solve.clock import Clock
from causalbound.spec import Source
from causalbound.statistics.fit import Fitted, fitted
from causalbound.statistics.posterior import Settings, posterior_of
from causalbound.statistics.posterior.likelihood import Likelihood

# Past this share of a stratum's units, the prior's weight is pointed out.
HEAVY_PRIOR = 0.1


def posterior(
    source: Source,
    *,
    draws: int = 20_000,
    burn: int = 5_000,
    alpha: float = 1.0,
    seed: int = 0,
    significance: float = 0.01,
    time_limit: float = 120,
    parameters: Mapping[str, float] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> PosteriorResult:
    """The posterior of each query, under a Dirichlet(`alpha`) prior on each district's quotient.

    The chains together drop `burn` steps and keep `draws`. As in `bound`, a sample is refused if
    its test of fit gives a p-value below `significance`.
    """
    settings = Settings(draws, burn, alpha, seed)

    def solve(problem: Problem) -> PosteriorResult:
        if draws < 1 or burn < 0 or seed < 0:
            raise InvalidError("the draws must be one or more, and burn and seed zero or more")
        if not 0 < alpha < math.inf:
            raise InvalidError(f"alpha is {alpha:g}; give a positive number, such as 1")
        frame.require_significance(significance)
        clock, likelihood = Clock.after(time_limit), Likelihood(problem)
        model = fitted(problem, "diagram", clock.share(4), significance, seed)

        def one(clock: Clock, query: Query) -> Posterior:
            answer = posterior_of(likelihood, query, settings, clock, progress or (lambda _: None))
            if answer.status is not Status.OK:
                return answer
            answer = replace(answer, plug_in=_plug_in(model, problem, query, clock.share(20)))
            return replace(answer, notes=tuple(_notes(answer, problem, settings)))

        answers = [
            frame.answer(Posterior, query, partial(one, clock.share(len(problem.queries) - done)))
            for done, query in enumerate(problem.queries)
        ]
        return PosteriorResult(queries=tuple(answers), alpha=alpha, seed=seed, fit=model.fit)

    return frame.run(PosteriorResult, source, solve, parameters=parameters)


def _plug_in(
    model: Fitted, problem: Problem, query: Query, clock: Clock
) -> tuple[float, float] | None:
    try:
        found = plan(model, query).bounds(clock)
    except CausalboundError:  # A stratum that is empty in the sample has mass in the posterior.
        return None
    found = found.within(*extent(query.quantity, problem))
    return (found.lower.outer, found.upper.outer) if found.is_sharp else None


def _notes(answer: Posterior, problem: Problem, settings: Settings) -> Iterator[str]:
    if not answer.identified:
        opening = "Unless it is identified," if answer.identified is None else "Not identified:"
        yield (
            f"{opening} where the value lies between the bounds comes from the prior, however "
            "large the sample."
        )
    if answer.from_margins:
        yield (
            "A table has one variable in two worlds. The value uses all of it. The lower and upper "
            "bounds use only its margin in each world, which experiments could observe, and so "
            "may be wider than the table allows."
        )
    latents = problem.model_graph.latents
    for each in answer.districts or ():
        names = ", ".join(each.variables)
        if not each.units:
            yield f"No data inform {names}: its posterior is its prior."
        elif each.prior_units > HEAVY_PRIOR * (each.prior_units + each.smallest_stratum):
            verb = "outweighs" if each.prior_units > each.smallest_stratum else "weighs on"
            yield (
                f"The prior {verb} the data, in the bounds too: on the {each.states:,} states of "
                f"{names} it counts as {each.prior_units:,.6g} units, against "
                f"{each.smallest_stratum:,.0f} in the smallest stratum. Compare with a smaller "
                "--alpha, and with `bound --ci`."
            )
        if len(each.variables) > 1 and frozenset(each.variables) not in latents:
            yield f"The latents behind {names} are taken as one, which may widen the bounds."
    if answer.kept_draws != settings.draws:
        yield f"{answer.kept_draws:,} of {settings.draws:,} draws meet the statements."
    if answer.lower is None:
        yield "Too few draws were bounded in time for the bounds to have bands; raise --time-limit."
    elif answer.bounded_draws != answer.kept_draws:
        yield f"A random {answer.bounded_draws:,} of the {answer.kept_draws:,} draws were bounded."
    if answer.containment is not None and answer.containment < 1:
        yield "Some draws lie outside their own bounds: their cells are too small to solve for."
