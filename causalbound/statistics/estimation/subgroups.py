"""Splits the rows by a query's conditions on covariates, and leaves goals that name none."""

from functools import lru_cache

import numpy as np

from causalbound.arrays import Bools, group_rows
from causalbound.problem.expression import Compare, Expression, Threshold, terms, walk
from causalbound.problem.variable import RELATIONS
from causalbound.reductions.conditioning import Conditioned
from causalbound.statistics.estimation.goals import Combination, Goal, NotSeparableError, combined

# The rows of a subgroup, or None for all, and the combination that is left for them.
Subgroup = tuple[Bools | None, Combination]


class Subgroups:
    def __init__(self, conditioned: Conditioned) -> None:
        self._columns, self._variables = conditioned.columns, conditioned.variables
        # A query asks many times about the same goals, and the next one about others.
        self._split = lru_cache(maxsize=8)(self._split_by)

    def of(self, combination: Combination) -> list[Subgroup]:
        """The subgroups in which it is not zero. Raises NotSeparableError if a mean reads one."""
        weights = combination.values()
        found = (
            (rows, combined(*zip(weights, goals, strict=True)))
            for rows, goals in self._split(tuple(combination))
        )
        return [(rows, own) for rows, own in found if own]

    def _split_by(self, goals: tuple[Goal, ...]) -> list[tuple[Bools | None, list[Combination]]]:
        """The rows on which the goals' comparisons agree, and what each goal is for them."""
        if any(self._reads_covariate(goal.body) for goal in goals if goal.body):
            raise NotSeparableError
        parts = (part for goal in goals for part in walk(goal.event))
        compared = dict.fromkeys(part for part in parts if isinstance(part, Compare | Threshold))
        tests: list[Expression] = list(filter(self._reads_covariate, compared))
        if not tests:
            return [(None, [{goal: 1.0} for goal in goals])]
        outcomes = np.column_stack([self._holds(test) for test in tests])
        group, first = group_rows(outcomes.astype(np.int64))
        ways = (dict(zip(tests, way, strict=True)) for way in outcomes[first].tolist())
        return [(group == k, [{g.given(way): 1.0} for g in goals]) for k, way in enumerate(ways)]

    def _reads_covariate(self, part: Expression) -> bool:
        return any(term.variable in self._columns for term in terms(part))

    def _holds(self, test: Expression) -> Bools:
        """Whether each row meets a comparison of its covariates with a number or a level."""
        columns, variables = self._columns, self._variables
        match test:
            case Threshold(term, relation, number, minus):
                if all(
                    t.variable in columns and variables[t.variable].numeric for t in terms(test)
                ):
                    left = columns[term.variable] - (columns[minus.variable] if minus else 0.0)
                    if not np.isnan(left).any():
                        return np.asarray(RELATIONS[relation](left, number))
            case Compare(term, "=", int(level)):
                return np.asarray(columns[term.variable] == level)
            case Compare(term, relation, int(level)):
                own = variables[term.variable]
                levels = [own.compare(k, relation, own, level) for k in range(own.size)]
                return np.array(levels)[columns[term.variable].astype(np.int64)]
        raise NotSeparableError
