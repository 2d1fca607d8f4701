"""The identification of a whole query."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from causalbound.errors import UndefinedError
from causalbound.identify.effects import Splitter
from causalbound.identify.equivalents import Form, simplified
from causalbound.identify.failures import NotIdentifiableError
from causalbound.identify.formula import Formula, at
from causalbound.identify.indices import IndexNames
from causalbound.identify.kernel import Kernel, is_readable
from causalbound.identify.methods import METHODS, Identifier
from causalbound.identify.odds import reversed_odds
from causalbound.identify.tables import kernel_tables, kernels_of, with_a_table
from causalbound.identify.worlds import Case, as_effect
from causalbound.identify.writer import FormulaWriter
from causalbound.problem.expression import (
    SURE,
    Arithmetic,
    Number,
    Probability,
    Quantity,
    Sum,
    walk,
)
from causalbound.problem.graph import Graph
from causalbound.problem.problem import Problem

AS_WRITTEN = "as written"


@dataclass(frozen=True)
class Written:
    """An expression in the tables, and the levels it takes for variables that may have any."""

    expression: Quantity
    free: Mapping[str, int]


class Identification:
    """A quantity that some kernels determine. Raises NotIdentifiableError otherwise."""

    def __init__(
        self, quantity: Quantity, problem: Problem, kernels: Sequence[Kernel], searches: bool = True
    ) -> None:
        self.quantity, self.problem, self.kernels = quantity, problem, kernels
        graph = problem.model_graph
        names = IndexNames(_words(quantity, problem))
        splitter = Splitter(graph, problem.variables, kernels, names)
        self.conjunctions = splitter.split(quantity)
        _require_defined(quantity, self.conjunctions)
        self._reserved = names.names.union(names.reserved)
        self.conditions: list[Probability] = [c for c in splitter.conditions if c.event != SURE]
        self._identifier = Identifier(graph, problem.variables, kernels, searches)
        self._formulas: dict[object, Formula] = {}
        self.written = self.at_levels({})
        # The most general of the methods that it took.
        self.method = max(self._identifier.used, key=METHODS.index, default=AS_WRITTEN)

    @cached_property
    def graph(self) -> Graph:
        """The latent projection onto the columns of the first table."""
        return self._identifier.graph.project(self.kernels[0].columns)

    def at_levels(self, free: Mapping[str, int]) -> Written:
        """The expression with its free variables at these levels, or else at their first."""
        return self._write(self._formula, free)

    def simplified(self) -> Written:
        """The expression with every condition dropped that d-separation allows."""
        graph = self._identifier.graph
        return self._write(lambda event, given: simplified(self._formula(event, given), graph), {})

    def in_form(self, form: Form) -> Written | None:
        """The expression with each effect in a form where it fits, if the tables hold that."""
        fitted = cache(lambda effect: form(effect, self.graph))

        def formula(event: Case, given: Case) -> Formula:
            if one_world := as_effect(event, given, self._identifier.graph):
                effect, levels = one_world
                if levels.keys() <= self.graph.parents.keys() and (found := fitted(effect)):
                    return at(levels, found)
            return self._formula(event, given)

        written = self._write(formula, {})
        is_held = self.kernels[0].is_joint or is_readable(written.expression, self.kernels)
        return written if is_held else None

    def _formula(self, event: Case, given: Case) -> Formula:
        if (key := (*event.items(), None, *given.items())) not in self._formulas:
            self._formulas[key] = self._identifier.formula(event, given)
        return self._formulas[key]

    def _write(self, formula: Callable[[Case, Case], Formula], free: Mapping[str, int]) -> Written:
        problem, names = self.problem, IndexNames(self._reserved)
        writer = FormulaWriter(
            problem.variables, problem.graph.order, self.kernels, formula, names, dict(free)
        )
        return Written(writer.write(self.conjunctions), writer.free)


def _require_defined(quantity: Quantity, conjunctions: Quantity) -> None:
    """Raises UndefinedError at a division by an impossible event. In a sum a zero may cancel it."""
    divisors = (
        p.right for p in walk(conjunctions) if isinstance(p, Arithmetic) and p.operator == "/"
    )
    if Number(0) in divisors and not any(isinstance(part, Sum) for part in walk(quantity)):
        raise UndefinedError("the query divides by zero, or by an event that cannot occur")


def _words(quantity: Quantity, problem: Problem) -> set[str]:
    """The words that no new index may be."""
    indices = (i for part in walk(quantity) if isinstance(part, Sum) for i in part.indices)
    words = {*problem.parameters, *problem.variables, *(index.name for index in indices)}
    return words.union(*(each.labels for each in problem.variables.values() if not each.numeric))


def identifications(
    quantity: Quantity, problem: Problem, kernels: Sequence[Kernel]
) -> Iterator[Identification]:
    """Those from each table alone, and then that from all. The last raises NotIdentifiableError."""
    kernels = list(dict.fromkeys(kernels))
    if len(kernels) > 1 and not is_readable(quantity, kernels):
        for kernel in kernels:
            try:
                yield Identification(quantity, problem, [kernel], searches=False)
            except NotIdentifiableError:
                continue
    searches = len(kernels) > 1 or any(kernel.given for kernel in kernels)
    try:
        yield Identification(quantity, problem, kernels, searches)
    except NotIdentifiableError:
        if not searches or (odds := reversed_odds(quantity, problem.model_graph)) is None:
            raise
        found = Identification(odds, problem, kernels)
        found.method = "odds ratio"
        yield found


def design(problem: Problem) -> list[Kernel]:
    """The kernels of a problem's tables, with numbers or without."""
    return kernels_of(kernel_tables(with_a_table(problem)))


def identify(problem: Problem, quantity: Quantity) -> Quantity:
    """An expression in the tables, with numbers or without. Raises NotIdentifiableError."""
    return next(identifications(quantity, problem, design(problem))).written.expression
