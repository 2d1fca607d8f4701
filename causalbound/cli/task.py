"""The work on one spec, from its name to the text to print. Worker processes do all of it."""

import os
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from causalbound.errors import Status
from causalbound.report import jsonl
from causalbound.results.base import Answer, Progress, Result

if TYPE_CHECKING:
    from causalbound.report.screen import Screen
    from causalbound.spec import Source

TIMEOUT_SECONDS = 3600
# What a running job tells: its progress, or the result of a run that was cut off.
Message: TypeAlias = Answer | Progress | Result[Answer]


@dataclass(frozen=True)
class Job:
    """One spec of a batch."""

    # As the user gave it, or as it was found in a folder.
    path: str
    source: "Source"


@dataclass(frozen=True)
class Outcome:
    """A job's result, in the forms in which it is printed and written."""

    status: Status
    text: str
    # The JSON, if the task keeps it for a report.
    data: dict[str, Any]
    seconds: float
    # The content of each file that is written for one spec, by the option that names it.
    files: Mapping[str, bytes] = field(default_factory=dict)
    traceback: str = ""


@dataclass(frozen=True)
class Task:
    """A call of `causalbound.<command>(spec, **options)`, and how to present its result."""

    command: str
    options: Mapping[str, Any]
    timeout: float = TIMEOUT_SECONDS
    # The command takes `progress`. If that is given answers, its view has a `table` of them.
    has_progress: bool = False
    # The user watches the one spec, so its progress is passed on as it comes.
    is_watched: bool = False
    # A run that passes its time limit is ended, with the answers that it has reached.
    has_cutoff: bool = False
    # Without a screen, the text is JSON.
    screen: "Screen | None" = None
    brief: bool = False
    keep_data: bool = False
    plot: Path | None = None
    table: Path | None = None
    debug: bool = False

    def run(self, job: Job, tell: Callable[[Message], None]) -> Outcome:
        """The outcome of the job, whatever goes wrong. `tell` hears of it on the way."""
        if isinstance(job.source, str) and os.path.isdir(job.source):
            message = f"{job.path}: no .yaml or .yml file could be found in this folder."
            return self.ending(job.path, Status.INVALID, message)
        try:
            start = time.monotonic()
            result = replace(self._call(job, start, tell), spec=job.path)
            return self.outcome(result, time.monotonic() - start)
        except MemoryError:
            return self.ending(job.path, Status.TOO_LARGE, "There is not enough memory.")
        except Exception as error:  # A fault in one spec's run must not end the batch.
            message = (
                f"causalbound met a fault of its own ({type(error).__name__}: {error}). "
                "Please report it, with the spec and the traceback that --debug prints."
            )
            outcome = self.ending(job.path, Status.FAILED, message)
            return replace(outcome, traceback=traceback.format_exc() if self.debug else "")

    def _call(self, job: Job, start: float, tell: Callable[[Message], None]) -> Result[Answer]:
        command: Callable[..., Result[Answer]] = getattr(import_module("causalbound"), self.command)
        latest: dict[str, Answer] = {}

        def progress(item: Answer | Progress) -> None:
            if isinstance(item, Answer):
                latest[item.name] = item
            if self.is_watched:
                tell(item)

        options = {**self.options, "progress": progress} if self.has_progress else self.options
        if not self.has_cutoff:
            return command(job.source, **options)
        from causalbound.cli.cutoff import cutoff

        with cutoff(self.options, start, latest, tell):
            return command(job.source, **options)

    def ending(
        self,
        path: str,
        status: Status,
        message: str,
        answers: tuple[Answer, ...] = (),
        seconds: float = 0,
    ) -> Outcome:
        """The outcome of a spec for which the command returned nothing."""
        results = import_module(f"causalbound.results.{self.command}")
        kind = getattr(results, f"{self.command.title()}Result")
        result = kind(spec=path, status=status, message=message, queries=answers)
        return replace(self, plot=None, table=None).outcome(result, seconds)

    def outcome(self, result: Result[Answer], seconds: float) -> Outcome:
        data = jsonl.plain(result) if self.keep_data or self.screen is None else {}
        if self.screen is None:
            text = jsonl.line(data)
        else:
            from causalbound.report.page import page

            text = self.screen.draw(page(self.command, result, self.screen, self.brief))
        files = {}
        if self.plot and any(each.status is Status.OK for each in result.queries):
            from causalbound.report.plots.canvas import picture

            files["--plot"] = picture(self.command, result, self.plot.suffix)
        if self.table and result.queries:
            table = import_module("causalbound").table(result, self.table.suffix)
            files["--table"] = table.encode()
        return Outcome(result.status, text, data if self.keep_data else {}, seconds, files)
