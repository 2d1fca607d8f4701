"""Bias, coverage and width under default settings, on studies that come as rows.

python -m benchmarks.sampled [--repetitions 200] [--seed 0] [STUDY ...]
"""

import argparse

import numpy as np

import causalbound
from benchmarks.sampled_studies import ROW_STUDIES


def simulate(study, repetitions, seed, **options):
    """For each sample that is not rejected: the lower limit, the bounds and the upper limit."""
    random, rows = np.random.default_rng(seed), []
    for run in range(repetitions):
        result = causalbound.bound(study.sample(random), ci=0.95, seed=run, **options)
        if result.status not in ("ok", "falsified"):
            raise RuntimeError(result.message)
        if result.status == "ok":
            found = result.queries[0]
            rows.append([found.ci_lower, found.lower, found.upper, found.ci_upper])
    return np.array(rows, dtype=float)


def covers(ends, truth):
    return (ends[:, 0] <= truth[0] + 1e-9) & (truth[1] - 1e-9 <= ends[:, 3])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", default=list(ROW_STUDIES), metavar="STUDY")
    parser.add_argument("--repetitions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Study | n | Samples | Rejected | True bounds | Mean estimates | Covered, % | Width |")
    print("|---|---|---|---|---|---|---|---|")
    for name in options.studies:
        study = ROW_STUDIES[name]
        ends, truth = simulate(study, options.repetitions, options.seed), study.truth()
        parts = [
            *(name, study.n, options.repetitions, options.repetitions - len(ends)),
            *("{:.3f} to {:.3f}".format(*pair) for pair in (truth, ends[:, 1:3].mean(axis=0))),
            f"{100 * covers(ends, truth).mean():.1f}",
            f"{np.median(ends[:, 3] - ends[:, 0]):.3f}",
        ]
        print("|", " | ".join(map(str, parts)), "|", flush=True)


if __name__ == "__main__":
    main()
