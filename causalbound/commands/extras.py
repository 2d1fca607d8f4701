"""What the options of `bound` add to an answer. Each is imported only when it is asked for."""

from dataclasses import dataclass, replace

from causalbound.errors import InvalidError
from causalbound.problem.problem import Problem, Query
from causalbound.results.bound import Bound
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.statistics.fit import Fitted

# The level of an interval that only a line of `expect` asks for.
DEFAULT_LEVEL = 0.95


@dataclass(frozen=True)
class Wanted:
    ci: float | None
    kappa: bool
    compare: bool
    explain: bool
    seed: int

    @property
    def count(self) -> int:
        return (self.ci is not None) + self.kappa + self.compare + self.explain

    def with_checks_of(self, problem: Problem) -> "Wanted":
        """With what the spec's `expect` needs too. Refuses what the spec cannot give."""
        families = {line.field.replace(".", "_").partition("_")[0] for line in problem.expectations}
        ci = DEFAULT_LEVEL if self.ci is None and "ci" in families else self.ci
        if ci is not None:
            from causalbound.statistics.confidence import require_samples

            if not 0 < ci < 1:
                raise InvalidError(f"the confidence level is {ci:g}; give a share, such as 0.95")
            require_samples(problem)
        kappa, compare = self.kappa or "kappa" in families, self.compare or "compare" in families
        return replace(self, ci=ci, kappa=kappa, compare=compare)


def add(
    answer: Bound, wanted: Wanted, model: Fitted, query: Query, found: Interval, clock: Clock
) -> Bound:
    shares = (clock.share(jobs) for jobs in range(wanted.count, 0, -1))
    if wanted.ci is not None:
        from causalbound.statistics.confidence import confidence

        ci = confidence(model, query, found, wanted.ci, wanted.seed, next(shares))
        answer = replace(answer, ci_lower=ci.lower, ci_upper=ci.upper, ci_method=ci.method)
        answer = replace(answer, notes=(*answer.notes, *ci.notes))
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
