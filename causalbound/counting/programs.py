"""The two sizes that take a program to find: Algorithm 1's quotient, and the LP of `bound`."""

from dataclasses import replace
from functools import cached_property

from causalbound.domains import build
from causalbound.errors import TooLargeError
from causalbound.model.facts import cell_event
from causalbound.model.program import Program, Row
from causalbound.model.quantities import Translator, Vocabulary
from causalbound.model.statements import excesses
from causalbound.plan import CompiledProblem, Identified, Linear, plan
from causalbound.plan.compiled import compile_problem
from causalbound.plan.identified import by_expression
from causalbound.problem.expression import Event, Not, Probability
from causalbound.problem.problem import Problem, Query
from causalbound.problem.table import MISSING, Table
from causalbound.reductions.generic_data import with_generic_data
from causalbound.results.count import ProgramSize

# The most cells of a table that are written out when it has no numbers, or for the quotient.
MAX_CELLS = 20_000
# The most entries of response functions for which the LP is built.
MAX_ENTRIES = 50_000
# The most columns that are counted. `bound` goes further, and takes longer to refuse.
MAX_ARCS = 4_000_000


class ProgramSizes:
    """Builds the programs of one problem, to count them. Raises TooLargeError past a limit."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def quotient(self, query: Query) -> int:
        """The number of signatures on the joint domain, where every cell of a table is a row."""
        translator, rows = self._joint_rows
        objective = translator.quantity(query.quantity, {})
        program = Program(translator.vocabulary.entries, objective, rows)
        return build(program, "quotient").columns if program.atoms else 1

    def size(self, query: Query, entries: int) -> ProgramSize:
        """The size of a query's plan. With its information, it reads so many entries."""
        try:
            if entries > MAX_ENTRIES:
                raise TooLargeError(f"it reads more than {MAX_ENTRIES:,} entries")
            route = plan(self._compiled, query)
            if not isinstance(route, Identified) and route.program.atoms:
                columns = build(route.program, "diagram", MAX_ARCS).columns
                return ProgramSize(columns=columns, linear=isinstance(route, Linear))
        except TooLargeError:
            if by_expression(self._with_numbers, query) is None:
                raise
        return ProgramSize(columns=0, linear=True)

    @cached_property
    def _joint_rows(self) -> tuple[Translator, tuple[Row, ...]]:
        problem = self.problem
        translator = Translator(Vocabulary(replace(problem, model="joint")))
        events: list[Event] = [
            cell_event(table, cell, range(len(cell)))
            for table in problem.tables
            for cell in self._generic(table).cells.tolist()
            if MISSING not in cell
        ]
        events += [Not(assumption.event) for assumption in problem.assumptions]
        forms = [translator.quantity(Probability(event), {}) for event in events]
        forms += (excess for said in problem.statements for excess in excesses(said, translator))
        return translator, tuple(Row(form, "=", None) for form in forms)

    @cached_property
    def _compiled(self) -> CompiledProblem:
        return compile_problem(self._with_numbers)

    @cached_property
    def _with_numbers(self) -> Problem:
        """The problem in which a table without numbers has mass in every cell."""
        tables = (t if t.has_numbers else self._generic(t) for t in self.problem.tables)
        return replace(self.problem, tables=tuple(tables))

    def _generic(self, table: Table) -> Table:
        return with_generic_data(table, self.problem.variables, MAX_CELLS)
