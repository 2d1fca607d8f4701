"""Projects a polyhedron with the Parma Polyhedra Library, as a program of its own.

Importing pplpy replaces the process's signal handlers, and fails off the main thread. So this file
runs in a child process, which reads a request and writes a reply as JSON. It imports nothing of
the package, in order to start quickly.
"""

import json
import sys
from typing import Any

import ppl

# The weights of the unknowns, and then the constant.
Rows = list[list[int]]


class LimitError(Exception):
    """A step would pass one of the limits."""


def project(
    rows: Rows, symbols: int, kept: int, limits: dict[str, int]
) -> tuple[Rows, Rows] | None:
    """The facets and equalities on the first `kept` unknowns, or None if the rows have no point.

    Those after the first `symbols` are the targets.
    """
    size = len(rows[0]) - 1
    polyhedron = ppl.C_Polyhedron(size)
    for *weights, constant in rows:
        polyhedron.add_constraint(ppl.Linear_Expression(weights, constant) >= 0)
    if polyhedron.is_empty():
        return None
    work = 0
    for unknown in map(ppl.Variable, range(size - 1, kept - 1, -1)):
        work += _facets_before(polyhedron, unknown, limits) * len(polyhedron.minimized_generators())
        if work > limits["work"]:
            raise LimitError
        polyhedron.unconstrain(unknown)
    facets, equalities = _constraints(polyhedron, kept, limits)
    if kept - symbols <= 1 and not any(any(row[symbols:-1]) for row in equalities):
        return facets, equalities
    # The least values of all the targets together, and then the greatest.
    facets = []
    for sign in (1, -1):
        side = ppl.C_Polyhedron(polyhedron)
        for unknown in map(ppl.Variable, range(symbols, kept)):
            _facets_before(side, unknown, limits)
            side.add_generator(ppl.ray(sign * unknown))
        more, equalities = _constraints(side, kept, limits)
        facets += more
    return facets, equalities


def _facets_before(polyhedron: Any, unknown: Any, limits: dict[str, int]) -> int:
    """The number of facets. A step cannot be stopped, so its size is judged before it starts."""
    weights = [row.coefficient(unknown) for row in polyhedron.minimized_constraints()]
    pairs = sum(weight > 0 for weight in weights) * sum(weight < 0 for weight in weights)
    if len(weights) > limits["facets"] or pairs > limits["pairs"]:
        raise LimitError
    return len(weights)


def _constraints(polyhedron: Any, kept: int, limits: dict[str, int]) -> tuple[Rows, Rows]:
    found: tuple[Rows, Rows] = [], []
    for row in polyhedron.minimized_constraints():
        vector = (*row.coefficients()[:kept], row.inhomogeneous_term())
        found[row.is_equality()].append(list(map(int, vector)))
    if len(found[0]) > 2 * limits["facets"]:
        raise LimitError
    return found


if __name__ == "__main__":
    try:
        reply = {"too_large": False, "found": project(**json.load(sys.stdin))}
    except LimitError:
        reply = {"too_large": True}
    json.dump(reply, sys.stdout)
