"""The facets that tie some quantities to the data.

The flows of a diagram are a polytope with one facet for each arc. Its projection on the data and
the quantities is found by eliminating the arcs from the leaves up. Each projection on the way has
few facets, where a hull built from the response types passes through very many.
"""

import json
import math
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from causalbound.errors import FailedError, FalsifiedError, InvalidError
from causalbound.symbolic.block import ARCS, TARGETS, ResponseBlock
from causalbound.symbolic.linear import UNIT, Equations, Linear, combine

MAX_STATES = 1_500
MAX_FACETS = 6_000
# Pairs of facets that one elimination compares.
MAX_PAIRS = 10_000_000
# Facets times vertices, summed over the eliminations.
MAX_WORK = 15_000_000


@dataclass(frozen=True)
class Facets:
    """Forms that are never negative, and forms that are zero."""

    inequalities: list[Linear]
    equalities: list[Linear]


def require_library() -> None:
    if find_spec("ppl") is None:
        raise InvalidError("`formula` needs pplpy: pip install 'causalbound[formula]'")


def projection(block: ResponseBlock, targets: list[Linear]) -> Facets:
    """The facets of a block's polytope, projected on the symbols and on some forms of the arcs.

    With any such targets, only the facets that bound one of them are of use.
    """
    if block.states > MAX_STATES:
        raise block.too_large("states", MAX_STATES)
    named = (combine([(1, form), (-1, {TARGETS + k: 1})]) for k, form in enumerate(targets))
    equations = Equations(block.equations.solved.values())
    for form in named:
        equations.add(form)
    limits: list[Linear] = [{ARCS + arc: 1} for arc in range(block.domain.columns)]
    limits.append({UNIT: 1})
    limits += (block.slack(row) for row in block.rows if row.relation != "=")
    limits = [equations.reduce(limit) for limit in limits]
    fixed = [form for key, form in equations.solved.items() if key < ARCS]
    on_targets = [form for form in fixed if max(form) >= TARGETS]
    limits += (combine([(sign, form)]) for form in on_targets for sign in (1, -1))
    keys = sorted({key for limit in limits for key in limit} - {UNIT})
    rows = tuple(dict.fromkeys(_whole(limit, keys) for limit in limits))
    symbols, kept = sum(k < TARGETS for k in keys), sum(k < ARCS for k in keys)
    # Each elimination starts from about a facet for each arc and a vertex for each state.
    is_hopeless = block.domain.columns * block.states * (len(keys) - kept) > MAX_WORK
    if is_hopeless or (reply := _eliminated(rows, symbols, kept))["too_large"]:
        raise block.too_large("facets, or as much work", MAX_FACETS)
    found = reply["found"]
    if found is None or UNIT in equations.solved:
        raise FalsifiedError(
            f"No data can meet the statements and assumptions on {', '.join(block.names)}."
        )
    facets, equalities = ([_form(vector, keys) for vector in part] for part in found)
    return Facets(facets, [*(form for form in fixed if max(form) < TARGETS), *equalities])


def _form(vector: Sequence[int], keys: list[int]) -> Linear:
    pairs = zip((UNIT, *keys), (vector[-1], *vector[:-1]), strict=False)
    return {key: weight for key, weight in pairs if weight}


def _whole(form: Linear, keys: list[int]) -> tuple[int, ...]:
    """A multiple of the form in whole numbers: the weights of the keys, then the constant."""
    scale = math.lcm(*(weight.denominator for weight in form.values()))
    return tuple(int(form.get(key, 0) * scale) for key in (*keys, UNIT))


# The strata of a covariate all ask for the same one.
@lru_cache(maxsize=16)
def _eliminated(rows: tuple[tuple[int, ...], ...], symbols: int, kept: int) -> Any:
    """The reply of `elimination.py`, which runs in a child process."""
    limits = {"facets": MAX_FACETS, "pairs": MAX_PAIRS, "work": MAX_WORK}
    done = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("elimination.py")],
        input=json.dumps({"rows": rows, "symbols": symbols, "kept": kept, "limits": limits}),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise FailedError(f"pplpy stopped with the code {done.returncode}. {done.stderr.strip()}")
    return json.loads(done.stdout)
