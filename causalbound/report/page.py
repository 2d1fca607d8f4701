"""What the tables of all commands share: the heading, messages, checks and inputs.

A command's own part is `view(result, screen)`, in the module of this package that has its name.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module

from rich.console import RenderableType

from causalbound.errors import Status
from causalbound.report import wording
from causalbound.report.layout import Cell, Grid, Paragraph, PrintedRow
from causalbound.report.numbers import number, whole
from causalbound.report.screen import Screen
from causalbound.results.base import Answer, Check, Inputs, Levels, Result

# Longer lists are cut short in the table. The JSON has them whole.
SHOWN_LEVELS = 12


def page(
    command: str, result: Result[Answer], screen: Screen, brief: bool
) -> Iterator[RenderableType]:
    """The parts of a result's page. A brief one, for a batch, leaves out levels and assumptions."""
    space = [] if brief else [Paragraph()]
    title = f"{result.name} ({result.spec})" if result.name else result.spec
    yield Paragraph(title, "bold", indent=0)
    # An error in the whole spec is every query's message too, and is shown once.
    if result.status is Status.OK or any(each.message != result.message for each in result.queries):
        yield from _views(command, result, screen, space)
    if _has_own_message(result):
        yield ending(result.status, result.message)
    if result.checks:
        yield from space
        yield Grid([_check(check) for check in result.checks])
    if result.inputs and brief:
        yield from (Paragraph(note) for study in result.inputs.studies for note in study.notes)
    elif result.inputs:
        yield from space
        yield from _inputs(result.inputs, result)


def row(answer: Answer, cells: Sequence[Cell] = (), details: Sequence[str] = ()) -> PrintedRow:
    """A query with its cells; under it the details, the reason for no answer, and the notes."""
    below = [Paragraph(detail, indent=4) for detail in details]
    if answer.status is not Status.OK:
        below.append(ending(answer.status, answer.message, indent=4))
    below.extend(Paragraph(note, "dim", indent=4) for note in answer.notes)
    return PrintedRow(wording.title(answer), cells, below)


def ending(status: Status, message: str | None, indent: int = 2) -> Paragraph:
    return Paragraph(f"{status.replace('_', ' ')}: {message}", "red", indent)


def section(label: str, lines: Sequence[str]) -> Iterator[Paragraph]:
    """Lines under a label in the margin, as the inputs are shown."""
    for position, line in enumerate(lines):
        yield Paragraph(line, label=("" if position else label).ljust(9))


def _views(
    command: str, result: Result[Answer], screen: Screen, space: Sequence[Paragraph]
) -> Iterator[RenderableType]:
    """The command's own part. `bound` sets scenarios side by side; the others take them in turn."""
    view = import_module(f"causalbound.report.{command}").view
    if command == "bound" or not result.scenarios:
        yield from (*space, *view(result, screen))
        return
    for scenario in result.scenarios:
        yield from (*space, Paragraph(f"Scenario: {scenario.name}", "bold", indent=0), *space)
        own = tuple(each for each in result.queries if each.scenario == scenario.name)
        yield from view(replace(result, queries=own, **scenario.details), screen)


def _has_own_message(result: Result[Answer]) -> bool:
    """Whether the spec's message says more than the rows of its queries and checks do."""
    said = {f"{each.name}: {each.message}" for each in result.queries}
    return (
        result.status.severity > Status.EXPECTATION_FAILED.severity and result.message not in said
    )


def _check(check: Check) -> PrintedRow:
    verdict = Cell("passed", "green") if check.passed else Cell("FAILED", "bold red")
    # More digits than a bound is shown with, since a check may turn on any of them.
    got = f"{check.got:.12g}" if isinstance(check.got, float) else number(check.got)
    return PrintedRow(f"expect {check.expect}", [Cell(f"got {got}"), verdict])


def _inputs(inputs: Inputs, result: Result[Answer]) -> Iterator[Paragraph]:
    data = [line for study in inputs.studies for line in (wording.data(study), *study.notes)]
    yield from section("Data", data or ["none"])
    alike: dict[str, list[str]] = {}
    for levels in inputs.levels:
        is_covariate = levels.variable in inputs.covariates
        alike.setdefault(_levels(levels, is_covariate), []).append(levels.variable)
    yield from section("Levels", [f"{', '.join(names)}: {text}" for text, names in alike.items()])
    yield from section("Assumes", wording.assumptions(inputs))
    yield from section("Scenario", list(wording.scenarios(result)))
    yield from section("Given", wording.parameters(inputs))


def _levels(levels: Levels, is_covariate: bool) -> str:
    """A variable's levels in words. Covariates are many, and are told of more briefly."""
    if levels.seen:
        least, greatest = levels.seen
        return "numeric" if is_covariate else f"numeric, {least:.6g} to {greatest:.6g} in the data"
    if is_covariate and len(levels.labels) > SHOWN_LEVELS:
        return f"{whole(len(levels.labels))} levels"
    labels = list(levels.labels)
    if cuts := [f"{cut:.12g}" for cut in levels.cuts]:
        bins = [*(f"up to {cut}" for cut in cuts), f"above {cuts[-1]}"]
        labels = [f"{label} ({span})" for label, span in zip(labels, bins, strict=True)]
    if len(labels) > SHOWN_LEVELS:
        labels = [*labels[:3], "...", f"{labels[-1]} ({whole(len(labels))} levels)"]
    return ", ".join(labels) + ("" if levels.declared else " (not declared)")
