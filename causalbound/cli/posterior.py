"""`causalbound posterior`."""

from typing import Annotated

from typer import Option

from causalbound.cli.options import SPARE_SECONDS, Plot, Significance, over_specs, seconds
from causalbound.cli.task import Task


@over_specs
def posterior(
    draws: Annotated[int, Option(min=1, metavar="N", help="Steps to keep, in all.")] = 20_000,
    burn: Annotated[int, Option(min=0, metavar="N", help="Steps to drop first, in all.")] = 5_000,
    alpha: Annotated[
        float | None,
        Option(
            metavar="WEIGHT",
            help="A Dirichlet prior with this weight on each state; 1 is the paper's.",
            show_default="at most one unit for each cell of the data",
        ),
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the draws.")] = 0,
    significance: Significance = 0.01,
    time_limit: Annotated[
        float,
        Option(
            metavar="SECONDS",
            callback=seconds,
            help="For each spec. When it is up, no more draws are bounded.",
        ),
    ] = 120,
    plot: Plot = None,
) -> Task:
    """Draw from the posterior of each query and of its bounds.

    \b
    Examples:
      causalbound posterior study.yaml --plot posterior.pdf
      causalbound posterior study.yaml --alpha 1 --seed 7
    """
    options = {
        "draws": draws,
        "burn": burn,
        "alpha": alpha,
        "seed": seed,
        "significance": significance,
        "time_limit": time_limit,
    }
    timeout = 2 * time_limit + SPARE_SECONDS
    return Task("posterior", options, timeout=timeout, has_progress=True, plot=plot)
