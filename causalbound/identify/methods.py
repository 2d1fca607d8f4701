"""The formula of one probability in some tables, by the simplest method that gives one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial

from causalbound.identify.algorithm import Effect, exchanged
from causalbound.identify.calculus import Derivations
from causalbound.identify.counterfactuals import CounterfactualFactors, nested
from causalbound.identify.equivalents import simplified
from causalbound.identify.failures import (
    HedgeError,
    NoExpressionError,
    NotIdentifiableError,
    UnmeasuredError,
)
from causalbound.identify.formula import Formula, at
from causalbound.identify.graphs import NONE, Names
from causalbound.identify.kernel import Kernel, Levels, indicators
from causalbound.identify.one_table import Subpopulation
from causalbound.identify.worlds import Case, as_effect
from causalbound.problem.graph import Graph
from causalbound.problem.variable import Variable

# The names of the methods, from the least general to the most.
METHODS = ID, C_FACTORS, SEARCH = "ID", "c-factors", "do-calculus"


class Identifier:
    """Finds formulas in some kernels. The search of the do-calculus is made only if `searches`."""

    def __init__(
        self,
        graph: Graph,
        variables: Mapping[str, Variable],
        kernels: Sequence[Kernel],
        searches: bool,
    ) -> None:
        self.graph, self.variables, self.kernels = graph, variables, kernels
        self.searches = searches
        self.populations = [Subpopulation(kernel, graph) for kernel in kernels]
        self.used: set[str] = set()
        self._indicators = indicators(kernels)
        self._from_tables = cache(self._in_one_table)

    def formula(self, event: Case, given: Case) -> Formula:
        """P(event | given), at its levels. Raises NotIdentifiableError."""
        if one_world := as_effect(event, given, self.graph):
            effect, levels = one_world
            self._require_measured(effect)
            try:
                return self._by(ID, at(levels, self._effect(effect, levels)))
            except NotIdentifiableError:
                # The ID algorithm is complete for one table that selects nobody.
                if len(self.kernels) == 1 and not self.kernels[0].given:
                    raise
        read = [inner for term in event | given for inner in nested(term)]
        named = frozenset(name for term in read for name in (term.variable, *dict(term.settings)))
        try:
            return self._by(C_FACTORS, self._factorised(event, given, named, is_searching=False))
        except NotIdentifiableError:
            if not self.searches:
                raise
        # What joint distributions would not give, the tables do not: that spares most searches.
        worlds = dict.fromkeys(kernel.arms for kernel in self.kernels)
        richer = [Kernel(self._columns - arms, arms) for arms in worlds]
        try:
            Identifier(self.graph, self.variables, richer, searches=False).formula(event, given)
        except HedgeError:
            raise NoExpressionError(", nor would the joint distribution") from None
        if one_world:
            with suppress(NoExpressionError):
                return self._by(SEARCH, at(levels, self._derived(named, effect, levels)))
        return self._by(SEARCH, self._factorised(event, given, named, is_searching=True))

    def _by(self, method: str, formula: Formula) -> Formula:
        """The formula to show. That of ID on a joint table stays as it is published."""
        self.used.add(method)
        is_published = method == ID and len(self.kernels) == 1 and self.kernels[0].is_joint
        return formula if is_published else simplified(formula, self.graph)

    def _require_measured(self, effect: Effect) -> None:
        if not effect.outcomes | effect.treatments | effect.conditions <= self._columns:
            effect = exchanged(effect, self.graph)
            read = self.graph.ancestors(effect.outcomes | effect.conditions, effect.treatments)
            needed = effect.outcomes | effect.conditions | effect.treatments & read
            if unmeasured := needed - self._columns:
                raise UnmeasuredError(unmeasured)

    def _effect(self, effect: Effect, levels: Levels) -> Formula:
        """An effect from the first table that gives it. Only the indicators' levels matter."""
        own = frozenset(pair for pair in levels.items() if pair[0] in self._indicators)
        return self._from_tables(effect, own)

    def _in_one_table(self, effect: Effect, levels: frozenset[tuple[str, int]]) -> Formula:
        for population in self.populations:
            try:
                if (formula := population.formula(effect, dict(levels))) is not None:
                    return formula
            except HedgeError:
                if len(self.kernels) == 1 and population.kernel.is_joint:
                    raise
        raise NoExpressionError()

    def _factorised(self, event: Case, given: Case, named: Names, is_searching: bool) -> Formula:
        """By c-factors, in the first projection of the graph in which the tables give them all."""
        effect = partial(self._searched, named) if is_searching else self._effect
        errors = []
        for graph in self._projections(named):
            try:
                factors = CounterfactualFactors(graph, effect, self.variables, self._indicators)
                return factors.formula(event, given)
            except NotIdentifiableError as error:
                errors.append(error)
        # A hedge for a c-factor is not one for the query.
        raise NoExpressionError() if isinstance(errors[0], HedgeError) else errors[0]

    def _projections(self, named: Names) -> Iterator[Graph]:
        """A variable that only some tables hold can help, and can also stand in the way."""
        views = (self._columns, *(kernel.columns for kernel in self.kernels), NONE)
        return map(self.graph.project, dict.fromkeys(view | named for view in views))

    def _searched(self, named: Names, effect: Effect, levels: Levels) -> Formula:
        with suppress(NotIdentifiableError):
            return self._effect(effect, levels)
        return self._derived(named, effect, levels)

    def _derived(self, named: Names, effect: Effect, levels: Levels) -> Formula:
        """An effect by the search, over the ancestors of what is named and of what selects."""
        relevant = self.graph.ancestors(named.union(*(kernel.given for kernel in self.kernels)))
        graph = self.graph.project(relevant & (self._columns | named))
        sizes = tuple(self.variables[name].size for name in graph.order)
        found = _derivations(tuple(graph.parents.items()), graph.latents, (*self.kernels,), sizes)
        if (formula := found.formula(effect, levels)) is not None:
            return formula
        if found.is_exhausted:
            raise NoExpressionError(", nor does a full search of the do-calculus")
        raise NoExpressionError(", and a search of the do-calculus reached its limit")

    @cached_property
    def _columns(self) -> Names:
        return NONE.union(*(kernel.columns for kernel in self.kernels))


# The queries of a spec, and the steps of a sweep, ask for the same search.
@lru_cache(maxsize=4)
def _derivations(
    parents: tuple[tuple[str, tuple[str, ...]], ...],
    latents: tuple[Names, ...],
    kernels: tuple[Kernel, ...],
    sizes: tuple[int, ...],
) -> Derivations:
    graph = Graph(dict(parents), latents)
    return Derivations(graph, kernels, dict(zip(graph.order, sizes, strict=True)))
