"""`causalbound bound`."""

import math
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from causalbound.cli.options import SAMPLES, SPARE_SECONDS, Plot, Significance, over_specs, seconds
from causalbound.cli.task import Task

MAX_SWEEP_STEPS = 1000
MORE = "More about each answer"


@over_specs
def bound(
    method: Annotated[
        Literal["full", "quotient", "diagram"],
        Option(metavar="NAME", help="How response types are held: diagram, quotient or full."),
    ] = "diagram",
    time_limit: Annotated[
        float,
        Option(
            metavar="SECONDS",
            callback=seconds,
            help="For each spec. When it is up, the bounds are valid but may not be sharp.",
        ),
    ] = 60,
    ci: Annotated[
        float | None,
        Option(
            metavar="LEVEL",
            help="Add a confidence interval, such as 0.95.",
            rich_help_panel=SAMPLES,
        ),
    ] = None,
    significance: Significance = 0.01,
    seed: Annotated[
        int, Option(min=0, metavar="N", help="For simulations.", rich_help_panel=SAMPLES)
    ] = 0,
    estimator: Annotated[
        Literal["auto", "plug-in", "cross-fit"],
        Option(
            metavar="NAME",
            help="plug-in takes the table as the population, and cross-fit estimates the "
            "population's bounds. auto takes the plug-in where it is not materially biased.",
            rich_help_panel=SAMPLES,
        ),
    ] = "auto",
    learner: Annotated[
        Literal["auto", "linear", "boosting"],
        Option(
            metavar="NAME",
            help="The regressions on covariates: linear, boosting, or auto to go by held-out fit.",
            rich_help_panel=SAMPLES,
        ),
    ] = "auto",
    sweep: Annotated[
        str | None,
        Option(
            metavar="NAME=A:B:N",
            help="Vary a parameter from A to B in N steps, and find the breakdown value.",
            rich_help_panel=MORE,
        ),
    ] = None,
    kappa: Annotated[
        bool, Option("--kappa", help="Add condition numbers.", rich_help_panel=MORE)
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="Add a proof and a witness.", rich_help_panel=MORE)
    ] = False,
    compare: Annotated[
        bool, Option("--compare", help="Solve by all methods, side by side.", rich_help_panel=MORE)
    ] = False,
    plot: Plot = None,
    table: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write a table for a paper, as .tex, .md or .html."),
    ] = None,
) -> Task:
    """Find the narrowest interval that holds each query.

    \b
    Examples:
      causalbound bound study.yaml --ci 0.95
      causalbound bound study.yaml --sweep harm=0:0.2:9
      causalbound bound study.yaml --table bounds.tex --plot bounds.pdf
      causalbound bound specs/ --json --junit report.xml
    """
    options = {
        "method": method,
        "time_limit": time_limit,
        "ci": ci,
        "significance": significance,
        "seed": seed,
        "estimator": estimator,
        "learner": learner,
        "sweep": None if sweep is None else _steps(sweep),
        "kappa": kappa,
        "explain": explain,
        "compare": compare,
    }
    timeout = 2 * time_limit + SPARE_SECONDS
    return Task(
        "bound",
        options,
        timeout=timeout,
        has_progress=True,
        has_cutoff=True,
        plot=plot,
        table=table,
    )


def _steps(sweep: str) -> tuple[str, list[float]]:
    name, _, span = map(str.strip, sweep.rpartition("="))
    try:
        first, last, count = map(float, span.split(":"))
    except ValueError:
        first = last = count = math.nan
    if not name or not math.isfinite(last - first) or count not in range(2, MAX_SWEEP_STEPS + 1):
        raise BadParameter(
            f"{sweep!r} is not a name, two ends and 2 to {MAX_SWEEP_STEPS} steps, such as "
            "harm=0:0.2:5.",
            param_hint="'--sweep'",
        )
    values = (first + (last - first) * step / (count - 1) for step in range(int(count)))
    return name, [float(f"{value:.14g}") for value in values]
