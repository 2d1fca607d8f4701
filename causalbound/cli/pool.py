"""Specs run side by side on this machine."""

import os
import signal
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import wait

from causalbound.cli.task import Job, Outcome, Task
from causalbound.cli.worker import Worker
from causalbound.results.base import Answer, Progress

# The longest wait between two looks at the clock, the display and the output.
TICK_SECONDS = 0.1


@dataclass(frozen=True)
class News:
    """What happened since the last look. It may be nothing."""

    # By position in the batch.
    finished: dict[int, Outcome] = field(default_factory=dict)
    # The answers so far to a spec that is running.
    answers: tuple[Answer, ...] = ()
    progress: Progress | None = None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_many(task: Task, jobs: Sequence[Job], processes: int) -> Generator[News]:
    """The news of a batch, at each tick. Closing the generator kills the workers."""
    waiting = list(enumerate(jobs))[::-1]
    idle: list[Worker] = []
    busy: dict[Worker, int] = {}
    finished: dict[int, Outcome] = {}
    try:
        while True:
            # Work is handed out before the news, so that no worker waits for the printing.
            while waiting and len(busy) < processes:
                worker = idle.pop() if idle else Worker(task)
                busy[worker], job = waiting.pop()
                worker.give(job)
            yield News(finished)
            if not busy:
                return
            finished = {}
            ready = wait([worker.connection for worker in busy], TICK_SECONDS)
            for worker in [each for each in busy if each.connection in ready or each.is_late]:
                if outcome := worker.collect():
                    finished[busy.pop(worker)] = outcome
                    if not worker.connection.closed:
                        idle.append(worker)
    finally:
        for worker in (*idle, *busy):
            worker.stop()


def run_one(task: Task, job: Job) -> Generator[News]:
    """The news of a job that the user watches. The first Ctrl-C ends it with its answers so far."""
    worker = Worker(task)

    def on_ctrl_c(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        worker.interrupt()

    try:
        worker.give(job)
        before = signal.signal(signal.SIGINT, on_ctrl_c)
        while not (outcome := worker.collect()):
            yield News(answers=tuple(worker.answers.values()), progress=worker.progress)
            worker.connection.poll(TICK_SECONDS)
        signal.signal(signal.SIGINT, before)
        yield News({0: outcome})
        if worker.interrupted:
            raise KeyboardInterrupt
    finally:
        worker.stop()
