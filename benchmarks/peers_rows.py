"""dualbounds and DoubleML beside us, on the same rows. `python` is an interpreter that has them."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.inputs_rows import study
from benchmarks.sampled_studies import ROW_STUDIES
from benchmarks.timing import DRIVERS, command, completed, measure

HEADER = ("Study", "Rows", "Program", "Seconds", "Times as fast", "Mean width", "Covered")
# The first size is repeated, for the width and the coverage. Any other has one sample.
SIZES = (2000, 100_000)


def dualbounds(python: str, folder: Path, repetitions: int) -> Iterator[tuple[object, ...]]:
    for name in ("gainers", "dropouts", "invited"):
        peer = [python, DRIVERS / "with_dualbounds.py", name]
        yield from _beside("dualbounds", peer, name, ("linear", "auto"), folder, repetitions)


def doubleml(python: str, folder: Path, repetitions: int) -> Iterator[tuple[object, ...]]:
    for learner in ("linear", "boosting"):
        peer = [python, DRIVERS / "with_doubleml.py", learner]
        yield from _beside(f"DoubleML, {learner}", peer, "cohort", [learner], folder, repetitions)


def _beside(
    label: str,
    peer: Sequence[object],
    name: str,
    learners: Sequence[str],
    folder: Path,
    repetitions: int,
) -> Iterator[tuple[object, ...]]:
    """A row for the peer, and one for each of our learners, at each size."""
    truth = ROW_STUDIES[name].truth()
    for size in SIZES:
        seeds = range(repetitions if size == SIZES[0] else 1)
        specs = [study(folder, name, size, seed) for seed in seeds]
        files = [spec.with_suffix(".csv") for spec in specs]
        theirs = measure([*peer, files[0]], folder)
        if theirs.code:
            yield name, f"{size:,}", label, f"fails after {theirs.seconds:.0f}", "", "", ""
        else:
            quality = _quality(peer, files, theirs.output, truth)
            yield name, f"{size:,}", label, theirs.seconds, "", *quality
        for learner in learners:
            job = command("bound", "--json", "--ci", 0.95, "--learner", learner)
            own = completed([*job, specs[0]], folder)
            ratio = "" if theirs.code else theirs.seconds / own.seconds
            quality = _quality(job, specs, own.output, truth)
            yield "", "", f"`--learner {learner}`", own.seconds, ratio, *quality


def _quality(
    job: Sequence[object], inputs: Sequence[Path], first: str, truth: tuple[float, float]
) -> tuple[str, str]:
    """The mean width and the coverage of a job's intervals. `first` is its first output."""
    lines = first.splitlines()
    if inputs[1:]:
        lines += subprocess.check_output(list(map(str, [*job, *inputs[1:]]))).splitlines()
    answers = [found.get("queries", [found])[0] for found in map(json.loads, lines)]
    lower, upper = np.array([(answer["ci_lower"], answer["ci_upper"]) for answer in answers]).T
    covered = np.sum((lower <= truth[0]) & (truth[1] <= upper))
    return f"{np.mean(upper - lower):.3f}", f"{covered} of {len(inputs)}"
