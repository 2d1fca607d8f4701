"""One query, from its identification to its conditioning."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from math import log10

from causalbound.errors import CausalboundError, TooLargeError, UndefinedError
from causalbound.identify.failures import CrossWorldError, HedgeError, NotIdentifiableError
from causalbound.identify.joint import Joint
from causalbound.identify.point import can_occur, joints
from causalbound.identify.query import Identification
from causalbound.problem.latex import latex
from causalbound.problem.problem import Problem, Query
from causalbound.results.kappa import Hedge, Kappa
from causalbound.statistics.kappa import ranking
from causalbound.statistics.kappa.ceilings import component_bound, rule_bound
from causalbound.statistics.kappa.diagnosis import disagreement, influences
from causalbound.statistics.kappa.ranking import Candidate


class Analysis:
    """The queries of one problem, under its graph as drawn."""

    def __init__(self, problem: Problem) -> None:
        self.problem = replace(problem, model="graph")
        self.joints = joints(problem)
        self.notes = tuple(_unused(problem))

    def answer(self, query: Query) -> Kappa:
        """The answer from the first table that gives one, or else the best reason for none."""
        tried = []
        for joint in self.joints:
            answer = self._from(query, joint)
            if answer.value is not None:
                return answer
            # That a conditional table does not settle the query says nothing of a joint one.
            if not joint.table.conditions or answer.status is UndefinedError.status:
                tried.append(answer)
        return min(tried or [self._from(query, None)], key=lambda each: each.status.severity)

    def _from(self, query: Query, joint: Joint | None) -> Kappa:
        problem = self.problem
        answer = Kappa(name=query.name, query=query.text, notes=(*self.notes, *self._scope(joint)))
        try:
            observed = joint.places if joint else None
            found = Identification(
                query.quantity, problem.graph, problem.variables, observed, problem.parameters
            )
        except NotIdentifiableError as error:
            return _unidentified(answer, error)
        data = joint if joint and joint.table.has_numbers else None
        candidates = ranking.candidates(found, data)
        readable = [each for each in candidates if data and data.determines(each.expression)]
        if data is None or not readable:
            return self._described(answer, found, candidates)
        try:
            shown = [can_occur(condition, problem, data) for condition in found.conditions]
            if not all(shown) and not data.table.conditions:
                doubt = "The value holds if the condition can occur, which the data do not show."
                answer = replace(answer, notes=(*answer.notes, doubt))
            return self._measured(answer, found, readable, data)
        except (UndefinedError, TooLargeError) as error:
            return _ended(self._described(answer, found, candidates), error)

    def _described(self, answer: Kappa, found: Identification, each: list[Candidate]) -> Kappa:
        """The answer for the first candidate, with the others beside it."""
        main = each[0]
        alternatives = ranking.ranked([candidate.summary for candidate in each])
        is_id = main.summary.form in ("ID", "ID, another level")
        return replace(
            answer,
            identifiable=True,
            **asdict(main.summary),
            latex=latex(main.expression, self.problem.variables),
            rule_bound=rule_bound(main.expression, self.problem),
            component_bound=component_bound(found, self.problem) if is_id else None,
            alternatives=alternatives,
            best_conditioned=ranking.best(alternatives, "kappa"),
            best_estimated=ranking.best(alternatives, "variance_bound"),
        )

    def _measured(
        self, answer: Kappa, found: Identification, candidates: list[Candidate], joint: Joint
    ) -> Kappa:
        defined, failed, errors, notes = [], [], [], list(answer.notes)
        for candidate in candidates:
            try:
                defined.append(ranking.measured(candidate, joint, self.problem))
            except (UndefinedError, TooLargeError) as error:
                errors.append(error)
                summary = replace(candidate.summary, message=str(error))
                failed.append(replace(candidate, summary=summary))
        if not defined:
            raise errors[0]
        main = defined[0]
        if main.expression is not candidates[0].expression:
            notes.append(f"An equivalent stands in, since by the ID algorithm {errors[0]}.")
        if note := disagreement([each.summary for each in defined], joint):
            notes.append(note)
        assert main.conditioning is not None
        kappa = main.summary.kappa
        return replace(
            self._described(answer, found, defined + failed),
            digits_lost=None if kappa is None else log10(max(kappa, 1)),
            cells=influences(main.expression, joint, main.conditioning),
            notes=tuple(notes),
        )

    def _scope(self, joint: Joint | None) -> Iterator[str]:
        """Notes on which data are used."""
        tables = self.problem.tables
        if joint is None:
            if any(table.has_numbers for table in tables):
                yield (
                    "The data were not used: `kappa` needs an observational table, with no missing "
                    "cells, that holds the probabilities in the expression. `causalbound bound` "
                    "uses experiments, conditional tables and missing cells too."
                )
            return
        if len(tables) > 1:
            yield f"Of the {len(tables)} tables, only {joint.table.text} is used."
        factual = [term.variable for term in joint.table.columns if not term.settings]
        if gaps := [name for name in factual if name not in joint.places]:
            yield f"Columns with missing cells count as unobserved: {', '.join(gaps)}."
        if absent := [name for name in self.problem.graph.order if name not in factual]:
            yield f"Variables that the table leaves out count as unobserved: {', '.join(absent)}."


def _unused(problem: Problem) -> Iterator[str]:
    if problem.model == "joint":
        yield "This assumes the graph as drawn, with independent latents, and not `model: joint`."
    if problem.statements or problem.assumptions:
        yield "Assumptions and statements are not used: the ID algorithm reads only the graph."


def _unidentified(answer: Kappa, error: NotIdentifiableError) -> Kappa:
    if isinstance(error, HedgeError):
        answer = replace(answer, hedge=Hedge(forest=error.forest, subforest=error.subforest))
    identifiable = None if isinstance(error, CrossWorldError) else False
    return _ended(replace(answer, identifiable=identifiable), error)


def _ended(answer: Kappa, error: CausalboundError) -> Kappa:
    return replace(answer, status=error.status, message=str(error))
