"""The confidence limits of one query, by the means that suit its program."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from causalbound.domains import build
from causalbound.errors import TooLargeError
from causalbound.model.constraints import Constraints
from causalbound.model.entries import Entries
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program
from causalbound.problem.expression import terms
from causalbound.problem.problem import Problem, Query
from causalbound.solve.clock import Clock
from causalbound.solve.interval import End
from causalbound.statistics.confidence.dual import Dual
from causalbound.statistics.confidence.folds import Folds
from causalbound.statistics.confidence.identified import Compiled
from causalbound.statistics.confidence.limit import Bounder, Limit, Study
from causalbound.statistics.confidence.population import Population
from causalbound.statistics.confidence.splits import Halves
from causalbound.statistics.confidence.tangents import Tangents
from causalbound.statistics.fit import Fitted

_DUAL = "cross-fitted dual bounds"
_BOOTSTRAP = "half-sample bootstrap"
_LOCAL = (
    "The program is polynomial, so the confidence interval follows the models that reach the "
    "bounds. It holds in large samples, unless a quite different model comes as close."
)
_LARGE = (
    "The LP is large, so the confidence interval rests on one split of the sample and is "
    "conservative, the more so if time ran short."
)
# The largest LP that is solved for every split: in all, and in one stratum.
_MAX_ARCS, _MAX_LINKED_ARCS = 100_000, 5000
# Steps to a local optimum, where the search left no model to start from.
_STEPS = 4


@dataclass(frozen=True)
class Estimator:
    name: str
    population: Population
    bounder: Bounder
    # The bounder's goals are a numerator and a denominator, and the latter might be negative.
    is_ratio: bool = False
    is_signed: bool = False
    notes: tuple[str, ...] = ()

    @property
    def method(self) -> str:
        return f"{self.name}, with Fieller's method" if self.is_ratio else self.name

    @property
    def size(self) -> int:
        return self.bounder.size + sum(len(table.cells) for table in self.population.counts)

    def lower(self, study: Study, sign: float, end: End, floor: float) -> float:
        """The lower limit of the query times `sign`, whose lower bound is `end`."""
        return self._limit(study, self.bounder, sign, end.outer, floor)[0].value

    def _limit(
        self, study: Study, bounder: Bounder, sign: float, bound: float, floor: float
    ) -> tuple[Limit, Sequence[float]]:
        """The limit, and the mix of goals that is least there."""
        if not self.is_ratio:
            return study.limit(bounder, [sign], bound), [sign]
        side = 1.0
        if self.is_signed and (found := study.limit(bounder, [0, 1])).value < 0:
            side = -1.0
            if study.limit(bounder, [0, -1]).value < 0:
                return found._replace(value=floor), [0, 1]
        found = study.ratio_limit(bounder, [sign * side, side], bound, floor)
        return found, [sign * side, -side * found.value]


@dataclass(frozen=True, kw_only=True)
class _Polynomial(Estimator):
    tangents: Tangents
    # Those of the program as fitted.
    entries: Entries

    def lower(self, study: Study, sign: float, end: End, floor: float) -> float:
        """The lesser limit of two tangents: at the data, and at the draw that gives the first."""
        tangents, clock, reached = (
            self.tangents,
            study.clock,
            end.outer if end.inner is None else end.inner,
        )
        whole = study.splitter.nearby(1)
        dual = tangents.near(end.point or {}, self.entries, study.splitter.nearby(8), clock)
        mix = [sign, -reached] if self.is_ratio else [sign]
        for _ in range(1 if end.point else _STEPS):
            dual = tangents.step(dual, whole, mix, clock)
        first, adverse = self._limit(study, dual, sign, reached, floor)
        if first.value <= floor:
            return floor
        if not end.point and not self.is_ratio:
            reached = max(reached, dual.solutions(Halves(whole, whole), mix, clock).bounds[0])
        dual = tangents.step(dual, first.data, adverse, clock)
        second = self._limit(study, dual, sign, reached, floor)[0]
        # What the search left open between its model and its proof stays open.
        return min(first.value, second.value) - (reached - end.outer)


def estimator(model: Fitted, query: Query, clock: Clock) -> Estimator:
    """Empty cells are filled in as widely as leaves the program linear."""
    observed = model.observed
    named = {name for t in terms(query.quantity) for name in (t.variable, *dict(t.settings))}
    wide = frozenset(observed.variables.keys() - set(observed.covariates) | named)
    narrow = frozenset(named.union(*(d for d in observed.graph.districts() if named & {*d})))
    fitted = model.attempt(query)
    is_exact_lp = isinstance(fitted, Program) and fitted.is_exact_lp
    for varied in dict.fromkeys([wide, narrow & wide]) if is_exact_lp else ():
        with suppress(TooLargeError):
            population, constraints = _compiled(observed, varied)
            if (program := constraints.program(query)).is_linear:
                return _linear(population, program)
    if found := _identified(observed, query, wide):
        return found
    population, constraints = _compiled(observed, wide)
    program = constraints.program(query)
    if program.is_linear:
        return _linear(population, program)
    tangents = Tangents(program, _goals(program))
    entries = model.evidence.vocabulary.entries
    return _Polynomial(
        f"{_DUAL} of tangent programs",
        population,
        tangents.near({}, entries, {t: t.weights[:, None] for t in population.counts}, clock),
        *_form(program),
        (_LOCAL,),
        tangents=tangents,
        entries=entries,
    )


@lru_cache(maxsize=2)
def _compiled(observed: Problem, varied: frozenset[str]) -> tuple[Population, Constraints]:
    population = Population(observed, varied)
    return population, Constraints(population.evidence())


def _goals(program: Program) -> list[Polynomial]:
    fraction = program.objective.as_fraction()
    return [fraction.numerator, fraction.denominator] if fraction else [program.objective]


def _form(program: Program) -> tuple[bool, bool]:
    fraction = program.objective.as_fraction()
    return fraction is not None, fraction is not None and fraction.signed


def _linear(population: Population, program: Program) -> Estimator:
    if not program.atoms:
        return Estimator(_BOOTSTRAP, population, Compiled(program.objective.constant))
    goals, domain = _goals(program), build(program, "diagram")
    if domain.columns <= _MAX_ARCS and np.bincount(domain.root_of_arc).max() <= _MAX_LINKED_ARCS:
        return Estimator(_DUAL, population, Dual(program, goals, domain), *_form(program))
    folds = Folds(program, goals, domain)
    return Estimator(f"{_DUAL}, two folds", population, folds, *_form(program), (_LARGE,))


def _identified(observed: Problem, query: Query, varied: frozenset[str]) -> Estimator | None:
    from causalbound.identify.point import identified_point
    from causalbound.statistics.confidence.expression import Expression

    # The empty cells must not define what the data leave undefined.
    if not identified_point(observed, query.quantity):
        return None
    for columns in (varied, frozenset()):
        population = Population(observed, columns)
        if point := identified_point(population.problem, query.quantity):
            population.take_contexts_from_graph(point.joint.table)
            linear = Expression(point, observed.parameters)
            name = f"{_BOOTSTRAP} of the influence function"
            return Estimator(name, population, linear, linear.is_ratio, linear.is_ratio)
    return None
