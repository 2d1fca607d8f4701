"""The answers of `formula`: derived for the design, then written out and read at the data."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

from causalbound.errors import CausalboundError, TooLargeError, UndefinedError
from causalbound.model.joint_table import JointTable
from causalbound.plan import CompiledProblem, Identified, plan
from causalbound.problem.expression import Quantity
from causalbound.problem.problem import Problem, Query
from causalbound.problem.text import Notation
from causalbound.results.formula import Formula, FormulaResult, Part
from causalbound.solve.clock import Clock
from causalbound.statistics.fit import Fitted, fitted
from causalbound.symbolic.bounds import Parts, bounds, joined
from causalbound.symbolic.design import Design, compile_design, named
from causalbound.symbolic.implications import implications
from causalbound.symbolic.reading import DataValues
from causalbound.symbolic.refusals import NoFormulaError, NotLinearError
from causalbound.symbolic.values import Value
from causalbound.symbolic.writer import CachingLatexNotation, CachingNotation, QuantityBuilder
from causalbound.tolerances import SAME

T = TypeVar("T")

# For fitting the data, and for a value that the terms cannot give.
SOLVER_SECONDS = 30


class _Side(NamedTuple):
    """One bound, written out. `whole` has no terms if they are too many."""

    whole: Part
    parts: tuple[Part, ...] | None
    latex: str
    value: float


class Formulas:
    """Answers the queries of one problem, from designs and a fit that they share."""

    def __init__(self, problem: Problem, significance: float) -> None:
        self.problem, self.significance = problem, significance
        self._designs: dict[bool, Design] = {}
        self._text = CachingNotation(problem.variables, tight=True)
        self._latex = CachingLatexNotation(problem.variables)

    def answer(self, query: Query) -> Formula:
        """The bounds by the route that `bound` takes on generic data, with their values."""
        try:
            if isinstance(route := plan(self._generic, query), Identified):
                return self._identified(query, route.expression)
            design, (lower, upper) = self._derived(lambda design: bounds(design, query))
            answer = self._written(query, design, lower, upper)
        except TooLargeError:
            if (expression := identification(self.problem, query)) is None:
                raise
            return self._identified(query, expression)
        # ID writes a sum over strata as one sum, where the linear route lists them.
        is_long = answer.identified and lower[0][0].linear is None
        if is_long and (expression := identification(self.problem, query)):
            short = self._identified(query, expression)
            return min(answer, short, key=lambda each: len(each.lower_latex or ""))
        return answer

    def with_implications(self, result: FormulaResult) -> FormulaResult:
        """The result with what the model implies for the data, or a note on why not."""
        try:
            design, found = self._derived(implications)
        except NoFormulaError as error:
            note = f"The testable implications are not listed: {error.cause}."
            return replace(result, notes=(note,))
        build = QuantityBuilder(design.symbols)
        inequalities, equalities = ([build.sides(form) for form in forms] for forms in found)

        def lines(
            pairs: list[tuple[Quantity, Quantity]], sign: str, by: Notation
        ) -> tuple[str, ...]:
            return tuple(f" {by.sign(sign)} ".join(map(by.write, sides)) for sides in pairs)

        return replace(
            result,
            inequalities=lines(inequalities, "<=", self._text),
            equalities=lines(equalities, "=", self._text),
            inequalities_latex=lines(inequalities, "<=", self._latex),
            equalities_latex=lines(equalities, "=", self._latex),
        )

    @cached_property
    def _generic(self) -> CompiledProblem:
        return compile_design(self.problem)

    def _derived(self, derive: Callable[[Design], T]) -> tuple[Design, T]:
        """A design and what is derived from it. Parameters stay symbols if that is linear."""
        if self.problem.parameters:
            with suppress(NotLinearError):
                return self._design(True), derive(self._design(True))
        return self._design(False), derive(self._design(False))

    def _design(self, has_parameters: bool) -> Design:
        if has_parameters not in self._designs:
            self._designs[has_parameters] = Design(self._generic.evidence, has_parameters)
        return self._designs[has_parameters]

    @cached_property
    def _model(self) -> Fitted | CausalboundError | None:
        """The fit, or why there is none. None if a table has no numbers."""
        if not all(table.has_numbers for table in self.problem.tables):
            return None
        try:
            return fitted(self.problem, "diagram", Clock.after(SOLVER_SECONDS), self.significance)
        except CausalboundError as error:
            return error

    def _written(self, query: Query, design: Design, lower: Parts, upper: Parts) -> Formula:
        reading = None
        if isinstance(self._model, Fitted):
            reading = DataValues(design.symbols, self._model.evidence)
            if not all(reading(weight) > 0 for _, weight in design.premises):
                reading = None
        low, high = (self._side(design, *side, reading) for side in ((lower, 1), (upper, -1)))
        notes = []
        if self.problem.parameters and not design.has_parameters:
            notes.append("The problem is not linear in its parameters, so their values are put in.")
        if any(isinstance(item, Value) for item in design.symbols.items) and design.nonlinear:
            notes.append(f"Since {named(design.nonlinear)} is not linear, a term may be redundant.")
        notes += (
            f"The terms read {each.table.text}, which is {each.table.conditional.text} times the "
            "shares of its strata."
            for each in design.evidence.factorizations
            if isinstance(each.table, JointTable)
        )
        if not (low.whole.terms and high.whole.terms):
            notes.append("As one maximum or minimum, a bound has too many terms to list.")
        answer = Formula(
            name=query.name,
            query=query.text,
            identified=len(lower) == len(lower[0]) == 1 and _are_equal(lower, upper, design),
            lower_terms=low.whole.terms or None,
            upper_terms=high.whole.terms or None,
            lower_binding=low.whole.binding,
            upper_binding=high.whole.binding,
            lower_parts=low.parts,
            upper_parts=high.parts,
            lower_latex=low.latex,
            upper_latex=high.latex,
            notes=tuple(notes),
        )
        why = "The terms read a stratum that these data leave empty, so the values are `bound`'s."
        return self._at_data(answer, query, low.value, high.value, why)

    def _side(self, design: Design, parts: Parts, sign: int, reading: DataValues | None) -> _Side:
        build = cache(QuantityBuilder(design.symbols))

        def written(terms: list[Value], notation: Notation) -> tuple[str, ...]:
            return tuple(notation.write(build(term)) for term in terms)

        def part(terms: list[Value]) -> Part:
            values = [sign * reading(term) for term in terms] if reading else [math.nan]
            if any(map(math.isnan, values)):
                return Part(terms=written(terms, self._text))
            best = max(values)
            binding = tuple(k for k, value in enumerate(values) if value >= best - SAME * abs(best))
            return Part(terms=written(terms, self._text), binding=binding, value=sign * best + 0.0)

        each, terms = tuple(map(part, parts)), joined(parts, design.symbols, sign)
        whole = each[0] if len(each) == 1 else part(terms) if terms else Part(terms=())
        tex = " + ".join(_extreme(written(terms, self._latex), sign) for terms in parts)
        value = math.fsum(math.nan if one.value is None else one.value for one in each)
        return _Side(whole, each if len(each) > 1 else None, tex, value)

    def _identified(self, query: Query, expression: Quantity) -> Formula:
        terms, tex = (self._text.write(expression),), self._latex.write(expression)
        answer = Formula(
            name=query.name,
            query=query.text,
            identified=True,
            lower_terms=terms,
            upper_terms=terms,
            lower_latex=tex,
            upper_latex=tex,
        )
        answer = self._at_data(answer, query, math.nan, math.nan, None)
        binding = (0,) if answer.lower is not None and answer.lower == answer.upper else None
        return replace(answer, lower_binding=binding, upper_binding=binding)

    def _at_data(
        self, answer: Formula, query: Query, lower: float, upper: float, why: str | None
    ) -> Formula:
        """The answer with its values, which a NaN leaves to the plan. It keeps its terms anyway."""
        model, notes = self._model, [*answer.notes]
        try:
            if isinstance(model, CausalboundError):
                raise model
            if model is None:
                return answer
            # A denominator that these data make zero may have cancelled out of the terms.
            if isinstance(program := model.attempt(query), UndefinedError):
                raise program
            if math.isnan(lower + upper):
                found = plan(model, query).bounds(Clock.after(SOLVER_SECONDS))
                lower, upper = found.lower.outer, found.upper.outer
                notes += [why] if why else []
                notes += [] if found.is_sharp else ["The values are valid, but not proven sharp."]
        except CausalboundError as error:
            return replace(answer, status=error.status, message=str(error))
        if model.fit.fitted:
            notes.append(
                "The data miss the model slightly; the values are those of the nearest fit."
            )
        lower, upper = sorted((lower, upper))
        return replace(answer, lower=lower, upper=upper, notes=tuple(notes))


def identification(problem: Problem, query: Query) -> Quantity | None:
    """The query's expression in the tables by the graph alone, if there is one."""
    from causalbound.identify.failures import NotIdentifiableError
    from causalbound.identify.query import identify

    try:
        return identify(problem, query.quantity) if problem.tables else None
    except (NotIdentifiableError, TooLargeError):
        return None


def transformed(answer: Formula, query: Query) -> Formula:
    """The formula of a query's log or exp, from that of its quantity. Parts stay as they are."""
    if not (name := query.transform) or not answer.lower_latex:
        return answer
    if name == "log" and answer.upper is not None and answer.upper < 0:
        raise UndefinedError("it takes the log of a quantity that is negative in every model")
    changes: dict[str, Any] = {}
    for side in ("lower", "upper"):
        terms, tex, end = (getattr(answer, side + field) for field in ("_terms", "_latex", ""))
        changes[f"{side}_terms"] = terms and tuple(f"{name}({term})" for term in terms)
        changes[f"{side}_latex"] = rf"\{name} \left({tex}\right)"
        changes[side] = None if end is None else query.transformed(end)
    if answer.lower_parts or answer.upper_parts:
        changes["notes"] = (*answer.notes, f"A bound in parts is the {name} of their sum.")
    return replace(answer, **changes)


def _are_equal(lower: Parts, upper: Parts, design: Design) -> bool:
    gap = Value.sum([(1, lower[0][0]), (-1, upper[0][0])])
    return len(upper) == len(upper[0]) == 1 and not design.symbols.tidy(gap)


def _extreme(terms: tuple[str, ...], sign: int) -> str:
    if len(terms) == 1:
        return terms[0]
    rows = " \\\\\n".join(terms)
    name = r"\max" if sign > 0 else r"\min"
    return f"{name} \\left\\{{ \\begin{{array}}{{l}}\n{rows}\n\\end{{array}} \\right\\}}"
