"""The one place that talks to SCIP, which closes the gap by spatial branch and bound."""

import math
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pyscipopt
from pyscipopt.scip import PY_SCIP_PARAMSETTING

from causalbound import deadline
from causalbound.arrays import Floats, Sparse
from causalbound.errors import TooLargeError
from causalbound.model.polynomial import Polynomial, Product, contents
from causalbound.model.program import Row
from causalbound.model.scalars import is_zero
from causalbound.problem.extent import Range
from causalbound.problem.problem import Assumption
from causalbound.reductions.margins import sum_rules
from causalbound.solve.nonlinear.tighten import Tightened

_SETTINGS = {
    # In trouble, SCIP asks its LP solver for a thousandth of these tolerances. Below 1e-10 that
    # solver complains on the terminal, whatever it is told. So we magnify the unknowns instead.
    "numerics/feastol": 1e-7,
    "propagating/obbt/dualfeastol": 1e-7,
    "constraints/nonlinear/tightenlpfeastol": False,
    "misc/catchctrlc": False,
    # These cost more than they gain on products of probabilities. The first would also begin its
    # work anew in each time slice.
    "constraints/components/maxprerounds": 0,
    "constraints/components/propfreq": -1,
    "misc/usesymmetry": 0,
    "propagating/obbt/createbilinineqs": False,
    "separating/aggregation/freq": -1,
    "separating/gomory/freq": -1,
    "separating/minor/freq": -1,
    "separating/rlt/freq": 1,
}
# "loose" is a second opinion, when the first is that no model fits or is at odds with one that
# does. "fine" is for a gap that the usual tolerance leaves just open.
Mode: TypeAlias = Literal["usual", "loose", "fine"]
_MAGNIFICATIONS: dict[Mode, float] = {"usual": 100.0, "loose": 1.0, "fine": 1000.0}
# What is taken off SCIP's bound for its rounding, as a share of the objective's size.
_MARGIN = 1e-8
# SCIP's bounds on numbers past this are lost in its tolerances.
_HUGE = 1e7
# Up to so many products and ratios, it pays to narrow their factors by LPs at every node.
_FEW = 30
# A larger model takes seconds to hand over, and its first LP is not solved within a time slice.
_MAX_ENTRIES = 300_000
_WORK = "setting up the search"


class ScipProgress(NamedTuple):
    # Infinite if there is no solution below the limit.
    bound: float
    # The weights of the arcs in a new best solution, which may still miss a row.
    weights: Floats | None
    is_over: bool


class Scip:
    """Minimises over the flows of a polytope, with one variable for each compound and operand."""

    def __init__(
        self,
        tightened: Tightened,
        objective: Polynomial,
        mode: Mode = "usual",
        reached: float | None = None,
        floor: float = 0.0,
    ) -> None:
        """Some model has the value `reached`.

        A floor holds the strict rows at that share of their range, and voids the bound.
        """
        self._ranges = tightened.ranges
        self._model = model = pyscipopt.Model()
        model.hideOutput()
        # Our own local search finds the models. This also keeps Ipopt, which prints, from running.
        model.setHeuristics(PY_SCIP_PARAMSETTING.OFF)
        model.setParams(_SETTINGS)
        if mode == "loose":
            model.setParam("presolving/maxrounds", 0)
        self._magnification = _MAGNIFICATIONS[mode]
        polytope, program = tightened.polytope, tightened.program
        domain, system = polytope.domain, polytope.system
        matrix = system.matrix.times(domain.completes)
        if domain.columns + len(matrix.value) > _MAX_ENTRIES:
            raise TooLargeError(f"the search has more than {_MAX_ENTRIES:,} coefficients")
        self._flows = [model.addVar(ub=self._magnification) for _ in range(domain.columns)]
        self._terms = [term for flow in self._flows for term in flow.terms]
        self._values: dict[Hashable, Any] = dict(
            zip(polytope.position, self._sums(domain.completes), strict=True)
        )
        conservation, supply = domain.conservation()
        for total, amount in zip(self._sums(conservation), supply, strict=True):
            self._require(total - amount)
        rows = self._sums(matrix)
        for total, target, sign in zip(rows, system.target, system.sign, strict=True):
            deadline.check(_WORK)
            if total.terms:
                self._require((sign or 1) * (total - target), ">=" if sign else "=")
        floored = program.strict_rows if floor else ()
        fraction = objective.as_fraction()
        # Branching on an endless range does not end. So a ratio is only followed down to a cap.
        self._cap = -math.inf
        read = [objective]
        if fraction and not fraction.signed and reached is not None:
            cap = reached - max(1.0, abs(reached))
            if self._ranges.of(objective)[0] < cap:
                self._cap, read = cap, [fraction.numerator, fraction.denominator]
        constrained = (row.polynomial for row in (*program.nonlinear_rows, *floored))
        compounds = contents([*read, *constrained])[1]
        model.setParam("propagating/obbt/freq", int(len(compounds) <= _FEW))
        for compound in compounds:
            deadline.check(_WORK)
            left, right = self._operand(compound.left), self._operand(compound.right)
            value = self._variable(self._ranges.of(Polynomial.of(compound)))
            self._values[compound] = value
            self._require(
                value - left * right if isinstance(compound, Product) else value * right - left
            )
        for row in (*program.nonlinear_rows, *sum_rules(compounds, program.entries)):
            deadline.check(_WORK)
            self._add_row(row)
        for row in floored:
            least = floor * self._ranges.of(row.polynomial)[1]
            self._require(self._sum(row.polynomial) - least, ">=")
        if reached is not None and math.isfinite(self._cap):
            total = self._variable((self._cap, reached + 1e-3 * max(1.0, abs(reached))))
            self._require(total * self._operand(read[1]) - self._operand(read[0]), ">=")
        else:
            total = self._sum(objective)
        # Costs below SCIP's tolerances would count as zero.
        self._unit = min(_largest_coefficient(total), 1.0)
        model.setObjective(total / self._unit)
        self._best = math.inf

    def run(self, seconds: float, reached: float | None, gap: float) -> ScipProgress:
        """Goes on with the search. Some model has the value `reached`, which prunes it."""
        model, unit = self._model, self._unit
        model.setParam("limits/time", model.getSolvingTime() + seconds)
        model.setParam("limits/absgap", gap / 2 / unit)
        if reached is not None and abs(reached) < _HUGE:
            model.setParam("limits/dual", (reached - gap / 2) / unit)
            # Above the model, so that a search which loses it is found out.
            limit = reached / unit + 1e-5 * max(self._magnification, abs(reached / unit))
            if limit < model.getObjlimit():
                model.setObjlimit(limit)
        try:
            model.optimizeNogil()
        except Exception:  # The only class that pyscipopt raises, for trouble in an LP.
            return ScipProgress(-math.inf, None, True)
        status, bound = model.getStatus(), model.getDualbound() * unit
        if status == "infeasible":
            bound = math.inf
        elif status in ("optimal", "gaplimit", "timelimit", "duallimit") and abs(bound) < _HUGE:
            bound -= _MARGIN * max(min(unit * self._magnification, 1.0), abs(bound) / 10)
        else:
            bound = -math.inf
        if bound <= self._cap + 1e-3 * max(1.0, min(abs(self._cap), _HUGE)):
            bound = -math.inf
        weights = None
        if model.getNSols() and (value := model.getSolObjVal(model.getBestSol())) < self._best:
            self._best, solution = value, model.getBestSol()
            weights = (
                np.array([model.getSolVal(solution, flow) for flow in self._flows])
                / self._magnification
            )
        return ScipProgress(bound, weights, status != "timelimit")

    def _add_row(self, row: Row) -> None:
        self._require(self._sum(row.polynomial), row.relation)
        if isinstance(row.origin, Assumption):
            # A product within the tolerance of zero can have both factors far from it.
            for symbol, weight in row.polynomial.terms.items():
                if isinstance(symbol, Product) and not is_zero(weight):
                    factors = (self._operand(factor).terms for factor in symbol.operands)
                    self._model.addConsSOS1([next(iter(terms)).vartuple[0] for terms in factors])

    def _require(self, excess: Any, relation: str = "=") -> None:
        excess = excess / _largest_coefficient(excess)
        self._model.addCons(
            {"=": excess.__eq__, "<=": excess.__le__, ">=": excess.__ge__}[relation](0.0)
        )

    def _sums(self, matrix: Sparse) -> list[Any]:
        """Each row of the matrix, times the flows."""
        rows: list[dict[Any, float]] = [{} for _ in range(matrix.shape[0])]
        merged = matrix.merged()
        values = merged.value / self._magnification
        for row, arc, value in zip(
            merged.row.tolist(), merged.column.tolist(), values.tolist(), strict=True
        ):
            rows[row][self._terms[arc]] = value
        return list(map(pyscipopt.Expr, rows))

    def _sum(self, polynomial: Polynomial) -> Any:
        terms = polynomial.terms.items()
        return pyscipopt.quicksum(float(c) * (self._values[s] if s else 1.0) for s, c in terms)

    def _operand(self, polynomial: Polynomial) -> Any:
        key = ("operand", polynomial.key)
        if key not in self._values:
            self._values[key] = self._variable(self._ranges.of(polynomial))
            self._require(self._sum(polynomial) - self._values[key])
        return self._values[key]

    def _variable(self, ends: Range) -> Any:
        """Scaled to its range, so that a rare probability is not lost in the tolerance."""
        size = (min(max(-ends[0], ends[1]), 1.0) or 1.0) / self._magnification
        low, high = (end / size if abs(end) < 1e12 else None for end in ends)
        return size * self._model.addVar(lb=low, ub=high)


def _largest_coefficient(expression: Any) -> float:
    """That of an unknown, or one if there is none."""
    return max((abs(c) for term, c in expression.terms.items() if len(term)), default=0) or 1.0
