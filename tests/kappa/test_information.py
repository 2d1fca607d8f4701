"""`kappa` on experiments, several tables, assumptions and numeric outcomes."""

from dataclasses import replace
from math import log, sqrt

import numpy as np
import pytest

from causalbound import Status, bound, kappa
from causalbound.errors import Location
from causalbound.plan.identified import by_expression
from causalbound.problem.problem import Query
from causalbound.solve.clock import Clock
from causalbound.spec import read
from causalbound.statistics.kappa import verdict
from tests.identify.models import Model, do, equal, graph_of
from tests.identify.test_information import missing_data_tables, with_tables
from tests.kappa.test_theorems import by_linear_program


def counts(distribution, names, numbers):
    cells = np.indices([2] * len(names)).reshape(len(names), -1).T.tolist()
    rows = [
        dict(zip(names, cell, strict=True), count=n) for cell, n in zip(cells, numbers, strict=True)
    ]
    return {"distribution": distribution, "data": [row for row in rows if row["count"]]}


def ask(graph, information, query, **keys):
    return kappa({"graph": graph, "information": information, "query": query, **keys}).queries[0]


TRANSPORT = "T -> Z -> Y; X -> Y; X <-> Y"
TRIAL = [40, 10, 30, 20, 20, 30, 5, 45]
TARGET = [300, 700]
INSTRUMENT = "Z -> X -> Y; X <-> Y"
CASES_AND_CONTROLS = counts("P(X | Y)", "YX", [300, 100, 80, 120])


def transported(trial=TRIAL, target=TARGET, query="P(Y = 1 | do(X = 1), T = 0)"):
    tables = [counts("P(Z, Y | do(X), T=1)", "XZY", trial), counts("P(Z | T=0)", "Z", target)]
    return ask(TRANSPORT, tables, query)


def test_each_table_has_its_share_of_the_numerical_derivative():
    answer = transported()
    assert answer.value == pytest.approx(0.3 * 0.6 + 0.7 * 0.9)
    weights, parts = np.array(TRIAL + TARGET) * 10**6, []
    steps = weights + np.eye(10, dtype=int)
    moved = np.array([transported(w[:8].tolist(), w[8:].tolist()).value for w in steps])
    strata = np.array([0] * 4 + [1] * 4 + [2] * 2)
    totals = np.bincount(strata, weights)[strata]
    for own in (strata < 2, strata == 2):
        slopes = ((moved - answer.value) * totals)[own]
        parts.append(by_linear_program((weights / totals)[own], slopes, answer.value, strata[own]))
    assert answer.kappa == pytest.approx(sum(parts), rel=1e-5)
    shares = {each.table: each.share for each in answer.tables}
    assert shares["P(Z | T=0)"] == pytest.approx(parts[1] / sum(parts), rel=1e-5)
    # Two binomial risks in the trial, and one share in the target population.
    variances = [0.3**2 * 0.24 / 50 + 0.7**2 * 0.09 / 50, 0.3**2 * 0.21 / 1000]
    assert answer.standard_error == pytest.approx(sqrt(sum(variances)))
    assert answer.tables[0].variance_share == pytest.approx(variances[0] / sum(variances))


def test_an_expression_in_two_tables_can_be_pasted_back():
    answer = transported()
    pasted = transported(query=answer.expression)
    assert "do(X = 1)" in answer.expression and pasted.form == "as written"
    assert (pasted.value, pasted.kappa) == pytest.approx((answer.value, answer.kappa))


def test_a_selected_sample_is_not_the_population(monkeypatch):
    monkeypatch.setattr(verdict, "SEARCH_SECONDS", 60)
    sample = [counts("P(X, Y | S=1)", "XY", [40, 10, 20, 30])]
    answer = ask("X -> Y -> S", sample, "ATE(X, Y)")
    assert answer.identifiable is False and answer.two_models[0] < answer.two_models[1]
    assert ask("X -> Y -> S", ["P(X, Y | S=1)"], "ATE(X, Y)").identifiable is None
    assert ask("X -> Y; X -> S", sample, "ATE(X, Y)").value == pytest.approx(0.4)


def test_cases_and_controls_give_the_odds_ratio_with_woolfs_error():
    answer = ask("X -> Y", [CASES_AND_CONTROLS], "log(OR(X, Y))")
    assert answer.value == pytest.approx(log(4.5))
    assert answer.standard_error == pytest.approx(sqrt(1 / 300 + 1 / 100 + 1 / 80 + 1 / 120))
    assert answer.expression.startswith("log(") and answer.latex.startswith(r"\log")
    assert not ask("X -> Y; X <-> Y", ["P(X | Y)"], "OR(X, Y)").identifiable


def test_a_stated_prevalence_is_a_table():
    answer = ask("X -> Y", [CASES_AND_CONTROLS, "P(Y = 1) = 0.1"], "P(Y = 1 | do(X = 1))")
    assert answer.value == pytest.approx(0.1 * 0.6 / (0.1 * 0.6 + 0.9 * 0.25))
    assert len(answer.tables) == 2 and not answer.notes
    assert not ask("X -> Y", ["P(X | Y)", "P(Y = 1) <= 0.1"], "ATE(X, Y)").identifiable


def test_no_defiers_give_walds_ratio():
    table = [counts("P(X, Y | Z)", "ZXY", [50, 30, 8, 12, 25, 15, 15, 45])]
    answer = ask(INSTRUMENT, table, "LATE(Z, X, Y)", assume=["X(Z=1) >= X(Z=0)"])
    assert (answer.form, answer.value) == ("multipliers", pytest.approx(0.18 / 0.4))
    assert ask(INSTRUMENT, table, "LATE(Z, X, Y)").identifiable is False


def test_kappa_agrees_with_bound_where_empty_cells_fix_the_query():
    table = [counts("P(Z, X, Y)", "ZXY", [60, 40, 0, 0, 30, 10, 12, 48])]
    answer = ask(INSTRUMENT, table, "ATT(X, Y)")
    found = bound({"graph": INSTRUMENT, "information": table, "query": "ATT(X, Y)"}).queries[0]
    assert answer.value == pytest.approx(0.18 / 0.6) == found.lower
    assert "empty cells" in answer.notes[0]


@pytest.mark.parametrize(
    "query",
    [
        "P(Y(X=1) = 1) + P(Y(X=1) = 0)",
        "P(Y(X=1) = 1, M(X=1) = 1) / P(M(X=1) = 1)",
        "P(Y(X=1) = 1 | M(X=1) > 0)",
    ],
)
def test_a_hedge_that_may_cancel_is_no_proof(query):
    assert ask("X -> M -> Y; X <-> M", [], query).identifiable is not False


@pytest.mark.parametrize("query", ["0 / 0", "0 / 0 * P(Y = 1)", "P(Y(X=1) = 1 | X = 0, X = 1)"])
def test_zero_over_zero_is_undefined(query):
    answer = ask("X -> Y", [], query)
    assert (answer.status, answer.identifiable) == (Status.UNDEFINED, None)


@pytest.fixture(scope="module")
def wages():
    rng = np.random.default_rng(0)
    z, u = rng.integers(2, size=400), rng.normal(size=400)
    x = (u + z > 0.5).astype(int)
    return z, x, 2 * x + u + rng.normal(size=400)


def ask_of_rows(graph, columns, query, **keys):
    rows = [dict(zip("ZXYG", map(float, row), strict=False)) for row in zip(*columns, strict=True)]
    return kappa({"graph": graph, "data": rows, "query": query, **keys}).queries[0]


def test_a_numeric_outcome_is_written_in_its_means(wages):
    z, x, y = wages
    graph, arms = "Z -> X -> Y; Z -> Y", [y[(z == level) & (x == 1)] for level in (0, 1)]
    shares = np.bincount(z) / len(z)
    mean, above = (ask_of_rows(graph, wages, q) for q in ("E[Y(X=1)]", "P(Y(X=1) > 2.5)"))
    assert mean.expression == "sum[z in Z](P(Z = z) * E[Y | Z = z, X = 1])"
    assert mean.value == pytest.approx(shares @ [arm.mean() for arm in arms])
    assert above.value == pytest.approx(shares @ [np.mean(arm > 2.5) for arm in arms])
    for answer in (mean, above):
        assert ask_of_rows(graph, wages, answer.expression).kappa == pytest.approx(answer.kappa)
    plain = ask_of_rows(graph, wages, "E[Y]")
    assert plain.sensitivity == pytest.approx(np.abs(y - np.median(y)).mean())
    assert plain.standard_error == pytest.approx(y.std() / 20)


def test_a_numeric_cause_of_the_treatment_is_not_held_at_one_value(wages):
    _, x, y = wages
    for arm in (0, 1):
        answer = ask_of_rows("Z -> X -> Y", (np.arange(400), x, y), f"E[Y(X={arm})]")
        assert answer.value == pytest.approx(y[x == arm].mean())


def test_walds_ratio_of_a_numeric_outcome(wages):
    z, x, y = wages
    answer = ask_of_rows(INSTRUMENT, wages, "LATE(Z, X, Y)", assume=["MTR(Z, X)"])
    assert answer.value == pytest.approx(np.cov(z, y)[0, 1] / np.cov(z, x)[0, 1])
    assert not ask_of_rows(INSTRUMENT, wages, "ATE(X, Y)", assume=["MTR(Z, X)"]).identifiable


def test_copies_of_a_unit_in_one_cluster_add_no_precision(wages):
    thrice = [np.tile(column, 3) for column in (*wages, np.arange(400))]
    answer = ask_of_rows("Z -> X -> Y", thrice, "E[Y]", cluster="G")
    assert answer.standard_error == pytest.approx(wages[2].std(ddof=1) / 20)


def test_a_plan_moves_with_its_tables_as_its_gradient_says():
    rng = np.random.default_rng(0)
    model = Model.random(rng, graph_of("XYRS", "XY XS YR"))
    problem = with_tables(model, *missing_data_tables(model, {"X": "R", "Y": "S"}))
    query = Query("q", "", Location("test"), do("Y", 1, equal({}), X=1))
    napkin = read("specs/napkin.yaml")
    (table,) = napkin.tables
    weights = rng.integers(5, 50, len(table.cells)) * 1.0
    sample = replace(table, weights=weights, is_sample=True, rounding=None)
    for each, asked in ((problem, query), (replace(napkin, tables=(sample,)), napkin.queries[0])):
        found = by_expression(each, asked)
        steps = {t: 1e-7 * t.weights * rng.normal(size=len(t.weights)) for t in each.tables}
        draws = {t: np.column_stack([t.weights, t.weights + step]) for t, step in steps.items()}
        (before, after), _ = found.at(draws, Clock())
        assert before == pytest.approx(found.bounds(Clock()).lower.outer)
        change = sum(slopes @ steps[t] for t, slopes in found.gradient().items())
        assert after - before == pytest.approx(change, rel=1e-4)
    values = [each.value for _, each in found.found.choices]
    assert min(values) < before < max(values)
