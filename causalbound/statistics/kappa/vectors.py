"""Remark 2: the condition number of a vector of queries."""

from collections.abc import Sequence
from dataclasses import replace

from causalbound.results.kappa import Kappa


def with_vector_kappas(answers: Sequence[Kappa]) -> tuple[Kappa, ...]:
    """The answers, where the copies of one query, such as `p[Y=0]` and `p[Y=1]`, form a vector."""
    vectors: dict[str, list[Kappa]] = {}
    for answer in answers:
        if answer.name.endswith("]"):
            vectors.setdefault(_stem(answer), []).append(answer)
    kappas = {stem: _largest(entries) for stem, entries in vectors.items()}
    return tuple(replace(answer, vector_kappa=kappas.get(_stem(answer))) for answer in answers)


def _stem(answer: Kappa) -> str:
    return "".join(answer.name.partition("[")[:2])


def _largest(entries: Sequence[Kappa]) -> float | None:
    """A vector's relative error is that of its worst entry. One that stays at zero has none."""
    kappas = [entry.kappa for entry in entries if entry.kappa is not None]
    still = sum(entry.value == 0 and entry.sensitivity == 0 for entry in entries)
    return max(kappas, default=None) if len(kappas) + still == len(entries) else None
