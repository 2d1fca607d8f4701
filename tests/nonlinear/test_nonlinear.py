"""Problems beyond one LP: random ones against their true models, and closed forms."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import causalbound
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import gather
from causalbound.solve.points import value_if_model
from causalbound.spec import read
from tests.bound.studies import truth
from tests.bound.test_known_answers import BOW, ends, rows
from tests.nonlinear.studies import drawn

SPECS = Path(__file__).parents[2] / "specs"
CLOSE = {"abs": 2e-6}


def until(spec, is_enough):
    """The answer at which a search that would not end by itself has shown enough."""

    def interrupt(answer):
        if answer.inner and is_enough(answer) and not seen:
            seen.append(answer)
            raise KeyboardInterrupt

    seen = []
    result = causalbound.bound(spec, progress=interrupt, time_limit=600)
    return seen[0] if seen else result["query"]


def near(*wanted):
    return pytest.approx(wanted, **CLOSE)


@pytest.mark.parametrize("seed", [*range(50), 228, 297, 557, 1420])
def test_truth_and_inner_are_inside_the_outer_and_that_inside_the_joint_models(seed):
    model, spec = drawn(seed)
    found, value = causalbound.bound(spec, time_limit=1)["query"], truth(model, spec["query"])
    if math.isnan(value):
        assert found.status in ("ok", "undefined"), found.message
        return
    assert found.status == "ok", found.message
    assert found.lower - 1e-9 <= value <= found.upper + 1e-9
    if found.inner:
        assert found.lower <= found.inner[0] <= found.inner[1] <= found.upper
    joint = causalbound.bound({**spec, "model": "joint"}, time_limit=1)["query"]
    if joint.sharp and found.sharp:
        assert joint.lower - 2e-6 <= found.lower <= found.upper <= joint.upper + 2e-6


@pytest.mark.parametrize("seed", range(4))
def test_benefit_along_a_chain_equals_a_search_over_a_grid(seed):
    """Each link has one free number: its share of units that go against the cause."""
    (m0, m1), (y0, y1) = risks = np.random.default_rng(seed).uniform(0.1, 0.9, (2, 2))
    first, second = (np.array([1 - each, each]).T for each in risks)
    data = rows("XMY", 0.5 * first[:, :, None] * second, "prob")
    against = [np.linspace(max(a - b, 0), min(a, 1 - b), 5) for a, b in risks]
    u, v = np.meshgrid(*against)
    benefit = (u + m1 - m0) * (v + y1 - y0) + u * v
    spec = {"graph": "X -> M -> Y", "data": data, "query": "PNS(X, Y)"}
    assert ends(spec) == near(benefit.min(), benefit.max())


def test_the_odds_ratio_survives_selection_on_the_outcome():
    table = {"distribution": "P(X, Y | S=1)", "data": rows("XY", [[32, 18], [8, 18]])}
    spec = {"graph": "X -> Y -> S", "information": [table, "P(S = 1) >= 0.2"]}
    spec |= {"query": "RR(X, Y) * P(Y(X=0) = 0) / P(Y(X=1) = 0)"}
    found = until(spec, lambda answer: True)
    assert found.inner == near(4, 4)
    assert found.lower <= 4 <= found.upper


def test_cases_and_controls_give_the_risk_ratio_at_each_prevalence():
    def ratio(prevalence):
        ill, well = prevalence * np.array([0.4, 0.6]), (1 - prevalence) * np.array([0.75, 0.25])
        return np.divide(*(ill / (ill + well))[::-1])

    table = {"distribution": "P(X | Y)", "data": rows("YX", [[75, 25], [40, 60]])}
    spec = {"graph": "X -> Y", "information": [table, "0.05 <= P(Y = 1) <= 0.3"]}
    assert ends({**spec, "query": "RR(X, Y)"}) == near(ratio(0.3), ratio(0.05))


def test_missing_causes_are_filled_in_at_their_worst():
    seen = rows("XY", [[30, 20], [10, 25]])
    spec = {"graph": "X -> Y", "data": [*seen, {"X": "NA", "Y": 1, "count": 15}]}
    effects = [(25 + k) / (35 + k) - (35 - k) / (65 - k) for k in range(16)]
    assert ends({**spec, "query": "ATE(X, Y)"}) == near(min(effects), max(effects))


def test_two_latents_say_more_than_one():
    """A and C share no latent, so their responses are independent."""
    spec = {"information": ["P(A = 1) = 0.5", "P(C = 1) = 0.4"], "query": "P(A = 1, C = 1)"}
    assert ends({**spec, "graph": "A <-> B <-> C"}) == near(0.2, 0.2)
    assert ends({**spec, "graph": "A <-> B <-> C <-> A"}) == near(0, 0.4)


def test_three_pairwise_latents_cannot_make_all_agree():
    """No triangle has A = B = C at fair odds, though it implies no independence."""
    spec = {"graph": "U -> {A B}; V -> {B C}; W -> {A C}", "latent": ["U", "V", "W"]}
    spec |= {"information": [f"P({name} = 1) = 0.5" for name in "ABC"], "query": "P(A = B, B = C)"}
    found = until(spec, lambda answer: answer.inner[1] > 0.5)
    assert (found.upper, found.sharp) == (1, False)
    assert found.inner[1] < 0.95


def test_a_sum_of_ratios_is_unbounded_where_a_denominator_may_vanish():
    spec = {"graph": BOW, "data": rows("XY", [[50, 0], [20, 30]])}
    found = causalbound.bound({**spec, "query": "RR(X, Y) + 1 / E[Y(X=1)]"})["query"]
    assert found.upper == math.inf
    assert found.lower == pytest.approx(2 * math.sqrt(2), **CLOSE)


def test_without_time_the_bounds_are_valid_and_not_sharp():
    found = causalbound.bound(SPECS / "selection.yaml", time_limit=0)["rr"]
    assert found.lower <= 1.923077
    assert found.upper >= 4
    assert not found.sharp


def test_an_interruption_keeps_what_was_proven():
    seen = []

    def interrupt(answer):
        seen.append(answer)
        if len(seen) == 2:
            raise KeyboardInterrupt

    result = causalbound.bound(SPECS / "selection.yaml", progress=interrupt)
    assert result.interrupted
    assert (result["rr"].lower, result["rr"].upper) == (seen[1].lower, seen[1].upper)
    assert result["rr"].lower <= 1.923077


def test_searches_in_two_threads_leave_the_terminal_alone():
    code = f"""if True:
        import causalbound, concurrent.futures as futures
        specs = [{str(SPECS / "selection.yaml")!r}] * 4
        print(*(r["rr"].sharp for r in futures.ThreadPoolExecutor(2).map(causalbound.bound, specs)))
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"True True True True\n", b"")


def test_a_risk_ratio_over_strata_equals_a_search_over_all_completions():
    """The strata are searched apart, under Dinkelbach's method."""
    counts, lost = np.array([[[30, 20], [10, 25]], [[25, 10], [20, 30]]]), (15, 12)
    data = [*rows("CXY", counts), *({"C": c, "X": "NA", "Y": 1, "count": lost[c]} for c in (0, 1))]
    risks = np.zeros((2, 21, 21))
    for c, treated in enumerate(np.meshgrid(*(np.linspace(0, n, 21) for n in lost))):
        for x, added in enumerate((lost[c] - treated, treated)):
            risk = (counts[c, x, 1] + added) / (counts[c, x].sum() + added)
            risks[x] += (counts[c].sum() + lost[c]) * risk
    ratios = risks[1] / risks[0]
    spec = {"graph": "X -> Y", "covariates": ["C"], "data": data, "query": "RR(X, Y)"}
    assert ends(spec) == near(ratios.min(), ratios.max())


def test_a_product_with_a_pole_is_shown_to_have_no_bound():
    spec = {"graph": BOW, "data": rows("XY", [[50, 0], [20, 30]])}
    found = causalbound.bound({**spec, "query": "RR(X, Y) * E[Y(X=1)]"})["query"]
    assert (found.upper, found.sharp) == (math.inf, True)
    assert found.lower == pytest.approx(0.3**2 / 0.5, **CLOSE)


def test_a_chain_of_latents_reaches_the_bounds_of_its_relaxation():
    spec = {"graph": "A <-> B <-> C <-> D", "query": "P(A = B, C = D, B = C)"}
    spec["information"] = [f"P({name} = 1) = 0.5" for name in "AD"]
    assert ends(spec) == near(0, 0.5)


@pytest.mark.parametrize("emptied", ["P(W <= 1) = 1", "E[W * W - W] <= 0"])
def test_a_factor_that_only_the_constraints_make_zero_excuses_its_condition(emptied):
    adjusted = "sum[w in W](P(Y = 1 | X = 1, W = w) * P(W = w))"
    table = {"distribution": "P(Y | W, X=1)", "data": rows("WY", [[8, 2], [4, 6]])}
    spec = {"graph": "W -> X -> Y; W -> Y", "variables": {"W": 3}, "information": [table, emptied]}
    assert ends({**spec, "query": adjusted}) == near(0.2, 0.6)
    assert ends({**spec, "assume": [f"{adjusted} >= 0.5"], "query": "P(W = 1)"}) == near(0.75, 1)


def test_incomplete_rows_stay_out_of_a_stratum_that_several_statements_empty():
    """If they could be in stratum 2, the risk in stratum 0 could be as low as a half."""
    seen = [{"W": 0, "Y": y, "count": 10} for y in (0, 1)]
    table = {"distribution": "P(Y | W)", "data": [*seen, {"W": "NA", "Y": 1, "count": 20}]}
    emptied = ["P(W = 0) >= 1 - P(W = 1)", "P(W = 1) <= P(W = 2)"]
    spec = {"graph": "W -> Y", "variables": {"W": 3}, "information": [table, *emptied]}
    assert ends({**spec, "query": "P(Y = 1 | W = 0)"}) == near(0.75, 0.75)


def test_a_search_past_its_size_limit_gives_a_relaxation(monkeypatch):
    table = {"distribution": "P(X | Y)", "data": rows("YX", [[75, 25], [40, 60]])}
    spec = {"graph": "X -> Y", "information": [table, "0.05 <= P(Y = 1) <= 0.3"]}
    spec["query"] = "ATE(X, Y)"
    lower, upper = ends(spec)
    monkeypatch.setattr("causalbound.solve.nonlinear.scip._MAX_ENTRIES", 0)
    found = causalbound.bound(spec)["query"]
    assert found.lower <= lower < upper <= found.upper
    assert (found.sharp, found.inner) == (False, None)


def test_a_miss_cannot_stand_in_for_the_mass_of_a_rare_condition():
    problem = read(
        {
            "graph": "X",
            "information": ["P(X <= 1) = 1"],
            "variables": {"X": 4},
            "query": "P(X = 3 | X >= 2)",
        }
    )
    program = Constraints(gather(problem)).program(problem.queries[0])
    levels = sorted(program.atoms, key=min)
    assert (
        value_if_model(program, dict(zip(levels, [0.5, 0.5 - 2e-12, 1e-12, 1e-12], strict=True)))
        is None
    )
