"""The estimates and confidence limits of a query's two ends."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from causalbound.errors import UndefinedError
from causalbound.model.polynomial import Polynomial
from causalbound.plan import Identified
from causalbound.problem.expression import Arithmetic, Number
from causalbound.problem.extent import Range
from causalbound.problem.problem import Query
from causalbound.solve.interval import End
from causalbound.statistics.estimation.bounders import ProgramBounder, SharedBounder, StrataBounder
from causalbound.statistics.estimation.ends import Bounder, Limit, lower_end
from causalbound.statistics.estimation.goals import (
    ONE,
    Goal,
    GoalRatio,
    NotSeparableError,
    as_quotient,
)
from causalbound.statistics.estimation.laws import Laws
from causalbound.statistics.estimation.multipliers import Lagrangian
from causalbound.statistics.estimation.programs import GoalPrograms, StaysPolynomialError
from causalbound.statistics.estimation.quotients import quotient_of, shared_statement
from causalbound.statistics.estimation.scores import Scorer
from causalbound.statistics.estimation.study import SampleStudy
from causalbound.statistics.estimation.tangents import at_optimum
from causalbound.statistics.fit import Fitted
from causalbound.tolerances import SAME

_DUAL, _SMOOTH = "cross-fitted dual bounds", "cross-fitted influence function"
# Two ends meet if they differ by less than this share of the way to their limits.
_MEET = 1e-3
# Past this, an exponential overflows.
_LARGEST_LOG = 700.0
# Stand-ins for the numerator and the denominator of a whole program's objective.
_ABOVE, _BELOW = Goal(body=Number(1.0)), Goal(body=Number(2.0))


@dataclass(frozen=True)
class Scored:
    estimates: Range
    limits: Range
    identified: bool
    method: str
    # The program was replaced by its tangents.
    is_local: bool = False


@dataclass(frozen=True)
class PlugIn:
    """The ends at the whole table, which the limits must hold, and the fit that gave them."""

    lower: End
    upper: End
    model: Fitted | None


@dataclass(frozen=True)
class Asked:
    query: Query
    # The query's range before any data.
    logical: Range
    level: float
    plug_in: PlugIn | None = None


class CrossFit:
    """A study at some values of the parameters.

    Its methods raise NotSeparableError for a quantity that does not add up over the strata, and
    StaysPolynomialError for a program that stays polynomial within them, unless it `may_relax`.
    """

    def __init__(self, study: SampleStudy, programs: GoalPrograms, may_relax: bool) -> None:
        self.study, self.programs, self._may_relax = study, programs, may_relax

    @property
    def is_relaxed(self) -> bool:
        return self._cross_fitted.is_relaxed

    def scored(self, asked: Asked) -> Scored:
        """Each end has half of the error."""
        if self.study.conditioned.columns or self._has_known_denominator(asked):
            return self._by_goals(self._cross_fitted, asked)
        return self._whole(asked, self.study.laws)

    def _has_known_denominator(self, asked: Asked) -> bool:
        """Whether it is a ratio of linear goals with an identified one below, for Fieller's method.

        Any other ratio is left to its plan, which may cancel what its two sides have in common.
        """
        try:
            quantity, parameters = asked.query.quantity, self.programs.parameters
            found = as_quotient(quantity, parameters)
            if found is None and _is_positive_ratio(asked):
                # Its goals are linear in the data, where the ratio at half a sample is far from it.
                line = quotient_of(quantity, 1, parameters, self._cross_fitted).numerator
                return self._cross_fitted.is_identified(line)
            if found is None:
                return False
            self._cross_fitted.floor(found.numerator)
            return self._cross_fitted.is_identified(found.denominator)
        except (StaysPolynomialError, NotSeparableError, UndefinedError):
            return False

    def as_observed(self, asked: Asked) -> tuple[Range, bool]:
        """The ends at each stratum's own table, and whether models fit those tables."""
        if self.study.conditioned.columns or self._has_known_denominator(asked):
            return self._by_goals(self._observed, asked).estimates, self._observed.fits
        fits = Scorer(self.programs.of_all_rows, self.study.observed).fits
        return self._whole(asked, self.study.observed, is_exact=True).estimates, fits

    @cached_property
    def _cross_fitted(self) -> StrataBounder:
        return self._bounder(self.study.laws, is_exact=False)

    @cached_property
    def _observed(self) -> StrataBounder:
        return self._bounder(self.study.observed, is_exact=True)

    def _bounder(self, laws: Laws, is_exact: bool) -> StrataBounder:
        return StrataBounder(self.study.conditioned, self.programs, laws, self._may_relax, is_exact)

    def _by_goals(self, inner: StrataBounder, asked: Asked) -> Scored:
        bounder: Bounder = inner
        if shared := self.study.conditioned.shared:
            statements = [
                shared_statement(said, self.programs.parameters, inner) for said in shared
            ]
            bounder = SharedBounder(inner, statements)
        quotients = {
            sign: quotient_of(asked.query.quantity, sign, self.programs.parameters, bounder)
            for sign in (1, -1)
        }
        return _scored(lambda sign: (bounder, quotients[sign]), asked)

    def _whole(self, asked: Asked, laws: Laws, is_exact: bool | None = None) -> Scored:
        """The query as one program, which is replaced by its tangents if it is polynomial."""
        route = self.programs.plan(asked.query.quantity)
        if isinstance(route, Identified):
            constraints = self.programs.compiled.solver.constraints
            program = constraints.around(Polynomial.number(route.number()))
        else:
            program = route.program
        objective = program.objective
        fraction = objective.as_fraction()
        goals = [fraction.numerator, fraction.denominator] if fraction else [objective]
        ranges = {_ABOVE: asked.logical}
        if fraction:
            ranges[_BELOW] = -math.inf if fraction.signed else 0.0, math.inf
        is_linear, plug_in = program.is_linear, asked.plug_in
        if not is_linear and plug_in is None:
            raise StaysPolynomialError

        def of_sign(sign: int) -> tuple[Bounder, GoalRatio]:
            if is_linear or plug_in is None:
                lagrangian = Lagrangian(program, goals)
            else:
                end = plug_in.lower if sign > 0 else plug_in.upper
                value = end.outer if end.inner is None else end.inner
                mix = (sign, -sign * value) if fraction else (sign,)
                entries = plug_in.model.evidence.vocabulary.entries if plug_in.model else None
                model = (end.point, entries) if end.point and entries else None
                lagrangian = at_optimum(program, goals, mix, model, laws.population.smoothed)
            below = {_BELOW if fraction else ONE: 1.0}
            bounder = ProgramBounder(Scorer(lagrangian, laws), ranges, is_exact)
            return bounder, GoalRatio({_ABOVE: sign}, below)

        found = _scored(of_sign, asked)
        if is_linear:
            return found
        return replace(
            found, identified=False, method=f"{_DUAL} of tangent programs", is_local=True
        )


def _scored(
    of_sign: Callable[[int], tuple[Bounder, GoalRatio]],
    asked: Asked,
) -> Scored:
    """`of_sign` gives what bounds the query, or its negation, from below."""
    found, (least, most), plug_in = list[Limit](), asked.logical, asked.plug_in
    for sign, floor, other in ((1, least, "upper"), (-1, -most, "lower")):
        bounder, quotient = of_sign(sign)
        own = (plug_in.lower if sign > 0 else -plug_in.upper).outer if plug_in else None
        tail = (1 - asked.level) / 2
        if asked.query.side == other or (own is not None and own <= floor):
            found.append(Limit(floor, floor))
        elif _is_positive_ratio(asked) and quotient.denominator.keys() == {ONE}:
            found.append(_on_log_scale(lower_end(bounder, quotient, -math.inf, tail), own, floor))
        else:
            found.append(lower_end(bounder, quotient, floor, tail, own))
    (low, least), (high, most) = found[0], (0.0 - end for end in found[1])
    is_fixed = all(map(bounder.is_identified, quotient))
    method = _SMOOTH if is_fixed else _DUAL
    if quotient.denominator.keys() != {ONE}:
        method += ", with Fieller's method"
    # A law that borrows another's multipliers gets a valid term, which may not be the exact one.
    reach = max(
        each for each in (low - least, most - high, SAME * abs(low), 0.0) if each < math.inf
    )
    is_point = plug_in is not None or abs(high - low) <= _MEET * reach
    return Scored((low, high), (least, most), is_fixed and is_point, method)


def _is_positive_ratio(asked: Asked) -> bool:
    quantity = asked.query.quantity
    is_ratio = isinstance(quantity, Arithmetic) and quantity.operator == "/"
    return is_ratio and asked.logical == (0, math.inf)


def _on_log_scale(found: Limit, plug_in: float | None, floor: float) -> Limit:
    """The delta method's limit, taken on the log of a positive ratio such as one of odds."""
    centre = found.estimate if plug_in is None else plug_in
    limit = centre - (found.estimate - found.limit)
    if centre:
        limit = centre * math.exp(min((limit - centre) / centre, _LARGEST_LOG))
    return Limit(max(found.estimate, floor), max(min(limit, centre), floor))
