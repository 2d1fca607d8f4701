"""Bounds in bulk against the same spec compiled and solved afresh for each draw."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from causalbound.errors import FalsifiedError
from causalbound.model.evidence import gather
from causalbound.solve.bulk import Bulk
from causalbound.solve.clock import Clock
from causalbound.solve.polytope import InfeasibleError
from causalbound.spec import read
from causalbound.statistics.fit import compiled

IV = "Z -> X -> Y; X <-> Y"
CASES = {
    "constant costs": (IV, "ZXY", "ATE(X, Y)", []),
    "costs move": (IV, "ZXY", "ATT(X, Y)", []),
    "ratio": (IV, "ZXY", "RR(X, Y)", []),
    "ratio that may lose its denominator": (IV, "ZXY", "LATE(Z, X, Y)", []),
    "unbounded ratio": (IV, "ZXY", "E[Y(X=1)] / PNS(X, Y)", []),
    "negative denominator": (IV, "ZXY", "E[Y(X=1)] / (E[Y(X=0)] - 2)", []),
    "matrix moves": (IV, "ZXY", "ATE(X, Y)", ["ATT(X, Y) >= 0"]),
    "some draws fit no model": (IV, "ZXY", "ATE(X, Y)", ["X(Z=1) >= X(Z=0)"]),
    "strata": (f"{IV}; C -> X; C -> Y", "CZXY", "ATE(X, Y)", []),
    "identified": ("Z -> X -> Y; Z -> Y", "ZXY", "ATE(X, Y)", []),
}


def afresh(problem, weights):
    problem = replace(problem, tables=(replace(problem.tables[0], weights=weights),))
    try:
        model = compiled(gather(problem), "diagram", Clock())
        found = model.solver.interval(model.program(problem.queries[0]), Clock())
    except (InfeasibleError, FalsifiedError):
        return np.nan, np.nan
    return found.lower.outer, found.upper.outer


@pytest.mark.parametrize("case", CASES)
def test_each_draw_has_the_bounds_of_its_own_program(case):
    graph, names, query, assume = CASES[case]
    cells = itertools.product((0, 1), repeat=len(names))
    rows = [dict(zip(names, cell, strict=True), count=5) for cell in cells]
    problem = read({"graph": graph, "data": rows, "query": query, "assume": assume})
    program = compiled(gather(problem), "diagram", Clock()).program(problem.queries[0])
    weights = np.random.default_rng(1).gamma(1.5, size=(len(rows), 400))

    lower, upper = Bulk(program).ranges({problem.tables[0]: weights})

    checked = range(0, 400, 16)
    expected = np.array([afresh(problem, weights[:, draw]) for draw in checked])
    assert not np.isnan(expected).all()
    np.testing.assert_allclose(np.c_[lower, upper][checked], expected, atol=1e-8)
