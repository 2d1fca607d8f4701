"""With this folder on PYTHONPATH, `bound` misbehaves on specs that are named for a fault."""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import causalbound


def bound(source, **options):
    from causalbound.commands import frame
    from causalbound.commands.bound import bound as real
    from causalbound.results.bound import Bound, BoundResult

    fault = Path(getattr(source, "path", source)).stem.rpartition("_")[2]
    marks = Path(os.environ["FAULT_MARKS"])
    so_far = Bound(name="q", query="ATE(X, Y)", lower=-0.5, upper=0.75, sharp=False, inner=(0, 0.5))

    def wait_for(name):
        (marks / f"{os.getpid()}.pid").touch()
        while not (marks / name).exists():
            time.sleep(0.01)

    if fault in ("search", "deaf", "crash") and "progress" in options:
        options["progress"](so_far)
    if fault in ("killed", "crash"):
        os.kill(os.getpid(), signal.SIGKILL)
    elif fault == "raises":
        raise ZeroDivisionError("a fault")
    elif fault == "memory":
        raise MemoryError
    elif fault == "noisy":
        os.write(1, b"Running a solver\n")
        os.write(2, b"Running a solver\n")
    elif fault == "waits":
        wait_for("go")
    elif fault == "deaf":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        wait_for("never")
    elif fault == "search":
        try:
            wait_for("never")
        except KeyboardInterrupt:
            return BoundResult(queries=(so_far,))
    elif fault == "overruns":

        def never_ends(problem):
            options["progress"](replace(so_far, name="ate"))
            wait_for("never")

        frame.run(BoundResult, source, never_ends)
    return real(source, **options)


causalbound.bound = bound
