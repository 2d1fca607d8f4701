"""Cases and controls with a known prevalence, against the joint table that they come from."""

import numpy as np
import pytest

import causalbound
from causalbound.model.scalars import Circuit
from causalbound.plan import Linear, plan
from causalbound.spec import read
from tests.bound.test_known_answers import INSTRUMENT, instrument_table, rows

# P(Z, X, Y).
JOINT = instrument_table(np.random.default_rng(3), 3) * np.array([0.2, 0.3, 0.5])[:, None, None]
ILL = float(JOINT[..., 1].sum())
COUNTS = np.array([[300, 80], [100, 120]])


def instrument(*known, ill=ILL):
    given = rows("ZXY", JOINT / JOINT.sum(axis=(0, 1)), "prob")
    information = [{"distribution": "P(Z, X | Y)", "data": given}, *known]
    spec = {"graph": INSTRUMENT, "information": information, "parameters": {"p": ill}}
    return {**spec, "query": "ATE(X, Y)"}


def smokers(*known):
    cases = {"distribution": "P(X | Y)", "data": rows("XY", COUNTS)}
    return {"graph": "X -> Y", "information": [cases, *known], "query": "ATE(X, Y)"}


def risk_difference(counts, ill):
    joint = counts / counts.sum(axis=0) * [1 - ill, ill]
    return float(np.diff(joint[:, 1] / joint.sum(axis=1))[0])


@pytest.mark.parametrize(
    "known",
    [
        ["P(Y = 1) = p"],
        ["1 - p = P(Y = 0)"],
        ["P(Y = 1) = p", "P(Y = 0) = 1 - p"],
        [{"distribution": "P(Y)", "data": rows("Y", [1 - ILL, ILL], "prob")}],
    ],
)
def test_the_bounds_are_those_of_the_joint_table_and_take_one_lp(known):
    whole = {"graph": INSTRUMENT, "data": rows("ZXY", JOINT, "prob"), "query": "ATE(X, Y)"}
    wanted, found = (causalbound.bound(spec)["query"] for spec in (whole, instrument(*known)))
    assert (found.lower, found.upper) == pytest.approx((wanted.lower, wanted.upper), abs=1e-9)
    problem = read(instrument(*known))
    assert isinstance(plan(problem, problem.queries[0]), Linear)


@pytest.mark.parametrize("other", ["P(Y = 1) = 0.3", "P(Y = 0) = 0.3", "P(Y = 1) >= 0.3"])
def test_a_second_statement_on_the_prevalence_is_not_dropped(other):
    assert causalbound.bound(smokers("P(Y = 1) = 0.1", other)).status == "falsified"


def test_a_sweep_of_the_prevalence_follows_bayes_rule():
    spec = {**smokers("P(Y = 1) = p"), "parameters": {"p": 0.5}}
    swept = causalbound.bound(spec, sweep=("p", [0.01, 0.2]))["query"].sweep
    wanted = [risk_difference(COUNTS, ill) for ill in (0.01, 0.2)]
    assert [step.lower for step in swept] == pytest.approx(wanted)


def test_the_answer_follows_each_sample_and_not_the_sizes_of_the_arms():
    problem = read(smokers({"distribution": "P(Y)", "data": rows("Y", [900, 100])}))
    cases, census = problem.tables
    value = Circuit([plan(problem, problem.queries[0]).program.objective.constant])
    # The cells of P(X | Y) are in the order of Y, then X.
    other = np.array([[500.0, 70], [20, 30]])
    weights = {cases: other.T.ravel(), census: np.array([3.0, 1.0])}
    assert value.evaluate(weights) == pytest.approx([risk_difference(other, 0.25)])
    more_cases = {cases: cases.weights * [1, 1, 7, 7]}
    assert value.evaluate(more_cases) == pytest.approx([risk_difference(COUNTS, 0.1)])
