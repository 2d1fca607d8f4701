"""The time and peak memory of whole processes, and the tables that show them."""

import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from causalbound.errors import Status

DRIVERS = Path(__file__).parent / "drivers"
SPECS = Path(__file__).parents[1] / "specs"
# Where a row is about exact bounds, its table of counts is taken as the whole population.
EXACT = ("--estimator", "plug-in")
# A job is repeated until it has run this often or this long, and its best run counts.
RUNS, PATIENCE = 5, 6.0


@dataclass(frozen=True)
class Cost:
    seconds: float
    # Of the largest process.
    megabytes: float
    code: int
    output: str


def command(name: str, *arguments: object) -> list[object]:
    return [Path(sys.executable).with_name("causalbound"), name, *arguments]


def measure(job: Sequence[object], folder: Path, limit: int = 600) -> Cost:
    """The cost of the job's best run, in `folder`."""
    timed = list(map(str, [sys.executable, "-S", DRIVERS / "stopwatch.py", limit, *job]))
    runs: list[Cost] = []
    while len(runs) < RUNS and sum(run.seconds for run in runs) < PATIENCE:
        printed = subprocess.check_output(timed, cwd=folder)
        runs.append(Cost(**json.loads(printed)))
    return min(runs, key=lambda run: run.seconds)


def completed(job: Sequence[object], folder: Path, status: Status = Status.OK) -> Cost:
    """The cost of a job that must end with this status, since a run that fails is not a figure."""
    cost = measure(job, folder)
    if cost.code != status.exit_code:
        raise RuntimeError(f"{' '.join(map(str, job))} exited with {cost.code}:\n{cost.output}")
    return cost


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    for row in rows:
        cells = (_figure(cell) if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"
