"""Covariates as they come: regressions give each unit's law, and the same scores do the rest."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalbound
from benchmarks import sampled
from benchmarks.sampled_studies import IV, ROW_STUDIES, coin

N = 3000


def answer(spec, learner="linear", **options):
    result = causalbound.bound(spec, learner=learner, **options)
    assert result.status == "ok", result.message
    return result.queries[0]


def holds(found, truth, width):
    return found.ci_lower < truth < found.ci_upper < found.ci_lower + width


def cohort(seed=0, n=N):
    """Age confounds, and the effect is 1 below the mean age and 3 above it."""
    random = np.random.default_rng(seed)
    age, region = random.normal(size=n), random.choice(["north", "south", "west"], n)
    x = coin(random, expit(age + (region == "west")))
    y = 2 * age + (region == "west") + np.where(age > 0, 3, 1) * x + random.normal(size=n)
    return pd.DataFrame({"age": age, "region": region, "X": x, "Y": y})


def spec_of(data, query="ATE(X, Y)", **more):
    return {
        "graph": "X -> Y",
        "covariates": ["age", "region"],
        "data": data,
        "query": query,
        **more,
    }


def test_an_identified_effect_is_the_doubly_robust_estimate():
    from sklearn.linear_model import LinearRegression, LogisticRegression

    data = cohort()
    w, x, y = pd.get_dummies(data[["age", "region"]], dtype=float), data.X, data.Y
    chance = LogisticRegression().fit(w, x).predict_proba(w)[:, 1]
    low, high = (LinearRegression().fit(w[x == k], y[x == k]).predict(w) for k in (0, 1))
    scores = high - low + x * (y - high) / chance - (1 - x) * (y - low) / (1 - chance)
    error, found = scores.std() / np.sqrt(N), answer(spec_of(data))
    assert found.lower == found.upper == pytest.approx(scores.mean(), abs=0.3 * error)
    assert (found.ci_upper - found.ci_lower) / 2 == pytest.approx(1.96 * error, rel=0.12)
    assert (found.identified, found.estimator) == (True, "cross-fit")
    assert [each.variable for each in found.adjustment.regressions] == ["X", "Y"]


def test_subgroups_and_their_difference():
    old, young = "ATE(X, Y | age > 0)", "ATE(X, Y | age <= 0)"
    queries = {"old": old, "gap": f"{old} - {young}", "west": "ATE(X, Y | region = west)"}
    result = causalbound.bound(spec_of(cohort(1), queries), learner="linear")
    assert all(map(holds, result.queries, (3, 2, 2), (0.5, 0.6, 0.6)))


def test_the_default_learner_follows_a_confounder_that_is_no_line():
    spec = ROW_STUDIES["cohort"].sample(np.random.default_rng(0))
    assert holds(answer(spec, "auto"), 0.7, 0.3)
    assert answer(spec, "linear").ci_lower > 0.9


def test_another_seed_moves_the_answer_little():
    first, again, other = (answer(spec_of(cohort()), seed=seed) for seed in (0, 0, 1))
    assert first.lower == again.lower != other.lower
    assert abs(first.lower - other.lower) < 0.1 * (first.ci_upper - first.ci_lower)


def test_python_takes_any_estimator():
    from sklearn.tree import DecisionTreeRegressor

    found = answer(spec_of(cohort()), DecisionTreeRegressor(min_samples_leaf=60))
    assert holds(found, 2, 0.4)
    assert "DecisionTreeRegressor" in found.adjustment.regressions[0].learners


@pytest.mark.parametrize("name", ["gainers", "dropouts", "invited"])
def test_covariates_narrow_bounds_towards_the_sharp_ones(name):
    study = ROW_STUDIES[name]
    ends, (low, high) = sampled.simulate(study, 1, seed=0, learner="linear"), study.truth()
    assert sampled.covers(ends, (low, high)).all()
    assert ends[0, 2] - ends[0, 1] < 1.25 * (high - low)


def test_a_mediated_effect_and_a_front_door():
    random = np.random.default_rng(2)
    age, hidden = random.normal(size=N), random.normal(size=N)
    x = coin(random, expit(age + hidden))
    m = coin(random, 0.2 + 0.5 * x)
    data = pd.DataFrame(
        {"age": age, "X": x, "M": m, "Y": 2 * m + age + hidden + random.normal(size=N)}
    )
    spec = {
        "graph": "X -> M -> Y; X <-> Y",
        "covariates": ["age"],
        "data": data,
        "query": "ATE(X, Y)",
    }
    assert holds(found := answer(spec), 1, 0.3) and found.identified
    data["Y"] += x - hidden
    assert holds(answer({**spec, "graph": "X -> M -> Y; X -> Y", "query": "NIE(X, M, Y)"}), 1, 0.3)


def test_a_drawn_collider_is_left_alone():
    random = np.random.default_rng(3)
    first, second, age = random.normal(size=(3, N))
    x = coin(random, expit(2 * first + age))
    y = x + 2 * second + age + random.normal(size=N)
    unused = np.where(random.random(N) < 0.3, np.nan, age)
    data = pd.DataFrame({"age": age, "M": first + second, "X": x, "Y": y, "unused": unused})
    graph = "age -> {X Y unused}; X -> Y; X <-> M; M <-> Y"
    found = answer({"graph": graph, "data": data, "query": "ATE(X, Y)"})
    assert found.adjustment.covariates == ("age",)
    assert holds(found, 1, 0.5)


def test_a_confounder_with_empty_cells_is_unmeasured_unless_more_is_assumed():
    data = cohort()
    data["Y"], data.loc[::10, "age"] = 1 * (data.Y > 1), np.nan
    found = answer(spec_of(data))
    assert found.upper - found.lower == pytest.approx(1, abs=0.02)
    assert "age has empty cells" in found.notes[0]
    assert answer(spec_of(data, missing="indicator")).identified


def test_weak_overlap_widens_the_bounds_of_an_outcome_with_a_range():
    random = np.random.default_rng(4)
    age = random.normal(size=N)
    x = np.where(age > 1, 1, coin(random, expit(4 * age)))
    data = pd.DataFrame({"age": age, "X": x, "Y": coin(random, 0.3 + 0.2 * x * (age < 1))})
    found = answer({"graph": "X -> Y", "covariates": ["age"], "data": data, "query": "ATE(X, Y)"})
    assert not found.identified
    assert found.lower < 0.168 < found.upper
    assert found.adjustment.overlap[0].nearly_impossible > N / 10


def test_a_covariate_that_copies_the_treatment_is_named():
    data = cohort().assign(dose=lambda d: d.X * 2.5)
    result = causalbound.bound(spec_of(data, covariates=["age", "dose"]), learner="linear")
    assert result.status == "invalid"
    assert "dose above all" in result.message


def test_idle_columns_change_little():
    data = cohort().assign(one=1, twice=lambda d: 2 * d.age)
    data.loc[0, "region"] = "island"
    found = answer(spec_of(data, covariates=["age", "region", "one", "twice"]))
    assert found.lower == pytest.approx(answer(spec_of(cohort())).lower, abs=0.02)


def test_a_table_cannot_adjust_for_a_number():
    result = causalbound.bound(spec_of(cohort()), estimator="plug-in")
    assert result.status == "invalid"
    assert "age is numeric" in result.message


def test_compliers_effect_with_a_confounded_instrument():
    random = np.random.default_rng(5)
    age, rank = random.normal(size=N), random.random(N)
    z = coin(random, expit(age))
    x = 1 * (rank < 0.2 + 0.6 * z)
    data = pd.DataFrame({"age": age, "Z": z, "X": x, "Y": x + age + rank + random.normal(size=N)})
    spec = {"graph": IV, "covariates": ["age"], "assume": ["MTR(Z, X)"], "data": data}
    assert holds(found := answer({**spec, "query": "LATE(Z, X, Y)"}), 1, 0.4) and found.identified
