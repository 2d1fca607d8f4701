"""The time limit of a whole run, which any stage can read without being handed a clock.

Searches stop by themselves at the limit, with the bounds that they have. Work that is worth nothing
until it is complete, such as building a diagram, calls `check` as it goes.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from causalbound.errors import TooLargeError

# Work may go on this long past the limit, so that a small problem is solved under any limit.
GRACE_SECONDS = 1.0

_end = ContextVar("end", default=math.inf)


class OutOfTimeError(TooLargeError):
    """The time limit passed during work that has no partial result."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Limits the work that this thread does in the block. An enclosing limit still holds."""
    token = _end.set(min(_end.get(), time.monotonic() + seconds + GRACE_SECONDS))
    try:
        yield
    finally:
        _end.reset(token)


def seconds_left() -> float:
    """The time until the limit and its grace are both spent."""
    return max(_end.get() - time.monotonic(), 0.0)


def check(work: str, seconds_needed: float = 0.0) -> None:
    """Raises OutOfTimeError unless more time is left. `work` ends "the time ran out while"."""
    if _end.get() - time.monotonic() <= seconds_needed:
        raise OutOfTimeError(f"the time ran out while {work}; raise --time-limit")
