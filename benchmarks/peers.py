"""autobounds and y0 beside us, on the same problems. `python` is an interpreter that has them."""

import json
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

import yaml

from benchmarks.inputs_kappa import deep_graph
from benchmarks.timing import DRIVERS, EXACT, command, completed, measure
from causalbound.problem.expression import conjuncts, operands
from causalbound.problem.problem import Problem
from causalbound.spec import read


def autobounds(
    python: str, specs: Mapping[str, Path], folder: Path, limit: int
) -> Iterator[tuple[object, ...]]:
    """Each spec has one joint table, and one query that adds or subtracts probabilities."""
    for name, spec in specs.items():
        job = folder / "job.json"
        job.write_text(json.dumps(_job(read(spec))))
        theirs = measure([python, DRIVERS / "with_autobounds.py", job], folder, limit)
        own = completed(command("bound", spec, "--json", *EXACT), folder)
        ratio, answer = theirs.seconds / own.seconds, json.loads(own.output)["queries"][0]
        if theirs.seconds >= limit:
            yield name, own.seconds, f"over {limit}", f"over {ratio:.0f}", ""
        elif theirs.code:
            yield name, own.seconds, f"fails after {theirs.seconds:.0f}", "", ""
        else:
            lower, upper = json.loads(theirs.output.splitlines()[-1])
            gap = max(abs(lower - answer["lower"]), abs(upper - answer["upper"]))
            yield name, own.seconds, theirs.seconds, ratio, f"{gap:.0e}"


def _job(problem: Problem) -> dict[str, object]:
    graph, table = problem.graph, problem.tables[0]
    # One name that begins another changes the answer of autobounds, so each is a letter.
    letter = dict(zip(graph.order, "ABCDEFGHIJKLMNOPQRST", strict=False))
    latents = {f"U{chr(97 + k)}": children for k, children in enumerate(graph.latents)}
    edges = [(letter[a], b) for b in graph.order for a in graph.parents[b]]
    edges += [(name, child) for name, children in latents.items() for child in sorted(children)]
    sizes = {letter[t.variable]: problem.variables[t.variable].size for t in table.columns}
    shares = (table.weights / table.weights.sum()).tolist()
    seen = dict(zip(map(tuple, table.cells.tolist()), shares, strict=True))

    def event(part) -> str:
        settings = ",".join(f"{letter[name]}={level}" for name, level in part.left.settings)
        return f"{letter[part.left.variable]}{f'({settings})' * bool(settings)}={part.right}"

    return {
        "edges": [f"{cause} -> {letter[effect]}" for cause, effect in edges],
        "latents": list(latents),
        "sizes": sizes,
        "table": [
            {**dict(zip(sizes, cell, strict=True)), "prob": seen.get(cell, 0.0)}
            for cell in product(*map(range, sizes.values()))
        ],
        "query": [
            (int(f"{sign}1"), "&".join(map(event, conjuncts(term.event))))
            for sign, term in operands(problem.queries[0].quantity, "+-")
        ],
    }


def y0(python: str, folder: Path) -> Iterator[tuple[object, ...]]:
    for nodes, seed in ((100, 0), (300, 0), (300, 1), (300, 2)):
        spec, job = deep_graph(nodes, seed), folder / "job.json"
        (folder / "deep.yaml").write_text(yaml.safe_dump(spec))
        arrows = {"directed": " -> ", "bidirected": " <-> "}
        edges = {k: [e.split(a) for e in spec["graph"] if a in e] for k, a in arrows.items()}
        job.write_text(
            json.dumps({**edges, "treatment": f"V{nodes // 10}", "outcome": f"V{nodes - 1}"})
        )
        theirs = measure([python, DRIVERS / "with_y0.py", job], folder)
        own = measure(command("kappa", "deep.yaml", "--json"), folder)
        found = json.loads(own.output)["queries"][0]["identifiable"]
        verdict = "the same" if found == json.loads(theirs.output) else "DIFFERENT"
        ratio = theirs.seconds / own.seconds
        yield f"{nodes} nodes, seed {seed}", own.seconds, theirs.seconds, ratio, verdict
