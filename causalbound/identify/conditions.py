"""Whether the data show that a query's condition has mass.

Identification may drop a condition from its expression, which then has a value where the query has
none.
"""

from collections.abc import Sequence

from causalbound.errors import UndefinedError
from causalbound.identify.effects import Splitter
from causalbound.identify.evaluate import evaluate
from causalbound.identify.failures import NotIdentifiableError
from causalbound.identify.indices import IndexNames, free_indices
from causalbound.identify.kernel import readings
from causalbound.identify.query import identifications
from causalbound.identify.tables import KernelTable, kernels_of
from causalbound.identify.worlds import Case, case_of
from causalbound.problem.expression import Probability
from causalbound.problem.graph import Graph
from causalbound.problem.problem import Problem
from causalbound.problem.text import text


def can_occur(condition: Probability, problem: Problem, tables: Sequence[KernelTable]) -> bool:
    """False if the data do not tell. Raises UndefinedError if they show that it has no mass."""
    if free_indices(condition):
        return True
    graph = problem.model_graph
    splitter = Splitter(graph, problem.variables, [], IndexNames(()))
    for part in readings(splitter.split(condition)):
        assert isinstance(part, Probability)
        if any(_has_unit(case_of(part.event), table, graph) for table in tables):
            return True
    try:
        found = next(identifications(condition, problem, kernels_of(tables)))
        if evaluate(found.written.expression, tables, problem).value > 0:
            return True
    except (NotIdentifiableError, UndefinedError):
        return False
    event = text(condition.event, problem.variables)
    raise UndefinedError(f"the query's condition is the empty stratum {event}")


def _has_unit(case: Case, table: KernelTable, graph: Graph) -> bool:
    """Whether some units of the table show the case, and have the levels that it sets."""
    levels: dict[str, int] = {}
    for term, level in case.items():
        settings = dict(term.settings)
        if not table.kernel.arms.isdisjoint(
            graph.ancestors([term.variable], settings) - {*settings}
        ):
            return False
        for name, to in (*term.settings, (term.variable, level)):
            if not isinstance(to, int) or levels.setdefault(name, to) != to:
                return False
    return levels.keys() <= table.places.keys() and table.weight(levels) > 0
