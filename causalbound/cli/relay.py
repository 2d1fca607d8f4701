"""What a Dask worker runs: a few specs, in a process of their own.

A Dask worker is a daemon, which may not fork, and it cannot kill its threads. This process can do
both, so a spec that crashes or hangs on a cluster costs no more than it does on one machine.
"""

import os
import pickle
import subprocess
import sys
from contextlib import closing, suppress

from causalbound.cli.pool import run_many
from causalbound.cli.task import Outcome


def relay(work: bytes) -> dict[int, Outcome]:
    """The outcomes, by position, of a pickled task and its jobs."""
    from distributed import get_worker

    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    finished: dict[int, Outcome] = {}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
    ) as process:
        assert process.stdin and process.stdout
        process.stdin.write(work)
        process.stdin.close()
        with suppress(EOFError):
            while state.state != "cancelled":
                finished.update(pickle.load(process.stdout))
    return finished


def _main() -> None:
    task, jobs = pickle.load(sys.stdin.buffer)
    # News goes out at every tick, so a reader that has died or given up soon ends this too.
    with suppress(BrokenPipeError), closing(run_many(task, jobs, processes=1)) as news:
        for item in news:
            pickle.dump(item.finished, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    _main()
