"""One query, from its identification to its conditioning."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from math import isclose, log10

from causalbound.errors import CausalboundError, InvalidError, TooLargeError, UndefinedError
from causalbound.identify.conditions import can_occur
from causalbound.identify.failures import NotIdentifiableError
from causalbound.identify.graphs import NONE
from causalbound.identify.kernel import is_readable
from causalbound.identify.numbers import with_values_as_levels
from causalbound.identify.query import Identification, design, identifications
from causalbound.identify.stated import stated_cell
from causalbound.identify.tables import KernelTable, kernel_tables, kernels_of, with_a_table
from causalbound.problem.expression import Probability, Quantile, Quantity, Sum, terms, walk
from causalbound.problem.latex import latex
from causalbound.problem.problem import Problem, Query
from causalbound.results.kappa import Kappa
from causalbound.statistics.kappa import ranking
from causalbound.statistics.kappa.ceilings import component_bound, rule_bound
from causalbound.statistics.kappa.diagnosis import disagreement, influences
from causalbound.statistics.kappa.measures import measure
from causalbound.statistics.kappa.multipliers import Identity, by_multipliers, with_structural_zeros
from causalbound.statistics.kappa.ranking import Equivalent
from causalbound.statistics.kappa.verdict import has_graphical_proof, open_range, verdict
from causalbound.tolerances import SHARP_WITHIN


class KappaAnalysis:
    """The queries of one problem, under its graph as drawn."""

    def __init__(self, problem: Problem, identity: Identity = lambda *_: None) -> None:
        self.identity = identity
        self.drawn = with_a_table(replace(problem, model="graph"))
        self.problem = with_values_as_levels(self.drawn)
        self.tables = [each for each in kernel_tables(self.problem) if each.table.has_numbers]
        self.kernels = kernels_of(self.tables)
        self.notes = tuple(_scope(replace(self.problem, model=problem.model), self.tables))

    def answer(self, query: Query) -> Kappa:
        """The answer by the first expression that has a value, or else the best reason for none."""
        if any(isinstance(part, Quantile) for part in walk(query.quantity)):
            raise InvalidError(
                "a quantile moves in steps with the data, so it has no condition number. Ask for "
                "a probability such as P(Y(X=1) <= 5), or use `causalbound bound`.",
                query.where,
            )
        blank, tried = Kappa(name=query.name, query=query.text, notes=self.notes), []
        try:
            for found in self._identifications(query.quantity):
                tried.append(self._graphical(blank, query, found))
                if tried[-1].value is not None:
                    return tried[-1]
        except NotIdentifiableError as error:
            if not tried:
                return self._by_programs(blank, query, error)
        return min(tried, key=lambda each: each.status.severity)

    def _identifications(self, quantity: Quantity) -> Iterator[Identification]:
        """Those in the tables with numbers, and then one that may take those without."""
        if self.kernels:
            try:
                yield from identifications(quantity, self.problem, self.kernels)
                return
            except NotIdentifiableError:
                if all(table.has_numbers for table in self.problem.tables):
                    raise
        yield next(identifications(quantity, self.problem, design(self.problem)))

    def _graphical(self, answer: Kappa, query: Query, found: Identification) -> Kappa:
        has_data = {*found.kernels} <= {*self.kernels}
        expressions = ranking.forms(found, self.tables if has_data else ())
        problem = self.problem
        if problem.assumptions or not all(stated_cell(s, problem) for s in problem.statements):
            answer = _noted(answer, "The assumptions are not used: the expression needs none.")
        can_measure = has_data or not terms(found.conjunctions)
        answer = self._identified(answer, query, expressions, found.conditions, can_measure)
        if query.transform or answer.form not in (found.method, f"{found.method}, another level"):
            return answer
        return replace(answer, component_bound=component_bound(found, self.problem))

    def _by_programs(self, answer: Kappa, query: Query, error: NotIdentifiableError) -> Kappa:
        """The answer to a query that the graph alone gives no expression for."""
        is_proven = has_graphical_proof(self.drawn, query, error)
        if not is_proven and (general := self._by_multipliers(answer, query, self.drawn)):
            return general
        try:
            found = open_range(self.drawn, query, is_proven)
        except UndefinedError as undefined:
            return _ended(answer, undefined)
        if found and found.is_point:
            noted = _noted(
                answer, "This holds only if the empty cells are empty in the population."
            )
            special = self._by_multipliers(noted, query, with_structural_zeros(self.drawn))
            # An empty cell is a product of factors, and the expression may blame the wrong one.
            point = query.transformed(found.lower.outer)
            if (
                special
                and special.value is not None
                and isclose(special.value, point, rel_tol=SHARP_WITHIN, abs_tol=SHARP_WITHIN)
            ):
                return special
        return verdict(answer, query, error, is_proven, found)

    def _by_multipliers(self, answer: Kappa, query: Query, problem: Problem) -> Kappa | None:
        expression = by_multipliers(problem, query, self.identity)
        if expression is None or not is_readable(expression, design(self.problem)):
            return None
        has_data = is_readable(expression, self.kernels)
        return self._identified(answer, query, [("multipliers", expression)], [], has_data)

    def _identified(
        self,
        answer: Kappa,
        query: Query,
        expressions: Iterable[tuple[str, Quantity]],
        conditions: list[Probability],
        has_data: bool,
    ) -> Kappa:
        equivalents = ranking.distinct(expressions, query, self.problem)
        if not has_data:
            if any(table.has_numbers for table in self.problem.tables):
                answer = _noted(answer, "There is no value: a table that it needs has no numbers.")
            return self._described(answer, query, equivalents)
        try:
            shown = [can_occur(each, self.problem, self.tables) for each in conditions]
            if not all(shown):
                doubt = "The value holds if the condition can occur, which the data do not show."
                answer = _noted(answer, doubt)
            return self._measured(answer, query, equivalents)
        except (UndefinedError, TooLargeError) as error:
            sums = (part for part in walk(equivalents[0].expression) if isinstance(part, Sum))
            if any(self.problem.variables[i.variable].numeric for s in sums for i in s.indices):
                answer = _noted(answer, "`causalbound bound` regresses on numeric `covariates`.")
            return _ended(self._described(answer, query, equivalents), error)

    def _described(self, answer: Kappa, query: Query, each: list[Equivalent]) -> Kappa:
        """The answer by the first expression, with the others beside it."""
        main, transform = each[0], query.transform
        alternatives = ranking.ranked([equivalent.summary for equivalent in each])
        typeset = latex(main.expression, self.problem.variables, do=True)
        return replace(
            answer,
            identifiable=True,
            **asdict(main.summary),
            latex=rf"\{transform}\left({typeset}\right)" if transform else typeset,
            rule_bound=None if transform else rule_bound(main.expression, self.problem),
            alternatives=alternatives,
            best_conditioned=ranking.best(alternatives, "kappa"),
            best_estimated=ranking.best(alternatives, "variance_bound"),
        )

    def _measured(self, answer: Kappa, query: Query, equivalents: list[Equivalent]) -> Kappa:
        defined, failed, errors = [], [], []
        for each in equivalents:
            try:
                found = measure(each.expression, query, self.tables, self.problem)
                defined.append(ranking.with_figures(each, found))
            except (UndefinedError, TooLargeError) as error:
                errors.append(error)
                failed.append(replace(each, summary=replace(each.summary, message=str(error))))
        if not defined:
            raise errors[0]
        main = defined[0]
        if main.expression is not equivalents[0].expression:
            answer = _noted(answer, f"An equivalent stands in, since at first {errors[0]}.")
        if note := disagreement([each.summary for each in defined], self.tables):
            answer = _noted(answer, note)
        assert main.measurement is not None
        kappa = main.summary.kappa
        return replace(
            self._described(answer, query, defined + failed),
            digits_lost=None if kappa is None else log10(max(kappa, 1)),
            tables=main.measurement.shares,
            cells=influences(main.expression, main.measurement),
        )


def _scope(problem: Problem, tables: list[KernelTable]) -> Iterator[str]:
    """Notes on what in the spec an expression cannot use."""
    if problem.model == "joint":
        yield "This assumes the graph as drawn, with independent latents, and not `model: joint`."
    for table in (table for table in problem.tables if table.has_missing):
        seen = NONE.union(*(k.columns for t in tables if t.table is table for k in t.kernels))
        if names := ", ".join(t.variable for t in table.columns if t.variable not in seen):
            yield f"In {table.text}, columns with missing cells count as unobserved: {names}."
    held = {term.variable for table in problem.tables for term in table.columns}
    if held and (absent := [name for name in problem.graph.order if name not in held]):
        yield f"Variables that no table holds count as unobserved: {', '.join(absent)}."


def _noted(answer: Kappa, note: str) -> Kappa:
    return replace(answer, notes=(*answer.notes, note))


def _ended(answer: Kappa, error: CausalboundError) -> Kappa:
    return replace(answer, status=error.status, message=str(error))
