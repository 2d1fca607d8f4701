from itertools import combinations

import numpy as np
import pytest

from causalbound.errors import TooLargeError
from causalbound.identify.algorithm import computable
from causalbound.identify.failures import (
    CrossWorldError,
    HedgeError,
    NotIdentifiableError,
    UnmeasuredError,
)
from causalbound.identify.graphs import separated
from causalbound.identify.query import identify
from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Index,
    Mean,
    Not,
    Number,
    Or,
    Probability,
    Sum,
    Term,
    terms,
)
from causalbound.problem.graph import Graph
from causalbound.problem.problem import Problem
from causalbound.problem.text import text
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

NAPKIN = graph_of("WZXY", "WZ ZX XY", ["WX", "WY"])
FRONT_DOOR = graph_of("XMY", "XM MY", ["XY"])
BACK_DOOR = graph_of("ZXY", "ZX ZY XY")


def written(quantity, graph, observed=None):
    variables = {name: variable(name) for name in graph.order}
    tables = (joint_table(observed, [[0] * len(observed)], [1]),) if observed else ()
    return text(identify(Problem(graph, variables, tables=tables), quantity), variables)


@pytest.mark.parametrize(
    ("graph", "expected"),
    [
        (BACK_DOOR, "sum[z in Z](P(Z = z) * P(Y = 1 | Z = z, X = 1))"),
        (
            FRONT_DOOR,
            "sum[m in M](P(M = m | X = 1) * sum[x in X](P(X = x) * P(Y = 1 | X = x, M = m)))",
        ),
        (
            NAPKIN,
            "sum[w in W](P(W = w) * P(X = 1, Y = 1 | W = w, Z = 0)) / "
            "sum[w in W](P(W = w) * P(X = 1 | W = w, Z = 0))",
        ),
    ],
)
def test_textbook_formulas(graph, expected):
    assert written(do("Y", 1, X=1), graph) == expected


@pytest.mark.parametrize("conditions", [0, 1, 2])
def test_expression_equals_the_true_effect(conditions):
    rng, answered = np.random.default_rng(conditions), 0
    for _ in range(150):
        graph = random_graph(rng, rng.integers(4, 7), latents=rng.integers(5))
        model = Model.random(rng, graph, ternary="B")
        query = random_effect(rng, model.variables, conditions)
        names = [name for name in graph.order if rng.random() < 0.9 or name == graph.order[-1]]
        try:
            expression = identify(model.problem(names), query)
        except NotIdentifiableError:
            continue
        answered += 1
        assert not any(term.settings for term in terms(expression))
        value = evaluated(expression, model.problem(names)).value
        assert value == pytest.approx(model.truth(query), abs=1e-12)
    assert answered > 50


def test_id_fails_exactly_when_tians_criterion_does():
    rng, failed = np.random.default_rng(1), 0
    for _ in range(400):
        graph = random_graph(rng, 8, latents=7)
        variables = {name: variable(name) for name in graph.order}
        query = random_effect(rng, variables)
        x = {name for name, _ in terms(query)[0].settings}
        kept = graph.ancestors([term.variable for term in terms(query)], x) - x
        pairs = [(c, t) for c in graph.districts(kept) for t in graph.districts() if c[0] in t]
        try:
            identify(Problem(graph, variables), query)
            assert all(computable(c, t, graph) for c, t in pairs)
        except HedgeError as hedge:
            failed += 1
            assert not all(computable(c, t, graph) for c, t in pairs)
            forest, inner = set(hedge.forest), set(hedge.subforest)
            assert inner < forest and forest & x and inner <= kept
            assert len(graph.districts(forest)) == len(graph.districts(inner)) == 1
    assert 50 < failed < 350


def y(**world):
    return Term("Y", tuple(sorted(world.items())))


Z, X, YI = Index("z", "Z"), Index("x", "X"), Index("level", "Y")
M1 = Term("M", (("X", 1),))


@pytest.mark.parametrize(
    "query",
    [
        Probability(Compare(y(X=1), ">=", 1)),
        Probability(Or((Compare(y(X=1), "=", 2), Not(Compare(M1, "=", 0))))),
        Probability(Compare(y(X=1), ">", M1), Compare(Term("Z"), "!=", 1)),
        Probability(Compare(y(X=1), "=", 1), Compare(Term("Z"), "=", 0)),
        Probability(equal({"Y": 1, "X": 1, "Z": 0}, {"X": 1}), equal({"Z": 0})),
        Probability(equal({"Y": 1, "X": 0}, {"X": 1})),
        Probability(equal({"Y": 1, "Z": 1}, {"X": 1}), equal({"Z": 0})),
        Probability(Compare(y(X=1, M=M1), "=", 1)),
        Mean(Arithmetic("-", y(X=1), y(X=0)), equal({"Z": 2})),
        Mean(Arithmetic("-", y(X=1), Term("Y")), Compare(Term("Z"), "<", 2)),
        Mean(Arithmetic("/", Arithmetic("*", Number(3), y(X=1)), Number(2))),
        Mean(Arithmetic("*", y(X=1), Arithmetic("+", M1, Term("X", (("X", 1),))))),
        Arithmetic("/", Mean(y(X=1)), Mean(y(X=0))),
        Sum((X, Z), Arithmetic("*", Probability(equal({"X": X, "Z": Z})), Mean(y(X=X, Z=Z)))),
        Sum((YI,), Probability(Compare(y(X=0), "<=", YI))),
        Sum((Z,), Mean(Arithmetic("*", Z, y(X=0)), Compare(Term("Z"), "=", Z))),
        Sum((Z,), Probability(Compare(y(X=0), "=", Z))),
    ],
)
def test_events_and_means(query):
    graph = graph_of("ZXMY", "ZX ZY XM MY", ["XY"])
    model = Model.random(np.random.default_rng(0), graph, ternary="ZY")
    value = evaluated(identify(model.problem(), query), model.problem()).value
    assert value == pytest.approx(model.truth(query), abs=1e-12)


@pytest.mark.parametrize(
    "query",
    [
        Probability(And((Compare(y(X=1), "=", 1), Compare(y(X=0), "=", 0)))),
        Probability(Compare(y(X=1), "=", 1), equal({"M": 0})),
        Mean(y(X=0, M=M1)),
        Mean(Arithmetic("*", y(X=1), y(X=0))),
    ],
)
def test_cross_world_queries_say_so(query):
    with pytest.raises(CrossWorldError, match="cross-world"):
        written(query, graph_of("XMY", "XM MY XY", ["MY"]))


def test_variables_that_the_data_leave_out_are_latent():
    with pytest.raises(HedgeError, match=r"\{X, Y\} over \{Y\}"):
        written(do("Y", 1, X=1), BACK_DOOR, "XY")
    with pytest.raises(UnmeasuredError, match="for X"):
        written(do("Y", 1, X=1), BACK_DOOR, "ZY")


def test_indices_avoid_names_and_labels():
    graph = graph_of(["Z", "z", "X", "Y"], "ZX ZY zX zY XY")
    assert "sum[z_2 in Z, z_3 in z]" in written(do("Y", 1, X=1), graph)


def test_separation_agrees_with_networkx():
    import networkx as nx

    rng = np.random.default_rng(0)
    for _ in range(40):
        graph = random_graph(rng, 6, arrows=0.3)
        dag = nx.DiGraph(graph.children)
        dag.add_edges_from((latent, name) for latent in graph.latents for name in latent)
        for a, b in combinations(graph.order, 2):
            given = frozenset(n for n in graph.order if n not in (a, b) and rng.random() < 0.4)
            expected = nx.is_d_separator(dag, a, b, set(given))
            assert separated(graph, frozenset(a), frozenset(b), given) == expected


def test_an_event_with_too_many_cases_is_refused():
    graph = Graph({"X": (), "Y": ("X",)})
    variables = {"X": variable("X"), "Y": variable("Y", 500)}
    with pytest.raises(TooLargeError):
        identify(Problem(graph, variables), Probability(Compare(y(X=1), ">", 3)))
