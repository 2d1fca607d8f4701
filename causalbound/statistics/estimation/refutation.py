"""The test of fit of a sample that is not fitted."""

from collections.abc import Iterator

from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.evidence import outline
from causalbound.problem.problem import Problem
from causalbound.results.bound import Fit
from causalbound.solve.refutation import no_model
from causalbound.statistics.estimation.cross_fit import CrossFit
from causalbound.statistics.estimation.moments import Moments
from causalbound.statistics.estimation.scores import Scorer
from causalbound.statistics.fit.independence import strongest
from causalbound.statistics.fit.notes import describe, rejection


def tested(cross_fit: CrossFit, problem: Problem, significance: float) -> Fit:
    """Tests the model's linear rows, and the independences of a table. Raises FalsifiedError.

    The rows are tested like a bound: the other folds choose a refutation, and the units score it.
    """
    tests = list(_of_rows(cross_fit))
    is_table = not any(variable.numeric for variable in problem.variables.values())
    evidence = outline(problem) if is_table and not cross_fit.study.uses_regressions else None
    if evidence:
        chance, dependence = strongest(evidence.factorizations)
        tests += [(chance, dependence.message(problem))] if dependence else []
    # Bonferroni's correction, for the two kinds of misfit.
    least, reason = min(tests, default=(None, ""))
    p_value = None if least is None else min(least * len(tests), 1.0)
    if p_value is not None and p_value < significance:
        raise FalsifiedError(rejection(reason, p_value, significance))
    if evidence:
        return describe(evidence, {}, p_value, complete=False)
    return Fit(complete=False, p_value=p_value)


def _of_rows(cross_fit: CrossFit) -> Iterator[tuple[float, str]]:
    try:
        lagrangian = cross_fit.programs.of_all_rows()
    except TooLargeError:
        return
    program, scorer = lagrangian.program, Scorer(lagrangian, cross_fit.study.laws)
    reason = no_model([*(row.origin for row in program.rows), *program.forbidden.values()])
    if scorer.fits:
        yield 1.0, reason
    else:
        yield Moments(scorer.laws, [scorer.scores((0.0,), is_exact=False)]).p_value(), reason
