"""`bound --compare`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import causalbound
from causalbound.report.page import page
from causalbound.report.screen import Screen
from causalbound.solve.interval import End
from causalbound.statistics import compare
from tests.bound.studies import random_model, random_spec

SPECS = Path(__file__).parents[2] / "specs"


def compared(spec):
    result = causalbound.bound(spec, compare=True)
    assert result.status == "ok", result.message
    return result.queries[0].compare


def ends(run):
    return pytest.approx((run.lower, run.upper), abs=1e-6)


def test_the_shortcuts_cost_much_on_an_instrument():
    found = compared(SPECS / "vitamin_a.yaml")
    assert all(
        ends(run) == (-0.194623, 0.005394) for run in (found.full, found.quotient, found.diagram)
    )
    # With one latent the instrument says nothing, which leaves the natural bounds.
    lower = (9663 + 74 + 34) / 23682 - 1
    assert ends(found.joint) == (lower, lower + 1) and ends(found.query_only) == (-1, 1)
    assert found.query_only.widening == pytest.approx(1.8, abs=1e-4)


def test_query_only_keeps_the_constraints_that_it_can_express():
    found = compared(SPECS / "paper/marginals.yaml")
    assert (found.full.columns, found.quotient.columns) == (128, 8)
    assert ends(found.query_only) == (0.3, 0.9) and found.query_only.widening == 0


def test_a_method_that_is_too_large_is_skipped():
    result = causalbound.bound(
        {"graph": "X -> Y; X <-> Y", "variables": {"X": 30, "Y": 2}, "query": "ATE(X, Y, 1, 0)"},
        compare=True,
    )
    found = result["query"].compare
    assert result.status == "ok" and found.full is None and ends(found.quotient) == (-1, 1)
    assert "skipped" in Screen().draw(page("bound", result, Screen(), False))


def test_disagreement_is_a_failure(monkeypatch):
    exact = compare._exact

    def faulty(method, *rest):
        found = exact(method, *rest)
        return replace(found, lower=End(-0.19, -0.19)) if method == "quotient" else found

    monkeypatch.setattr(compare, "_exact", faulty)
    result = causalbound.bound(SPECS / "vitamin_a.yaml", compare=True)
    assert result.status.exit_code == 4 and "disagree" in result["ate"].message


@pytest.mark.parametrize("seed", range(15))
def test_methods_agree_and_shortcuts_only_widen(seed):
    rng = np.random.default_rng(seed)
    spec = {**random_spec(rng, random_model(rng, 300)), "model": "joint"}
    answer = causalbound.bound(spec, compare=True)["query"]
    assert answer.status in ("ok", "undefined"), answer.message
    if found := answer.compare:
        assert all(ends(run) == (answer.lower, answer.upper) for run in (found.full, found.joint))
        assert (
            found.query_only.lower - 1e-6
            <= answer.lower
            <= answer.upper
            <= found.query_only.upper + 1e-6
        )
