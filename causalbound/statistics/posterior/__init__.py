"""The posterior of a query and of its bounds: Section 5 and Appendices D and E of the paper."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FailedError, Status, UndefinedError
from causalbound.problem.problem import Query
from causalbound.results.base import Progress
from causalbound.results.posterior import Band, Posterior, Samples
from causalbound.solve.clock import Clock
from causalbound.statistics.posterior.bounds import DrawBounds, by_world, spans_worlds
from causalbound.statistics.posterior.likelihood import Likelihood
from causalbound.statistics.posterior.mixing import mixing
from causalbound.statistics.posterior.models import ModelSampler
from causalbound.tolerances import SAME, SHARP_WITHIN

MIN_EFFECTIVE_DRAWS = 50
MAX_R_HAT = 1.1
MAX_CHAINS = 20
_DRAWS_PER_CHAIN = 500
_PRIOR_DRAWS = 4000
# Enough to tell which cells have mass, and whether the bounds meet.
_TRIAL_DRAWS = 20


@dataclass(frozen=True)
class SamplerSettings:
    draws: int
    burn: int
    # The weight on each state, or None for the prior that weighs the cells of the data.
    alpha: float | None
    seed: int

    @property
    def chains(self) -> int:
        return min(max(self.draws // _DRAWS_PER_CHAIN, 2), MAX_CHAINS)


def posterior_of(
    likelihood: Likelihood,
    query: Query,
    settings: SamplerSettings,
    clock: Clock,
    progress: Callable[[Progress], None],
) -> Posterior:
    """The bands of one query. It starts from the seed, so that no other query changes them."""
    rng, chains = np.random.default_rng(settings.seed), settings.chains

    def sampling(share: float) -> None:
        if not clock.left:
            raise FailedError(
                f"the time ran out after {share:.0%} of the steps; raise --time-limit"
            )
        progress(Progress(f"{query.name}: sampling", share))

    def bounding(share: float) -> None:
        progress(Progress(f"{query.name}: bounding the draws", share))

    models = ModelSampler(likelihood, query, settings.alpha)
    drawn = models.posterior(settings.draws, settings.burn, chains, rng, sampling)
    cells = partial(likelihood.cell_probabilities, drawn.factors)
    typical = np.arange(min(settings.draws, _TRIAL_DRAWS))
    bounds = DrawBounds(likelihood, query, cells, typical)
    value = bounds.value(drawn)
    kept = ~np.isnan(value)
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

    prior = bounds.value(models.prior(min(settings.draws, _PRIOR_DRAWS), rng))
    order, tables = rng.permutation(np.flatnonzero(kept)), likelihood.problem.tables
    if from_margins := any(map(spans_worlds, tables)):
        sharp = bounds.ends(order[:_TRIAL_DRAWS], len(value), clock, bounding)
        bounds = DrawBounds(likelihood, query, by_world(cells, tables), typical)
    lower, upper = ends = bounds.ends(order, len(value), clock, bounding)
    bounded, identified = ~np.isnan(lower), _meet(sharp if from_margins else ends)
    if query.transform == "log" and (value < 0).any():
        raise UndefinedError("it takes the log of a quantity that is negative in some models")
    shown = np.vectorize(query.transformed, otypes=[float]) if query.transform else np.asarray
    samples = Samples(
        value=shown(value[kept]),
        prior=shown(prior[~np.isnan(prior)]),
        lower=shown(lower[bounded]),
        upper=shown(upper[bounded]),
    )
    answer = replace(
        answer, identified=identified, from_margins=from_margins, bounded_draws=int(bounded.sum())
    )
    if len(samples.lower) >= MIN_EFFECTIVE_DRAWS:
        answer = _judged(answer, [value, lower, upper], settings)
        if answer.status is not Status.OK:
            return answer
        slack = SHARP_WITHIN * np.maximum(1, np.abs(value))
        is_within = ((lower - slack <= value) & (value <= upper + slack))[bounded]
        answer = replace(
            answer,
            lower=_band(samples.lower),
            upper=_band(samples.upper),
            containment=float(is_within.mean()),
        )
    return replace(answer, value=_band(samples.value), prior=_band(samples.prior), samples=samples)


def _judged(answer: Posterior, series: list[Floats], settings: SamplerSettings) -> Posterior:
    """The answer with the worst mixing among the series, and as a failure if that is too poor."""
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
    """Whether the two ends are equal at every draw that was bounded, if any was."""
    lower, upper = ends[:, ~np.isnan(ends[0])]
    return bool(np.allclose(lower, upper, rtol=SAME, atol=SAME)) if len(lower) else None


def _band(draws: Floats) -> Band | None:
    """The band of some draws. Its quantiles are draws, so that an infinite one spoils no other."""
    if len(draws) < MIN_EFFECTIVE_DRAWS:
        return None
    places = np.rint(np.array([0.025, 0.5, 0.975]) * (len(draws) - 1)).astype(np.int64)
    low, median, high = np.sort(draws)[places].tolist()
    with np.errstate(invalid="ignore", over="ignore"):
        return Band(mean=float(draws.mean()), q025=low, median=median, q975=high)
