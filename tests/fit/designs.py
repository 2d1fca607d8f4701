"""Samples with clusters or survey weights, from models that hold unless `effect` is set.

python -m tests.fit.designs RUNS [PART OF A NAME] prints how often each is rejected at 0.01.
"""

import sys
from collections import Counter
from functools import partial

import numpy as np

from benchmarks.rejection import is_rejected


def _units(random, clusters, size):
    """Each unit's cluster, of unequal sizes, and the arm that its cluster was assigned to."""
    cluster = np.repeat(np.arange(clusters), random.integers(size // 3, 5 * size // 3, clusters))
    return cluster, cluster % 2


def _coin(random, cluster, chance):
    """A binary variable whose chance is shifted in each cluster."""
    shift = random.uniform(-0.2, 0.2, cluster.max() + 1)
    return (random.random(len(cluster)) < chance + shift[cluster]).astype(int)


def _spec(graph, columns, **more):
    counts = Counter(zip(*(values.tolist() for values in columns.values()), strict=True))
    data = [{**dict(zip(columns, cell, strict=True)), "count": n} for cell, n in counts.items()]
    more |= {"covariates": ["C"]} if "C" in columns else {}
    return {"graph": graph, "data": data, "query": "ATE(X, Y)", **more}


def _strata(random, cluster, strata):
    if strata == "pairs":
        return {"C": cluster // 2}
    return {"C": random.integers(strata, size=len(cluster))} if strata else {}


def chain(random, clusters, strata=0, effect=0.0):
    cluster, x = _units(random, clusters, 100)
    m = _coin(random, cluster, 0.3 + 0.3 * x)
    y = _coin(random, cluster, 0.25 + 0.2 * m + effect * x)
    columns = {**_strata(random, cluster, strata), "X": x, "M": m, "Y": y, "site": cluster}
    return _spec("X -> M -> Y", columns, cluster="site")


def no_compliers(random, clusters, strata=0, effect=0.0):
    cluster, z = _units(random, clusters, 100)
    x = _coin(random, cluster, 0.55 - effect * z)
    y = _coin(random, cluster, 0.3 + 0.3 * x)
    columns = {**_strata(random, cluster, strata), "Z": z, "X": x, "Y": y, "site": cluster}
    return _spec("Z -> X -> Y; X <-> Y", columns, cluster="site", assume=["MTR(Z, X)"])


def surveyed(random, n, graph, effect=0.0):
    """Units with X = 1 and Y = 1 are drawn a fifth as often, and others at uneven rates."""
    z, u = random.integers(2, size=(2, 4 * n))
    x = (random.random(4 * n) < 0.3 + 0.3 * u - effect * z).astype(int)
    y = (random.random(4 * n) < 0.2 + 0.3 * x + effect * z).astype(int)
    weight = np.where(x & y & z, 5, 1) * random.choice([1, 4, 12], 4 * n)
    drawn = random.random(4 * n) < 1 / weight
    units = zip(*(each[drawn].tolist() for each in (z, x, y, weight)), strict=True)
    data = [dict(zip("ZXYw", unit, strict=True)) for unit in units]
    assume = ["MTR(Z, X)"] if "<->" in graph else []
    return {"graph": graph, "data": data, "weight": "w", "assume": assume, "query": "ATE(X, Y)"}


DESIGNS = {
    "chain, 12 clusters": partial(chain, clusters=12),
    "chain, 60 clusters": partial(chain, clusters=60),
    "chain, 12 clusters in 10 strata": partial(chain, clusters=12, strata=10),
    "chain, 40 clusters in pairs": partial(chain, clusters=40, strata="pairs"),
    "no compliers, 12 clusters": partial(no_compliers, clusters=12),
    "no compliers, 60 clusters": partial(no_compliers, clusters=60),
    "no compliers, 12 clusters in 10 strata": partial(no_compliers, clusters=12, strata=10),
    "no compliers, 20 clusters in pairs": partial(no_compliers, clusters=20, strata="pairs"),
    "chain, weights": partial(surveyed, n=300, graph="Z -> X -> Y"),
    "no compliers, weights": partial(surveyed, n=300, graph="Z -> X -> Y; X <-> Y"),
    "false: chain, 12 clusters": partial(chain, clusters=12, effect=0.35),
    "false: chain, 60 clusters": partial(chain, clusters=60, effect=0.15),
    "false: defiers, 12 clusters": partial(no_compliers, clusters=12, effect=0.35),
    "false: defiers, 60 clusters": partial(no_compliers, clusters=60, effect=0.15),
    "false: chain, weights": partial(surveyed, n=300, graph="Z -> X -> Y", effect=0.25),
}


def rejections(name, runs):
    random = np.random.default_rng(list(name.encode()))
    return sum(is_rejected(DESIGNS[name](random), seed) for seed in range(runs))


if __name__ == "__main__":
    for each in (name for name in DESIGNS if " ".join(sys.argv[2:]) in name):
        print(f"{each}: {rejections(each, int(sys.argv[1]))} of {sys.argv[1]}", flush=True)
