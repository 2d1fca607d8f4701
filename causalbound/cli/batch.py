"""A command over its specs: run them, print them in order, write the reports, and sum up."""

import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from causalbound.cli import INTERRUPTED
from causalbound.cli.display import Display
from causalbound.cli.folders import find_specs
from causalbound.cli.pool import News, cores, run_many, run_one
from causalbound.cli.task import Job, Outcome, Task
from causalbound.errors import Status
from causalbound.report.escape import visible
from causalbound.results.base import worst

# As shells report a process that SIGPIPE ended.
PIPE_CLOSED = 141


def run_batch(
    task: Task,
    paths: Sequence[str],
    *,
    json: bool,
    jobs: int | None,
    junit: Path | None,
    csv: Path | None,
    scheduler: str | None,
) -> int:
    """Runs the task on every spec under these paths, and returns the exit code."""
    specs = find_specs(paths)
    many = len(specs) > 1
    task = replace(task, brief=many, keep_data=bool(junit or csv))
    if not json:
        from causalbound.report.screen import Screen

        task = replace(task, screen=Screen.of(sys.stdout))
    reports = None
    if junit or csv or task.plot or task.table:
        from causalbound.cli.reports import Reports

        reports = Reports(task, specs, junit, csv)
    if scheduler is not None:
        from causalbound.cli.cluster import run_on_cluster

        news = run_on_cluster(task, specs, scheduler)
    elif task.has_progress and not many:
        news = run_one(replace(task, is_watched=True), Job(specs[0], specs[0]))
    else:
        news = run_many(task, [Job(path, path) for path in specs], jobs or cores())

    # Unwinding, unlike the default, stops the workers and gives the terminal its cursor back.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    display = Display(task.command, len(specs))
    try:
        with closing(display), closing(news):
            outcomes = _print_in_order(news, display, errors_apart=not (many or json))
        if many:
            summary = _summary(outcomes, time.monotonic() - display.start)
            print(
                summary if json else f"\n{summary}",
                file=sys.stderr if json else sys.stdout,
                flush=True,
            )
    except KeyboardInterrupt:
        print("causalbound: interrupted.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    if reports:
        reports.write(outcomes)
    return worst(outcome.status for outcome in outcomes).exit_code


def _print_in_order(news: Iterable[News], display: Display, errors_apart: bool) -> list[Outcome]:
    printed: list[Outcome] = []
    early: dict[int, Outcome] = {}
    for item in news:
        early.update(item.finished)
        while outcome := early.pop(len(printed), None):
            printed.append(outcome)
            if outcome.traceback:
                print(visible(outcome.traceback), end="", file=sys.stderr)
            if errors_apart and outcome.status is Status.INVALID:
                display.close()
                sys.stderr.write(outcome.text)
            else:
                display.write(outcome.text)
        display.update(len(printed) + len(early), item)
    return printed


def _summary(outcomes: Sequence[Outcome], seconds: float) -> str:
    counts = Counter(outcome.status for outcome in outcomes)
    parts = (f"{counts[each]:,} {each.replace('_', ' ')}" for each in Status if each in counts)
    return f"{len(outcomes):,} specs in {seconds:.1f} s: {', '.join(parts)}"
