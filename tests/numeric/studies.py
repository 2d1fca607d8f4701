"""Samples with a numeric outcome, and the closed forms of their bounds."""

import numpy as np
import pandas as pd

from causalbound import bound

BOW, TRIAL = "X -> Y; X <-> Y", "X -> Y"
ATTRITION = "X -> {S Y}; S <-> Y"
NO_DEFIERS = "S(X=1) >= S(X=0)"
SURVIVORS = "ATE(X, Y | S(X=0) = 1, S(X=1) = 1)"


def sample(n=400, seed=0, digits=6):
    """X, a skewed Y that it raises, and S, which it makes more likely."""
    random = np.random.default_rng(seed)
    x = random.integers(0, 2, n)
    y = np.round(random.gamma(2 + x, 1.0), digits)
    return pd.DataFrame({"X": x, "Y": y, "S": (random.random(n) < 0.55 + 0.25 * x).astype(int)})


def spec(graph, data, query, *assume, limits=None, **more):
    declared = {"range": limits} if limits else "numeric"
    variables = {"Y": declared, **more.pop("variables", {})}
    found = {"graph": graph, "data": data, "query": query, "variables": variables, **more}
    return found | ({"assume": list(assume)} if assume else {})


def answer(source, **options):
    result = bound(source, **options)
    assert result.status == "ok", result.message
    return result.queries[0]


def ends(found):
    return found.lower, found.upper


def arms(data):
    return [np.sort(data.Y[x == data.X].dropna().to_numpy()) for x in (0, 1)]


def lowest_mean(values, share):
    """The mean of the lowest share of some values, of which the last may count in part."""
    weights = np.clip(share * len(values) - np.arange(len(values)), 0, 1)
    return np.average(np.sort(values), weights=weights)


def lee(data):
    control, treated = arms(data[data.S == 1])
    share = data.S[data.X == 0].mean() / data.S[data.X == 1].mean()
    low, high = lowest_mean(treated, share), -lowest_mean(-treated, share)
    return low - control.mean(), high - control.mean()


def makarov(data, margin=0.0):
    """The bounds on P(Y(1) - Y(0) > margin) in a trial (Williamson and Downs 1990)."""
    control, treated = arms(data)
    control = np.round(control + margin, 9)
    at = np.union1d(control, treated)
    up_to = np.searchsorted(treated, at, "right") / len(treated)
    gaps = [np.searchsorted(control, at, side) / len(control) - up_to for side in ("right", "left")]
    return max(gaps[0].max(), 0), min(1 + gaps[1].min(), 1)


def marginal_sensitivity(data, gamma):
    """The bounds on the ATE (Dorn, Guo and Kallus 2021)."""

    def least(values):
        tail = lowest_mean(values, 1 / (1 + gamma))
        hidden, share = values.mean() / gamma + (1 - 1 / gamma) * tail, len(values) / len(data)
        return share * values.mean() + (1 - share) * hidden

    control, treated = arms(data)
    return least(treated) + least(-control), -least(-treated) - least(control)


def quantile(values, share, count=None):
    """The least value that has this share of `count` at or below it."""
    return np.sort(values)[int(np.ceil(share * (count or len(values)) - 1e-9)) - 1]
