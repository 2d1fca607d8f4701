"""Scenarios, and the assumptions that a spec makes by its declarations."""

import pytest

import causalbound
from causalbound.commands import frame
from causalbound.report.page import page
from causalbound.report.screen import Screen
from causalbound.results.base import Answer
from causalbound.results.bound import BoundResult
from causalbound.solve import clock

# Manski's bounds are -0.3 and 0.7; the arms' risks differ by 0.4, which caps the effect under MTS.
SPEC = {
    "graph": "X -> Y; X <-> Y",
    "data": [
        {"X": x, "Y": y, "count": n} for x, y, n in [(0, 0, 30), (0, 1, 20), (1, 0, 10), (1, 1, 40)]
    ],
    "scenarios": {
        "worst case": [],
        "absurd": ["E[Y(X=1)] <= 0.01"],
        "both": ["MTR(X, Y)", "MTS(X, Y)"],
    },
    "query": {"ate": "ATE(X, Y)", "seen": "P(Y = 1)"},
}


def shown(command, result):
    return Screen(100).draw(page(command, result, Screen(100), False))


def test_a_refuted_scenario_does_not_hide_the_others():
    result = causalbound.bound({**SPEC, "expect": ["ate[worst case].lower = -0.3"]})
    assert [each.name for each in result.queries[:3]] == [f"ate[{s}]" for s in SPEC["scenarios"]]
    ends = [end for each in result.queries[:3] for end in (each.lower, each.upper)]
    assert ends == pytest.approx([-0.3, 0.7, None, None, 0, 0.4])
    assert result.status == "falsified" and result.message.startswith("ate[absurd]: ")
    assert [each.status for each in result.scenarios] == ["ok", "falsified", "ok"]
    assert result.scenarios[2].assumptions == ("MTR(X, Y)", "MTS(X, Y)")
    assert result.checks[0].passed and not result.inputs.assumptions
    lines = [" ".join(line.split()) for line in shown("bound", result).splitlines()]
    assert lines[2:5] == [
        "ate: ATE(X, Y)",
        "worst case -0.3 to 0.7 ···━━0━━━━━ sharp",
        "absurd falsified",
    ]
    assert "both: MTR(X, Y); MTS(X, Y)" in lines


def test_other_commands_take_scenarios_in_turn():
    result = causalbound.count({**SPEC, "scenarios": {"free": [], "tied": ["MTR(X, Y)"]}})
    assert result.status == "ok" and result["seen[tied]"].layer == "L1"
    assert shown("count", result).count("Scenario: ") == 2


def test_a_bad_option_is_reported_once():
    result = causalbound.bound(SPEC, significance=2)
    assert result.status == "invalid" and shown("bound", result).count("significance") == 1


def test_scenarios_share_the_tables_and_the_time(monkeypatch):
    now, seen = [0.0], []
    monkeypatch.setattr(clock.time, "monotonic", lambda: now[0])

    def solve(problem, share):
        seen.append((problem.tables[0], share.left))
        now[0] += 10
        return BoundResult(queries=tuple(Answer(name=q.name, query="") for q in problem.queries))

    frame.run_within(60, BoundResult, SPEC, solve)
    assert [left for _, left in seen] == [20, 25, 40]
    assert len({id(table) for table, _ in seen}) == 1


def test_declarations_are_listed_with_the_assumptions():
    rows = [{"X": k % 2, "wage": k, "score": k / 2, "age": k % 3} for k in range(1, 13)]
    spec = {
        "graph": "X -> wage; X -> score",
        "covariates": ["age"],
        "randomized": ["X"],
        "data": rows,
        "variables": {"wage": {"cut": [6]}, "score": {"range": [0, "inf"]}},
        "query": {"effect": "ATE(X, wage)", "share": "P(X = 1)"},
    }

    def solve(problem):
        return BoundResult(queries=tuple(Answer(name=q.name, query="") for q in problem.queries))

    result = frame.run(BoundResult, spec, solve)
    assert sorted(result.inputs.assumptions) == [
        "no covariate affects X (randomized)",
        "score is at least 0",
        "wage is cut at 6, and in a mean its bins count as 0, 1",
    ]
    assert "difference of shares with wage above 6" in result["effect"].notes[0]
    assert not result["share"].notes
