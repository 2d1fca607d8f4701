"""`formula`: the bounds as expressions in the observed probabilities."""

from collections.abc import Mapping

from causalbound.commands import frame
from causalbound.commands.discrete import require_discrete
from causalbound.problem.problem import Problem, Query
from causalbound.results.formula import Formula, FormulaResult
from causalbound.spec import Source
from causalbound.symbolic.formulas import Formulas, transformed
from causalbound.symbolic.projection import require_library


def formula(
    source: Source,
    *,
    latex: bool = False,
    significance: float = 0.01,
    parameters: Mapping[str, float] | None = None,
) -> FormulaResult:
    """Each query's bounds for all data of the design, and what the model implies for the data.

    `source` is a spec's path, or its keys as a mapping. Its tables need no numbers. The result
    always holds both notations; `latex` picks the one that the command line's table shows.
    """

    def solve(problem: Problem) -> FormulaResult:
        require_library()
        require_discrete(problem, "formula")
        frame.require_significance(significance)
        formulas = Formulas(problem, significance)

        def one(query: Query) -> Formula:
            return transformed(formulas.answer(query), query)

        answers = tuple(frame.answer(Formula, query, one) for query in problem.queries)
        result = FormulaResult(queries=answers, shows_latex=latex)
        # A refusal is not kept waiting.
        is_refused = answers and not any(answer.lower_latex for answer in answers)
        return result if is_refused else formulas.with_implications(result)

    return frame.run(FormulaResult, source, solve, parameters=parameters)
