"""What the options of `bound` add to an answer. Each is imported only when it is asked for."""

from dataclasses import dataclass, replace

from causalbound.errors import InvalidError
from causalbound.problem.problem import Problem
from causalbound.results.bound import Bound
from causalbound.solve.clock import Clock
from causalbound.statistics.answers import DEFAULT_LEVEL, Estimate


@dataclass(frozen=True)
class Wanted:
    ci: float | None
    kappa: bool
    compare: bool
    explain: bool

    @property
    def count(self) -> int:
        """How many jobs follow the bounds and their confidence interval."""
        return self.kappa + self.compare + self.explain

    def with_checks_of(self, problem: Problem) -> "Wanted":
        """With what the spec's `expect` needs too. Refuses what the spec cannot give."""
        families = {line.field.replace(".", "_").partition("_")[0] for line in problem.expectations}
        ci = DEFAULT_LEVEL if self.ci is None and "ci" in families else self.ci
        if ci is not None:
            if not 0 < ci < 1:
                raise InvalidError(f"the confidence level is {ci:g}; give a share, such as 0.95")
            require_samples(problem, "a confidence interval")
        kappa, compare = self.kappa or "kappa" in families, self.compare or "compare" in families
        return replace(self, ci=ci, kappa=kappa, compare=compare)


def require_samples(problem: Problem, purpose: str) -> None:
    tables = [table for table in problem.tables if table.has_numbers]
    if not tables:
        raise InvalidError(
            f"{purpose} needs a sample, and this spec has no table of data. Give counts, or a "
            "table of probabilities with its sample size, such as 'n: 500'."
        )
    for table in tables:
        if not table.is_sample:
            raise InvalidError(
                f"{purpose} needs the sample size of {table.text}. Give counts, or add its size "
                "to the table, such as 'n: 500'.",
                table.where,
            )


def add(answer: Bound, wanted: Wanted, estimate: Estimate, clock: Clock) -> Bound:
    if not wanted.count:
        return answer
    if estimate.for_proofs:
        estimate = estimate.for_proofs(clock.share(1 + wanted.count))
        answer = replace(answer, notes=tuple(dict.fromkeys((*answer.notes, *estimate.notes))))
        if estimate.solved is None:
            return answer
    if estimate.solved is None:
        note = (
            "A proof, a condition number and a comparison of methods are about one table taken as "
            "the population, which this estimate is not. Use --estimator plug-in for them."
        )
        return replace(answer, notes=(*answer.notes, note))
    (model, query), found = estimate.solved, estimate.interval
    shares = (clock.share(jobs) for jobs in range(wanted.count, 0, -1))
    if wanted.kappa:
        from causalbound.statistics.bound_kappa import bound_kappas

        of = bound_kappas(model, query, found, next(shares))
        answer = replace(answer, kappa=of.identified, kappa_lower=of.lower, kappa_upper=of.upper)
        answer = replace(answer, notes=(*answer.notes, *of.notes))
    if wanted.compare:
        from causalbound.statistics.compare import compare

        answer = replace(answer, compare=compare(model, query, next(shares)))
    if wanted.explain:
        from causalbound.symbolic.explain import explain

        answer = replace(answer, explain=explain(model, query, found, next(shares)))
    return answer
