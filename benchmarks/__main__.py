"""Times whole processes, and prints the tables of docs/benchmarks.md."""

import argparse
import compileall
import json
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import causalbound
from benchmarks import inputs_bound as large
from benchmarks import inputs_kappa, inputs_rows, inputs_shapes, paper_tables, peers, peers_rows
from benchmarks import inputs_studies as studies
from benchmarks.timing import EXACT, SPECS, command, completed, show
from causalbound.errors import Status

PARTS = ("commands", "bound", "shapes", "samples", "growth", "paper")
VITAMIN_A = SPECS / "vitamin_a.yaml"
SEVEN = "import typer, yaml, pydantic, numpy, highspy, networkx, rich"
API = "import sys, causalbound; sys.exit(causalbound.{}(sys.argv[1], **{}).status != 'ok')"
TOO_LARGE = "`formula`, instrument 3, 3, 3, refused as too large"
CI, LINEAR = ("--ci", 0.95), ("--learner", "linear")


def python(function: str, spec: Path, **options: object) -> list[object]:
    return [sys.executable, "-c", API.format(function, options), spec]


def commands(folder: Path) -> dict[str, list[object]]:
    wide, layered = large.instrument(folder, 30, 3, 3), large.strata(folder, 200)
    m_30, gibbs = inputs_kappa.m_n(folder), SPECS / "paper" / "binomial.yaml"
    two_tables, three = inputs_kappa.transport(folder), large.instrument(folder, 3, 3, 3)
    harm = [SPECS / "cholestyramine.yaml", "--sweep", "harm=0:0.2:21"]
    return {
        "importing the seven packages": [sys.executable, "-c", SEVEN],
        "`bound --ci 0.95`": command("bound", VITAMIN_A, "--ci", 0.95),
        "`bound --ci 0.95`, 200 strata": command("bound", layered, "--ci", 0.95),
        "`bound`, a sample that needs a fit": command("bound", SPECS / "influenza.yaml"),
        "`bound --sweep`, 21 steps": command("bound", *harm),
        "`bound --kappa`": command("bound", VITAMIN_A, "--kappa"),
        "`bound --compare`": command("bound", VITAMIN_A, "--compare"),
        "`bound --explain`": command("bound", VITAMIN_A, "--explain"),
        "`bound --explain`, instrument 30, 3, 3": command("bound", wide, "--explain", *EXACT),
        "`bound --plot`": command("bound", VITAMIN_A, "--plot", "figure.png"),
        "`bound`, ten million rows": command("bound", studies.long_file(folder, 10**7)),
        "`bound`, 1,000 specs": command("bound", studies.many_specs(folder, 1000)),
        "`count`": command("count", VITAMIN_A),
        "`count`, instrument 30, 3, 3": command("count", wide),
        "`kappa`, napkin graph": command("kappa", SPECS / "napkin.yaml"),
        "`kappa`, M_30 on 100,000 rows": command("kappa", m_30),
        "`kappa`, a trial and a census": command("kappa", two_tables),
        "`posterior`, 25,000 Gibbs steps": command(
            "posterior", gibbs, "--draws", 20_000, "--burn", 5000
        ),
        "`posterior`, instrument 3, 3, 3": command("posterior", three),
        "`schema`": command("schema"),
        **{
            f"`formula`, instrument of {z} levels": command("formula", studies.design(folder, z))
            for z in (2, 5, 6)
        },
        TOO_LARGE: command("formula", three),
        "Python `bound`": python("bound", VITAMIN_A),
        "Python `bound`, instrument 30, 3, 3": python("bound", wide, estimator="plug-in"),
        "Python `kappa`, M_30": python("kappa", m_30),
        "Python `kappa`, a trial and a census": python("kappa", two_tables),
        "Python `count`, instrument 30, 3, 3": python("count", wide),
        "Python `posterior`": python("posterior", gibbs),
        "Python `formula`": python("formula", VITAMIN_A),
    }


def contested(folder: Path) -> dict[str, Path]:
    shapes = [(2, 2, 2), (3, 3, 3), (10, 2, 2), (4, 4, 4), (2, 10, 10), (30, 3, 3), (1000, 2, 2)]
    return {
        **{f"instrument {z}, {x}, {y}": large.instrument(folder, z, x, y) for z, x, y in shapes},
        "instrument in 200 strata": large.strata(folder, 200),
        "confounded chain of 8": large.confounded_chain(folder),
        "front door, PNS": studies.front_door(folder),
        "two bows": studies.two_bows(folder),
    }


def problems(folder: Path) -> dict[str, Path]:
    return {
        **contested(folder),
        "complete graph of 10, one latent": large.confounded_chain(folder, 10, 10),
        "4 instruments": large.instruments(folder),
        "monotone instrument of 30 levels": large.monotone(folder),
        "10 identified mediators": large.mediators(folder),
        "5 covariates with empty strata": large.covariates(folder),
        "outcome of 300 values": large.instrument(folder, 2, 2, 300, types=600),
        "20 queries, instrument 4, 4, 4": large.many_queries(folder),
        "instrument 10, 5, 5": large.instrument(folder, 10, 5, 5),
        "instrument 12, 6, 6": large.instrument(folder, 12, 6, 6),
    }


def shapes(folder: Path) -> dict[str, list[object]]:
    doses, scores = inputs_shapes.doses(folder), inputs_shapes.scores(folder)
    specs = {
        "5 monotone binary instruments": inputs_shapes.monotone_instruments(folder),
        **{f"20 doses by 10 outcomes, with {name}": spec for name, spec in doses.items()},
        **{f"1,000 outcome levels, {name}": spec for name, spec in scores.items()},
        "cases and controls, 3 variants": inputs_shapes.cases_and_controls(folder),
        "13 nodes with 5 measured": inputs_shapes.published_graph(folder),
        "instrument in 32,768 strata": large.strata(folder, 32_768),
    }
    jobs = {}
    for name, spec in specs.items():
        jobs[name] = command("bound", spec, "--json", *EXACT)
        jobs[f"{name}, by `auto`"] = command("bound", spec)
    return jobs


def samples(folder: Path) -> dict[str, list[object]]:
    numeric, thin = inputs_rows.distinct_values(folder), inputs_rows.thin_strata(folder)
    gainers = inputs_rows.study(folder, "gainers", 100_000)
    million = inputs_rows.adjusted(folder, 20, 10**6)
    biased = command("bound", inputs_rows.adjusted(folder, hidden=True), *CI, *LINEAR)
    return {
        **{f"a million values, {k}": command("bound", spec, *CI) for k, spec in numeric.items()},
        "instrument in 4,096 thin strata": command("bound", thin, *CI),
        "300 subgroups": command("bound", inputs_rows.subgroups(folder), *CI),
        "MSM with 6 covariates, 20,000 rows, linear": biased,
        "the same, swept in 21 steps": [*biased, "--sweep", "Gamma=1:3:21"],
        "a million rows, 20 covariates, linear": command("bound", million, *CI, *LINEAR),
        "a million rows, 20 covariates": command("bound", million, *CI),
        "Python, a million values, Lee's bounds": python("bound", numeric["Lee's bounds"], ci=0.95),
        "Python, 4,096 thin strata": python("bound", thin, ci=0.95),
        "Python, gainers, 100,000 rows, linear": python(
            "bound", gainers, ci=0.95, learner="linear"
        ),
    }


def against_t(jobs: Mapping[str, Sequence[object]], folder: Path) -> Iterator[tuple[object, ...]]:
    """T is measured beside each job, since the machine's speed drifts."""
    for name, job in jobs.items():
        unit = completed(command("bound", VITAMIN_A), folder)
        cost = completed(job, folder, Status.TOO_LARGE if name == TOO_LARGE else Status.OK)
        answers = json.loads(cost.output)["queries"] if "--json" in job else []
        label = name if all(answer["sharp"] for answer in answers) else f"{name} (not sharp)"
        yield label, cost.seconds, cost.seconds / unit.seconds, cost.megabytes


def growth(folder: Path) -> Iterator[tuple[object, ...]]:
    def bound(make, *options):
        return lambda size: command("bound", make(folder, size), *options)

    def swept(steps):
        spec = inputs_rows.adjusted(folder, rows=2000, hidden=True)
        return command("bound", spec, "--sweep", f"Gamma=1:3:{steps}", *CI, *LINEAR)

    def gainers(folder, rows):
        return inputs_rows.study(folder, "gainers", rows)

    for name, job, size in (
        ("strata", bound(large.strata, *EXACT), 200),
        ("rows", bound(studies.long_file), 10**6),
        ("queries", bound(large.many_queries, *EXACT), 4),
        ("specs", bound(studies.many_specs), 100),
        ("thin strata", bound(inputs_rows.thin_strata, *CI), 1000),
        ("subgroups", bound(inputs_rows.subgroups, *CI), 30),
        ("rows with covariates", bound(gainers, *CI, *LINEAR), 10_000),
        ("covariates, linear", bound(inputs_rows.adjusted, *CI, *LINEAR), 6),
        ("covariates", bound(inputs_rows.adjusted, *CI), 6),
        ("steps of a sweep with covariates", swept, 3),
    ):
        small, big = (completed(job(n), folder) for n in (size, 10 * size))
        label = f"{size:,} to {10 * size:,} {name}"
        yield label, big.seconds / small.seconds, big.megabytes / small.megabytes


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--specs", nargs="+", type=Path, help="time `bound` on these instead")
    for peer in ("autobounds", "y0", "dualbounds", "doubleml"):
        parser.add_argument(f"--{peer}", metavar="PYTHON", help="an interpreter that has it")
    parser.add_argument("--repetitions", type=int, default=40, help="samples for a coverage")
    parser.add_argument("--limit", type=int, default=60, help="seconds that autobounds may take")
    options = parser.parse_args()
    given = {path.stem: path.resolve() for path in options.specs or ()}
    # An installed package has its bytecode.
    compileall.compile_dir(causalbound.__path__[0], quiet=1)

    costs = ("Work", "Seconds", "In T", "Peak MB")
    if "commands" in options.only:
        show("Commands", costs, against_t(commands(folder), folder))
    if "bound" in options.only:
        specs = given or problems(folder)
        jobs = {name: command("bound", spec, "--json", *EXACT) for name, spec in specs.items()}
        show("Problems", costs, against_t(jobs, folder))
    if "shapes" in options.only:
        show("Shapes", costs, against_t(shapes(folder), folder))
    if "samples" in options.only:
        show("Samples", costs, against_t(samples(folder), folder))
    if "growth" in options.only:
        show("Growth", ("From", "Times the time", "Times the memory"), growth(folder))
    if "paper" in options.only:
        header = ("Problem", *paper_tables.METHODS, "Speed-up", "In the paper")
        show("The paper's tables", header, paper_tables.rows())
    beside = ("Problem", "Our seconds", "Theirs", "Ratio")
    if options.autobounds:
        found = peers.autobounds(
            options.autobounds, given or contested(folder), folder, options.limit
        )
        show("autobounds", (*beside, "Bounds differ by"), found)
    if options.y0:
        show("y0", (*beside, "Verdict"), peers.y0(options.y0, folder))
    for peer in (peers_rows.dualbounds, peers_rows.doubleml):
        if interpreter := getattr(options, peer.__name__):
            show(peer.__name__, peers_rows.HEADER, peer(interpreter, folder, options.repetitions))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
