"""Formulas against `bound`, and against the published ones."""

import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import product

import numpy as np
import pytest

import causalbound
from causalbound.problem.expression import Term
from causalbound.spec import read
from causalbound.symbolic import projection
from tests.bound.studies import random_model, random_spec, table
from tests.bound.test_known_answers import BOW, INSTRUMENT, instrument_table, rows
from tests.identify.models import Model, graph_of

pytestmark = pytest.mark.skipif(find_spec("ppl") is None, reason="pplpy is not installed")

DESIGNS = {
    "bow": (("XY", "XY", ["XY"]), "ATE(X, Y)"),
    "necessity": (("XY", "XY", ["XY"]), "PN(X, Y)"),
    "instrument": (("ZXY", "ZX XY", ["XY"]), "ATE(X, Y)"),
    "treated": (("ZXY", "ZX XY", ["XY"]), "ATT(X, Y)"),
    "benefit": (("ZXY", "ZX XY", ["XY"]), "PNS(X, Y)"),
    "direct effect": (("XMY", "XM XY MY", ["MY"]), "NDE(X, M, Y)"),
    "covariate": (("CZXY", "CZ CX CY ZX XY", ["XY"]), "ATE(X, Y)"),
    "front door": (("XMY", "XM MY", ["XY"]), "ATE(X, Y)"),
}


def design(levels=2, **more):
    spec = {"graph": INSTRUMENT, "variables": {"Z": levels}, "information": ["P(X, Y | Z)"]}
    return {**spec, "query": "ATE(X, Y)", **more}


def values(model, spec, expressions):
    """Each expression, pasted back as a query and read in the true model."""
    named = {f"q{k}": expression for k, expression in enumerate(expressions)}
    return [model.truth(query.quantity) for query in read({**spec, "query": named}).queries]


@pytest.mark.parametrize("name", DESIGNS)
def test_a_formula_derived_without_data_equals_bound_on_any(name):
    (order, arrows, latents), query = DESIGNS[name]
    edges = [f"{a} -> {b}" for a, b in arrows.split()] + [f"{a} <-> {b}" for a, b in latents]
    spec = {"graph": edges, "query": query}
    found = causalbound.formula({**spec, "information": [f"P({', '.join(order)})"]})["query"]
    for seed in range(5):
        model = Model.random(np.random.default_rng(seed), graph_of(order, arrows, latents))
        known = {**spec, "information": [table(model, list(map(Term, order)))]}
        wanted = causalbound.bound(known)["query"]
        assert max(values(model, spec, found.lower_terms)) == pytest.approx(wanted.lower, abs=1e-9)
        assert min(values(model, spec, found.upper_terms)) == pytest.approx(wanted.upper, abs=1e-9)


@pytest.mark.parametrize("first", range(0, 60, 10))
def test_on_random_specs_the_values_are_those_of_bound(first):
    answered = 0
    for rng in map(np.random.default_rng, range(first, first + 10)):
        spec = random_spec(rng, random_model(rng))
        found = causalbound.formula(spec)["query"]
        assert found.status in ("ok", "too_large", "undefined"), found.message
        if found.status == "ok":
            wanted = causalbound.bound(spec)["query"]
            assert (found.lower, found.upper) == pytest.approx(
                (wanted.lower, wanted.upper), abs=2e-6
            )
            assert wanted.identified or not found.identified
            answered += 1
    assert answered


def test_the_binary_instrument_gives_balke_and_pearls_terms():
    result = causalbound.formula(design())
    terms = result["query"].lower_terms
    assert len(terms) == len(result["query"].upper_terms) == 8
    assert "P(X=0, Y=0 | Z=0) + P(X=1, Y=1 | Z=1) - 1" in terms
    assert sorted(term.count("P(") for term in terms) == [2, 2, 2, 2, 4, 4, 4, 4]
    pearl = {
        frozenset([f"P(X={x}, Y={y} | Z=0)", f"P(X={x}, Y={1 - y} | Z=1)"])
        for x, y in product(range(2), repeat=2)
    }
    assert {frozenset(re.findall(r"P\(.*?\)", each)) for each in result.inequalities} == pearl


def test_no_term_is_redundant():
    """Each of the eight is the only one that binds for some table."""
    rng, alone = np.random.default_rng(0), set()
    terms = causalbound.formula(design())["query"].lower_terms
    for _ in range(3000):
        p = instrument_table(rng)
        read_at = [re.sub(r"P\(X=(.), Y=(.) \| Z=(.)\)", r"p[\3, \1, \2]", t) for t in terms]
        found = np.array([eval(term, {"p": p}) for term in read_at])
        if (found > found.max() - 1e-9).sum() == 1:
            alone.add(found.argmax())
        if len(alone) == len(terms):
            break
    assert len(alone) == len(terms)


@pytest.mark.parametrize("seed", range(10))
def test_the_inequalities_hold_just_when_a_model_fits(seed):
    p = np.random.default_rng(seed).dirichlet([0.7] * 4, 3).reshape(3, 2, 2)
    lines = causalbound.formula(design(3)).inequalities
    read_at = (re.sub(r"P\(X=(.), Y=(.) \| Z=(.)\)", r"p[\3, \1, \2]", line) for line in lines)
    data = [{"distribution": "P(X, Y | Z)", "data": rows("ZXY", p, "prob")}]
    fits = causalbound.bound(design(3, information=data)).status == "ok"
    assert all(eval(line, {"p": p}) for line in read_at) == fits


def test_the_term_that_binds_is_marked():
    spec = {"graph": INSTRUMENT, "data": rows("ZXY", [[[55, 30], [7, 8]], [[8, 7], [30, 55]]])}
    found = causalbound.formula({**spec, "query": "ATE(X, Y)"})["query"]
    (position,) = found.lower_binding
    assert found.lower_terms[position] == "P(X=0, Y=0 | Z=0) + P(X=1, Y=1 | Z=1) - 1"
    assert found.lower == pytest.approx(0.1)


def test_a_parameter_stays_a_symbol():
    spec = {"graph": BOW, "information": ["P(X, Y)"], "parameters": {"harm": 0.1}}
    spec |= {"assume": ["P(Y(X=1) < Y(X=0)) <= harm"], "query": "ATE(X, Y)"}
    assert "-harm" in causalbound.formula(spec)["query"].lower_terms


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (design(query="RR(X, Y)"), "not linear"),
        (design(40), "too many terms"),
        (design(variables={"Z": 4, "X": 4, "Y": 4}, query="ATE(X, Y, 1, 0)"), "too many terms"),
    ],
)
def test_a_refusal_names_its_cause(spec, cause):
    result = causalbound.formula(spec)
    assert result.status == "too_large"
    assert cause in result.message


def test_a_hopeless_projection_is_refused_before_it_starts(monkeypatch):
    monkeypatch.setattr(projection, "_eliminated", None)
    spec = design(variables={"Z": 3, "X": 3, "Y": 3}, query="ATE(X, Y, 1, 0)")
    assert "too many terms" in causalbound.formula(spec).message


def test_it_works_in_a_thread_and_leaves_the_signal_handlers_alone():
    handlers = [signal.getsignal(each) for each in signal.Signals]
    projection._eliminated.cache_clear()
    with ThreadPoolExecutor() as pool:
        assert len(pool.submit(causalbound.formula, design()).result()["query"].lower_terms) == 8
    assert handlers == [signal.getsignal(each) for each in signal.Signals]
    assert "cysignals" not in sys.modules


TRIAL = {"graph": BOW, "data": rows("XY", [[30, 20], [10, 40]])}
SCORES = rows("XY", [[9, 7, 5, 3, 2, 1, 4], [1, 2, 3, 5, 8, 9, 7]])
STRATA = rows("CXY", [[[30, 20], [10, 40]], [[25, 5], [12, 9]]])
CASES = {"distribution": "P(X | Y)", "data": TRIAL["data"]}


@pytest.mark.parametrize(
    "more",
    [
        {"data": SCORES, "variables": {"Y": 7}, "assume": ["MTR(X, Y)"]},
        {"data": STRATA, "covariates": ["C"], "assume": ["MSM(X, Y, 1.5)"]},
        {"data": STRATA, "covariates": ["C"], "assume": ["MTS(X, Y)"]},
        {"graph": "X -> Y", "data": None, "information": [CASES, "P(Y = 1) = 0.1"]},
    ],
)
def test_named_assumptions_and_joined_tables_give_the_values_of_bound(more):
    spec = {k: v for k, v in {**TRIAL, "query": "ATE(X, Y)", **more}.items() if v}
    found, wanted = causalbound.formula(spec)["query"], causalbound.bound(spec)["query"]
    assert (found.lower, found.upper) == pytest.approx((wanted.lower, wanted.upper))
    assert found.identified == wanted.identified


def test_the_terms_of_a_log_are_logs():
    found = causalbound.formula({**TRIAL, "query": "log(P(Y(X=1) = 1))"})["query"]
    assert found.lower_terms == ("log(P(X=1, Y=1))",) and found.lower == pytest.approx(np.log(0.4))


@pytest.mark.parametrize("command", [causalbound.formula, causalbound.count])
def test_numbers_and_quantiles_are_refused(command):
    numeric = command({**TRIAL, "variables": {"Y": "numeric"}, "query": "ATE(X, Y)"})
    assert numeric.status == "invalid" and "Y is numeric" in numeric.message
    assert "quantiles" in command({**TRIAL, "query": "QTE(X, Y, 0.5)"}).message


def test_a_denominator_that_cancels_must_still_have_mass():
    spec = {"graph": BOW, "data": rows("XY", [[30, 20], [10, 0]]), "query": "PN(X, Y)"}
    assert causalbound.formula(spec).status == "undefined"
