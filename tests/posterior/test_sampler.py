"""The sampler and its diagnostics, against importance sampling and autoregressions."""

import numpy as np
import pytest

from causalbound.statistics.posterior.allocation import Allocation
from causalbound.statistics.posterior.chords import chords
from causalbound.statistics.posterior.gibbs import CellPrior, GibbsSampler
from causalbound.statistics.posterior.mixing import mixing


def sets(*texts):
    return np.array([[mark == "1" for mark in text] for text in texts])


DESIGNS = {
    "two margins": (sets("110011", "001100", "101010", "010101"), sets(*["111111"] * 4)),
    "one table": (sets("110000", "001000", "000111"), sets(*["111111"] * 3)),
    "selected": (sets("110000", "001100", "101000", "010100"), sets(*["111100"] * 4)),
    "two strata": (
        sets("100000", "011000", "000100", "000011"),
        sets(*["111000"] * 2, *["000111"] * 2),
    ),
    "overlapping": (
        sets("110000", "001100", "001010", "000101"),
        sets(*["111100"] * 2, *["001111"] * 2),
    ),
}


@pytest.mark.parametrize("alpha", [0.3, 1.0, 3.0])
@pytest.mark.parametrize("design", DESIGNS)
def test_moments_match_importance_sampling(design, alpha):
    rng, (events, givens) = np.random.default_rng(1), DESIGNS[design]
    counts = np.array([7.0, 2, 3, 6])[: len(events)]
    prior = rng.dirichlet([alpha] * 6, 100_000).T
    weights = np.exp(counts @ np.log((events @ prior) / (givens @ prior)))
    sampler = GibbsSampler(events, givens, counts, alpha)
    assert sampler.is_conjugate == (design in ("one table", "two strata"))
    sampler.start(300, rng)
    drawn = sampler.states(sampler.classes(500 if design == "overlapping" else 100, rng), rng)
    for power in (0.5, 1, 2):
        wanted = np.average(prior**power, axis=1, weights=weights)
        assert (drawn**power).mean(axis=1) == pytest.approx(wanted, abs=0.008)


@pytest.mark.parametrize(
    ("design", "weight"), [("two margins", 0.3), ("selected", 0.3), ("overlapping", 2.0)]
)
def test_the_default_prior_matches_importance_sampling(design, weight):
    rng, (events, givens) = np.random.default_rng(1), DESIGNS[design]
    counts = np.array([7.0, 0, 3, 6])
    factors = rng.gamma(weight, size=(300_000, 4, 1)) ** events
    mass = rng.exponential(size=(300_000, 6)) * factors.prod(axis=1)
    prior = (mass / mass.sum(axis=1, keepdims=True)).T
    weights = np.exp(counts @ np.log((events @ prior) / (givens @ prior)))
    sampler = GibbsSampler(events, givens, counts, CellPrior(weight, np.array([0, 0, 1, 1])))
    sampler.start(300, rng)
    sampler.classes(50, rng)
    drawn = sampler.states(sampler.classes(200, rng), rng)
    for power in (0.5, 1, 2):
        wanted = np.average(prior**power, axis=1, weights=weights)
        assert (drawn**power).mean(axis=1) == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("rates", [None, np.array([1, 9, 0.2, 3, 0.5])])
def test_a_chord_keeps_the_prior_and_what_the_data_see(rates):
    rng, prior = np.random.default_rng(0), np.array([0.2, 1.0, 4.0, 2.0, 0.5])
    rows = np.array([[1.0, 1, 0, 0, 0], [0, 1, 1, 0, 1], [1, 1, 1, 1, 1]])
    mass = rng.gamma(prior, size=(50_000, 5)) / (1 if rates is None else rates)
    before, found = mass.copy(), chords(rows, prior, prior)
    assert len(found) == 2
    for chord in found * 5:
        chord.move(mass, rng, None if rates is None else np.tile(rates, (50_000, 1)))
    assert np.allclose(mass @ rows.T, before @ rows.T)
    assert np.abs(mass - before).mean() > 0.02
    assert np.sqrt(mass).mean(axis=0) == pytest.approx(np.sqrt(before).mean(axis=0), abs=0.008)


@pytest.mark.parametrize("rho", [0, 0.5, 0.95])
def test_effective_draws_of_an_autoregression(rho):
    draws = np.random.default_rng(0).normal(size=(4000, 10))
    for step in range(1, len(draws)):
        draws[step] = rho * draws[step - 1] + np.sqrt(1 - rho**2) * draws[step]
    found = mixing(draws.ravel(), 10)
    assert found.effective_draws == pytest.approx(40_000 * (1 - rho) / (1 + rho), rel=0.2)
    assert found.r_hat < 1.02


def test_chains_that_stay_apart_or_drift_together_have_not_mixed():
    noise = np.random.default_rng(0).normal(size=(1000, 20))
    for shift in (np.arange(20), np.linspace(0, 6, 1000)[:, None]):
        found = mixing((noise + shift).ravel(), 20)
        assert found.effective_draws < 50 and found.r_hat > 1.1


@pytest.mark.parametrize("units", [3, 300])
def test_allocation_is_in_proportion_within_each_event(units):
    rng = np.random.default_rng(0)
    events, mass = rng.random((2, 30)) < [[0.3], [0.8]], rng.dirichlet([1] * 30)
    drawn = Allocation(events, np.array([units, 1.0]))(np.tile(mass, (20_000, 1)), rng)
    wanted = [units, 1] @ (events * mass / (events @ mass)[:, None])
    assert (drawn.sum(axis=1) == units + 1).all() and not drawn[:, wanted == 0].any()
    assert drawn.mean(axis=0) == pytest.approx(wanted, abs=0.01 * units**0.5)
