"""The posterior of a query and of its bounds: Section 5 and Appendices D and E of the paper."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FailedError, Status
from causalbound.problem.problem import Query
from causalbound.results.base import Progress
from causalbound.results.posterior import Band, Posterior, Samples
from causalbound.solve.clock import Clock
from causalbound.statistics.posterior.bounds import Cells, bounds_at, by_world, spans_worlds
from causalbound.statistics.posterior.likelihood import Likelihood
from causalbound.statistics.posterior.mixing import mixing
from causalbound.statistics.posterior.models import Models
from causalbound.tolerances import SHARP_WITHIN

MIN_EFFECTIVE_DRAWS = 50
MAX_R_HAT = 1.1
MAX_CHAINS = 20
_DRAWS_PER_CHAIN = 500
_PRIOR_DRAWS = 4000
# Enough to tell whether the bounds meet.
_TRIAL_DRAWS = 20


@dataclass(frozen=True)
class Settings:
    draws: int
    burn: int
    alpha: float
    seed: int

    @property
    def chains(self) -> int:
        return min(max(self.draws // _DRAWS_PER_CHAIN, 2), MAX_CHAINS)


def posterior_of(
    likelihood: Likelihood,
    query: Query,
    settings: Settings,
    clock: Clock,
    progress: Callable[[Progress], None],
) -> Posterior:
    """Each query starts from the seed, so that its answer does not depend on the others."""
    rng, chains = np.random.default_rng(settings.seed), settings.chains

    def sampling(share: float) -> None:
        if not clock.left:
            raise FailedError(
                f"the time ran out after {share:.0%} of the steps; raise --time-limit"
            )
        progress(Progress(f"{query.name}: sampling", share))

    def bounding(share: float) -> None:
        progress(Progress(f"{query.name}: bounding the draws", share))

    models = Models(likelihood, query, settings.alpha)
    drawn = models.posterior(settings.draws, settings.burn, chains, rng, sampling)
    value, kept = drawn.value, ~np.isnan(drawn.value)
    answer = Posterior(
        name=query.name,
        query=query.text,
        kept_draws=int(kept.sum()),
        districts=models.simplices,
        prior_share=max(
            (d.prior_units / (d.prior_units + d.smallest_stratum) for d in models.simplices),
            default=0.0,
        ),
    )
    answer = _judged(answer, [value], settings)
    if answer.status is not Status.OK:
        return answer

    prior = models.prior(min(settings.draws, _PRIOR_DRAWS), rng)
    prior = prior[~np.isnan(prior)]
    order, population = rng.permutation(np.flatnonzero(kept)), likelihood.problem
    cells: Cells = partial(likelihood.cell_probabilities, drawn.factors)
    if from_margins := any(map(spans_worlds, population.tables)):
        sharp = bounds_at(order[:_TRIAL_DRAWS], value, cells, population, query, clock, bounding)
        cells = by_world(cells, population.tables)
    lower, upper = ends = bounds_at(order, value, cells, population, query, clock, bounding)
    bounded = ~np.isnan(lower)
    samples = Samples(value=value[kept], prior=prior, lower=lower[bounded], upper=upper[bounded])
    identified = _meet(sharp if from_margins else ends)
    answer = replace(
        answer, identified=identified, from_margins=from_margins, bounded_draws=int(bounded.sum())
    )
    if len(samples.lower) >= MIN_EFFECTIVE_DRAWS:
        answer = _judged(answer, [value, lower, upper], settings)
        if answer.status is not Status.OK:
            return answer
        inside, slack = value[bounded], SHARP_WITHIN * np.maximum(1, np.abs(value[bounded]))
        is_within = (samples.lower - slack <= inside) & (inside <= samples.upper + slack)
        answer = replace(
            answer,
            lower=_band(samples.lower),
            upper=_band(samples.upper),
            containment=float(is_within.mean()),
        )
    return replace(answer, value=_band(samples.value), prior=_band(prior), samples=samples)


def _judged(answer: Posterior, series: list[Floats], settings: Settings) -> Posterior:
    found = [mixing(draws, settings.chains) for draws in series]
    effective, r_hat = min(m.effective_draws for m in found), max(m.r_hat for m in found)
    answer = replace(answer, effective_draws=effective, r_hat=r_hat)
    if effective >= MIN_EFFECTIVE_DRAWS and r_hat <= MAX_R_HAT:
        return answer
    if (answer.kept_draws or 0) < settings.draws / 2:
        message = (
            f"only {answer.kept_draws:,} of {settings.draws:,} draws meet the spec's statements, "
            f"for {effective:.0f} effective draws of the {MIN_EFFECTIVE_DRAWS} needed; raise "
            "--draws, or put what holds of every unit as an event under `assume`"
        )
    else:
        message = (
            f"the chains have not mixed: {int(effective):,} effective draws and an R-hat of "
            f"{r_hat:.2f}, where an answer needs {MIN_EFFECTIVE_DRAWS} or more and {MAX_R_HAT} or "
            "less; raise --draws and --burn"
        )
    return replace(answer, status=Status.FAILED, message=message)


def _meet(ends: Floats) -> bool | None:
    lower, upper = ends[:, ~np.isnan(ends[0])]
    return bool(np.allclose(lower, upper, rtol=1e-9, atol=1e-9)) if len(lower) else None


def _band(draws: Floats) -> Band | None:
    """Quantiles are draws themselves, so that an infinite one spoils no other."""
    if len(draws) < MIN_EFFECTIVE_DRAWS:
        return None
    places = np.rint(np.array([0.025, 0.5, 0.975]) * (len(draws) - 1)).astype(np.int64)
    low, median, high = np.sort(draws)[places].tolist()
    with np.errstate(invalid="ignore", over="ignore"):
        return Band(mean=float(draws.mean()), q025=low, median=median, q975=high)
