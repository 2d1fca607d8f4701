"""Where features meet: clusters as covariates, open ranges, odd scales, ratios and sweeps."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalbound
from benchmarks.sampled_studies import IV, coin
from tests.bound.test_known_answers import BOW, rows

SURVIVORS = {"graph": "X -> {S Y}; S <-> Y", "assume": ["MTR(X, S)"]}
COMPLIERS = {"graph": IV, "assume": ["MTR(Z, X)"], "query": "LATE(Z, X, Y)"}


def answer(spec, **options):
    learner = "linear" if "age" in spec.get("covariates", ()) else "auto"
    result = causalbound.bound(spec, learner=learner, **{"ci": 0.95, **options})
    assert result.status == "ok", result.message
    return result.queries[0]


def sites(count, n=2000):
    """The site confounds, and the treatment does nothing."""
    random = np.random.default_rng(0)
    site, age = random.integers(0, count, n), random.normal(size=n)
    level = random.normal(size=count)[site]
    columns = {"X": coin(random, expit(level)), "Y": 2 * level + age + random.normal(size=n)}
    data = pd.DataFrame({**columns, "age": age, "site": [f"s{k}" for k in site]})
    return {"graph": "X -> Y", "covariates": ["age", "site"], "data": data, "query": "ATE(X, Y)"}


@pytest.mark.parametrize(("count", "more"), [(40, {"cluster": "site"}), (200, {})])
def test_the_sites_are_adjusted_for(count, more):
    found = answer({**sites(count), **more})
    assert -0.3 < found.ci_lower < 0 < found.ci_upper < 0.3


def test_strata_that_are_clusters_keep_their_own_laws():
    spec = {**sites(40), "graph": BOW, "covariates": ["site"], "cluster": "site"}
    spec["data"]["Y"] = 1 * (spec["data"].Y > 0)
    found = answer({**spec, "assume": ["MSM(X, Y, 1.2)"]}, estimator="cross-fit")
    assert found.ci_lower < 0 < found.ci_upper < 0.15


def test_too_many_columns_for_the_units_are_refused():
    result = causalbound.bound(sites(150, n=200), learner="linear")
    assert result.status == "invalid"
    assert "too many to adjust for" in result.message


@pytest.mark.parametrize("more", [{}, {"graph": BOW, "assume": ["EVALUE(X, Y, 1.2)"]}])
def test_a_label_without_controls_gets_its_worst_case(more):
    random, n = np.random.default_rng(1), 6000
    age, group = random.normal(size=n), coin(random, np.full(n, 0.1))
    x = np.where(group, 1, coin(random, expit(age)))
    data = pd.DataFrame({"age": age, "g": group, "X": x, "Y": coin(random, 0.2 + 0.6 * group)})
    spec = {"graph": "X -> Y", "covariates": ["age", "g"], "data": data, "query": "ATE(X, Y)"}
    found = answer({**spec, **more})
    assert found.upper - found.lower > 0.09
    assert not found.identified


def test_the_treated_need_no_look_alikes_for_the_controls():
    random, n = np.random.default_rng(2), 2500
    age = random.normal(size=n)
    x = coin(random, expit(2.5 * age - 4))
    data = pd.DataFrame({"age": age, "X": x, "Y": x + age + random.normal(size=n)})
    found = answer({"graph": "X -> Y", "covariates": ["age"], "data": data, "query": "ATT(X, Y)"})
    assert found.ci_lower < 1 < found.ci_upper


def test_a_weak_instrument_gets_no_limit_from_the_range_of_the_data():
    random, n = np.random.default_rng(20), 2500
    hidden, z = random.normal(size=n), random.integers(0, 2, n)
    x = coin(random, expit(0.05 * z + hidden))
    data = pd.DataFrame({"Z": z, "X": x, "Y": x + hidden + random.normal(size=n)})
    found, means = answer({**COMPLIERS, "data": data}), data.groupby("Z").mean().diff().iloc[1]
    assert found.lower == pytest.approx(means.Y / means.X)
    assert (found.ci_lower, found.ci_upper) == (-math.inf, math.inf)


def test_an_end_that_needs_a_range_is_infinite_even_if_noise_hides_the_units_that_move_it():
    random, n = np.random.default_rng(0), 600
    x = random.integers(0, 2, n)
    s = coin(random, 0.7 + 0.02 * x)
    assert s[x == 1].mean() < s[x == 0].mean()
    data = pd.DataFrame({"X": x, "S": s, "Y": np.where(s, random.normal(size=n), np.nan)})
    found = answer({**SURVIVORS, "data": data, "query": "ATE(X, Y | S(X=1) = 1)"})
    assert (found.lower, found.upper) == (-math.inf, math.inf)


def test_a_crude_first_stage_of_the_wrong_sign_hides_nothing():
    random, n = np.random.default_rng(3), 3000
    age, hidden = random.normal(size=(2, n))
    z = coin(random, expit(1.2 * age))
    x = 1 * (z - 2 * age + hidden > 0.5)
    y = x + hidden + age + random.normal(size=n)
    data = pd.DataFrame({"age": age, "Z": z, "X": x, "Y": y})
    found = answer({**COMPLIERS, "covariates": ["age"], "data": data})
    assert -2 < found.ci_lower < 1 < found.ci_upper < 4


def test_a_conditional_mean_has_the_same_limits_in_any_units():
    data = sites(5, 400)["data"]
    spec = {"graph": "X -> Y", "query": "ATT(X, Y)"}
    plain, tiny = (answer({**spec, "data": data.assign(Y=unit * data.Y)}) for unit in (1, 1e-9))
    assert 1e9 * tiny.ci_lower == pytest.approx(plain.ci_lower, rel=1e-3)


def test_an_odds_ratio_gets_about_woolfs_interval():
    found = answer(
        {"graph": "X -> Y", "data": rows("XY", [[160, 40], [40, 160]]), "query": "OR(X, Y)"}
    )
    reach = 1.96 * math.sqrt(2 / 160 + 2 / 40)
    wanted = math.log(16) - reach, math.log(16) + reach
    assert np.log([found.ci_lower, found.ci_upper]) == pytest.approx(wanted, abs=0.3 * reach)


def test_a_risk_ratio_gets_fiellers_limit():
    spec = {"graph": "X -> Y", "data": rows("XY", [[40, 10], [10, 40]]), "query": "RR(X, Y)"}
    assert answer(spec).ci_lower == pytest.approx(2.4, abs=0.25)


def test_a_label_that_cuts_across_few_clusters_leaves_them_apart():
    risks = {0: (0.2, 0.5), 1: (0.4, 0.5), 2: (0.1, 0.4), 3: (0.5, 0.5)}
    data = [
        {"site": site, "sex": sex, "X": x, "Y": y, "count": round(5000 * (p if y else 1 - p))}
        for site, arms in risks.items()
        for x, p in enumerate(arms)
        for sex in (0, 1)
        for y in (0, 1)
    ]
    spec = {"graph": "X -> Y", "covariates": ["sex"], "cluster": "site", "data": data}
    found = answer({**spec, "query": "ATE(X, Y)"})
    assert found.ci_upper - found.ci_lower > 0.4


def test_each_step_of_a_sweep_has_the_range_that_its_own_assumptions_imply():
    spec = {"graph": BOW, "data": rows("XY", [[350, 150], [200, 300]]), "query": "ATE(X, Y)"}
    spec |= {"assume": ["P(Y(X=1) != Y(X=0)) <= a"], "parameters": {"a": 0.05}}
    (step,), alone = answer(spec, sweep=("a", [0.5])).sweep, answer(spec, parameters={"a": 0.5})
    assert (step.ci_lower, step.ci_upper) == pytest.approx((alone.ci_lower, alone.ci_upper))


def test_an_odds_ratio_that_is_not_identified_is_bounded_by_its_parts():
    spec = {**sites(5), "graph": BOW, "assume": ["MSM(X, Y, 1.5)"], "query": "OR(X, Y)"}
    spec["data"]["Y"] = 1 * (spec["data"].Y > 0)
    found = answer(spec)
    assert 0.4 < found.ci_lower < found.lower < 1 < found.upper < found.ci_upper < 2.5


def test_no_events_in_one_arm_leave_room_above():
    spec = {"graph": "X -> Y", "data": rows("XY", [[32, 8], [40, 0]]), "query": "P(Y(X=1) = 1)"}
    assert 1 < answer(spec).ci_upper / (1 - 0.025 ** (1 / 40)) < 1.6


def test_a_swept_parameter_of_the_query_moves_its_range_too():
    spec = {"graph": BOW, "data": rows("XY", [[35, 15], [20, 30]]), "parameters": {"cost": 0.1}}
    found = answer({**spec, "query": "cost * E[Y]"}, sweep=("cost", [1, 4]), ci=None)
    assert [step.lower for step in found.sweep] == pytest.approx([0.45, 1.8])


def test_a_parameter_that_chooses_rows_is_not_swept():
    spec = {**sites(5, 100), "covariates": [], "parameters": {"a": 0}, "where": "age > a"}
    result = causalbound.bound(spec, sweep=("a", [0, 1]))
    assert result.status == "invalid"
    assert "--set a=" in result.message


def test_a_wild_value_leaves_no_false_claim_of_sharpness():
    spec = {**sites(5, 300), "graph": BOW, "covariates": [], "assume": ["MSM(X, Y, 2)"]}
    spec["query"] = "E[Y(X=1)]"
    clean = answer(spec, ci=None)
    spec["data"].loc[spec["data"].X.idxmin(), "Y"] = 1e10
    wild = answer(spec, ci=None)
    assert clean.sharp
    assert not wild.sharp or wild.lower == pytest.approx(clean.lower)


def test_kappa_takes_a_margin_in_the_users_decimals():
    data = [{"A": a, "B": b} for a, b in ((1.1, 1.0), (2.2, 2.1), (0.8, 0.7), (1.5, 1.2))]
    spec = {"graph": "A <-> B", "variables": dict.fromkeys("AB", "numeric"), "data": data}
    assert causalbound.kappa({**spec, "query": "P(A - B > 0.1)"})["query"].value == 0.25


def test_monotone_selection_with_regressions_gives_the_adjusted_difference():
    random, n = np.random.default_rng(4), 2000
    age, hidden = random.normal(size=(2, n))
    x = coin(random, expit(age + hidden))
    data = pd.DataFrame({"age": age, "X": x, "Y": x + hidden + age + random.normal(size=n)})
    spec = {"covariates": ["age"], "data": data, "query": "ATE(X, Y)"}
    found = answer({**spec, "graph": BOW, "assume": ["MTS(X, Y)"]})
    assert found.upper == pytest.approx(answer({**spec, "graph": "X -> Y"}).lower, abs=0.1)


def test_kappa_gives_no_value_that_rests_on_the_wrong_factor_of_an_empty_cell():
    counts = {(0, 0): (12, 8), (1, 0): (10, 20), (1, 1): (9, 6), (2, 1): (15, 20)}
    data = [
        {"A": a, "B": b, "D": d, "count": count}
        for (a, b), each in counts.items()
        for d, count in enumerate(each)
    ]
    spec = {"graph": "A -> B -> D; A -> D; A <-> D", "variables": {"A": 3}, "data": data}
    found = causalbound.kappa({**spec, "query": "P(B(A=1) = 0 | B = 0)"})["query"]
    assert found.value is None or found.value == pytest.approx((20 * 2 / 3 + 30) / 50)


def thin_study(random, effect, n=1000):
    c, x = random.integers(0, 20, n), random.integers(0, 2, n)
    return pd.DataFrame({"C": c, "X": x, "Y": coin(random, 0.5 + effect * (x - 0.5))})


@pytest.mark.parametrize(("second", "status"), [(0.6, "ok"), (-0.6, "falsified")])
def test_thin_studies_are_compared_before_they_are_pooled(second, status):
    random = np.random.default_rng(5)
    tables = [{"data": thin_study(random, effect)} for effect in (0.6, second)]
    spec = {"graph": "X -> Y; C -> {X Y}", "information": tables, "query": "ATE(X, Y)"}
    assert causalbound.bound(spec).status == status


def test_a_thin_study_agrees_with_a_census_of_its_own_population():
    random = np.random.default_rng(6)
    study = thin_study(random, 0.2).assign(S=random.integers(0, 2, 1000))
    tables = [{"data": study}, {"distribution": "P(C)", "data": thin_study(random, 0)[["C"]]}]
    spec = {"graph": "X -> Y", "covariates": ["C", "S"], "information": tables}
    assert causalbound.bound({**spec, "query": "ATE(X, Y)"}).status == "ok"


def test_many_small_labels_without_controls_get_their_worst_case():
    random, n = np.random.default_rng(7), 2000
    site, age = random.integers(0, 200, n), random.normal(size=n)
    x = np.where(site < 60, 1, coin(random, expit(age)))
    data = pd.DataFrame({"age": age, "X": x, "Y": coin(random, 0.2 + 0.6 * (site < 60))})
    data["site"] = [f"s{k}" for k in site]
    found = answer(
        {"graph": "X -> Y", "covariates": ["age", "site"], "data": data, "query": "ATE(X, Y)"}
    )
    assert found.lower < 0 < found.upper


def test_an_exact_tie_hides_no_infinite_end():
    x, s = np.repeat([0, 1], 100), np.tile(np.arange(100) < 70, 2).astype(int)
    y = np.where(s, np.random.default_rng(8).normal(size=200), np.nan)
    data = pd.DataFrame({"X": x, "S": s, "Y": y})
    found = answer({**SURVIVORS, "data": data, "query": "ATE(X, Y | S(X=1) = 1)"})
    assert (found.lower, found.upper) == (-math.inf, math.inf)
