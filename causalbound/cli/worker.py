"""A process that runs one spec at a time, so that a crash or a hang costs only that spec."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from causalbound.cli.task import Job, Outcome, Task
from causalbound.errors import Status
from causalbound.results.base import Answer, Progress, Result

# Forking saves a second start-up. It is safe because the parent has no threads and no solver.
CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
# How long a spec has to hand in its bounds after Ctrl-C.
GRACE_SECONDS = 2


class Worker:
    """The parent's handle on the process."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.connection, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_serve, args=(task, theirs))
        self.process.start()
        theirs.close()

    def give(self, job: Job) -> None:
        self.path, self.start = job.path, time.monotonic()
        self.deadline = self.start + self.task.timeout
        self.interrupted = False
        # The latest valid answer to each query.
        self.answers: dict[str, Answer] = {}
        self.progress: Progress | None = None
        with suppress(ConnectionError):  # If it has died, `collect` will say so.
            self.connection.send(job)

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def collect(self) -> Outcome | None:
        """The outcome, if the spec is over or its time is. Does not wait."""
        try:
            if self.connection.poll():
                if isinstance(message := self.connection.recv(), Outcome):
                    return message
                if isinstance(message, Result):
                    self.stop()
                    return self.task.outcome(message, time.monotonic() - self.start)
                if isinstance(message, Progress):
                    self.progress = message
                else:
                    self.answers[message.name], self.progress = message, None
        except (EOFError, OSError):
            self.process.join(1)
            return self._abandon(_cause_of_death(self.process.exitcode))
        if self.is_late:
            limit = self.task.timeout
            return self._abandon(
                f"The spec was stopped after {limit:g} s. Raise --timeout to give it longer."
            )
        return None

    def interrupt(self) -> None:
        self.interrupted, self.deadline = True, time.monotonic() + GRACE_SECONDS
        # On Windows this call would kill; there the console has sent Ctrl-C to the worker too.
        if os.name == "posix" and self.process.is_alive():
            os.kill(self.process.pid, signal.SIGINT)

    def _abandon(self, cause: str) -> Outcome:
        """Kills the process, and returns a failure with the answers that it had reached."""
        self.stop()
        message = "The spec was interrupted." if self.interrupted else cause
        if self.answers:
            message += " The answers shown are valid, but they are only those that it had reached."
        answers, seconds = tuple(self.answers.values()), time.monotonic() - self.start
        return self.task.ending(self.path, Status.FAILED, message, answers, seconds)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _cause_of_death(code: int | None) -> str:
    if code is None or code >= 0:
        return f"The process that ran this spec ended with code {code}."
    hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
    return (
        f"The process that ran this spec died of signal {-code} ({signal.strsignal(-code)}){hint}."
    )


def _serve(task: Task, connection: Connection) -> None:
    # Solvers write to the descriptors themselves, past `sys.stdout` and `sys.stderr`.
    if task.debug:
        faulthandler.enable(2)
    else:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, _interrupt_once)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    sending = threading.Lock()

    def send(message: object) -> None:
        with sending:  # Progress and a cutoff come from different threads.
            connection.send(message)

    # These mean that the parent has gone, or is about to; `Task.run` reports all else.
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        while True:
            send(task.run(connection.recv(), send))


def _interrupt_once(*_: object) -> None:
    """One Ctrl-C arrives twice: from the terminal, and from the parent."""
    signal.signal(signal.SIGINT, lambda *_: None)
    raise KeyboardInterrupt


def _die_with_parent() -> None:
    CONTEXT.parent_process().join()
    os._exit(1)
