"""The two ways to write a table with missing cells give the same bounds."""

import pytest

from causalbound.model.constraints import Constraints
from causalbound.model.evidence import gather
from causalbound.model.incomplete import with_free_rows
from causalbound.model.scalars import Circuit
from causalbound.solve.clock import Clock
from causalbound.solve.solver import Solver
from causalbound.spec import read
from tests.bound.test_known_answers import BOW, rows


def test_free_rows_keep_the_worst_case_bounds_and_follow_the_counts():
    lost = [{"X": "NA", "Y": 1, "count": 15}, {"X": 0, "Y": "NA", "count": 10}]
    data = [*rows("XY", [[30, 20], [10, 15]]), *lost]
    problem = read({"graph": BOW, "data": data, "query": "P(Y(X=1) = 1)"})
    evidence, (table,) = with_free_rows(gather(problem)), problem.tables
    solver = Solver(Constraints(evidence))
    found = solver.interval(solver.constraints.program(problem.queries[0]), Clock())
    assert (found.lower.outer, found.upper.outer) == pytest.approx((0.15, 0.9))
    other = table.weights + 1
    shares = Circuit(fact.value for fact in evidence.facts).evaluate({table: other})
    assert shares == pytest.approx(other / other.sum())
