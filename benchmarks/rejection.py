"""How often the test of fit rejects, on samples from the model and from outside it.

python -m benchmarks.rejection [RUNS] [PART OF A NAME]
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from causalbound.arrays import Floats
from causalbound.errors import FalsifiedError
from causalbound.solve.clock import Clock
from causalbound.spec import read
from causalbound.statistics.analysis import Analysis
from causalbound.statistics.answers import Options

Spec = dict[str, Any]
Random = np.random.Generator
LEVEL = 0.01

# P(X, Y | Z), as [z, x, y]. The first meets an instrumental inequality with equality. In the second
# nobody complies, so all four inequalities of "no defiers" are equalities.
ON_EDGE = np.array([[[0.5, 0.2], [0.15, 0.15]], [[0.2, 0.5], [0.15, 0.15]]])
NO_COMPLIERS = np.array([[[0.55, 0.1], [0.25, 0.1]]] * 2)
SHIFT = np.array([[[1, -1], [0, 0]], [[-1, 1], [0, 0]]])


def rows(names: str, counts: Floats) -> list[dict[str, int]]:
    return [
        {**dict(zip(names, cell, strict=True)), "count": int(counts[tuple(cell)])}
        for cell in np.argwhere(counts).tolist()
    ]


def draw(random: Random, n: int, joint: Floats) -> Floats:
    return random.multinomial(n, joint.ravel() / joint.sum()).reshape(joint.shape)


def sample(random: Random, n: int, graph: str, names: str, joint: Floats, **more: Any) -> Spec:
    variables = dict(zip(names, joint.shape, strict=True))
    data = rows(names, draw(random, n, joint))
    return {"graph": graph, "variables": variables, "data": data, "query": "ATE(X, Y)", **more}


def instrument(random: Random, n: int, arms: Floats, strata: int = 0, **more: Any) -> Spec:
    graph = "Z -> X -> Y; X <-> Y"
    if not strata:
        return sample(random, n, graph, "ZXY", arms, **more)
    # A few large strata and many small ones.
    joint = np.multiply.outer(1 / np.arange(3, strata + 3), arms)
    return sample(random, n, graph, "CZXY", joint, covariates=["C"], **more)


def no_defiers(random: Random, n: int, strata: int = 0) -> Spec:
    return instrument(random, n, NO_COMPLIERS, strata, assume=["X(Z=1) >= X(Z=0)"])


def chain(random: Random, n: int, levels: int = 2, direct: float = 0.0) -> Spec:
    middle = np.array([1 / np.arange(1, levels + 1), 1 / np.arange(2, levels + 2) ** 0.5])
    outcome = np.linspace(0.05, 0.6, levels) + np.array([[0.0], [direct]])
    joint = middle[:, :, None] * np.stack([1 - outcome, outcome], axis=-1)
    return sample(random, n, "X -> M -> Y", "XMY", joint)


def long_chain(random: Random, n: int, skip: float = 0.0) -> Spec:
    names = "XABCDEFGHY"
    cells = np.indices([2] * len(names))
    joint = np.ones(cells.shape[1:])
    for k in range(1, len(names)):
        chance = 0.1 + 0.5 * cells[k - 1] + skip * cells[3] * (k == 7)
        joint *= np.where(cells[k], chance, 1 - chance)
    return sample(random, n, " -> ".join(names), names, joint)


def two_studies(random: Random, n: int, levels: int = 2, tilt: float = 0.0) -> Spec:
    shares = 1 / np.arange(2, levels + 2)
    survey = np.multiply.outer(shares, [[0.3, 0.2], [0.15, 0.35]])
    arms = [draw(random, n // 4, np.outer(shares ** (1 + tilt), [1 - p, p])) for p in (0.45, 0.55)]
    return {
        "graph": "C -> X -> Y; C -> Y; X <-> Y",
        "variables": {"C": levels},
        "information": [
            {"distribution": "P(C, X, Y)", "data": rows("CXY", draw(random, n, survey))},
            {"distribution": "P(C, Y | do(X))", "data": rows("XCY", np.array(arms))},
        ],
        "query": "ATE(X, Y)",
    }


def napkin_joint(direct: float = 0.0) -> Floats:
    u, v, w, z, x, y = np.indices([2] * 6)
    chances = [0.2 + 0.3 * u + 0.3 * v, 0.3 + 0.4 * w, 0.15 + 0.4 * z + 0.3 * u]
    chances.append(0.1 + 0.3 * x + 0.3 * v + direct * z)
    parts = [np.where(k, p, 1 - p) for k, p in zip((w, z, x, y), chances, strict=True)]
    return np.prod(parts, axis=0).sum(axis=(0, 1)) / 4


def napkin(random: Random, n: int, direct: float = 0.0) -> Spec:
    return sample(random, n, "W -> Z -> X -> Y; W <-> X; W <-> Y", "WZXY", napkin_joint(direct))


def designs() -> Iterator[tuple[str, bool, int, Callable[[Random, int], Spec]]]:
    """Each with whether the model holds, and its sample size."""
    on_edge = partial(instrument, arms=ON_EDGE)
    judges = partial(instrument, arms=np.tile(ON_EDGE, (20, 1, 1)))
    for n in (30, 1000):
        yield "instrument on its boundary", True, n, on_edge
        yield "no defiers and no compliers", True, n, no_defiers
        yield "chain", True, n, chain
    for n in (300, 3000):
        yield "instrument on its boundary in 50 strata", True, n, partial(on_edge, strata=50)
        yield "no defiers and no compliers in 50 strata", True, n, partial(no_defiers, strata=50)
        yield "instrument of 40 levels on its boundary", True, n, judges
        yield "chain through 50 levels", True, n, partial(chain, levels=50)
        yield "chain of 10 variables", True, n, long_chain
        yield "two studies with 30 strata", True, n, partial(two_studies, levels=30)
        yield "napkin", True, n, napkin
    broken = partial(instrument, arms=ON_EDGE + 0.06 * SHIFT)
    yield "instrument, broken by 0.12", False, 1000, broken
    yield "instrument, broken by 0.12 in 50 strata", False, 10000, partial(broken, strata=50)
    yield "chain, direct effect 0.1", False, 1000, partial(chain, direct=0.1)
    yield "chain of 10, extra edge of 0.15", False, 1000, partial(long_chain, skip=0.15)
    yield "two studies, other populations", False, 1000, partial(two_studies, levels=5, tilt=0.6)
    yield "napkin, direct effect 0.1", False, 3000, partial(napkin, direct=0.1)


def is_rejected(spec: Spec, seed: int) -> bool:
    try:
        Analysis(read(spec), Options(significance=LEVEL, seed=seed)).check(Clock())
    except FalsifiedError:
        return True
    return False


def main(runs: int, part: str) -> None:
    print("| design | model holds | n | rejected | CPU s a run |\n|---|---|---|---|---|")
    for name, holds, n, make in designs():
        if part in name:
            random, start = np.random.default_rng([n, *name.encode()]), time.process_time()
            count = sum(is_rejected(make(random, n), seed) for seed in range(runs))
            seconds = (time.process_time() - start) / runs
            share = f"{count} of {runs} ({count / runs:.1%})"
            print(
                f"| {name} | {'yes' if holds else 'no'} | {n:,} | {share} | {seconds:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200, " ".join(sys.argv[2:]))
