"""The words that the terminal, the figures and the tables for papers share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from causalbound.report.numbers import NOISE, interval, number, whole
from causalbound.report.shape import may_cancel
from causalbound.results.base import Answer, Inputs, Result, Study
from causalbound.results.bound import Bound, BoundResult, Fit, Swept

A = TypeVar("A", bound=Answer)

# What floating point leaves of the difference of two equal probabilities.
RESIDUE = 1e-15


def title(answer: Answer) -> str:
    """The query's name and text. The levels of a copy that `for` made are shown only once."""
    full = answer.name.removesuffix(f"[{answer.scenario}]") if answer.scenario else answer.name
    name, bracket, levels = full.partition("[")
    if name == "query" and answer.query.endswith(bracket + levels):
        return answer.query
    return f"{full}: {answer.query.removesuffix(f' [{levels}')}"


def full_title(answer: Answer) -> str:
    """The same, with the scenario."""
    return f"{title(answer)} [{answer.scenario}]" if answer.scenario else title(answer)


def by_query(answers: Sequence[A]) -> list[list[A]]:
    """For each query, its answers under all the scenarios, or its one answer."""
    groups: dict[str, list[A]] = {}
    for answer in answers:
        groups.setdefault(title(answer) if answer.scenario else answer.name, []).append(answer)
    return list(groups.values())


def without_shared_notes(answers: Sequence[A]) -> tuple[list[A], list[str]]:
    """The answers without the notes that all that were answered have, and those notes."""
    answered = [each for each in answers if not each.message] or answers
    shared = [note for note in answered[0].notes if all(note in each.notes for each in answered)]
    own = (tuple(note for note in each.notes if note not in shared) for each in answers)
    return [replace(each, notes=notes) for each, notes in zip(answers, own, strict=True)], shared


def verdict(answer: Bound) -> str:
    """What is claimed of the bounds, in a word or two."""
    if answer.sharp:
        return "identified" if answer.identified else "sharp"
    return "estimated" if answer.estimator == "cross-fit" else "not sharp"


def ends(answer: Bound) -> tuple[float, float] | None:
    """The bounds, if there are any, with zero for an end that is left of a cancelled difference."""
    if answer.lower is None or answer.upper is None:
        return None
    lower, upper = (
        0.0 if abs(end) < RESIDUE and may_cancel(answer.query) else end
        for end in (answer.lower, answer.upper)
    )
    return lower, upper


def is_ratio(answer: Bound) -> bool:
    """Whether the answer belongs on a log scale about 1."""
    lowers = (answer.lower, *(point.lower for point in answer.sweep or ()))
    return answer.no_effect == 1 and all((lower or 0) > -NOISE for lower in lowers)


def is_point(answer: Bound) -> bool:
    """Whether one number can stand for both ends."""
    if not answer.identified or answer.lower is None or answer.upper is None:
        return False
    return answer.upper - answer.lower <= NOISE * max(1, min(abs(answer.lower), abs(answer.upper)))


def value(answer: Bound) -> str:
    """The bounds of an answer that has them, or the one number that stands for both."""
    lower, upper = ends(answer) or (-math.inf, math.inf)
    if not is_point(answer):
        return interval(lower, upper)
    return "0" if lower <= 0 <= upper else number((lower + upper) / 2)


def step(answer: Bound, point: Swept) -> Bound:
    """The answer as it is at one step of its sweep."""
    there = replace(
        answer,
        lower=point.lower,
        upper=point.upper,
        sharp=point.sharp,
        identified=point.sharp,
        ci_lower=point.ci_lower,
        ci_upper=point.ci_upper,
    )
    return replace(there, identified=is_point(there))


def breakdowns(answer: Bound, result: BoundResult) -> Iterator[str]:
    """Where a sweep's bounds, and its confidence intervals, first include no effect."""
    points, name, null = answer.sweep or (), result.swept, f"{answer.no_effect:g}"
    first = f"Breakdown: the interval first includes {null}"
    if answer.breakdown is not None:
        yield f"{first} at {name} = {number(answer.breakdown)}."
    elif answer.breakdown_bracket:
        bracket = interval(*sorted(answer.breakdown_bracket))
        yield f"{first} somewhere from {name} = {bracket}; just where is not proven."
    elif any(point.lower is not None for point in points):
        yield f"The interval includes {null} at none of these values."
    subject = f"The {confidence(result.ci_level)}"
    if answer.ci_breakdown is not None:
        yield f"{subject} first includes {null} at {name} = {answer.ci_breakdown:.4g}."
    elif any(point.ci_lower is not None for point in points):
        yield f"{subject} includes {null} at none of these values."


def confidence(level: float | None, words: str = "confidence interval") -> str:
    return f"{100 * level:g}% {words}" if level else words


def ci_methods(answers: Sequence[Bound]) -> str | None:
    """How the confidence intervals were found, if there are any."""
    methods = dict.fromkeys(answer.ci_method for answer in answers if answer.ci_method)
    return f"Confidence intervals: {'; '.join(methods)}." if methods else None


def names(some: Sequence[Answer], among: Sequence[Answer]) -> str:
    """The names of some answers. A query's own name stands for it under all its scenarios."""
    chosen, said = {answer.name for answer in some}, []
    for group in by_query([each for each in among if not each.message or each.name in chosen]):
        found = [each.name for each in group if each.name in chosen]
        is_whole = len(found) == len(group) > 1
        said += [found[0].removesuffix(f"[{group[0].scenario}]")] if is_whole else found
    return ", ".join(said)


def data(study: Study) -> str:
    """The distribution that a table is of, and its size."""
    if study.n is None:
        return f"{study.distribution}, exact probabilities"
    effective = f", weighted (effective n = {whole(round(study.n))})" if study.units else ""
    clusters = f" in {whole(study.clusters)} clusters" if study.clusters else ""
    return f"{study.distribution}, n = {whole(round(study.units or study.n))}{clusters}{effective}"


def assumptions(inputs: Inputs) -> list[str]:
    """What every scenario assumes, besides the graph."""
    joint = ["one latent for all variables (model: joint)"] if inputs.model == "joint" else []
    return [*inputs.assumptions, *joint]


def parameters(inputs: Inputs, but: str | None = None) -> list[str]:
    return [f"{name} = {value:.12g}" for name, value in inputs.parameters.items() if name != but]


def scenarios(result: Result[Answer]) -> Iterator[str]:
    """Each scenario's name, with what it assumes."""
    for scenario in result.scenarios:
        yield f"{scenario.name}: {'; '.join(scenario.assumptions) or 'nothing more'}"


def fit(result: BoundResult) -> list[str]:
    """How the data met the model. What holds under only some scenarios names them."""
    fits = {each.name: each.details["fit"] for each in result.scenarios} or {"": result.fit}
    said: dict[str, list[str]] = {}
    for name, found in fits.items():
        for line in _fit(found) if found else ():
            said.setdefault(line, []).append(name)
    count = sum(found is not None for found in fits.values())
    return [
        line if len(names) == count else f"Under {', '.join(names)}: {line}"
        for line, names in said.items()
    ]


def _fit(fit: Fit) -> Iterator[str]:
    if fit.fitted and not fit.notes:
        yield "The data miss the model slightly; the bounds are those of the nearest fit."
    if fit.p_value is not None and fit.fitted:
        yield f"Test of fit: p = {fit.p_value:.3g}."
    if not fit.complete and not fit.notes:
        yield "Not every constraint of the model was checked against the data."
    yield from fit.notes
