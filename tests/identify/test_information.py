"""Random graphs with random tables: every expression that is found has the model's true value."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from causalbound.arrays import group_rows
from causalbound.identify import calculus
from causalbound.identify.failures import NotIdentifiableError
from causalbound.identify.point import expression_value
from causalbound.identify.query import design, identifications
from causalbound.problem.expression import And, Compare, Mean, Probability, Term
from causalbound.problem.problem import Problem
from causalbound.problem.table import MISSING
from tests.identify.models import (
    Model,
    do,
    equal,
    graph_of,
    joint_table,
    random_effect,
    random_graph,
    variable,
)


def random_table(rng, model):
    """A margin, an experiment or a selected sample, or all three at once."""
    names = rng.permutation(model.graph.order).tolist()
    arms, given = ([names.pop() for _ in range(rng.choice(3, p=[0.55, 0.35, 0.1]))] for _ in "ag")
    outcomes = [name for name in names if rng.random() < 0.8] or names
    fixed = {name: int(rng.integers(2)) for name in arms + given if rng.random() < 0.4}
    return model.table(outcomes, arms, given, fixed)


def random_counterfactual(rng, model):
    names = model.graph.order

    def term(name, depth=0):
        earlier = names[: names.index(name)]
        chosen = [n for n in earlier if rng.random() < 0.3]
        nests = (depth == 0 and rng.random() < 0.3 for _ in chosen)
        levels = (
            term(n, 1) if nest else int(rng.integers(2))
            for n, nest in zip(chosen, nests, strict=True)
        )
        return Term(name, tuple(zip(chosen, levels, strict=True)))

    def event(count):
        terms = (term(name) for name in rng.choice(names, count).tolist())
        return And(tuple(Compare(each, "=", int(rng.integers(2))) for each in terms))

    given = event(rng.integers(3))
    return Mean(term(names[-1]), given) if rng.random() < 0.3 else Probability(event(2), given)


def with_tables(model, *tables):
    return Problem(model.graph, model.variables, tables=tuple(t for t in tables if t.has_numbers))


def checked_method(model, problem, query):
    """The method that identifies the query, once its value is checked. None if there is none."""
    if (found := expression_value(problem, query)) is None:
        return None
    for _, each in found.choices:
        assert each.value == pytest.approx(model.truth(query), abs=1e-9)
    return next(identifications(query, problem, design(problem))).method


def missing_data_tables(model, indicators):
    """The response patterns, and what is seen under each. `indicators` has each variable's."""
    yield model.table(list(indicators.values()))
    for pattern in product((0, 1), repeat=len(indicators)):
        if seen := [name for name, level in zip(indicators, pattern, strict=True) if level]:
            fixed = dict(zip(indicators.values(), pattern, strict=True))
            yield model.table(seen, given=list(fixed), fixed=fixed)


def with_gaps(table):
    """The table of A, B, C and D, where A is seen only if C = 1, and B only if D = 1."""
    cells = table.cells.copy()
    cells[:, :2][cells[:, 2:] == 0] = MISSING
    group, first = group_rows(cells)
    return replace(table, cells=cells[first], weights=np.bincount(group, table.weights))


@pytest.mark.parametrize("positive", [True, False])
def test_effects_from_random_tables(positive, count=150, seed=0):
    rng, methods = np.random.default_rng(seed), Counter()
    for _ in range(count):
        graph = random_graph(rng, 5, arrows=0.4, latents=rng.integers(3))
        model = Model.random(rng, graph, positive, ternary="BE")
        problem = with_tables(model, *(random_table(rng, model) for _ in range(rng.integers(1, 5))))
        for _ in range(2):
            query = random_effect(rng, model.variables, rng.integers(2))
            methods[checked_method(model, problem, query)] += 1
    assert min(methods[name] for name in ("ID", "c-factors", "do-calculus", None)) >= 3


@pytest.mark.parametrize("positive", [True, False])
def test_counterfactuals_from_random_tables(positive, count=120, seed=0):
    rng, methods = np.random.default_rng(seed), Counter()
    for _ in range(count):
        graph = random_graph(rng, 5, latents=rng.integers(3))
        model = Model.random(rng, graph, positive, ternary="BE")
        tables = [random_table(rng, model) for _ in range(rng.integers(3))]
        problem = with_tables(model, *tables, *[model.table()] * (rng.random() < 0.7))
        for _ in range(3):
            methods[checked_method(model, problem, random_counterfactual(rng, model))] += 1
    assert min(methods[name] for name in ("c-factors", None)) >= 10


@pytest.mark.parametrize("positive", [True, False])
def test_missing_data_graphs(positive, count=50, seed=0):
    rng, methods = np.random.default_rng(seed), Counter()
    for _ in range(count):
        model = Model.random(rng, random_graph(rng, 4, 0.4, rng.integers(3)), positive, "A")
        problem = with_tables(model, *missing_data_tables(model, {"A": "C", "B": "D"}))
        one_file = with_tables(model, with_gaps(model.table()))
        for query in (Probability(equal({"A": 1, "B": 1})), do("B", 1, A=0), Mean(Term("A"))):
            method, by_file = (checked_method(model, each, query) for each in (problem, one_file))
            assert not positive or bool(method) == bool(by_file)
            methods[method] += 1
    assert methods["do-calculus"] >= 10 and methods[None] >= 10


def test_the_search_finds_all_that_id_does():
    rng, answered = np.random.default_rng(0), 0
    for _ in range(60):
        model = Model.random(rng, random_graph(rng, 5, latents=rng.integers(1, 5)))
        problem, query = model.problem(), random_effect(rng, model.variables, rng.integers(2))
        sizes = dict.fromkeys(model.variables, 2)
        search = calculus.Derivations(model.graph, design(problem), sizes)
        world = query.event.events[0].left.settings
        sets = ([part.left.variable for part in side.events] for side in (query.event, query.given))
        outcomes, conditions = map(frozenset, sets)
        effect = calculus.Effect(outcomes, frozenset(dict(world)), conditions)
        is_identified = expression_value(problem, query) is not None
        assert search.is_exhausted and (search.formula(effect, {}) is not None) == is_identified
        answered += is_identified
    assert 20 < answered < 55


def test_each_variable_may_decide_whether_the_other_is_seen():
    model = Model.random(np.random.default_rng(0), graph_of("XYRS", "XY XS YR"))
    problem = with_tables(model, *missing_data_tables(model, {"X": "R", "Y": "S"}))
    assert checked_method(model, problem, Probability(equal({"X": 1, "Y": 1}))) == "do-calculus"


def test_both_conditionals_give_the_joint_distribution():
    model = Model.random(np.random.default_rng(0), graph_of("XY", "XY"), ternary="Y")
    problem = with_tables(model, model.table("X", given="Y"), model.table("Y", given="X"))
    assert checked_method(model, problem, Probability(equal({"Y": 2}))) == "do-calculus"


@pytest.mark.parametrize(("ternary", "method"), [("Y", "c-factors"), ("X", None)])
def test_a_trial_and_a_survey_give_the_effect_on_the_treated_if_x_is_binary(ternary, method):
    graph = graph_of("CXMY", "CX CY XM MY XY", ["XY"])
    model = Model.random(np.random.default_rng(0), graph, ternary=ternary)
    problem = with_tables(model, model.table(), model.table("CMY", arms="X"))
    assert checked_method(model, problem, do("Y", 1, equal({"X": 1}), X=0)) == method


def test_a_treatment_changes_who_is_selected():
    model = Model.random(np.random.default_rng(0), graph_of("XYS", "XS YS"))
    problem = with_tables(model, model.table("XY", given="S", fixed={"S": 1}))
    query = do("Y", 1, equal({"S": 1}, {"X": 1}), X=1)
    assert checked_method(model, problem, query) == "do-calculus"


def test_a_population_is_not_taken_for_another():
    model = Model.random(np.random.default_rng(0), graph_of("TZXY", "TZ ZY XY", ["XY"]))
    trial = model.table("ZY", arms="X", given="T", fixed={"T": 1})
    census = model.table("Z", given="T", fixed={"T": 0})
    query = do("Y", 1, equal({"T": 0}), X=1)
    assert checked_method(model, with_tables(model, trial), query) is None
    assert checked_method(model, with_tables(model, trial, census), query) == "c-factors"


def test_selection_on_many_covariates_needs_no_search():
    covariates = "ABCDEFGHIJ"
    arrows = " ".join(f"{c}X {c}Y {c}S" for c in covariates)
    graph = graph_of(covariates + "SXY", arrows + " XY")
    variables = {name: variable(name) for name in graph.order}
    sample, census = (empty_table(*t) for t in ((covariates + "XY", "S"), (covariates, "")))
    for query, tables, method in (
        (do("Y", 1, equal({"S": 1}), X=1), (sample,), "ID"),
        (do("Y", 1, X=1), (sample, census), "c-factors"),
    ):
        problem = Problem(graph, variables, tables=tables)
        assert next(identifications(query, problem, design(problem))).method == method
    problem = Problem(graph, variables, tables=(sample,))
    with pytest.raises(NotIdentifiableError, match="reached its limit"):
        next(identifications(do("Y", 1, X=1), problem, design(problem)))


def empty_table(outcomes, given):
    names = given + outcomes
    table = joint_table(names, np.zeros((0, len(names))), [], len(given))
    return replace(table, fixed=dict.fromkeys(range(len(given)), 1))
