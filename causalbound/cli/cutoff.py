"""The end of a run of `bound` in which some stage does not stop at the time limit."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from causalbound.commands import frame
from causalbound.deadline import GRACE_SECONDS
from causalbound.errors import Status
from causalbound.results.base import Answer, Result
from causalbound.results.bound import Bound, BoundResult
from causalbound.statistics.answers import DEFAULT_LEVEL

# Stages that read the clock stop after its grace, and are left time to wind up by themselves. With
# the start of the program and the printing, a run still ends within 2 s of its limit.
OVERRUN_SECONDS = GRACE_SECONDS + 0.5
_NOTE = (
    "The time limit cut the run short. This is the answer that it had reached, without what was "
    "still to be added, such as the notes on the fit. Raise --time-limit."
)


@contextmanager
def cutoff(
    options: Mapping[str, Any],
    start: float,
    latest: Mapping[str, Answer],
    hand_over: Callable[[Result[Answer]], None],
) -> Iterator[None]:
    """If the block overruns, hands over a result with the `latest` answers and ends the process.

    Time counts from `start`. Nothing is cut off before the spec is read and a bound is known.
    """
    deadline = start + options["time_limit"]
    finished, ending = threading.Event(), threading.Lock()

    def watch(conclude: frame.Conclude) -> None:
        seconds = max(deadline - time.monotonic(), 0) + OVERRUN_SECONDS
        while not finished.wait(min(seconds, threading.TIMEOUT_MAX)) and not latest:
            seconds = OVERRUN_SECONDS
        with ending:
            if not finished.is_set():
                answers = {name: _noted(answer) for name, answer in dict(latest).items()}
                hand_over(_with_settings(conclude(answers), options))
                os._exit(0)

    def start_watch(conclude: frame.Conclude) -> None:
        threading.Thread(target=watch, args=(conclude,), daemon=True).start()

    token = frame.on_read.set(start_watch)
    try:
        yield
    finally:
        frame.on_read.reset(token)
        with ending:
            finished.set()


def _noted(answer: Answer) -> Answer:
    return replace(answer, notes=(*answer.notes, _NOTE)) if answer.status is Status.OK else answer


def _with_settings(result: Result[Answer], options: Mapping[str, Any]) -> BoundResult:
    """The result with the fields that say what its confidence limits and sweeps are of."""
    assert isinstance(result, BoundResult)
    has_limits = any(isinstance(each, Bound) and each.ci_method for each in result.queries)
    level = options["ci"] or (DEFAULT_LEVEL if has_limits else None)
    return replace(result, ci_level=level, swept=options["sweep"] and options["sweep"][0])
