"""What a problem's estimates share: the covariates that are conditioned on, the folds and laws."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from causalbound.arrays import Ints, group_rows
from causalbound.errors import InvalidError, TooLargeError, UndefinedError
from causalbound.problem.expression import Mean, Probability, walk
from causalbound.problem.problem import Problem
from causalbound.reductions.conditioning import Conditioned, conditionings
from causalbound.reductions.projection import incomplete
from causalbound.results.base import Progress
from causalbound.results.bound import Adjustment
from causalbound.statistics.answers import Options
from causalbound.statistics.estimation.goals import ONE, NotSeparableError, as_quotient
from causalbound.statistics.estimation.laws import Laws, observed_laws, stratified_laws
from causalbound.statistics.estimation.population import MAX_GRID, Population
from causalbound.statistics.estimation.programs import GoalPrograms, StaysPolynomialError

# Strata of several covariates with fewer units than this learn more from regressions.
_THIN_STRATUM = 60


class SampleStudy:
    def __init__(self, conditioned: Conditioned, options: Options) -> None:
        self.conditioned, self.options = conditioned, options

    @cached_property
    def population(self) -> Population:
        return Population(
            self.conditioned.problem, splits_clusters=self.conditioned.splits_clusters
        )

    @cached_property
    def programs(self) -> GoalPrograms:
        """Those at the spec's own parameters."""
        return GoalPrograms(self.population, self.conditioned.problem.parameters)

    def programs_at(self, parameters: Mapping[str, float]) -> GoalPrograms:
        is_same = parameters == self.programs.parameters
        return self.programs if is_same else GoalPrograms(self.population, parameters)

    @cached_property
    def strata(self) -> Ints | None:
        """Each row's stratum; None without covariates, or with numeric ones."""
        columns = list(self.conditioned.columns.values())
        if not columns or self._has_numbers:
            return None
        return group_rows(np.column_stack(columns).astype(np.int64))[0]

    @cached_property
    def uses_regressions(self) -> bool:
        if self.strata is None or self.options.estimator == "plug-in":
            return self._has_numbers
        units = sum(table.size or 0 for table in self.conditioned.problem.tables)
        is_thin = units < _THIN_STRATUM * (self.strata.max() + 1)
        if self.options.learner != "auto" or (is_thin and len(self.conditioned.columns) > 1):
            return True
        # A stratum that lacks an arm gets the worst case, or without one what a regression says.
        return self.conditioned.problem.has_open_range and bool(self.observed.unsupported.any())

    @cached_property
    def observed(self) -> Laws:
        return observed_laws(self.population, self.strata)

    @property
    def laws(self) -> Laws:
        return self._learned[0]

    @property
    def tested_laws(self) -> Laws:
        """Several tables may disagree on their arms' shares, so no unit may inform its own."""
        if len(self.population.grids) == 1:
            return self.laws
        seed, rows = self.options.seed, self._program_rows
        return stratified_laws(self.population, None, True, seed, rows, learns_arms=True)

    @property
    def adjustment(self) -> Adjustment | None:
        return self._learned[1] if self.conditioned.columns else None

    def notes(self, problem: Problem) -> Iterator[str]:
        """What was given up, of the whole problem, to condition it."""
        lacking = incomplete(problem)
        for name in self.conditioned.unmeasured:
            if name in lacking:
                yield (
                    f"{name} has empty cells, so it is taken as unmeasured. To adjust for it, "
                    "assume 'missing: indicator' or 'missing: drop'."
                )
            else:
                yield f"{name} is numeric and is not conditioned on, so it is taken as unmeasured."
        kept = {*self.conditioned.shared, *self.conditioned.problem.statements}
        for text in dict.fromkeys(said.text for said in problem.statements if said not in kept):
            yield f"{text} is not used: it holds within strata that are not all measured."

    @property
    def _program_rows(self) -> int:
        """About how many rows the LP of one stratum has, with those of its diagram."""
        try:
            lagrangian = self.programs.of_all_rows
        except TooLargeError:
            return MAX_GRID
        evidence = self.programs.compiled.evidence
        return (
            max(lagrangian.height, len(evidence.facts))
            + sum(len(row.terms) for _, row in evidence.statements) // 4
        )

    @property
    def _has_numbers(self) -> bool:
        return any(variable.numeric for variable in self.conditioned.variables.values())

    @cached_property
    def _learned(self) -> tuple[Laws, Adjustment]:
        conditioned, covariates = self.conditioned, tuple(self.conditioned.columns)
        grid = self.population.grids[0]
        arms = [grid.table.columns[column].variable for column in grid.arm_columns]
        modelled = [name for name in arms if name not in conditioned.randomized]
        if not self.uses_regressions:
            laws = stratified_laws(
                self.population, self.strata, not modelled, self.options.seed, self._program_rows
            )
            return laws, Adjustment(covariates=covariates)
        self.options.progress(Progress("loading the learners", 0.0))
        from causalbound.statistics.regression.chain import Chain

        chain = Chain(
            self.population, conditioned, self.options, clips=conditioned.problem.has_open_range
        )
        if arms and not modelled:
            assumes = [f"the random assignment of {', '.join(arms)}, and on no regression"]
        else:
            own = ", ".join(modelled or [each.variable for each in chain.overlap])
            assumes = [f"the regression of {own}, or those of the outcomes, being about right"]
        for each in chain.overlap:
            if each.nearly_impossible and (
                conditioned.problem.has_open_range or each.variable not in arms
            ):
                if each.variable in arms and each.variable in chain.separated:
                    self._refuse_overlap(each.variable, each.nearly_impossible)
                assumes.append(
                    f"the regressions holding for the {each.nearly_impossible:,} units for which a "
                    f"level of {each.variable} is nearly impossible"
                )
        return chain.laws, Adjustment(
            covariates=covariates,
            regressions=tuple(chain.regressions),
            overlap=tuple(chain.overlap),
            assumes=tuple(assumes),
        )

    def _refuse_overlap(self, name: str, lacking: int) -> None:
        grid = self.population.grids[0]
        column = [term.variable for term in grid.table.columns].index(name)
        arm = grid.rows.cells @ grid.table.cells[:, column].astype(float)

        def likeness(covariate: str) -> float:
            values = np.nan_to_num(self.conditioned.columns[covariate])
            return abs(float(np.corrcoef(arm, values)[0, 1])) if np.ptp(values) else 0.0

        raise InvalidError(
            f"the covariates, {max(self.conditioned.columns, key=likeness)} above all, all but "
            f"decide {name} for {lacking:,} of the units, so nothing shows what another level "
            "would do to them. Take out a covariate that copies it, keep to comparable units with "
            "'where', or declare the outcome's range to get bounds.",
            grid.table.where,
        )


def study_of(problem: Problem, options: Options) -> SampleStudy:
    """The first conditioning that identifies every query, or else the one that loses least."""
    *others, last = (SampleStudy(each, options) for each in conditionings(problem))
    return next((study for study in others if _identifies(study, problem)), last)


def _identifies(study: SampleStudy, problem: Problem) -> bool:
    from causalbound.statistics.estimation.bounders import StrataBounder

    try:
        laws = stratified_laws(study.population, None, True, 0, study._program_rows)
        bounder = StrataBounder(study.conditioned, study.programs, laws, may_relax=False)
        return all(
            bounder.is_identified({goal: 1.0, ONE: 0.0})
            for query in problem.queries
            for part in walk(query.quantity)
            if isinstance(part, Mean | Probability)
            for side in as_quotient(part, problem.parameters) or ()
            for goal in side
        )
    except (StaysPolynomialError, NotSeparableError, TooLargeError, UndefinedError):
        return False
