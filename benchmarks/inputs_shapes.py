"""Seeded designs with a huge number of response types, but a small LP or a closed form.

Each function writes the rows of a whole population, and returns the spec. Where there is an
instrument, every unit is in each of its arms, so a model fits exactly.
"""

from pathlib import Path

import numpy as np

from benchmarks.inputs_rows import write_rows
from benchmarks.inputs_studies import write
from benchmarks.sampled_studies import ATE, GAIN, IV, coin

# Shrier and Platt (2008), on warming up and injury, with short names.
WARM_UP = (
    "Coach -> {Fitness Motivation}; Genes -> {Fitness Fatigue Disorder}; "
    "Motivation -> {Earlier X}; Fitness -> {Before Fatigue}; Before -> X -> During -> Y; "
    "Disorder -> {Weakness Fatigue}; Contact -> {During Earlier}; Weakness -> Y; "
    "Fatigue -> {During Y}"
)


def _rising(rng: np.random.Generator, levels: int, causes: int, units: int) -> np.ndarray:
    """For each unit, a response that does not fall with its cause."""
    return np.sort(rng.integers(levels, size=(units, causes)))


def _binary_instruments(count: int, units: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    unit, *arms = np.indices((units, *[2] * count)).reshape(count + 1, -1)
    pull = (rng.random((count, units))[:, unit] * arms).sum(axis=0)
    x = (pull > rng.uniform(-0.5, 0.6 * count, units)[unit]).astype(int)
    y = rng.integers(2, size=(units, 2))[unit, x]
    return {**{f"Z{k}": arm for k, arm in enumerate(arms)}, "X": x, "Y": y}


def monotone_instruments(folder: Path, count: int = 5) -> Path:
    names = [f"Z{k}" for k in range(count)]
    keys = {"graph": f"{{{' '.join(names)}}} -> X -> Y; X <-> Y", **ATE}
    assume = [f"MTR({name}, X)" for name in names]
    return write_rows(folder, "monotone", _binary_instruments(count, 300), assume=assume, **keys)


def cases_and_controls(folder: Path) -> Path:
    """Three variants as instruments, with every case twice, and the prevalence."""
    people = _binary_instruments(3, 300)
    sampled = {name: np.repeat(column, 1 + people["Y"]) for name, column in people.items()}
    data = write_rows(folder, "cases", sampled).with_suffix(".csv").name
    information = [
        {"distribution": "P(Z0, Z1, Z2, X | Y)", "data": data},
        f"P(Y = 1) = {people['Y'].mean()}",
    ]
    graph = "{Z0 Z1 Z2} -> X -> Y; X <-> Y"
    return write(folder, "cases", graph=graph, information=information, **ATE)


def doses(folder: Path, x: int = 20, y: int = 10, units: int = 600) -> dict[str, Path]:
    """A monotone response, with an instrument, and with monotone selection of the dose."""
    rng = np.random.default_rng(0)
    response, (unit, z) = _rising(rng, y, x, units), np.indices((units, 2)).reshape(2, -1)
    dose = _rising(rng, x, 2, units)[unit, z]
    offered = {"Z": z, "X": dose, "Y": response[unit, dose]}
    dose, unit = np.indices((x, units)).reshape(2, -1)
    chosen = {"X": dose, "Y": response[unit, dose]}
    keys = {"variables": {"X": x, "Y": y}, "query": f"ATE(X, Y, {3 * x // 4}, {x // 4})"}
    monotone = ["MTR(X, Y)", "MTS(X, Y)"]
    return {
        "an instrument": write_rows(
            folder, "offered", offered, graph=IV, assume=["MTR(X, Y)", "MTR(Z, X)"], **keys
        ),
        "monotone selection": write_rows(
            folder, "chosen", chosen, graph="X -> Y; X <-> Y", assume=monotone, **keys
        ),
    }


def scores(folder: Path, levels: int = 1000, units: int = 20_000) -> dict[str, Path]:
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=units)
    columns = {"X": x, "Y": _rising(rng, levels, 2, units)[np.arange(units), x]}
    size, monotone = {"Y": levels}, {"graph": "X -> Y; X <-> Y", "assume": ["MTR(X, Y)"], **ATE}
    return {
        "monotone response": write_rows(folder, "rising", columns, variables=size, **monotone),
        "share who gain": write_rows(
            folder, "scores", columns, variables=size, graph="X -> Y", **GAIN
        ),
    }


def published_graph(folder: Path, units: int = 20_000) -> Path:
    """Thirteen nodes, of which five are measured. No node is declared latent."""
    rng = np.random.default_rng(0)
    coach, contact, fitness, motivation = rng.integers(2, size=(4, units))
    x = coin(rng, 0.2 + 0.2 * (coach & fitness) + 0.4 * motivation)
    earlier = coin(rng, 0.2 + 0.3 * motivation + 0.3 * contact)
    y = coin(rng, 0.4 - 0.1 * x + 0.3 * contact - 0.2 * (coach & fitness))
    columns = {"Coach": coach, "Contact": contact, "Earlier": earlier, "X": x, "Y": y}
    data = write_rows(folder, "warm_up", columns).with_suffix(".csv").name
    information = [{"distribution": f"P({', '.join(columns)})", "data": data}]
    return write(folder, "warm_up", graph=WARM_UP, information=information, **ATE)
