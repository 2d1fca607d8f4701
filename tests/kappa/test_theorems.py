"""The results of Gordon, Kumar, Schulman and Srivastava (2021), on random models."""

from dataclasses import replace
from math import comb, sqrt

import highspy
import numpy as np
import pytest

from causalbound import kappa
from causalbound.errors import Location
from causalbound.identify.query import identify
from causalbound.problem.problem import Query
from causalbound.spec import read
from causalbound.statistics.kappa.analysis import KappaAnalysis
from causalbound.statistics.kappa.exact import conditioning
from tests.identify.models import Model, evaluated, random_effect, random_graph


def by_linear_program(probabilities, gradient, value, strata):
    """Equation 11, with one constraint for each stratum."""
    solver = highspy.Highs()
    solver.silent()
    moves = solver.addVariables(len(gradient), lb=-1, ub=1)
    for stratum in set(strata):
        solver.addConstr((moves * probabilities * (strata == stratum)).sum() == 0)
    solver.maximize((moves * probabilities * gradient).sum())
    return solver.getObjectiveValue() / abs(value)


def random_answers(seed, count, positive=True):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        graph = random_graph(rng, rng.integers(3, 7), latents=rng.integers(4))
        model = Model.random(rng, graph, positive, ternary="B")
        quantity = random_effect(rng, model.variables, rng.integers(3) // 2)
        answer = KappaAnalysis(model.problem()).answer(Query("q", "", Location("test"), quantity))
        if answer.value is not None:
            yield model, quantity, answer


@pytest.mark.parametrize("positive", [True, False])
def test_every_equivalent_gives_the_true_effect(positive):
    forms = set()
    for model, quantity, answer in random_answers(0, 250, positive):
        forms |= {each.form for each in answer.alternatives}
        for each in answer.alternatives:
            if not each.message:
                assert each.value == pytest.approx(model.truth(quantity), abs=1e-12), each
        assert not any("refute" in note for note in answer.notes)
    assert len(forms - {"as written", "multipliers"}) == 7


def test_kappa_is_the_optimum_of_equation_11_and_below_its_three_bounds():
    bounded = 0
    for model, quantity, answer in random_answers(1, 60):
        found = evaluated(identify(model.problem(), quantity), model.problem())
        ((table, gradient),) = found.gradients.items()
        optimum = by_linear_program(table.probabilities, gradient, found.value, table.strata)
        assert answer.kappa == pytest.approx(optimum, rel=1e-5)
        assert answer.kappa <= min(answer.variance_bound, answer.rule_bound) + 1e-12
        assert answer.rule_bound <= (answer.component_bound or np.inf)
        bounded += answer.component_bound is not None
        kappas = [each.kappa for each in answer.alternatives]
        assert kappas == pytest.approx(sorted(kappas))
    assert bounded > 20


def test_strata_err_separately():
    rng = np.random.default_rng(0)
    for _ in range(20):
        strata = rng.permutation(np.arange(20) % 3)
        weights, gradient = rng.random(20), rng.normal(size=20).round(1)
        probabilities = weights / np.bincount(strata, weights)[strata]
        found = conditioning(probabilities, gradient, -2.0, strata)
        assert found.kappa == pytest.approx(by_linear_program(probabilities, gradient, 2, strata))
        assert found.sensitivity <= np.sqrt(found.variances).sum()


@pytest.mark.parametrize("n", [1, 3, 4, 6])
def test_theorem_7_on_the_uniform_distribution(n):
    names = [f"{letter}{i}" for letter in "SX" for i in range(n)]
    cells = np.indices([2] * 2 * n).reshape(2 * n, -1).T.tolist()
    s, x = (", ".join(f"{name} = 0" for name in part) for part in (names[:n], names[n:]))
    spec = {
        "graph": [*(f"S{i} -> X{i}" for i in range(n)), " <-> ".join(names[:n])],
        "data": [dict(zip(names, cell, strict=True), count=1) for cell in cells],
        "query": f"P({x} | do({s}))",
    }
    answer = kappa(spec)["query"]
    # Equation 20, where the sum of the D_i is a binomial on 2n fair trials, less n.
    assert answer.kappa == pytest.approx(2 * n * comb(2 * n, n) / 4**n)
    assert sqrt(n) - 1e-9 <= answer.kappa <= answer.variance_bound == pytest.approx(sqrt(2 * n))
    assert answer.rule_bound == 2 * n
    best = answer.alternatives[answer.best_conditioned]
    assert best.expression.count("P(") == 1
    assert best.kappa == pytest.approx(2 - 2 ** (1 - n))
    assert answer.alternatives[answer.best_estimated].form == "ID"


def test_standard_error_matches_resampling():
    problem = read("specs/front_door.yaml")
    table = replace(problem.tables[0], weights=problem.tables[0].weights * 20)
    query, rng = problem.queries[0], np.random.default_rng(0)
    analysis = KappaAnalysis(replace(problem, tables=(table,)))
    expression = identify(problem, query.quantity)
    draws = rng.multinomial(table.size, table.weights / table.size, 500).astype(float)
    resampled = (replace(problem, tables=(replace(table, weights=draw),)) for draw in draws)
    spread = np.std([evaluated(expression, each).value for each in resampled])
    assert analysis.answer(query).standard_error == pytest.approx(spread, rel=0.1)
