import json
import subprocess
import sys

import pytest

from causalbound import Status, kappa

BACK_DOOR = "Z -> X -> Y; Z -> Y"
COUNTS = [30, 10, 5, 15, 8, 12, 20, 60]
ROWS = [{"Z": n // 4, "X": n // 2 % 2, "Y": n % 2, "count": c} for n, c in enumerate(COUNTS)]


def ask(query="P(Y = 1 | do(X = 1))", graph=BACK_DOOR, **keys):
    data = {} if "information" in keys else {"data": ROWS}
    return kappa({"graph": graph, "query": query, **data, **keys}).queries[0]


def table(distribution, rows=ROWS):
    return [{"distribution": distribution, "data": rows}]


@pytest.mark.parametrize("spec", ["napkin", "front_door", "m_4"])
def test_shipped_specs_meet_their_expectations(spec):
    result = kappa(f"specs/{spec}.yaml")
    assert result.status is Status.OK
    assert result.checks


@pytest.mark.parametrize(
    "query", ["ATE(X, Y)", "RR(X, Y)", "P(Y = 1 or Z = 1 | do(X = 0))", "E[Y * Z | do(X = 1)]"]
)
@pytest.mark.parametrize("graph", [BACK_DOOR, "X -> Z -> Y; X <-> Y"])
def test_every_expression_can_be_pasted_back(graph, query):
    for each in ask(query, graph).alternatives:
        pasted = ask(each.expression, graph)
        assert pasted.form == "as written"
        assert (pasted.value, pasted.kappa) == pytest.approx((each.value, each.kappa))


def test_awkward_names_and_labels_can_be_pasted_back():
    rows = [
        {"age band": ["z", "in"][r["Z"]], "X": r["X"], "OR": r["Y"], "count": r["count"]}
        for r in ROWS
    ]
    keys = {
        "graph": '"age band" -> X -> OR; "age band" -> OR',
        "data": rows,
        "parameters": {"v": 1},
    }
    answer = ask("P(OR = 1 | do(X = 1))", **keys)
    assert ask(answer.expression, **keys).value == answer.value == pytest.approx(0.75)


def test_a_contrast_has_no_bound_by_rules():
    answer = ask("ATE(X, Y)")
    assert answer.value == pytest.approx(0.375 * 0.5 + 0.625 * 0.15)
    assert (answer.rule_bound, answer.component_bound) == (None, None)
    assert answer.sensitivity == pytest.approx(answer.kappa * answer.value)


def test_a_binomial_share_has_the_textbook_figures():
    answer = ask("P(Z = 0)")
    assert answer.kappa == pytest.approx(1)
    assert answer.standard_error == pytest.approx((0.375 * 0.625 / 160) ** 0.5)
    assert [(cell.cell, cell.share) for cell in answer.cells] == [("Z = 0", 1)]


def test_a_zero_value_has_a_sensitivity_and_no_kappa():
    answer = ask("P(Y = 1 | X = 1, Z = 0) - P(Y = 1 | X = 1, Z = 1)")
    assert (answer.value, answer.kappa, answer.digits_lost) == (0, None, None)
    assert answer.sensitivity == pytest.approx(0.75)


def test_no_expression():
    hedge = ask(graph=f"{BACK_DOOR}; X <-> Y")
    assert (hedge.status, hedge.identifiable) == (Status.NOT_IDENTIFIABLE, False)
    assert (hedge.hedge.forest, hedge.hedge.subforest) == (("X", "Y"), ("Y",))
    assert "causalbound bound" in hedge.message
    assert ask("PNS(X, Y)").identifiable is False
    cross = ask("PNS(X, Y)", information=[])
    assert (cross.status, cross.identifiable) == (Status.NOT_IDENTIFIABLE, None)
    assert "cross-world" in cross.message


def test_without_data_only_what_needs_none_is_given():
    answer = ask(information=[])
    assert (answer.identifiable, answer.rule_bound, answer.value) == (True, 3, None)
    assert answer.latex == r"\sum_{z} P(Z = z) \, P(Y = 1 \mid Z = z, X = 1)"


def test_a_table_that_leaves_out_a_confounder_gives_a_hedge():
    assert ask(information=table("P(X, Y)")).hedge
    assert ask(information=["P(X, Y)"]).hedge
    gap = ask(data=[*ROWS, {"Z": "NA", "X": 1, "Y": 1, "count": 1}])
    assert gap.hedge and "missing cells" in gap.notes[0]


def test_a_conditional_table_answers_only_within_its_strata():
    within = ask("P(Y = 1 | do(X = 1), Z = 0)", information=table("P(X, Y | Z)"))
    assert (within.value, within.kappa) == pytest.approx((0.75, 0.5))
    assert within.standard_error == pytest.approx((0.75 * 0.25 / 20) ** 0.5)
    across = ask(information=table("P(X, Y | Z)"))
    assert not across.identifiable and across.expression is None


def test_an_equivalent_stands_in_when_id_meets_an_empty_stratum():
    rows = [row for row in ROWS if (row["Z"], row["X"]) != (0, 1)]
    answer = ask(graph="Z -> X -> Y", data=rows)
    assert answer.value == 0.75
    assert "empty stratum Z = 0, X = 1" in answer.notes[0]
    assert ask(data=rows).status is Status.UNDEFINED


def test_equivalents_that_disagree_are_pointed_out():
    rows = [row | {"count": 1000 * row["count"]} for row in ROWS]
    assert "refute" in ask("P(Y = 1 | do(X = 0))", graph="Z -> X -> Y", data=rows).notes[0]


def test_a_condition_that_the_data_never_show_is_pointed_out():
    rows = [row for row in ROWS if (row["X"], row["Z"]) != (1, 0)]
    answer = ask("P(Y = 1 | do(X = 1), Z = 0)", "X -> Z -> Y; X <-> Z", data=rows)
    assert answer.value == 0.25
    assert "if the condition can occur" in answer.notes[0]


def test_what_is_not_used_is_said():
    notes = ask(model="joint", assume=["Y(X=1) >= Y(X=0)"]).notes
    assert "model: joint" in notes[0] and "assumptions are not used" in notes[1]


def test_a_vector_is_as_ill_conditioned_as_its_worst_entry():
    answers = kappa({"graph": BACK_DOOR, "data": ROWS, "query": "P(Y | do(X))"}).queries
    assert len(answers) == 4
    assert {each.vector_kappa for each in answers} == {max(each.kappa for each in answers)}


def test_command_line():
    command = [sys.executable, "-m", "causalbound", "kappa", "specs/m_4.yaml"]
    shown = " ".join(subprocess.check_output(command, text=True).split())
    assert "plain conditional (best conditioned)" in shown and "ID (best estimated)" in shown
    line = json.loads(subprocess.check_output([*command, "--json"]))
    assert line["queries"][0]["kappa"] == pytest.approx(35 / 16)
