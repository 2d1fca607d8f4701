"""Specs run on a Dask cluster. Each travels with its data, so workers need not see the files."""

import logging
import math
import pickle
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from importlib import import_module
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from causalbound.cli.pool import TICK_SECONDS, News
from causalbound.cli.relay import relay
from causalbound.cli.task import Job, Outcome, Task
from causalbound.errors import InvalidError, Status
from causalbound.spec import bundle

CONNECT_SECONDS = 10
# How long the cluster may have no worker before the batch gives up.
EMPTY_SECONDS = 300
# Specs go in chunks, since each chunk pays for one start-up.
CHUNK_SPECS = 100
CHUNKS_PER_THREAD = 4


def run_on_cluster(task: Task, paths: Sequence[str], address: str) -> Generator[News]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InvalidError("--scheduler needs Dask: pip install 'causalbound[cluster]'") from None
    # Its errors reach the user as the messages of specs, not as tracebacks in its log.
    logging.disable(logging.ERROR)
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InvalidError(f"No Dask scheduler answers at --scheduler {address}: {error}") from None
    try:
        yield from _run(client, task, paths)
    finally:
        client.close()


def _run(client: Any, task: Task, paths: Sequence[str]) -> Iterator[News]:
    waiting = iter(range(len(paths)))
    unfinished = set(range(len(paths)))
    running: dict[Any, list[int]] = {}
    done: SimpleQueue[Any] = SimpleQueue()
    staffed = time.monotonic()

    def failed(indices: Sequence[int], cause: object) -> dict[int, Outcome]:
        message = f"The cluster gave no result for this spec: {cause}"
        return {index: task.ending(paths[index], Status.FAILED, message) for index in indices}

    while unfinished:
        try:
            if client.status != "running":
                raise OSError("the connection to its scheduler was lost.")
            if threads := sum(client.nthreads().values()):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > EMPTY_SECONDS:
                raise OSError(f"it has had no worker for {EMPTY_SECONDS} s.")
            # Only a few chunks are out at a time, so that not all the data are in memory at once.
            slots = CHUNKS_PER_THREAD * max(threads, 1)
            size = min(CHUNK_SPECS, math.ceil(len(paths) / slots))
            while len(running) < slots and (chunk := list(islice(waiting, size))):
                jobs = [Job(paths[index], bundle(paths[index])) for index in chunk]
                future = client.submit(relay, pickle.dumps((task, jobs)), pure=False)
                running[future] = chunk
                future.add_done_callback(done.put)
        except Exception as error:  # Dask has many errors for a lost scheduler.
            yield News(failed(sorted(unfinished), error))
            return
        finished: dict[int, Outcome] = {}
        for future in _arrivals(done):
            indices = running.pop(future)
            try:
                outcomes, cause = future.result(), "the process that ran it died."
            except Exception as error:  # Dask raises here whatever went wrong on the worker.
                outcomes, cause = {}, f"{type(error).__name__}: {error}"
            finished |= {indices[position]: outcome for position, outcome in outcomes.items()}
            finished |= failed([index for index in indices if index not in finished], cause)
        unfinished -= finished.keys()
        yield News(finished)


def _arrivals(queue: SimpleQueue[Any]) -> list[Any]:
    try:
        first = queue.get(timeout=TICK_SECONDS)
    except Empty:
        return []
    return [first, *(queue.get() for _ in range(queue.qsize()))]
