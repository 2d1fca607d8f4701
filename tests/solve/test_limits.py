"""Every stage stops at the deadline, and a hopeless size is refused before it is allocated."""

import numpy as np
import pytest

from causalbound import deadline
from causalbound.domains import branching, build
from causalbound.errors import TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import gather
from causalbound.solve.bulk import Bulk
from causalbound.spec import read
from tests.solve.test_engines import program_of, study

PAST = -2 * deadline.GRACE_SECONDS


def test_each_stage_stops_at_the_deadline():
    problem = read(study(0, 4, 3, 3, types=300))
    constraints = Constraints(gather(problem))
    program, (table,) = program_of(study(1, 4, 3, 3, types=300)), problem.tables
    bulk = Bulk(Constraints(gather(problem)).program(problem.queries[0]))
    stages = [
        lambda: gather(problem),
        lambda: constraints.program(problem.queries[0]),
        lambda: build(program, "diagram"),
        lambda: build(program, "quotient"),
        lambda: bulk.ranges({table: np.outer(table.weights, [1.0, 2.0])}),
    ]
    for stage in stages:
        with deadline.time_limit(PAST), pytest.raises(deadline.OutOfTimeError):
            stage()
        stage()


def test_an_inner_limit_cannot_outlast_an_outer_one():
    with deadline.time_limit(PAST), deadline.time_limit(100):
        assert deadline.seconds_left() == 0
    assert deadline.seconds_left() == float("inf")


def test_a_hopeless_diagram_is_refused_while_its_layers_are_small(monkeypatch):
    nodes, sizes = branching._nodes, []

    def counted(rows, *rest):
        sizes.append(rows.unread.size)
        return nodes(rows, *rest)

    monkeypatch.setattr(branching, "_nodes", counted)
    with pytest.raises(TooLargeError):
        build(program_of(study(0, 10, 8, 8, types=500)), "diagram")
    assert max(sizes) < 3_000_000


@pytest.mark.parametrize("shape", [(6, 4, 4), (3, 6, 5), (30, 3, 3)])
def test_random_walks_refuse_no_diagram_that_fits(monkeypatch, shape):
    program = program_of(study(0, *shape, types=300))
    limit = arcs = build(program, "diagram").columns
    monkeypatch.setattr(branching, "_PROBE_FROM", 0.0)
    with monkeypatch.context() as patch:
        patch.setattr(branching, "_is_hopeless", lambda *_: False)
        while True:
            try:
                build(program, "diagram", limit)
                break
            except TooLargeError:
                limit = int(limit * 1.3)
    assert build(program, "diagram", int(1.3 * limit)).columns == arcs


def test_a_table_of_mostly_empty_cells_is_refused():
    data = [{"X": 0, "Y": 0, "prob": 0.5}, {"X": 1, "Y": 1, "prob": 0.5}]
    spec = {"graph": "X -> Y", "variables": {"Y": 90_000}, "data": data, "query": "P(Y(X=1) = 1)"}
    with pytest.raises(TooLargeError, match="empty cells"):
        gather(read(spec))
