"""`posterior`, against closed forms and against weighted draws from the prior."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import causalbound
from causalbound.problem.expression import Term
from causalbound.report.jsonl import plain
from causalbound.report.page import page
from causalbound.report.screen import Screen
from causalbound.spec import read
from causalbound.statistics.posterior import bounds
from tests.bound import studies
from tests.identify.models import Model, graph_of

SPECS = Path(__file__).parents[2] / "specs"
QUICK = {"draws": 4000, "burn": 1000}


def rows(names, *counts):
    cells = zip(product((0, 1), repeat=len(names)), counts, strict=True)
    return [{**dict(zip(names, cell, strict=True)), "count": n} for cell, n in cells if n]


def table(names, counts):
    return [
        {**dict(zip(names, cell, strict=True)), "count": int(n)}
        for cell, n in np.ndenumerate(counts)
    ]


def bow(**more):
    return {
        "graph": "X -> Y; X <-> Y",
        "data": rows("XY", 6, 4, 2, 8),
        "query": "ATE(X, Y)",
        **more,
    }


def instrument(*counts, **more):
    return bow(graph="Z -> X -> Y; X <-> Y", data=rows("ZXY", *counts), **more)


def answer(spec, **options):
    result = causalbound.posterior(spec, **(QUICK | options))
    assert result.status == "ok", result.message
    return result.queries[0]


def assert_band(band, draws, weights=None, tolerance=0.02):
    quantiles = np.quantile(draws, [0.025, 0.5, 0.975], weights=weights, method="inverted_cdf")
    assert band.mean == pytest.approx(np.average(draws, weights=weights), abs=tolerance / 2)
    assert [band.q025, band.median, band.q975] == pytest.approx(quantiles, abs=tolerance)


@pytest.mark.parametrize("alpha", [0.25, 2])
def test_natural_bounds_have_beta_posteriors(alpha):
    """The quotient has one state for each treated cell, and two for each untreated one."""
    found = answer(bow(query="P(Y(X=1) = 1)"), alpha=alpha, draws=20_000)
    (district,) = found.districts
    assert (district.states, district.sampler, found.containment) == (6, "conjugate", 1)
    rng = np.random.default_rng(0)
    assert_band(found.lower, rng.beta(8 + alpha, 12 + 5 * alpha, 100_000), tolerance=0.01)
    assert_band(found.upper, rng.beta(18 + 5 * alpha, 2 + alpha, 100_000), tolerance=0.01)
    assert_band(found.prior, rng.beta(3 * alpha, 3 * alpha, 100_000), tolerance=0.04)
    assert found.prior_share == pytest.approx(6 * alpha / (6 * alpha + 20))


@pytest.mark.parametrize("assumed", [None, "X(Z=1) >= X(Z=0)", "P(Y(X=1) < Y(X=0)) <= 0.2"])
def test_an_instrument_matches_weighted_draws_from_the_prior(assumed):
    counts = (4, 2, 1, 0, 1, 1, 2, 5)
    x0, x1, y0, y1 = np.array(list(product((0, 1), repeat=4))).T
    mass = np.random.default_rng(0).gamma(1, size=(300_000, 16))
    mass *= x1 >= x0 if assumed == "X(Z=1) >= X(Z=0)" else 1
    mass /= mass.sum(axis=1, keepdims=True)
    cells = [(x == a) & (np.where(x, y1, y0) == b) for x in (x0, x1) for a, b in np.ndindex(2, 2)]
    weights = np.exp(np.log(mass @ np.transpose(cells)) @ counts)
    weights *= mass @ (y1 < y0) <= 0.2 if "0.2" in str(assumed) else 1
    found = answer(instrument(*counts, assume=[assumed] if assumed else []), draws=10_000, alpha=1)
    assert_band(found.value, mass @ (y1 - y0), weights)
    assert found.containment == 1
    if assumed == "X(Z=1) >= X(Z=0)":
        # Without defiers, the natural bounds are sharp.
        assert_band(found.lower, mass @ (1 * cells[7] + cells[0]) - 1, weights)


def test_the_papers_binomial_regime_mixes_at_any_sample_size():
    """With the margins known, the posterior is uniform on the states that have them."""
    terms = {"W(X=1)": 6, "Y(X=0, W=0)": 3, "Y(X=0, W=1)": 7}
    information = [
        {"distribution": f"P({term})", "data": rows([term], (10 - k) * 10**7, k * 10**7)}
        for term, k in terms.items()
    ]
    spec = {"graph": "X -> W -> Y; X -> Y; X <-> W", "model": "joint", "information": information}
    found = answer({**spec, "query": "P(Y(X=0, W(X=1)) = 1)"}, draws=20_000, alpha=1)
    ab, ac, bc, abc = np.random.default_rng(0).uniform(size=(4, 600_000)) * [
        [0.3],
        [0.6],
        [0.3],
        [0.3],
    ]
    singles = [0.6 - ab - ac + abc, 0.3 - ab - bc + abc, 0.7 - ac - bc + abc]
    fits = np.min([*singles, ab - abc, ac - abc, bc - abc, ab + ac + bc - abc - 0.6], axis=0) >= 0
    assert_band(found.value, (0.3 - ab + ac)[fits])
    assert (found.lower.median, found.upper.median) == pytest.approx((0.3, 0.9), abs=1e-3)
    assert found.effective_draws > 1000 and not found.identified
    assert "comes from the prior" in found.notes[0]


def test_a_table_across_worlds_identifies_the_value_and_bounds_it_by_its_margins():
    found = answer(SPECS / "paper/multinomial.yaml", draws=20_000, alpha=1)
    mass = np.random.default_rng(0).dirichlet(
        1 + np.array([42, 98, 18, 42, 63, 147, 27, 63]), 10**5
    )
    a, b, c = (mass @ np.array(list(product((0, 1), repeat=3)))).T
    assert_band(found.value, mass[:, [2, 3, 5, 7]].sum(axis=1), tolerance=0.002)
    assert_band(found.lower, np.maximum(0, b - a) + np.maximum(0, c + a - 1), tolerance=0.003)
    assert_band(found.upper, np.minimum(b, 1 - a) + np.minimum(c, a), tolerance=0.003)
    assert found.identified and found.from_margins and found.plug_in == pytest.approx((0.54, 0.54))


LARGE = [n * 10**5 for n in (21, 9, 6, 14, 12, 8, 5, 25)]


@pytest.mark.parametrize(
    "more",
    [
        {"graph": "Z -> X -> Y; X <-> Y", "query": "RR(X, Y)"},
        {"graph": "Z -> X -> Y; X <-> Y", "query": "PN(X, Y)", "model": "joint"},
        {"graph": "Z -> X -> Y; Z <-> Y", "query": "ATE(Z, Y)"},
        {"graph": "Z -> X -> Y; Z -> Y; Z <-> X", "query": "NDE(Z, X, Y)"},
        {"graph": "X -> Y; X <-> Y", "covariates": ["Z"], "assume": ["Y(X=1) >= Y(X=0)"]},
    ],
)
def test_a_large_sample_gives_the_bounds_of_bound(more):
    found = answer(bow(data=rows("ZXY", *LARGE), **more), draws=2000)
    assert (found.lower.median, found.upper.median) == pytest.approx(found.plug_in, abs=2e-3)
    assert found.containment == 1 and found.identified == (np.ptp(found.plug_in) < 1e-9)


def test_a_query_that_multiplies_unknowns_is_bounded_at_some_draws(monkeypatch):
    monkeypatch.setattr(bounds, "MAX_SEARCHES", 5)
    data = rows("ZXY", *(10**4 * n for n in (12, 4, 1, 3, 3, 1, 4, 12)))
    found = answer({"graph": "Z -> X -> Y", "data": data, "query": "PNS(Z, Y)"})
    assert found.bounded_draws == 5 and found.lower is None and found.value and not found.identified
    assert found.samples.lower == pytest.approx([0.3] * 5, abs=0.01)
    assert found.samples.upper == pytest.approx([0.65] * 5, abs=0.01)


def test_the_default_prior_weighs_each_stratum_by_its_own_cells():
    """Twelve strata have 2 ** 24 response types. Each risk is a beta law all the same."""
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 9, (12, 2, 2)) * [[3, 1], [1, 3]]
    spec = {"graph": "X -> Y", "covariates": ["C"], "data": table("CXY", counts)}
    found = answer({**spec, "query": "ATE(X, Y)"}, draws=20_000)
    shares = rng.dirichlet(counts.sum(axis=(1, 2)) + 12**-0.5, 50_000)
    risks = rng.beta(counts[..., 1] + 48**-0.5, counts[..., 0] + 48**-0.5, (50_000, 12, 2))
    assert_band(found.value, (shares * np.diff(risks)[..., 0]).sum(axis=1), tolerance=0.003)
    assert found.identified and found.districts[-1].parts == 24


def test_the_default_prior_mixes_and_stays_light_on_many_states():
    """The paper's prior has 64 units in each arm of 100 here, and pulls the bounds apart."""
    counts = np.array([[[85, 5], [5, 5]], [[5, 5], [5, 85]], *[[[45, 5], [5, 45]]] * 2])
    spec = {"graph": "Z -> X -> Y; X <-> Y", "data": table("ZXY", counts), "query": "ATE(X, Y)"}
    found, paper = answer(spec), answer(spec, alpha=1)
    assert found.districts[-1].prior_units <= 4 and found.effective_draws > 100
    assert found.lower.median == pytest.approx(0.7, abs=0.04) and paper.lower.q975 < 0.6


def test_the_napkin_is_identified_as_it_is_for_bound():
    model = Model.random(np.random.default_rng(0), graph_of("WZXY", "WZ ZX XY", ["WX", "WY"]))
    information = studies.table(model, list(map(Term, "WZXY")))
    spec = {"graph": "W -> Z -> X -> Y; W <-> X; W <-> Y", "query": "ATE(X, Y)"}
    found = answer({**spec, "information": [{**information, "n": 10**8}]}, draws=1000, burn=100)
    truth = model.truth(read(spec).queries[0].quantity)
    assert found.identified and found.value.median == pytest.approx(truth, abs=2e-3)


def test_a_log_is_taken_of_every_draw():
    plain, logged = (answer(bow(query=query)) for query in ("RR(X, Y)", "log(RR(X, Y))"))
    assert logged.samples.value == pytest.approx(np.log(plain.samples.value))
    assert logged.lower.q025 == pytest.approx(np.log(plain.lower.q025))
    assert logged.plug_in == pytest.approx(np.log(plain.plug_in))


def test_a_named_assumption_holds_within_each_stratum_at_every_draw():
    """Under monotone selection, the effect is at most the adjusted difference of the risks."""
    spec = bow(data=rows("ZXY", *LARGE), covariates=["Z"], assume=["MTS(X, Y)"])
    found = answer(spec)
    assert found.samples.value.max() < (14 / 20 - 9 / 30 + 25 / 30 - 8 / 20) / 2 + 2e-3
    assert found.upper.median == pytest.approx(found.plug_in[1], abs=2e-3)


def test_strata_meet_their_statements_independently():
    """Few draws meet the sensitivity model in one stratum, and none would in all six at once."""
    spec = bow(data=table("CXY", np.full((6, 2, 2), 10**6)), covariates=["C"])
    found = answer({**spec, "assume": ["MSM(X, Y, 2)"]}, draws=10_000)
    # In each stratum, each unseen risk is uniform between 1/4 and 3/4, and applies to half.
    unseen = np.random.default_rng(0).uniform(0.25, 0.75, (50_000, 12))
    assert found.kept_draws > 1000 and found.containment == 1
    assert_band(found.value, unseen.mean(axis=1) - 0.5, tolerance=0.015)


def test_an_assumption_can_empty_a_cell():
    found = answer(
        instrument(40, 60, 0, 0, 10, 10, 20, 60, assume=["X(Z=0) = 0"], query="ATT(X, Y)")
    )
    assert found.identified and found.value.median == pytest.approx(0.12, abs=0.02)


def test_the_seed_alone_decides_the_draws():
    spec = instrument(9, 5, 2, 4, 3, 3, 4, 10)
    both = causalbound.posterior({**spec, "query": {"a": "PNS(X, Y)", "b": "ATE(X, Y)"}}, **QUICK)
    assert answer(spec).value == both["b"].value != answer(spec, seed=1).value
    assert "samples" not in plain(both["b"]) and len(both["b"].samples.value) == 4000


def test_too_few_effective_draws_are_no_answer():
    for spec, draws in ((bow(), 49), (bow(), 1), (bow(assume=["PNS(X, Y) <= 0.002"]), 4000)):
        result = causalbound.posterior(spec, draws=draws)
        found = result["query"]
        assert (
            result.status == "failed" and found.effective_draws < 50 and "--draws" in found.message
        )
        assert found.value is found.lower is found.samples is None


def test_the_table_says_when_the_prior_outweighs_the_data():
    result = causalbound.posterior(
        bow(variables={"Y": 6}, query="P(Y(X=1) > Y(X=0))"), alpha=2, **QUICK
    )
    screen = Screen(width=400)
    text = screen.draw(page("posterior", result, screen, False))
    assert "The prior outweighs the data" in text and "44 units, against 20" in text
    assert "Not identified" in text and "lower bound" in text


CHAIN = "Z -> X -> Y"
UNITS = [{"X": k % 2, "Y": k // 2 % 2, "site": k // 4, "w": 1.5 + k} for k in range(60)]
CASES = {"distribution": "P(X | Y)", "data": rows("XY", 1, 2, 3, 4)}


@pytest.mark.parametrize(
    ("spec", "status", "words"),
    [
        (
            bow(data=[{"X": 0, "Y": 0, "prob": 0.5}, {"X": 1, "Y": 1, "prob": 0.5}]),
            "invalid",
            "`n:`",
        ),
        ({"graph": "X -> Y", "query": "ATE(X, Y)"}, "invalid", "table of counts"),
        (bow(assume=["P(Y(X=1) = 1) = 0.5"]), "invalid", "exact equality"),
        (
            bow(data=[*rows("XY", 1, 2, 3, 4), {"X": 1, "Y": "NA", "count": 3}]),
            "invalid",
            "missing",
        ),
        (
            {
                "graph": CHAIN,
                "query": "ATE(X, Y)",
                "information": [{"distribution": "P(Z, Y)", "data": rows("ZY", 1, 2, 3, 4)}],
            },
            "invalid",
            "does not factor",
        ),
        (
            bow(graph=CHAIN, data=rows("ZXY", *[5] * 8), assume=["Y(Z=1) >= Y(Z=0)"]),
            "invalid",
            "ties",
        ),
        (bow(data=UNITS, cluster="site", count="none"), "invalid", "has clusters"),
        (bow(data=UNITS, weight="w"), "invalid", "has survey weights"),
        (bow(data=UNITS, covariates=["w"]), "invalid", "w is numeric"),
        (bow(query="quantile(Y(X=1), 0.5)"), "invalid", "quantiles"),
        (bow(query="log(ATE(X, Y))"), "undefined", "negative"),
        (
            {
                "graph": "X -> Y",
                "query": "ATE(X, Y)",
                "information": [CASES, {"distribution": "P(Y)", "data": rows("Y", 9, 1)}],
            },
            "invalid",
            "does not factor",
        ),
        (bow(assume=["Y(X=1) = 1"]), "falsified", "Y(X=1) = 1"),
        (instrument(500, 1, 1, 1, 1, 500, 1, 1), "falsified", ""),
        (bow(query="P(Y = 1 | X = 1, X = 0)"), "undefined", "zero"),
        (bow(variables={"X": 8, "Y": 8}, query="P(Y(X=1) = 1)"), "too_large", "bound --ci"),
    ],
)
def test_refusals_name_their_cause(spec, status, words):
    result = causalbound.posterior(spec, **QUICK)
    assert result.status == status and words in result.message


@pytest.mark.parametrize("option", [{"alpha": 0}, {"alpha": np.nan}, {"draws": 0}, {"burn": -1}])
def test_bad_settings_are_invalid(option):
    assert causalbound.posterior(bow(), **option).status == "invalid"


def test_progress_rises_within_each_stage():
    heard = []
    answer(SPECS / "paper/binomial.yaml", progress=heard.append)
    for stage in ("query: sampling", "query: bounding the draws"):
        shares = [each.share for each in heard if each.stage == stage]
        assert len(shares) > 1 and shares == sorted(shares) and shares[-1] < 1
