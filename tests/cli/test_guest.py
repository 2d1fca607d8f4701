"""The Python functions leave the caller's process as they found it."""

from pathlib import Path

SPECS = Path(__file__).parents[2] / "specs"
# It runs in a process of its own, in which nothing has been imported yet.
PROGRAM = """
import decimal, gc, logging, os, random, signal, sys, threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
import numpy as np

def state():
    return {
        "handlers": [signal.getsignal(each) for each in signal.valid_signals()],
        "streams": [os.fstat(each).st_ino for each in (0, 1, 2)] + [sys.stdout, sys.stderr],
        "environment": dict(os.environ),
        "settings": (gc.get_threshold(), sys.getrecursionlimit(), os.getcwd(), np.geterr()),
        "logging": (logging.root.level, logging.root.manager.disable, logging.root.handlers[:]),
        "random": (random.getstate(), np.random.get_state()[1].tolist()),
        "decimal": decimal.getcontext().prec,
        "threads": threading.active_count(),
    }

before = state()
import causalbound
linear, polynomial = sys.argv[1:]
calls = [
    lambda: causalbound.bound(linear, ci=0.95),
    lambda: causalbound.bound(polynomial),
    lambda: causalbound.bound(polynomial),
    lambda: causalbound.posterior(linear, draws=1000, burn=200),
    *[lambda: causalbound.formula(linear)] * bool(find_spec("ppl")),
]
with ThreadPoolExecutor(len(calls)) as pool:
    results = list(pool.map(lambda call: call(), calls)) + [calls[-1]()]
after = state()
print({each.message for each in results}, [key for key in before if before[key] != after[key]])
"""


def test_calls_from_threads_print_nothing_and_change_nothing(shell):
    specs = [str(SPECS / name) for name in ("vitamin_a.yaml", "selection.yaml")]
    done = shell.run(*specs, program=("-c", PROGRAM))
    assert (done.out, done.err) == ("{None} []\n", "")
