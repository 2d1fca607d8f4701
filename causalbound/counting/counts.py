"""All the counts of one query."""

from collections.abc import Callable
from typing import TypeVar, get_args

from causalbound.counting.contexts import Contexts
from causalbound.counting.districts import districts, every_context, minimal_collection, responses
from causalbound.counting.powers import Powers
from causalbound.counting.programs import ProgramSizes
from causalbound.counting.reads import Read, TermReader
from causalbound.domains.enumerated import MAX_STATES
from causalbound.errors import CausalboundError, TooLargeError
from causalbound.problem.problem import Problem, Query
from causalbound.results.count import Count, Layer, States

T = TypeVar("T")


class StateCounter:
    """Counts the states of each query. What the information reads is found once for all."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.reader = reader = TermReader(problem.graph, problem.variables)
        self.programs = ProgramSizes(problem)
        sides = [side for said in problem.statements for side in (said.left, said.right)]
        stated = [read for side in sides for read in reader.quantity(side)]
        assumed = [read for each in problem.assumptions for read in reader.jointly(each.event)]
        self.family = [*map(reader.table, problem.tables), *stated]
        self.known = [*(reader.table(t, by_roots=True) for t in problem.tables), *stated, *assumed]

    def count(self, query: Query) -> Count:
        problem, names = self.problem, self.problem.graph.order
        reads = list(self.reader.quantity(query.quantity))
        own, both = Contexts(reads, self.reader), Contexts([*self.known, *reads], self.reader)
        parameters = {name: both.parameters(name) for name in names}
        powers = {
            "full": responses(every_context(names, problem), problem),
            "query": responses(own.multiplicity, problem),
            "active": responses({name: count for name, (count, _) in parameters.items()}, problem),
        }
        family = [*self.family, *reads]
        applies = self._layer(family) in ("L1", "L2")
        notes: list[str] = []

        def unless_refused(what: str, find: Callable[[], T]) -> T | None:
            try:
                return find()
            except CausalboundError as error:
                notes.append(f"{what} was not counted: {error}.")
                return None

        read = responses(both.multiplicity, problem)
        quotient = unless_refused("The quotient", lambda: self._quotient(query, read))
        entries = sum(both.multiplicity.values())
        program = unless_refused("The LP", lambda: self.programs.size(query, entries))
        return Count(
            name=query.name,
            query=query.text,
            layer=self._layer(reads),
            multiplicity=own.multiplicity,
            contexts={name: own.listed(name) for name in names},
            active={name: count for name, (count, _) in parameters.items()},
            parameters={name: listed for name, (_, listed) in parameters.items()},
            states=States(**{key: each.value for key, each in powers.items()}, quotient=quotient),
            powers={key: str(each) for key, each in powers.items()},
            districts=districts(
                problem,
                own.multiplicity,
                minimal_collection(family, problem.graph) if applies else None,
            ),
            program=program,
            notes=tuple(notes),
        )

    def _layer(self, reads: list[Read]) -> Layer:
        layers = (read.layer(self.problem.graph) for read in reads)
        return max(layers, key=get_args(Layer).index, default="L1")

    def _quotient(self, query: Query, read: Powers) -> int:
        if isinstance(states := read.value, str) or states > MAX_STATES:
            raise TooLargeError(f"it would list {read} states, and the limit is {MAX_STATES:,}")
        return self.programs.quotient(query)
