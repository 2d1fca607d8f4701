"""Seeded studies with a row for each unit. Each function writes one, and returns its spec."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs_studies import write
from benchmarks.sampled_studies import ATE, GAIN, IV, ROW_STUDIES, SURVIVORS, cohort, coin, follow

HIDDEN_BIAS = {
    "graph": "X -> Y; X <-> Y",
    "parameters": {"Gamma": 1.5},
    "assume": ["MSM(X, Y, Gamma)"],
    **ATE,
}


def write_rows(folder: Path, name: str, columns: dict[str, np.ndarray], **spec: object) -> Path:
    path = folder / f"{name}.csv"
    if not path.exists():
        pd.DataFrame(columns).to_csv(path, index=False, float_format="%.9g")
    return write(folder, name, data=path.name, **spec)


def study(folder: Path, name: str, rows: int, seed: int = 0) -> Path:
    """A sample of one of the studies whose bounds are known."""
    known = ROW_STUDIES[name]
    columns = known.draw(np.random.default_rng(seed), rows)
    return write_rows(folder, f"{name}_{rows}_{seed}", columns, **known.spec)


def distinct_values(folder: Path, rows: int = 10**6) -> dict[str, Path]:
    """Three questions about a numeric outcome, without covariates."""
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, rows)
    y, stays = rng.lognormal(0.3 * x, 0.8), coin(rng, 0.6 + 0.1 * x)
    selected = {"X": x, "S": stays, "Y": np.where(stays, y, np.nan)}
    return {
        "Lee's bounds": write_rows(folder, "lee", selected, **SURVIVORS),
        "share who gain": write_rows(folder, "gain", {"X": x, "Y": y}, graph="X -> Y", **GAIN),
        "MSM": write_rows(folder, "msm", {"X": x, "Y": y}, **HIDDEN_BIAS),
    }


def adjusted(folder: Path, covariates: int = 6, rows: int = 20_000, hidden: bool = False) -> Path:
    """The cohort, with further covariates of pure noise, and perhaps a bounded hidden cause."""
    rng = np.random.default_rng(0)
    columns = cohort(rng, rows) | {f"w{k}": rng.normal(size=rows) for k in range(6, covariates)}
    spec = HIDDEN_BIAS if hidden else {"graph": "X -> Y", **ATE}
    names = [name for name in columns if name.startswith("w")]
    stem = f"adjusted_{covariates}_{rows}_{hidden}"
    return write_rows(folder, stem, columns, covariates=names, **spec)


def thin_strata(folder: Path, count: int = 4096) -> Path:
    """An instrument, with ten units to a stratum."""
    rng = np.random.default_rng(0)
    c, z = rng.integers(0, [count, 2], (10 * count, 2)).T
    columns = {"C": c, "Z": z, **follow(rng, 2 * z - 1 + 0.2 * (c % 5))}
    keys = {"graph": IV, "covariates": ["C"], "variables": {"C": count}, **ATE}
    return write_rows(folder, f"thin_{count}", columns, **keys)


def subgroups(folder: Path, count: int = 300) -> Path:
    """A confounded effect in each of so many groups of 200."""
    rng = np.random.default_rng(0)
    c = np.repeat(np.arange(count), 200)
    columns = {"C": c, **follow(rng, rng.normal(0, 0.5, count)[c])}
    keys = {"graph": "X -> Y; X <-> Y", "covariates": ["C"], "variables": {"C": count}}
    query = {"ate": "ATE(X, Y | C = c) for c in C"}
    return write_rows(folder, f"subgroups_{count}", columns, query=query, **keys)
