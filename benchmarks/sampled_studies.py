"""Studies that come as rows, with thin cells, clusters, numbers or covariates, and known bounds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

IV = "Z -> X -> Y; X <-> Y"
ATE = {"query": "ATE(X, Y)"}
GAIN = {"query": "P(Y(X=1) > Y(X=0))"}
SURVIVORS = {
    "graph": "X -> {S Y}; S <-> Y",
    "assume": ["MTR(X, S)"],
    "query": "ATE(X, Y | S(X=0) = 1, S(X=1) = 1)",
}
COVARIATES = [f"w{k}" for k in range(6)]
# Enough draws of the covariates to average a closed form over them.
MANY = 300_000


@dataclass(frozen=True)
class RowStudy:
    spec: dict
    n: int
    # From a generator and a size to the columns.
    draw: Callable
    # The sharp bounds in the population.
    truth: Callable

    def sample(self, random, n=None):
        return {**self.spec, "data": pd.DataFrame(self.draw(random, n or self.n))}


def coin(random, chance):
    return (random.random(np.shape(chance)) < chance).astype(int)


def uptake(lean):
    """P(x, y) by arm, where a hidden coin moves both and the arm's `lean` moves only X."""
    law = np.zeros((*np.shape(lean), 2, 2))
    for hidden in (-0.8, 0.8):
        treated = expit(lean + hidden)
        for x, share in enumerate((1 - treated, treated)):
            risk = expit(0.4 * x - 0.3 + hidden)
            law[..., x, :] += share[..., None] * [1 - risk, risk] / 2
    return law


def follow(random, lean):
    cell = (random.random((len(lean), 1)) > uptake(lean).reshape(-1, 4).cumsum(axis=1)).sum(axis=1)
    return {"X": cell // 2, "Y": cell % 2}


def instrument_bounds(law):
    """The mean of the bounds on the effect, from `law[..., z, x, y]` (Richardson and Robins)."""

    def most(x, y):
        """The greatest P(Y(x) = y): by one arm, or by two that split the other treatment."""
        own, others = law[..., x, y], law[..., 1 - x, :]
        two = sum((own + others[..., other]).min(axis=-1) for other in (0, 1))
        return np.minimum((own + others.sum(axis=-1)).min(axis=-1), two)

    return np.mean(1 - most(1, 0) - most(0, 1)), np.mean(most(1, 1) + most(0, 0) - 1)


LEANS = np.linspace(-1.2, 1.2, 120)


def examiners(random, n):
    z = random.integers(0, len(LEANS), n)
    return {"Z": z, **follow(random, LEANS[z])}


def clinics(random, n):
    """Sixty strata that differ in who is offered, and in the risk."""
    c = random.integers(0, 60, n)
    x = coin(random, 0.3 + 0.4 * (c % 2))
    return {"C": c, "X": x, "Y": coin(random, 0.2 + 0.4 * (c % 2) + 0.1 * x)}


def schools(count):
    def draw(random, n):
        school = random.choice(count, n, p=(weights := 1.0 + np.arange(count) % 3) / weights.sum())
        x = school % 2
        risk = random.uniform(0.25, 0.55, count)[school] + 0.15 * x
        return {"school": school, "X": x, "Y": coin(random, risk)}

    return draw


def holes(random, n):
    """One cell in twenty is empty, in the treatment and in the outcome."""
    a, b, x = random.integers(0, 2, (3, n))
    columns = {"X": x, "Y": coin(random, 0.3 + 0.35 * x)}
    emptied = {k: np.where(random.random(n) < 0.05, np.nan, v) for k, v in columns.items()}
    return {"A": a, "B": b, **emptied}


def holes_bounds():
    """Units without X go to whichever arm they move most; those without Y take either value."""
    shown, no_x = 0.5 * 0.95 * 0.95, 0.95 * 0.05
    no_y, neither, ones = 0.5 * 0.05 * 0.95, 0.05**2, 0.475

    def effect(high):
        treated = (
            shown * 0.65 + high * (no_y + no_x * ones),
            0.475 + no_x * (ones if high else 1 - ones),
        )
        control = (
            shown * 0.3 + (not high) * (no_y + no_x * ones),
            0.475 + no_x * (1 - ones if high else ones),
        )
        both = [
            (treated[0] + high * neither * s) / (treated[1] + neither * s)
            - (control[0] + (not high) * neither * (1 - s)) / (control[1] + neither * (1 - s))
            for s in (0, 1)
        ]
        return max(both) if high else min(both)

    return effect(False), effect(True)


def covariates(random, n):
    w = random.normal(size=(6, n))
    return dict(zip(COVARIATES, w, strict=True)), (w[0] + w[1] - w[2]) / np.sqrt(3), w[3]


def gainers(random, n):
    (columns, health, response), x = covariates(random, n), random.integers(0, 2, n)
    return {**columns, "X": x, "Y": 1.5 * health + (0.5 + response) * x + random.normal(size=n)}


def gainers_bounds():
    """Makarov's bounds for two normal laws of one variance, in each stratum."""
    effect = 0.5 + covariates(np.random.default_rng(0), MANY)[2]
    apart = 2 * ndtr(np.abs(effect) / 2) - 1
    return np.mean(apart * (effect > 0)), 1 - np.mean(apart * (effect < 0))


def dropouts(random, n):
    (columns, health, tie), x = covariates(random, n), random.integers(0, 2, n)
    stays = coin(random, expit(0.5 + 0.7 * x + tie))
    y = np.where(stays, 2 * health + 0.5 * x + random.normal(size=n), np.nan)
    return {**columns, "X": x, "S": stays, "Y": y}


def dropouts_bounds():
    """Lee's bounds: the mean of a normal law, trimmed to the share who would stay anyway."""
    tie = covariates(np.random.default_rng(0), MANY)[2]
    always, treated = expit(0.5 + tie), expit(1.2 + tie)
    density = np.exp(-(ndtri(always / treated) ** 2) / 2) / np.sqrt(2 * np.pi)
    shift = np.mean(density * treated) / np.mean(always)
    return 0.5 - shift, 0.5 + shift


def invited(random, n):
    columns, health, keenness = covariates(random, n)
    z = coin(random, expit(0.5 * health))
    return {**columns, "Z": z, **follow(random, 2 * z - 1 + 1.5 * keenness)}


def invited_bounds():
    keenness = covariates(np.random.default_rng(0), MANY)[2]
    return instrument_bounds(uptake(1.5 * keenness[:, None] + [-1, 1]))


def cohort(random, n):
    """Frailty is no line in the covariates, and moves both the treatment and the outcome."""
    columns, health, age = covariates(random, n)
    frailty = np.abs(age) - 0.8 + 0.5 * health
    x = coin(random, expit(frailty))
    return {**columns, "X": x, "Y": 2 * frailty + 0.7 * x + random.normal(size=n)}


ADJUSTED, ASSIGNED = {"covariates": COVARIATES}, {"covariates": COVARIATES, "randomized": ["X"]}
ROW_STUDIES = {
    "120 examiners": RowStudy(
        {"graph": IV, "variables": {"Z": 120}, **ATE},
        1500,
        examiners,
        lambda: instrument_bounds(uptake(LEANS)),
    ),
    "60 clinics, share who gain": RowStudy(
        {"graph": "X -> Y", "covariates": ["C"], "variables": {"C": 60}, **GAIN},
        900,
        clinics,
        lambda: (0.1, 0.35),
    ),
    "60 clinics, effect": RowStudy(
        {"graph": "X -> Y", "covariates": ["C"], "variables": {"C": 60}, **ATE},
        900,
        clinics,
        lambda: (0.1, 0.1),
    ),
    **{
        f"{count} schools": RowStudy(
            {"graph": "X -> Y", "cluster": "school", **ATE},
            40 * count,
            schools(count),
            lambda: (0.15, 0.15),
        )
        for count in (12, 40)
    },
    "holes in X and Y": RowStudy(
        {"graph": "X -> Y", "covariates": ["A", "B"], **ATE}, 3000, holes, holes_bounds
    ),
    "gainers": RowStudy({"graph": "X -> Y", **ASSIGNED, **GAIN}, 2000, gainers, gainers_bounds),
    "dropouts": RowStudy({**SURVIVORS, **ASSIGNED}, 2000, dropouts, dropouts_bounds),
    "invited": RowStudy({"graph": IV, **ADJUSTED, **ATE}, 2000, invited, invited_bounds),
    "cohort": RowStudy({"graph": "X -> Y", **ADJUSTED, **ATE}, 2000, cohort, lambda: (0.7, 0.7)),
}
