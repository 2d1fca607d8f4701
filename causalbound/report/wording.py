"""The words that the terminal, the figures and the tables for papers share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from causalbound.report.numbers import NOISE, whole
from causalbound.report.shape import may_cancel
from causalbound.results.base import Answer, Inputs, Result, Study
from causalbound.results.bound import Bound, BoundResult, Fit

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


def by_query(answers: Sequence[A]) -> list[list[A]]:
    """For each query, its answers under all the scenarios, or its one answer."""
    groups: dict[str, list[A]] = {}
    for answer in answers:
        groups.setdefault(title(answer) if answer.scenario else answer.name, []).append(answer)
    return list(groups.values())


def without_shared_notes(answers: Sequence[A]) -> tuple[list[A], list[str]]:
    """The answers without the notes that all of them have, and those notes."""
    shared = [note for note in answers[0].notes if all(note in each.notes for each in answers)]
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


def is_point(answer: Bound) -> bool:
    """Whether one number can stand for both ends."""
    if not answer.identified or answer.lower is None or answer.upper is None:
        return False
    return answer.upper - answer.lower <= NOISE * max(1, min(abs(answer.lower), abs(answer.upper)))


def confidence(level: float | None) -> str:
    return f"{100 * level:g}% confidence interval" if level else "confidence interval"


def data(study: Study) -> str:
    """The distribution that a table is of, and its size."""
    size = "exact probabilities" if study.n is None else f"n = {whole(round(study.n))}"
    clusters = f" in {whole(study.clusters)} clusters" if study.clusters else ""
    return f"{study.distribution}, {size}{clusters}"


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
