"""Proofs and witnesses, read from the JSON and checked without a solver."""

import copy
import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import causalbound
from causalbound.problem.expression import And, Compare, Parameter, Term
from causalbound.report.jsonl import line, plain
from causalbound.report.page import page
from causalbound.report.screen import Screen
from causalbound.spec import read
from tests.bound.studies import random_model, random_spec
from tests.bound.test_known_answers import BOW, INSTRUMENT, instrument_table, rows
from tests.symbolic import checker

SPECS = Path(__file__).parents[2] / "specs"


def explained(spec, **options):
    return json.loads(line(plain(causalbound.bound(spec, explain=True, time_limit=600, **options))))


def assert_fits(model, problem):
    for assumed in problem.assumptions:
        assert model.mass @ ~model.truth(assumed.event) < 1e-9
    for said in problem.statements:
        is_named = isinstance(said.right, Parameter)
        limit = problem.parameters[said.right.name] if is_named else model.truth(said.right)
        excess = model.truth(said.left) - limit
        assert {"=": abs(excess), "<=": excess, ">=": -excess}[said.relation] < 1e-6
    for table in problem.tables:
        for cell, weight in zip(table.cells.tolist(), table.weights, strict=True):
            world = tuple(sorted(zip(table.arms, cell, strict=False)))
            terms = [Term(t.variable, t.settings or world) for t in table.columns]
            parts = [Compare(t, "=", level) for t, level in zip(terms, cell, strict=True)]
            given = parts[len(table.arms) : table.conditions]
            stratum = (table.cells[:, : table.conditions] == cell[: table.conditions]).all(axis=1)
            above, below = (model.mass @ model.truth(And(tuple(p))) for p in (parts, given))
            assert above / below == pytest.approx(weight / table.weights[stratum].sum(), abs=1e-6)


def check(spec, **options):
    """Returns how many proofs and witnesses were checked."""
    problem, rng, count = read(spec), np.random.default_rng(0), 0
    for query, answer in zip(problem.queries, explained(spec, **options)["queries"], strict=True):
        for side, sign in (("lower", 1), ("upper", -1)) if answer["explain"] else ():
            responses, reason = answer["explain"]["responses"], answer["explain"][side]
            if certificate := (reason["proof"] or {}).get("certificate"):
                assert checker.proven(certificate, answer[side], sign, responses, problem.variables)
                count += 1
            if (witness := reason["witness"]) and not witness["limit"]:
                model = checker.model_of(witness, responses, problem, rng)
                assert model.mass.sum() == pytest.approx(1)
                assert_fits(model, problem)
                assert model.truth(query.quantity) == pytest.approx(witness["value"], abs=1e-6)
                if answer["sharp"]:
                    assert witness["value"] == pytest.approx(answer[side], abs=2e-6)
                count += 1
    return count


@pytest.mark.parametrize("method", ["diagram", "quotient", "full"])
@pytest.mark.parametrize("name", ["vitamin_a", "cholestyramine", "necessity", "mediation"])
def test_the_examples_check_out(name, method):
    assert check(SPECS / f"{name}.yaml", method=method) >= 4


@pytest.mark.parametrize("first", range(0, 60, 10))
def test_random_specs_check_out(first):
    rngs = map(np.random.default_rng, range(first, first + 10))
    assert sum(check(random_spec(rng, random_model(rng))) for rng in rngs) >= 10


def test_the_checker_refuses_a_narrower_bound_and_a_changed_multiplier():
    spec = SPECS / "vitamin_a.yaml"
    explanation = explained(spec)["queries"][0]["explain"]
    certificate, bound = explanation["lower"]["proof"]["certificate"], explanation["lower"]["bound"]
    rest = 1, explanation["responses"], read(spec).variables
    forged = copy.deepcopy(certificate)
    forged["constraints"][0]["multiplier"] += 0.1
    assert checker.proven(certificate, bound, *rest)
    assert not checker.proven(certificate, bound + 1e-4, *rest)
    assert not checker.proven(forged, bound, *rest)


@pytest.mark.skipif(find_spec("ppl") is None, reason="pplpy is not installed")
def test_empty_cells_do_not_hide_the_general_term():
    explanation = causalbound.bound(SPECS / "vitamin_a.yaml", explain=True)["ate"].explain
    terms = causalbound.formula(SPECS / "vitamin_a.yaml")["ate"]
    assert explanation.lower.proof.general
    assert explanation.lower.proof.expression in terms.lower_terms
    assert explanation.upper.proof.expression in terms.upper_terms


@pytest.mark.parametrize("seed", range(5))
def test_a_proof_pasted_back_gives_the_bound(seed):
    table = instrument_table(np.random.default_rng(seed), 4) / 4
    spec = {"graph": INSTRUMENT, "variables": {"Z": 4}, "data": rows("ZXY", table, "prob")}
    found = causalbound.bound({**spec, "query": "ATE(X, Y)"}, explain=True)["query"]
    for reason in (found.explain.lower, found.explain.upper):
        pasted = causalbound.bound({**spec, "query": reason.proof.expression})["query"]
        assert pasted.lower == pytest.approx(reason.bound, abs=1e-9)


def test_an_assumption_binds_at_one_end_only():
    spec = {"graph": BOW, "data": rows("XY", [[30, 20], [10, 40]]), "query": "ATE(X, Y)"}
    found = causalbound.bound({**spec, "assume": ["Y(X=1) >= Y(X=0)"]}, explain=True)["query"]
    (lower,), (upper,) = found.explain.lower.assumptions, found.explain.upper.assumptions
    assert (lower.binds, upper.binds) == (True, False)
    assert lower.without == pytest.approx(-0.3)


def reasons(spec):
    return causalbound.bound(spec, explain=True, estimator="plug-in")["query"].explain


def test_a_named_assumption_is_dropped_and_shown_as_one():
    spec = {"graph": BOW, "data": rows("XY", [[30, 20], [10, 40]]), "query": "ATE(X, Y)"}
    (role,) = reasons({**spec, "assume": ["MSM(X, Y, 2)"]}).lower.assumptions
    assert role.binds and role.without == pytest.approx(-0.3)


def test_a_prevalence_binds_although_it_is_part_of_a_table():
    cases = {"distribution": "P(X | Y)", "data": rows("XY", [[30, 20], [10, 40]])}
    spec = {"graph": "X -> Y", "information": [cases, "P(Y = 1) = 0.1"], "query": "ATE(X, Y)"}
    (role,) = reasons(spec).lower.assumptions
    assert role.binds and role.without == pytest.approx(0, abs=1e-5)


def test_the_effect_among_compliers_has_one_proof_which_is_walds_ratio():
    spec = {"graph": INSTRUMENT, "data": rows("ZXY", [[[50, 30], [12, 8]], [[15, 10], [30, 45]]])}
    spec |= {"assume": ["MTR(Z, X)"], "query": "ATE(X, Y | X(Z=1) > X(Z=0))"}
    found = reasons(spec)
    wald = "(P(Y=1 | Z=1) - P(Y=1 | Z=0)) / (P(X=1 | Z=1) - P(X=1 | Z=0))"
    assert found.is_point and found.lower.proof.expression == found.upper.proof.expression == wald
    assert check(spec) == 4


def test_strata_with_one_term_are_grouped_and_coefficients_rounded():
    strong, weak = (
        [[[55, 30], [7, 8]], [[8, 7], [30, 55]]],
        [[[8, 7], [30, 55]], [[55, 30], [7, 8]]],
    )
    data = rows("CZXY", np.array([strong, weak, strong]) * np.reshape([1, 2, 4], (3, 1, 1, 1)))
    spec = {"graph": INSTRUMENT, "covariates": ["C"], "data": data, "query": "ATE(X, Y)"}
    proof = reasons(spec).lower.proof
    assert {each.strata: each.term for each in proof.strata} == {
        ("C=0", "C=2"): "P(X=0, Y=0 | Z=0) + P(X=1, Y=1 | Z=1)",
        ("C=1",): "P(X=1, Y=1 | Z=0) + P(X=0, Y=0 | Z=1)",
    }
    assert "0.1429 " in proof.latex and "0.142857142857 " in proof.expression


@pytest.mark.parametrize("more", [{"query": "P(Y(X=1) > Y(X=0))"}, {"assume": ["MTR(X, Y)"]}])
def test_an_order_among_many_levels_checks_out(more):
    data = rows("XY", [[9, 7, 5, 3, 2, 1, 4], [1, 2, 3, 5, 8, 9, 7]])
    spec = {"graph": BOW, "variables": {"Y": 7}, "data": data, "query": "ATE(X, Y)"}
    assert check(spec | more) == 4


def test_a_proof_names_the_cells_that_no_incomplete_row_can_be_in():
    data = [*rows("XY", [[30, 20], [10, 40]]), {"X": 0, "Y": "NA", "count": 25}]
    found = reasons({"graph": BOW, "data": data, "query": "P(Y(X=1) = 1)"})
    assert found.lower.proof.expression in ("P(X=1, Y=1)", "1 - P(X=0) - P(X=1, Y=0)")
    assert found.lower.bound == pytest.approx(40 / 125)


@pytest.mark.parametrize("width", [50, 80])
def test_a_witness_keeps_its_columns_on_a_narrow_screen(width):
    result, screen = causalbound.bound(SPECS / "influenza.yaml", explain=True), Screen(width)
    lines = screen.draw(page("bound", result, screen, False)).splitlines()
    heads = [k for k, text in enumerate(lines) if text.split()[:1] == ["weight"]]
    assert heads
    for k in heads:
        assert len(lines[k]) <= width
        assert len(lines[k].split()) == len(lines[k + 1].split()) > 1
