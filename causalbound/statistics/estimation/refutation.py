"""The test of fit of a sample that is not fitted."""

from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.dependence import independences
from causalbound.model.evidence import outline
from causalbound.problem.problem import Problem
from causalbound.results.bound import Fit
from causalbound.solve.refutation import no_model
from causalbound.statistics.estimation.cross_fit import CrossFit
from causalbound.statistics.estimation.moments import Moments
from causalbound.statistics.estimation.scores import Scorer
from causalbound.statistics.fit.independence import check_independences
from causalbound.statistics.fit.notes import describe, rejection


def tested(cross_fit: CrossFit, problem: Problem, significance: float) -> Fit:
    """Tests the model's linear rows, and the independences of a table. Raises FalsifiedError.

    The rows are tested like a bound: the other folds choose a refutation, and the units score it.
    """
    evidence, is_table = outline(problem), not cross_fit.study.uses_regressions
    is_table &= not problem.has_numbers
    of_rows, reason = _of_rows(cross_fit)
    # Bonferroni's correction, for the two kinds of misfit.
    p_value = check_independences(evidence, significance, tests=2) if is_table else None
    if of_rows is not None:
        p_value = of_rows if p_value is None else min(2 * of_rows, p_value)
    if p_value is not None and p_value < significance:
        raise FalsifiedError(rejection(reason, p_value, significance))
    complete = of_rows is not None and cross_fit.programs.is_linear
    if is_table:
        return describe(evidence, {}, p_value, complete)
    if any(any(independences(each)) for each in evidence.factorizations):
        note = "The independences that the graph implies among the columns were not tested."
        return Fit(complete=False, p_value=p_value, notes=(note,))
    return Fit(complete=complete, p_value=p_value)


def _of_rows(cross_fit: CrossFit) -> tuple[float | None, str]:
    """The p-value of the linear rows if they can be written out, and what a rejection says."""
    try:
        lagrangian = cross_fit.programs.of_tested_rows
    except TooLargeError:
        return None, ""
    program, scorer = lagrangian.program, Scorer(lagrangian, cross_fit.study.tested_laws)
    if scorer.fits:
        return 1.0, ""
    reason = no_model([*(row.origin for row in program.rows), *program.forbidden.values()])
    found = Moments(scorer.laws, [scorer.scores((0.0,), is_exact=False)])
    if len(cross_fit.study.population.grids) > 1:
        # Between studies that agree every refutation ties, so the halves may count as only one.
        return found.p_value(inflation=2.0), reason
    # On the model's boundary many refutations tie, and both halves may favour the same one.
    return min(2 * found.p_value(), 1.0), reason
