"""Why an interval cannot be narrower: for each end a proof, a witness, and what it rests on."""

from contextlib import suppress
from dataclasses import replace

from causalbound.errors import CausalboundError
from causalbound.model.program import Program
from causalbound.problem.extent import extent
from causalbound.problem.latex import latex
from causalbound.problem.problem import Query
from causalbound.problem.text import text
from causalbound.results.explanation import Explanation, Proof, Reason, Witness
from causalbound.solve.clock import Clock
from causalbound.solve.interval import Interval
from causalbound.solve.linear import linear_range
from causalbound.solve.polytope import Polytope
from causalbound.statistics.fit import Fitted
from causalbound.symbolic.proof import Proofs, proof
from causalbound.symbolic.responses import Responses
from causalbound.symbolic.roles import roles
from causalbound.symbolic.witness import Witnesses


def explain(model: Fitted, query: Query, found: Interval, clock: Clock) -> Explanation:
    found = found.within(*extent(query.quantity, model.observed))
    responses = Responses(model.evidence.vocabulary.entries)
    program = model.attempt(query)
    notes: list[str] = []
    proofs = _proofs(model, query, found, responses, clock.share(3))
    if None in proofs:
        notes.append(_why_no_proof(program))
    witnesses = _witnesses(model, query, found, responses, clock.share(2), notes)
    if model.fit.fitted:
        notes.append("The data were moved onto the model; all of this is about the moved data.")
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
        responses=responses.meanings,
        fitted=model.fit.fitted,
        notes=tuple(dict.fromkeys(notes)),
    )


def _proofs(
    model: Fitted, query: Query, found: Interval, responses: Responses, clock: Clock
) -> list[Proof | None]:
    program = model.attempt(query)
    has_multipliers = found.lower.proof is not None or found.upper.proof is not None
    if not (has_multipliers and isinstance(program, Program) and program.is_exact_lp):
        return [_identity(model, query, found.lower.outer) if found.is_point else None] * 2
    proofs = Proofs(model, query, responses)
    own = proofs.both(program, found)
    if all(each and each.general for each in own):
        return own
    general = _as_written(proofs, found, clock)
    return [first or second for first, second in zip(general, own, strict=True)]


def _as_written(proofs: Proofs, found: Interval, clock: Clock) -> list[Proof | None]:
    """Proofs for all data. Empty cells fix parts of a query, which its program has as numbers."""
    plain, constraints = proofs.plain, proofs.model.solver.constraints
    with suppress(CausalboundError):
        if plain and (program := constraints.around(plain)).is_linear:
            again = linear_range(Polytope(program), plain, clock)
            lower = replace(again.lower, outer=found.lower.outer)
            upper = replace(again.upper, outer=found.upper.outer)
            both = proofs.both(program, Interval(lower, upper))
            return [each if each and each.general else None for each in both]
    return [None, None]


def _identity(model: Fitted, query: Query, value: float) -> Proof | None:
    """The expression of an identified query."""
    from causalbound.identify.point import identified_point
    from causalbound.symbolic.bounds import separated
    from causalbound.symbolic.design import Design
    from causalbound.symbolic.writer import Writer

    problem = model.observed
    with suppress(CausalboundError):
        if point := identified_point(problem, query.quantity):
            return proof(model, query.quantity, 0, point.expression, value, is_general=True)
    with suppress(CausalboundError):
        design = Design(problem, has_parameters=False)
        known, blocks = separated(design, query)
        if not blocks and all(table.has_numbers for table in problem.tables):
            known, variables = design.symbols.tidy(known), problem.variables
            plain, typeset = (
                Writer(design.symbols, variables, tex)(known) for tex in (False, True)
            )
            return Proof(
                quantity=text(query.quantity, variables, tight=True),
                relation="=",
                expression=plain,
                latex=f"{latex(query.quantity, variables)} = {typeset}",
                value=value,
                general=True,
            )
    return None


def _why_no_proof(program: Program | CausalboundError) -> str:
    if not isinstance(program, Program):
        return "The problem is too large for a proof."
    if not program.atoms:
        return "These data fix the query cell by cell, where other data of the design would not."
    if program.is_exact_lp:
        return "An end that is infinite, or was not solved to the finish, has no proof to show."
    return (
        "The problem is polynomial: its bounds come from a search over ranges, which leaves no "
        "short proof."
    )


def _witnesses(
    model: Fitted,
    query: Query,
    found: Interval,
    responses: Responses,
    clock: Clock,
    notes: list[str],
) -> list[Witness | None]:
    program = model.attempt(query)
    if not isinstance(program, Program):
        notes.append("There is no witness: the problem is too large to write by response types.")
        return [None, None]
    witnesses, shown = Witnesses(model, program, responses, clock), list[Witness | None]()
    for side, end in {"lower": found.lower, "upper": found.upper}.items():
        if found.is_point and any(shown):
            return shown * 2
        try:
            shown.append(witnesses.of(end))
        except CausalboundError as error:
            notes.append(
                f"There is no witness{'' if found.is_point else f' of the {side} end'}: {error}."
            )
            shown.append(None)
    if any(shown) and (program.relaxed or model.solver.constraints.apart_from(program).relaxed):
        notes.append(
            "Where a district has several latents, the types give the probabilities of a model "
            "with independent latents, but do not show those latents."
        )
    if any(shown) and model.evidence.imputed:
        notes.append("A witness fits the data under one way of filling in the missing cells.")
    return shown
