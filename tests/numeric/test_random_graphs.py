"""A numeric outcome with few values has the bounds that it has with those values as levels."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from causalbound import bound

LOW, HIGH = -2.0, 9.0
QUERIES = [
    "ATE(X, Y)",
    "E[Y(X=1) | X = 0, A = 1]",
    "E[Y(X=1) | Y(X=0) <= 3]",
    "P(Y(X=1) > Y(X=0))",
    "P(Y(X=1) - Y(X=0) >= 1.5)",
    "P(Y(X=0) >= 3)",
    "quantile(Y(X=1), 0.6)",
    "ATE(X, Y | M(X=0) = 1, M(X=1) = 1)",
]
ASSUMPTIONS = [[], [], ["MTR(X, Y)"], ["MSM(X, Y, 1.7)"], ["MTS(X, Y)"], ["M(X=1) >= M(X=0)"]]


def random_study(seed):
    """A graph on A, X, M and Y with at most one latent, and a sample from a model of it."""
    random, n, names = np.random.default_rng(seed), 600, "AXMY"
    edges = [pair for pair in combinations(names, 2) if pair == ("X", "Y") or random.random() < 0.5]
    query = QUERIES[seed % len(QUERIES)]
    if query.startswith("P(Y(X=1)"):
        # A comparison through a mediator is a polynomial program, whose search takes long.
        edges = [edge for edge in edges if edge != ("M", "Y")]
    confounded = [name for name in names if random.random() < 0.6]
    latent, columns = random.normal(size=n), {}
    for name in names:
        causes = sum(columns[parent] for parent, child in edges if child == name)
        value = causes + (name in confounded) * latent + 1.5 * random.normal(size=n)
        columns[name] = np.clip(np.round(value), -1, 4) * 1.5 if name == "Y" else 1 * (value > 0.5)
    lines = [*names, *(f"{a} -> {b}" for a, b in edges)]
    if len(confounded) > 1:
        lines += ["U [latent]", *(f"U -> {name}" for name in confounded)]
    return {
        "graph": "; ".join(lines),
        "data": pd.DataFrame(columns),
        "assume": ASSUMPTIONS[random.integers(len(ASSUMPTIONS))],
        "query": query,
    }


def both_answers(seed):
    study = random_study(seed)
    # A number just beside a threshold is a level too, for the responses that nobody shows.
    levels = sorted({LOW, HIGH, 3 + 1e-8, 3 - 1e-8, *study["data"].Y})
    return [
        bound({**study, "variables": {"Y": y}}, estimator="plug-in", significance=0, time_limit=600)
        for y in ({"range": [LOW, HIGH]}, levels)
    ]


@pytest.mark.parametrize("seed", range(16))
def test_few_values_are_as_levels(seed):
    numeric, declared = both_answers(seed)
    assert numeric.status == declared.status == "ok", numeric.message
    [found], [expected] = numeric.queries, declared.queries
    if declared.fit.fitted:
        # Two fits need not agree, but they move the data by no more than noise.
        assert (found.lower, found.upper) == approx((expected.lower, expected.upper), abs=0.5)
    else:
        assert (found.lower, found.upper) == approx((expected.lower, expected.upper), abs=1e-6)
        assert found.sharp == expected.sharp


@pytest.mark.parametrize("query", ["ATE(X, Y)", "P(Y(X=1) > Y(X=0))"])
def test_few_values_keep_the_plug_in_under_an_instrument(query):
    random = np.random.default_rng(0)
    z, hidden = random.integers(0, 2, (2, 5000))
    x = 1 * (random.random(5000) < 0.15 + 0.5 * z + 0.2 * hidden)
    data = pd.DataFrame({"Z": z, "X": x, "Y": 1.5 * random.binomial(3, 0.2 + 0.3 * (x + hidden))})
    study = {"graph": "Z -> X -> Y; X <-> Y", "data": data, "query": query}
    found, expected = (
        bound({**study, "variables": {"Y": y}}).queries[0]
        for y in ({"range": [LOW, HIGH]}, [LOW, 0, 1.5, 3, 4.5, HIGH])
    )
    assert (found.lower, found.upper) == approx((expected.lower, expected.upper))
    assert found.sharp and found.estimator == "plug-in"
