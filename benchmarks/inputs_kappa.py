"""Seeded inputs for timing `kappa` and identification."""

from pathlib import Path

import numpy as np

from benchmarks.inputs_studies import write


def m_n(folder: Path, n: int = 30, rows: int = 100_000, seed: int = 0) -> Path:
    """Write M_n of Gordon et al. (2021), with a sample from a model of it. Returns the spec."""
    rng = np.random.default_rng(seed)
    latents = rng.random((rows, n + 1)) < 0.5
    s = rng.random((rows, n)) < 0.2 + 0.3 * latents[:, :-1] + 0.3 * latents[:, 1:]
    x = rng.random((rows, n)) < 0.3 + 0.4 * s
    numbers = range(1, n + 1)
    header = ",".join(f"{letter}{i}" for letter in "SX" for i in numbers)
    np.savetxt(folder / "m_n.csv", np.hstack([s, x]), "%d", ",", header=header, comments="")
    edges = [f"S{i} -> X{i}" for i in numbers] + [" <-> ".join(f"S{i}" for i in numbers)]
    outcomes, settings = (", ".join(f"{letter}{i} = 0" for i in numbers) for letter in "XS")
    spec = folder / "m_n.yaml"
    spec.write_text(
        f"graph: {'; '.join(edges)}\ndata: m_n.csv\nquery: P({outcomes} | do({settings}))\n"
    )
    return spec


def deep_graph(nodes: int = 300, seed: int = 0, confounded: float = 0.2) -> dict[str, object]:
    """A spec without data: a chain with random shortcuts and short bidirected edges.

    The query sets an early variable and asks about the last. Most seeds give an identified one.
    """
    rng = np.random.default_rng(seed)
    edges = [f"V{i - 1} -> V{i}" for i in range(1, nodes)]
    edges += [f"V{rng.integers(max(0, i - 10), i - 1)} -> V{i}" for i in range(2, nodes)]
    edges += [
        f"V{i - rng.integers(2, 6)} <-> V{i}" for i in range(5, nodes) if rng.random() < confounded
    ]
    return {"graph": edges, "query": f"P(V{nodes - 1} = 1 | do(V{nodes // 10} = 1))"}


def transport(folder: Path, covariates: int = 10, rows: int = 100_000, seed: int = 0) -> Path:
    """A trial at one site and a census at another, which differ in binary covariates."""
    rng = np.random.default_rng(seed)
    names = [f"C{k}" for k in range(covariates)]
    trial, census = rng.random((2, rows, covariates)) < [[[0.5]], [[0.6]]]
    x = rng.random(rows) < 0.5
    y = rng.random(rows) < 0.2 + 0.2 * x + 0.4 * trial.mean(axis=1)
    for name, table, header in (
        ("trial", np.column_stack([trial, x, y]), [*names, "X", "Y"]),
        ("census", census, names),
    ):
        np.savetxt(folder / f"{name}.csv", table, "%d", ",", header=",".join(header), comments="")
    listed = ", ".join(names)
    return write(
        folder,
        "transport",
        graph=f"Site -> {{{' '.join(names)}}} -> Y; X -> Y; X <-> Y",
        variables={"Site": 2},
        information=[
            {"distribution": f"P({listed}, Y | do(X), Site = 0)", "data": "trial.csv"},
            {"distribution": f"P({listed} | Site = 1)", "data": "census.csv"},
        ],
        query="P(Y = 1 | do(X = 1), Site = 1)",
    )
