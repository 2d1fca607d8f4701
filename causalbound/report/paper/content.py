"""What a table for a paper says, as plain text."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN

from causalbound.errors import Status
from causalbound.report import wording
from causalbound.report.numbers import fixed, without_noise
from causalbound.results.base import Inputs
from causalbound.results.bound import Bound, BoundResult

_MEANINGS = {
    "sharp": "no narrower interval follows from the data and the assumptions",
    "identified": "the data and the assumptions fix the value",
    "estimated": "the ends are cross-fitted estimates of valid bounds",
    "not sharp": "the bounds are valid, and narrower ones may be too",
    "falsified": "the data refute the assumptions",
    "undefined": "the query divides by zero in every model that fits",
    "no answer": "at this value the data refute the assumptions, or the query is undefined",
}


@dataclass(frozen=True)
class Panel:
    """Rows that belong together, under a title if they are of one query."""

    title: str | None
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class PaperTable:
    caption: str
    headings: Sequence[str]
    panels: Sequence[Panel]
    notes: Sequence[str]


def of(result: BoundResult) -> PaperTable:
    groups = list(_groups(result))
    answers = [answer for _, rows in groups for _, answer in rows]
    has_limits = any(answer.ci_lower is not None for answer in answers)
    limits = [wording.confidence(result.ci_level, "CI")] * has_limits
    panels = []
    for title, rows in groups:
        # The rows of one query are compared with each other, so they get the same decimals.
        common = [answer for _, answer in rows] if title else []
        cells = [(label, *_cells(each, common or [each], has_limits)) for label, each in rows]
        panels.append(Panel(title, cells))
    return PaperTable(
        caption=result.name or "Bounds on the queries",
        headings=["Query", "Bounds", *limits, "Status"],
        panels=panels,
        notes=list(dict.fromkeys(_notes(result, answers))),
    )


def _groups(result: BoundResult) -> Iterator[tuple[str | None, list[tuple[str, Bound]]]]:
    """The title and the labelled answers of each panel. A step of a sweep counts as an answer."""
    if result.scenarios:
        for group in wording.by_query(result.queries):
            yield wording.title(group[0]), [(each.scenario or "", each) for each in group]
    else:
        yield None, [(wording.title(each), each) for each in result.queries]
    for answer in result.queries:
        if answer.sweep:
            steps = [
                (f"{result.swept} = {at.value:g}", wording.step(answer, at)) for at in answer.sweep
            ]
            yield f"{wording.full_title(answer)}, as {result.swept} varies", steps


def _cells(answer: Bound, alike: Sequence[Bound], has_limits: bool) -> list[str]:
    decimals = _decimals(alike)

    def interval(lower: float | None, upper: float | None) -> str:
        if lower is None or upper is None:
            return ""
        lower, upper = without_noise(lower, upper)
        opening, closing = "(" if lower == -math.inf else "[", ")" if upper == math.inf else "]"
        low, high = fixed(lower, decimals, ROUND_FLOOR), fixed(upper, decimals, ROUND_CEILING)
        return f"{opening}{low}, {high}{closing}"

    limits = [interval(answer.ci_lower, answer.ci_upper)] * has_limits
    if (ends := wording.ends(answer)) is None:
        return ["", *limits, _status(answer)]
    point = wording.is_point(answer)
    value = fixed(sum(ends) / 2, decimals, ROUND_HALF_EVEN) if point else interval(*ends)
    return [value, *limits, _status(answer)]


def _status(answer: Bound) -> str:
    if answer.lower is not None:
        return wording.verdict(answer)
    return "no answer" if answer.status is Status.OK else answer.status.replace("_", " ")


def _decimals(answers: Sequence[Bound]) -> int:
    """Decimals for three digits of the largest end, and two of each width and gap to no effect.

    A size that would take more than three further decimals gets no more, and is rounded outward.
    """
    sizes, distances = [], []
    for answer in answers:
        limits = answer.ci_lower, answer.ci_upper
        for lower, upper in (wording.ends(answer) or (None, None), limits):
            if lower is not None and upper is not None:
                sizes += [lower, upper]
                distances += [upper - lower, lower - answer.no_effect, upper - answer.no_effect]
    largest = max((abs(size) for size in sizes if math.isfinite(size)), default=0) or 1
    least = min((abs(d) for d in distances if 1e-6 * largest < abs(d) < math.inf), default=largest)
    decimals = 2 - math.floor(math.log10(largest))
    return max(0, decimals, min(decimals + 3, 1 - math.floor(math.log10(least))))


def _notes(result: BoundResult, rows: Sequence[Bound]) -> Iterator[str]:
    if result.inputs:
        yield from _inputs(result.inputs)
    yield from (f"Scenario {line}." for line in wording.scenarios(result))
    if result.inputs and (given := wording.parameters(result.inputs)):
        yield f"Given {', '.join(given)}."
    yield from wording.fit(result)
    said: dict[str, list[Bound]] = {}
    for answer in result.queries:
        for line in _remarks(answer, result):
            said.setdefault(line, []).append(answer)
    answered = sum(not answer.message for answer in result.queries)
    for line, some in said.items():
        yield line if len(some) == answered else f"{wording.names(some, result.queries)}: {line}"
    if methods := wording.ci_methods(result.queries):
        yield methods
    if not result.queries and result.message:
        yield result.message
    statuses = [status for status in dict.fromkeys(map(_status, rows)) if status in _MEANINGS]
    meanings = (f"{status.capitalize()}: {_MEANINGS[status]}. " for status in statuses)
    yield f"{''.join(meanings)}Intervals are rounded outward."


def _inputs(inputs: Inputs) -> Iterator[str]:
    for study in inputs.studies:
        yield " ".join(
            f"{part.rstrip('.')}." for part in (f"Data: {wording.data(study)}", *study.notes)
        )
    if edges := list(_edges(inputs)):
        yield f"Graph: {'; '.join(edges)}."
    if inputs.covariates:
        yield f"Covariates: {', '.join(inputs.covariates)}."
    if assumed := wording.assumptions(inputs):
        yield f"Assumes: {'; '.join(assumed)}."


def _edges(inputs: Inputs) -> Iterator[str]:
    if inputs.graph is None:
        return
    names = [name for name in inputs.graph.order if name not in inputs.covariates]
    for name in names:
        if parents := [each for each in inputs.graph.parents[name] if each in names]:
            yield f"{', '.join(parents)} → {name}"
    for latent in inputs.graph.latents:
        if len(among := [name for name in names if name in latent]) > 1:
            yield " ↔ ".join(among) if len(among) == 2 else f"one latent behind {', '.join(among)}"


def _remarks(answer: Bound, result: BoundResult) -> Iterator[str]:
    if answer.message:
        return
    yield from answer.notes
    if answer.resolution:
        yield f"The numeric outcome was put on {answer.resolution:,} levels."
    if adjustment := answer.adjustment:
        if adjustment.covariates and result.inputs and not result.inputs.covariates:
            yield f"Adjusted for {', '.join(adjustment.covariates)}."
        yield from (f"Rests on: {line.rstrip('.')}." for line in adjustment.assumes)
    yield from wording.breakdowns(answer, result)
