"""`posterior`: Bayesian bands for each query and for its sharp bounds."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from causalbound.commands import frame
from causalbound.commands.discrete import require_discrete
from causalbound.errors import CausalboundError, InvalidError, Status
from causalbound.problem.problem import Problem, Query
from causalbound.results.base import Progress
from causalbound.results.posterior import Posterior, PosteriorResult
from causalbound.solve.clock import Clock
from causalbound.spec import Source
from causalbound.statistics.analysis import Analysis
from causalbound.statistics.answers import Options
from causalbound.statistics.posterior import SamplerSettings, posterior_of
from causalbound.statistics.posterior.likelihood import Likelihood

# Past this share of a stratum's units, the prior's weight is pointed out.
HEAVY_PRIOR = 0.1


def posterior(
    source: Source,
    *,
    draws: int = 20_000,
    burn: int = 5_000,
    alpha: float | None = None,
    seed: int = 0,
    significance: float = 0.01,
    time_limit: float = 120,
    parameters: Mapping[str, float] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> PosteriorResult:
    """The posterior of each query, and of its bounds.

    The default prior is worth at most one unit for each cell of the data. With `alpha`, it is a
    Dirichlet(`alpha`) prior on the states of each district's quotient. The chains together drop
    `burn` steps and keep `draws`. As in `bound`, a sample is refused if its test of fit gives a
    p-value below `significance`.
    """
    settings = SamplerSettings(draws, burn, alpha, seed)

    def solve(problem: Problem, clock: Clock) -> PosteriorResult:
        if draws < 1 or burn < 0 or seed < 0:
            raise InvalidError("the draws must be one or more, and burn and seed zero or more")
        if alpha is not None and not 0 < alpha < math.inf:
            raise InvalidError(f"alpha is {alpha:g}; give a positive number, such as 1")
        frame.require_significance(significance)
        require_discrete(problem, "posterior")
        likelihood = Likelihood(problem)
        analysis = Analysis(problem, Options(significance=significance, seed=seed))
        fit = analysis.check(clock.share(4))

        def one(clock: Clock, query: Query) -> Posterior:
            answer = posterior_of(likelihood, query, settings, clock, progress or (lambda _: None))
            if answer.status is not Status.OK:
                return answer
            answer = replace(answer, plug_in=_plug_in(analysis, query, clock.share(20)))
            return replace(answer, notes=tuple(_notes(answer, problem, settings)))

        answers = [
            frame.answer(Posterior, query, partial(one, clock.share(len(problem.queries) - done)))
            for done, query in enumerate(problem.queries)
        ]
        return PosteriorResult(queries=tuple(answers), alpha=alpha, seed=seed, fit=fit)

    return frame.run_within(time_limit, PosteriorResult, source, solve, parameters=parameters)


def _plug_in(analysis: Analysis, query: Query, clock: Clock) -> tuple[float, float] | None:
    """The ends that `bound` gives, if they are sharp."""
    try:
        found = analysis.answer(query, clock).interval
    except CausalboundError:  # A stratum that is empty in the sample has mass in the posterior.
        return None
    ends = query.transformed(found.lower.outer), query.transformed(found.upper.outer)
    return ends if found.is_sharp else None


def _notes(answer: Posterior, problem: Problem, settings: SamplerSettings) -> Iterator[str]:
    if not answer.identified:
        opening = "Unless it is identified," if answer.identified is None else "Not identified:"
        yield (
            f"{opening} where the value lies between the bounds comes from the prior, however "
            "large the sample."
        )
    in_strata = any(each.parts > 1 and each.sampler == "Gibbs" for each in answer.districts or ())
    if in_strata and not answer.identified:
        yield (
            "In each stratum, a draw takes the term that its noise favours, so the bounds' bands "
            "lean inward. For limits that cover the true bounds, use `bound --ci`."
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
            lighter = "" if settings.alpha is None else "the default prior, and with "
            yield (
                f"The prior {verb} the data, in the bounds too: for {names} it counts as "
                f"{each.prior_units:,.4g} units, against {each.smallest_stratum:,.0f} in the "
                f"smallest stratum. Compare with {lighter}`bound --ci`."
            )
        is_merged = len(each.variables) > 1 and frozenset(each.variables) not in latents
        if is_merged and not answer.identified:
            yield f"The latents behind {names} are taken as one, which may widen the bounds."
    if answer.kept_draws != settings.draws:
        yield f"{answer.kept_draws:,} of {settings.draws:,} draws meet the statements."
    if answer.lower is None:
        yield "Too few draws were bounded in time for the bounds to have bands; raise --time-limit."
    elif answer.bounded_draws != answer.kept_draws:
        yield f"A random {answer.bounded_draws:,} of the {answer.kept_draws:,} draws were bounded."
    if answer.containment is not None and answer.containment < 1:
        yield "Some draws lie outside their own bounds: their cells are too small to solve for."
