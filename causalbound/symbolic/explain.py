"""Why an interval cannot be narrower: for each end a proof, a witness, and what it rests on."""

from dataclasses import replace

from causalbound.errors import FailedError, TooLargeError
from causalbound.model.program import Program
from causalbound.plan import Identified, Linear, Nonlinear, Plan, plan
from causalbound.plan.identified import by_expression
from causalbound.problem.extent import extent
from causalbound.problem.problem import Problem, Query
from causalbound.problem.text import text
from causalbound.results.explanation import Explanation, Proof, Reason, Witness
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.statistics.fit import Fitted
from causalbound.symbolic.identity import identity
from causalbound.symbolic.inequality import Inequality, subject
from causalbound.symbolic.proof import DualProofs
from causalbound.symbolic.responses import Responses
from causalbound.symbolic.roles import roles
from causalbound.symbolic.witness import Witnesses


def explain(model: Fitted, query: Query, found: Interval, clock: Clock) -> Explanation:
    """The reasons for both ends of `found`, the interval that the query's plan gave."""
    found, route = found.within(*extent(query.quantity, model.observed)), plan(model, query)
    responses = Responses(model.evidence.vocabulary.entries)
    proofs = _proofs(model, route, found, responses, clock.share(3))
    notes = [_why_no_proof(route, model.observed)] if None in proofs else []
    witnesses = _witnesses(model, query, found, responses, clock.share(2), notes)
    if model.fit.fitted:
        notes.append("The data were moved onto the model; all of this is about the moved data.")
    if query.transform:
        inner = text(query.quantity, model.observed.variables, tight=True)
        notes.append(f"All of this is about {inner}, of which the query is the {query.transform}.")
    pairs = list(roles(model, query, found, clock))
    lower, upper = (
        Reason(
            bound=end.outer,
            proof=proofs[side],
            witness=witnesses[side],
            assumptions=tuple(pair[side] for pair in pairs),
        )
        for side, end in enumerate((found.lower, found.upper))
    )
    return Explanation(
        lower=lower,
        upper=upper,
        is_point=found.is_point,
        responses=responses.meanings,
        fitted=model.fit.fitted,
        notes=tuple(dict.fromkeys(notes)),
    )


def _proofs(
    model: Fitted, route: Plan, found: Interval, responses: Responses, clock: Clock
) -> list[Proof | None]:
    """The proofs of both ends. Those of a point are one equation, each with its own certificate."""
    problem, query = model.observed, route.query
    duals: list[Proof | None] = [None, None]
    if isinstance(route, Linear) and route.program.atoms and not problem.has_open_range:
        duals = DualProofs(model, route, responses).both(found, clock)
    if not found.is_point:
        return duals
    identified = route if isinstance(route, Identified) else by_expression(problem, query)
    if expression := identified.expression if identified else identity(problem, query):
        equation = Inequality(subject(query, problem), "=", expression)
        shared = equation.proof(problem.variables, found.lower.outer, is_general=True)
    elif duals[0]:
        # The lower end's inequality is tight in every model of these data, if not of all data.
        is_same = duals[1] and duals[1].general and duals[1].expression == duals[0].expression
        shared = replace(duals[0], general=duals[0].general and bool(is_same))
    else:
        return duals
    return [replace(shared, certificate=each.certificate if each else None) for each in duals]


def _why_no_proof(route: Plan, problem: Problem) -> str:
    if problem.has_open_range:
        return "A proof is shown only for an outcome whose range is declared."
    if isinstance(route, Nonlinear):
        return (
            "The problem is polynomial: its bounds come from a search over ranges, which leaves no "
            "short proof."
        )
    if isinstance(route, Linear) and not route.program.atoms:
        return "These data fix the query cell by cell, where other data of the design would not."
    return "An end that is infinite, or was not solved to the finish, has no proof to show."


def _witnesses(
    model: Fitted,
    query: Query,
    found: Interval,
    responses: Responses,
    clock: Clock,
    notes: list[str],
) -> list[Witness | None]:
    """The witnesses of both ends. What the reader should know of them is added to `notes`."""
    program = model.attempt(query)
    if not isinstance(program, Program):
        notes.append("There is no witness: the problem is too large to write by response types.")
        return [None, None]
    witnesses, shown = Witnesses(model, program, responses, clock), list[Witness | None]()
    for side, end in {"lower": found.lower, "upper": found.upper}.items():
        if found.is_point and any(shown):
            shown *= 2
            break
        try:
            shown.append(witnesses.of(end))
        except (FailedError, TooLargeError) as error:
            which = "" if found.is_point else f" of the {side} end"
            notes.append(f"There is no witness{which}: {error}.")
            shown.append(None)
    if any(shown) and (program.relaxed or model.solver.constraints.apart_from(program).relaxed):
        notes.append(
            "Where a district has several latents, the types give the probabilities of a model "
            "with independent latents, but do not show those latents."
        )
    if any(shown) and any(table.has_missing for table in model.observed.tables):
        notes.append("A witness fits the data under one way of filling in the missing cells.")
    return shown
