"""Thin tables: the default answer is about the population, and not about the noise."""

import numpy as np
import pandas as pd
import pytest

import causalbound
from benchmarks import sampled
from benchmarks.sampled_studies import IV, ROW_STUDIES, coin, follow, instrument_bounds, uptake
from tests.bound.test_known_answers import rows

GAIN = "P(Y(X=1) > Y(X=0))"


def answer(spec, **options):
    result = causalbound.bound(spec, **options)
    assert result.status == "ok", result.message
    return result.queries[0]


def noise_strata(random, strata, n, levels):
    """Nothing depends on anything, so in every stratum all terms of a bound tie."""
    sizes = {"C": strata, "X": 2, "Y": levels}
    data = pd.DataFrame({name: random.integers(0, size, n) for name, size in sizes.items()})
    return {"graph": "X -> Y", "covariates": ["C"], "variables": sizes, "data": data, "query": GAIN}


def test_multipliers_are_not_evaluated_on_the_units_that_chose_them():
    """The share who gain may be 0. Any leak between the halves puts the limit above that."""
    random = np.random.default_rng(0)
    found = [answer(noise_strata(random, 50, 2000, 3)) for _ in range(12)]
    assert sum(each.ci_lower <= 0 and each.ci_upper >= 2 / 3 for each in found) >= 11
    assert np.mean([each.lower for each in found]) < 0.01
    assert {(each.estimator, each.sharp) for each in found} == {("cross-fit", False)}


def test_the_plug_in_takes_the_same_table_as_the_population():
    found = answer(noise_strata(np.random.default_rng(0), 50, 2000, 3), estimator="plug-in")
    assert found.lower > 0.05
    assert (found.estimator, found.sharp, found.ci_lower) == ("plug-in", True, None)


def test_many_thin_arms_do_better_than_no_instrument_and_identify_nothing():
    study = ROW_STUDIES["120 examiners"]
    ends = sampled.simulate(study, 4, seed=0)
    assert sampled.covers(ends, study.truth()).all()
    assert (ends[:, 3] - ends[:, 0]).max() < 1.1
    assert not answer(study.sample(np.random.default_rng(0)), estimator="plug-in").identified


def test_thin_strata_without_a_choice_of_terms_keep_the_plug_in():
    spec = noise_strata(np.random.default_rng(1), 40, 800, 2)
    found = answer({**spec, "graph": "X -> Y; X <-> Y", "query": "ATE(X, Y)"})
    data = spec["data"]
    assert found.lower == pytest.approx(-(data.X != data.Y).mean())
    assert (found.estimator, found.sharp) == ("plug-in", True)


@pytest.mark.parametrize("strata", [1, 12])
def test_compliers_effect_is_walds_ratio_although_no_model_fits_the_table(strata):
    random, n = np.random.default_rng(2), 1500
    c, z, rank = random.integers(0, strata, n), random.integers(0, 2, n), random.random(n)
    data = pd.DataFrame({"C": c, "Z": z, "X": 1 * (rank < 0.4 + 0.15 * z)})
    data["Y"] = random.integers(0, 7, n)
    means = data.groupby(["C", "Z"]).mean().unstack()
    first, reduced = ((means[v][1] - means[v][0]) @ np.bincount(c) for v in "XY")
    spec = {"graph": IV, "assume": ["MTR(Z, X)"], "query": "LATE(Z, X, Y)", "variables": {"Y": 7}}
    found = answer({**spec, "data": data, **({"covariates": ["C"]} if strata > 1 else {})})
    assert (found.lower, found.upper) == pytest.approx((reduced / first,) * 2, abs=1e-6)
    assert found.identified


def test_bounds_that_meet_only_at_a_fit_are_not_called_identified():
    """The table breaks the instrumental inequality by chance, and its fit lies on that face."""
    counts = [[[7, 1], [1, 1]], [[1, 7], [1, 1]]]
    spec = {"graph": IV, "data": rows("ZXY", counts), "query": "P(Y(X=0) = 1)"}
    fitted = answer(spec, estimator="plug-in", significance=0)
    assert fitted.upper - fitted.lower < 1e-6
    assert not fitted.identified
    assert answer(spec, significance=0).estimator == "cross-fit"


def test_a_stratum_that_lacks_an_arm_gets_its_worst_case():
    seen = [[[40, 20], [20, 40]]] * 20
    data = rows("CXY", [*seen, *[[[90, 30], [0, 0]]] * 20])
    spec = {"graph": "X -> Y", "covariates": ["C"], "variables": {"C": 40}, "data": data}
    found = answer({**spec, "query": "ATE(X, Y)"}, estimator="cross-fit")
    assert (found.lower, found.upper) == pytest.approx((1 / 6 - 1 / 8, 1 / 6 + 3 / 8), abs=0.02)
    assert not found.identified


def test_a_broken_instrument_is_refuted_in_thin_strata():
    random, n = np.random.default_rng(3), 2000
    z = random.integers(0, 2, n)
    columns = {"C": random.integers(0, 80, n), "Z": z, "X": coin(random, np.full(n, 0.1))}
    data = pd.DataFrame({**columns, "Y": coin(random, 0.1 + 0.8 * z)})
    spec = {"graph": IV, "covariates": ["C"], "variables": {"C": 80}, "query": "ATE(X, Y)"}
    assert causalbound.bound({**spec, "data": data}).status == "falsified"


def test_a_statement_across_strata_has_one_multiplier():
    """With at most a twentieth harmed, the share who gain is at most that above the effect."""
    spec = ROW_STUDIES["60 clinics, share who gain"].sample(np.random.default_rng(4), 3000)
    found = answer({**spec, "assume": ["P(Y(X=1) < Y(X=0)) <= 0.05"]}, estimator="cross-fit")
    effect = answer({**spec, "query": "ATE(X, Y)"}).lower
    assert found.upper == pytest.approx(effect + 0.05, abs=0.02)


def test_limits_stay_within_what_the_assumptions_imply():
    data = rows("XY", [[52, 48], [50, 50]])
    spec = {"graph": "X -> Y", "data": data, "assume": ["MTR(X, Y)"], "query": "ATE(X, Y)"}
    assert answer(spec, ci=0.95).ci_lower == 0


def test_many_strata_of_probabilities_share_one_program():
    laws = uptake(np.linspace(-1, 1, 300)[:, None] + [-1, 1])
    data = rows("CZXY", laws / 600, "prob")
    spec = {"graph": IV, "covariates": ["C"], "variables": {"C": 300}, "data": data}
    result = causalbound.bound({**spec, "query": {"all": "ATE(X, Y)", "one": "ATE(X, Y | C = 7)"}})
    for found, law in zip(result.queries, (laws, laws[7]), strict=True):
        assert (found.lower, found.upper) == pytest.approx(instrument_bounds(law))
        assert found.sharp


def test_missing_cells_in_the_cause_leave_the_limits_near_the_bounds():
    study = ROW_STUDIES["holes in X and Y"]
    (ends,) = sampled.simulate(study, 1, seed=0)
    assert ends[1:3] == pytest.approx(study.truth(), abs=0.04)
    assert np.diff(ends)[[0, 2]] == pytest.approx(0.033, abs=0.008)


def test_clusters_get_the_interval_of_their_own_means():
    from scipy.stats import t

    random, groups = np.random.default_rng(5), 60
    school = np.repeat(np.arange(groups), 30)
    risk = random.uniform(0.2, 0.8, groups)
    data = pd.DataFrame({"school": school, "X": school % 2, "Y": coin(random, risk[school])})
    means = data.groupby("school").Y.mean().to_numpy().reshape(-1, 2)
    reach = t.ppf(0.975, groups - 2) * np.sqrt(means.var(axis=0, ddof=1).sum() / (groups / 2))
    found = answer(
        {"graph": "X -> Y", "cluster": "school", "data": data, "query": "ATE(X, Y)"}, ci=0.95
    )
    assert (found.ci_upper - found.ci_lower) / 2 == pytest.approx(reach, rel=0.08)


def test_survey_weights_get_their_linearised_variance():
    random, n = np.random.default_rng(6), 4000
    y = coin(random, np.full(n, 0.5))
    w = np.where(y, 1.0, random.uniform(1, 9, n))
    mean = w @ y / w.sum()
    reach = 1.96 * np.sqrt(w**2 @ (y - mean) ** 2) / w.sum()
    spec = {"graph": "Y", "data": pd.DataFrame({"Y": y, "w": w}), "weight": "w"}
    found = answer({**spec, "query": "P(Y = 1)"}, ci=0.95)
    assert (found.ci_lower, found.ci_upper) == pytest.approx(
        (mean - reach, mean + reach), abs=0.05 * reach
    )


def test_a_drawn_confounder_is_conditioned_on_and_an_instrument_is_not():
    random, n = np.random.default_rng(7), 3000
    c, z = random.integers(0, 100, n), random.integers(0, 2, n)
    data = pd.DataFrame({"C": c, "Z": z, **follow(random, 4.0 * z - 2)})
    spec = {"graph": f"{IV}; C -> {{X Y}}", "variables": {"C": 100}, "data": data}
    found = answer({**spec, "query": "ATE(X, Y)"}, estimator="cross-fit")
    assert found.adjustment.covariates == ("C",)
    assert found.upper - found.lower < 0.5
