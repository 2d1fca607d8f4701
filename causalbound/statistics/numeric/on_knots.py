"""The answer to one query that is a probability, a mean, or arithmetic on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from causalbound.solve.clock import Clock
from causalbound.solve.interval import End
from causalbound.solve.linear import Report
from causalbound.statistics.answers import Estimate
from causalbound.statistics.numeric.grids import Grids, KnotCache
from causalbound.statistics.numeric.levels import scaled, signed, with_end, without_proof
from causalbound.statistics.numeric.open_ranges import holds_without_range, infinite_ends
from causalbound.statistics.numeric.refinement import Refined, Refinement

# Whether noise would pick the trimming points of thin strata shows on so many knots.
_JUDGED_KNOTS = 5
_IGNORED = "it ignores what the outcome causes, and the assumptions on other numeric outcomes"
_OPEN = "An end depends on the outcome's open range"


def answer_on_knots(grids: Grids, clock: Clock, report: Report = None) -> Estimate:
    """The sample's exact bounds if it has any that are not mostly noise, or else estimates."""
    reduction, infinite = grids.reduction, infinite_ends(grids, clock.share(4))
    finite = [sign for sign in (1, -1) if sign not in infinite]
    in_doubt = any(map(reduction.degree, reduction.problem.statements))

    def finished(found: Estimate) -> Estimate:
        for sign, end in infinite.items():
            has_model = signed(found, sign).inner is not None
            found = with_end(found, sign, end if has_model else End(), -math.inf)
            found = without_proof(found, _OPEN)
        if not reduction.is_whole and not found.identified:
            found = replace(found, interval=found.interval.without_models(_IGNORED))
        return scaled(found, reduction.unit)

    def told(found: Estimate) -> None:
        if report and not in_doubt:
            report(finished(found).interval)

    refined = _refined(grids, finite, clock.share(1.5), told)
    unscaled = _exact(grids, refined, clock) if refined else grids.estimate(finite, clock)
    found = finished(unscaled)
    if in_doubt and finite:
        plug_in = unscaled if refined or unscaled.solved else grids.coarsest.pooled(clock)
        proofs = refined.proofs if refined else dict.fromkeys(finite, plug_in)
        doubtful = [sign for sign in finite if not holds_without_range(proofs[sign], sign, clock)]
        found = _without_stated_means(grids, found, doubtful, clock) if doubtful else found
    return found


def _refined(
    grids: Grids, signs: Sequence[int], clock: Clock, report: Callable[[Estimate], None]
) -> Refined | None:
    knots = grids.shared.knots
    if not grids.reduction.can_restrict or grids.adjusts or grids.would_cross_fit(2, clock):
        return None
    refinement = Refinement(grids.reduction, grids.plug_in, signs, clock)
    refined = refinement.run(knots.get(grids.query, np.zeros(0)), report)
    if refined is None and grids.has_ties and grids.takes_every_value(clock):
        every = grids.outcomes[0].values.distinct
        return Refinement(grids.reduction, grids.plug_in, signs, clock).run(every, report)
    if refined is None or not len(refined.knots):
        return refined
    knots[grids.query] = refined.decisive
    return None if grids.would_cross_fit(_JUDGED_KNOTS, clock) else refined


def _exact(grids: Grids, refined: Refined, clock: Clock) -> Estimate:
    """The refined bounds. Their limits come from a grid, among whose knots the folds choose."""
    decisive = refined.decisive if refined.is_exact else refined.knots
    found = replace(refined.estimate, for_proofs=partial(grids.for_proofs, 2, decisive))
    if not refined.is_exact:
        [knots] = grids.reduction.knots(2, refined.knots).values()
        found = replace(found, resolution=len(knots.scores) - len(knots.open_levels))
    if grids.options.level is None:
        return found
    count, options = 2, replace(grids.options, estimator="plug-in")
    if len(refined.knots):
        # A grid's error falls as the square of its size, and sampling error as the root of n.
        units = sum(table.weights.sum() for table in grids.reduction.problem.tables)
        count, options = round(2 * units**0.25), replace(options, estimator="cross-fit")
    # All units chose the refined knots. That hardly matters at a bend, but a jump is placed at the
    # extreme of a random walk, which every fold would then find. It gets a finer grid instead.
    count, more = (2 * count, ()) if grids.has_ties else (count, refined.decisive)
    other = grids.levels(count, options, more).answer(clock)
    assert other.confidence
    lower = min(other.confidence.lower, found.interval.lower.outer)
    upper = max(other.confidence.upper, found.interval.upper.outer)
    limits = replace(other.confidence, lower=lower, upper=upper)
    return replace(found, confidence=limits, notes=(*found.notes, *other.notes))


def _without_stated_means(
    grids: Grids, found: Estimate, signs: Sequence[int], clock: Clock
) -> Estimate:
    """With some ends taken from the problem without the lines that limit a mean of open range."""
    reduction, problem = grids.reduction, grids.problem
    lines = {said.text for said in reduction.problem.statements if reduction.degree(said)}
    problem = replace(
        problem,
        statements=tuple(said for said in problem.statements if said.text not in lines),
        assumptions=tuple(each for each in problem.assumptions if each.text not in lines),
    )
    weaker = answer_on_knots(Grids(problem, grids.query, grids.options, KnotCache()), clock)
    for sign in signs:
        limits, end = weaker.confidence, End(signed(weaker, sign).outer, signed(found, sign).inner)
        limit = (limits.lower if sign > 0 else -limits.upper) if limits else -math.inf
        found = with_end(found, sign, end, limit)
    return without_proof(found, _OPEN)
