from dataclasses import replace

import numpy as np
import pytest

from causalbound.errors import UndefinedError
from causalbound.identify import evaluate as module
from causalbound.identify.failures import NotIdentifiableError
from causalbound.identify.point import expression_value
from causalbound.identify.query import identify
from causalbound.problem.expression import Arithmetic, Compare, Index, Mean, Probability, Sum, Term
from causalbound.problem.graph import Graph
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING
from tests.identify.models import (
    Model,
    do,
    equal,
    evaluated,
    graph_of,
    joint_table,
    random_effect,
    random_graph,
    variable,
)


@pytest.fixture(params=[0, module.DENSE_ROWS], ids=["rows", "dense"])
def both_routes(request, monkeypatch):
    monkeypatch.setattr(module, "DENSE_ROWS", request.param)


def problem_of(graph, cells, weights):
    variables = {name: variable(name) for name in graph.order}
    return Problem(graph, variables, tables=(joint_table(graph.order, cells, weights),))


def test_a_point_is_never_wrong_when_strata_are_empty(both_routes):
    rng, points, gaps = np.random.default_rng(2), 0, 0
    for _ in range(400):
        graph = random_graph(rng, rng.integers(4, 7), latents=rng.integers(5))
        model = Model.random(rng, graph, positive=False)
        query = random_effect(rng, model.variables, rng.integers(2))
        if point := expression_value(model.problem(), query):
            points += 1
            for _, each in point.choices:
                assert each.value == pytest.approx(model.truth(query), abs=1e-12)
        else:
            gaps += 1
    assert points > 100 and gaps > 100


def test_gradient_agrees_with_differences(both_routes):
    rng, checked = np.random.default_rng(3), 0
    for _ in range(80):
        model = Model.random(rng, random_graph(rng, 5), positive=rng.random() < 0.5, ternary="E")
        mean = Mean(Term("E", (("B", 1),)))
        query = Arithmetic("-", mean, random_effect(rng, model.variables, rng.integers(2)))
        problem = model.problem()
        try:
            expression = identify(problem, query)
            (gradient,) = evaluated(expression, problem).gradients.values()
        except (NotIdentifiableError, UndefinedError):
            continue
        checked += 1
        p = problem.tables[0].weights
        step = p * rng.normal(size=len(p))
        step -= p * step.sum()
        tables = (replace(problem.tables[0], weights=p + sign * 1e-6 * step) for sign in (1, -1))
        up, down = (evaluated(expression, replace(problem, tables=(t,))).value for t in tables)
        assert gradient @ step == pytest.approx((up - down) / 2e-6, abs=1e-7)
    assert checked > 25


def test_a_zero_difference_keeps_its_gradient(both_routes):
    z = Index("z", "Z")
    arms = (Probability(equal({"Y": 1}), equal({"X": x, "Z": z})) for x in (1, 0))
    ate = Sum((z,), Arithmetic("*", Arithmetic("-", *arms), Probability(equal({"Z": z}))))
    cells = np.indices((2, 2, 2)).reshape(3, -1).T
    found = evaluated(ate, problem_of(graph_of("ZXY", ""), cells, [1] * 8))
    assert found.value == 0
    assert next(iter(found.gradients.values())) == pytest.approx([1, -1, -1, 1] * 2)


def test_the_empty_stratum_is_named(both_routes):
    graph = graph_of("ZXY", "ZX ZY XY")
    problem = problem_of(graph, [[0, 0, 0], [0, 1, 1], [1, 0, 1]], [1, 1, 1])
    expression = identify(problem, do("Y", 1, X=1))
    with pytest.raises(UndefinedError, match="empty stratum Z = 1, X = 1"):
        evaluated(expression, problem)
    assert expression_value(problem, do("Y", 1, X=1)) is None


def test_zero_over_zero_is_not_a_zero_factor():
    z = Index("z", "Z")
    treated = [Probability(equal(levels | {"X": 1, "Z": z})) for levels in ({"Y": 1}, {})]
    weighted = Arithmetic(
        "/", Arithmetic("*", Probability(equal({"Z": z})), treated[0]), treated[1]
    )
    problem = problem_of(graph_of("ZXY", "ZX ZY XY"), [[0, 1, 1], [1, 0, 1]], [1, 1])
    assert expression_value(problem, Sum((z,), weighted)) is None


def test_the_napkin_takes_a_level_of_z_that_occurs_and_shows_a_broken_constraint():
    graph = graph_of("WZXY", "WZ ZX XY", ["WX", "WY"])
    cells = [[0, 1, 1, 0], [0, 1, 1, 1], [1, 1, 1, 1]]
    assert expression_value(problem_of(graph, cells, [1, 1, 2]), do("Y", 1, X=1)).value == 0.75
    broken = problem_of(graph, [*cells, [0, 0, 1, 0], [1, 0, 1, 0]], [1, 1, 2, 1, 1])
    point = expression_value(broken, do("Y", 1, X=1))
    assert [each.value for _, each in point.choices] == [0, 0.75]


def test_a_condition_that_idc_drops_must_still_occur():
    problem = problem_of(graph_of("CXY", "XY"), [[0, 1, 0], [0, 1, 1]], [1, 1])
    assert expression_value(problem, do("Y", 1, equal({"C": 0}), X=1)).value == 0.5
    assert expression_value(problem, do("Y", 1, equal({"C": 1}), X=1)) is None


def test_a_condition_need_not_be_identified_itself():
    model = Model.random(np.random.default_rng(0), graph_of("XMY", "XM MY", ["XM"]))
    query = do("Y", 1, equal({"M": 0}, {"X": 1}), X=1)
    assert expression_value(model.problem(), query).value == pytest.approx(model.truth(query))


def test_no_point_from_the_joint_model_or_from_columns_with_missing_cells():
    graph = graph_of("XYW", "XY YW")
    problem = problem_of(graph, [[1, 0, MISSING], [1, 1, 0]], [1, 3])
    assert expression_value(problem, do("Y", 1, X=1)).value == 0.75
    assert expression_value(problem, do("W", 0, X=1)) is None
    assert expression_value(replace(problem, model="joint"), do("Y", 1, X=1)) is None


def test_forty_covariates_are_summed_over_the_rows_that_occur():
    rng, names = np.random.default_rng(0), [f"C{n}" for n in range(40)]
    parents = {name: tuple(names[:n]) for n, name in enumerate(names)}
    graph = Graph(parents | {"X": tuple(names), "Y": (*names, "X")})
    strata = rng.integers(2, size=(300, 40))
    cells = [[*stratum, x, y] for stratum in strata for x in (0, 1) for y in (0, 1)]
    counts = rng.integers(1, 9, size=(300, 2, 2))
    expected = counts.sum((1, 2)) @ (counts[:, 1, 1] / counts[:, 1].sum(1)) / counts.sum()
    point = expression_value(problem_of(graph, cells, counts.ravel()), do("Y", 1, X=1))
    assert point.value == pytest.approx(expected)


def test_a_long_chain_is_summed_one_variable_at_a_time():
    names = [f"V{n}" for n in range(60)]
    rows = np.random.default_rng(0).integers(2, size=(500, 60))
    problem = problem_of(graph_of(names, ""), rows, [1] * 500)
    indices = [Index(name.lower(), name) for name in names]
    events = [Compare(Term(index.variable), "=", index) for index in indices]
    body, expected = Probability(events[0]), np.bincount(rows[:, 0]) / 500
    for n in range(1, 60):
        body = Arithmetic("*", Probability(events[n], events[n - 1]), body)
        pairs = np.bincount(2 * rows[:, n - 1] + rows[:, n]).reshape(2, 2)
        expected = expected @ (pairs / pairs.sum(1, keepdims=True))
    chain = Sum(tuple(indices), Arithmetic("*", indices[-1], body))
    assert evaluated(chain, problem).value == pytest.approx(expected[1])
