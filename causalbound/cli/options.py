"""The options that all commands over specs share, declared once."""

import inspect
import math
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from causalbound.cli.task import Task

BATCH, SAMPLES = "Batches", "Samples"
# Beyond twice its time limit, how long a spec may take to be read and set up before it is killed.
SPARE_SECONDS = 60

Plot = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Also draw a .png, .svg or .pdf. For several specs, put {spec} in the name.",
    ),
]
Significance = Annotated[
    float,
    Option(
        metavar="LEVEL",
        help="Refuse a sample that fails its test of fit at this level; 0 never does.",
        rich_help_panel=SAMPLES,
    ),
]
Debug = Annotated[
    bool, Option("--debug", help="Print the traceback of a crash, and what solvers print.")
]


def seconds(value: float | None) -> float | None:
    """The value of an option that is a time, once it is checked."""
    if value is not None and not value >= 0:
        raise typer.BadParameter("give a number of seconds, zero or more.")
    return value


def over_specs(command: Callable[..., Task]) -> Callable[..., int]:
    """A whole command, from a function that turns that command's own options into a task."""
    own = inspect.signature(command).parameters
    _, specs, *shared = inspect.signature(_run).parameters.values()
    parameters = [specs, *own.values(), *shared]

    @wraps(command)
    def whole(**given: Any) -> int:
        return _run(command(**{name: given.pop(name) for name in own}), **given)

    # Typer reads the options from these.
    whole.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    whole.__annotations__ = {each.name: each.annotation for each in parameters}
    return whole


def _run(
    task: Task,
    specs: Annotated[
        list[str], Argument(metavar="SPECS", help="Spec files, and folders that hold them.")
    ],
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Override a parameter. May be repeated."),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print one line of JSON for each spec.")] = False,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            min=1,
            metavar="N",
            help="Specs to run at once.",
            show_default="one for each core",
            rich_help_panel=BATCH,
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            callback=seconds,
            help="Kill a spec that runs this long, and report it as failed.",
            rich_help_panel=BATCH,
        ),
    ] = None,
    junit: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write a JUnit XML report.", rich_help_panel=BATCH),
    ] = None,
    csv: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Also write a CSV with a row for each query.",
            rich_help_panel=BATCH,
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Run on the Dask cluster at this address.",
            rich_help_panel=BATCH,
        ),
    ] = None,
    debug: Debug = False,
) -> int:
    from causalbound.cli.batch import run_batch

    task = replace(
        task,
        options={**task.options, "parameters": _parameters(settings or [])},
        timeout=task.timeout if timeout is None else timeout,
        debug=debug,
    )
    return run_batch(task, specs, json=json, jobs=jobs, junit=junit, csv=csv, scheduler=scheduler)


def _parameters(settings: list[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for setting in settings:
        name, _, text = map(str.strip, setting.rpartition("="))
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not name or not math.isfinite(value):
            message = f"{setting!r} is not a name and a number, such as harm=0.05."
            raise typer.BadParameter(message, param_hint="'--set'")
        if found.setdefault(name, value) != value:
            raise typer.BadParameter(f"{name!r} is given two values.", param_hint="'--set'")
    return found
