"""Results as strict JSON, one line each."""

import json
import math
from typing import Any

from causalbound.report.numbers import LARGEST_EXACT, whole
from causalbound.results.records import nested


def plain(value: Any) -> Any:
    """The value as lists, dicts and scalars that any JSON reader takes without loss."""
    return nested(value, _strict)


def line(data: Any) -> str:
    return json.dumps(data, allow_nan=False) + "\n"


def _strict(number: float) -> float | str | None:
    if isinstance(number, int):
        return number if abs(number) <= LARGEST_EXACT else whole(number)
    return float(number) + 0.0 if math.isfinite(number) else None  # Adding zero mends -0.0.
