"""The simplices that carry the Dirichlet priors, each with the states that it lists."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.domains import build
from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.entries import Atom, entries_of
from causalbound.model.polynomial import Polynomial, Symbol, contents
from causalbound.model.program import Program, Row
from causalbound.model.scalars import Number
from causalbound.problem.graph import linked
from causalbound.problem.problem import Assumption
from causalbound.solve.system import Forms
from causalbound.statistics.posterior.gibbs import CellPrior, GibbsSampler
from causalbound.statistics.posterior.likelihood import Factor

# The most numbers that are held at once: states or draws, times the probabilities that are read.
MAX_NUMBERS = 40_000_000


@dataclass(frozen=True)
class Quotient:
    """The states of some responses that have one Dirichlet prior, and its sampler."""

    district: int
    atoms: list[Atom]
    # Atoms by states: whether the state has the atom.
    incidence: Floats
    sampler: GibbsSampler
    # The units that its prior counts as, in any one stratum.
    prior_units: float

    @property
    def states(self) -> int:
        return int(self.incidence.shape[1])


def quotients(program: Program, factors: Sequence[Factor], alpha: float | None) -> list[Quotient]:
    """One for each district if `alpha` is given, and else one for each set of linked responses.

    Responses are linked if one probability reads them together. Under one prior for a district,
    each of its strata would feel the weight of all the states.
    """
    entries = program.entries
    read = [contents([factor.event, factor.given])[0] for factor in factors]
    links = [*read, *([atom] for atom in (*program.atoms, *program.forbidden))]
    part_of = linked(map(entries_of, links))[1]

    def part(atom: Atom) -> int:
        return part_of[entries_of([atom])[0]] if alpha is None else entries.district(atom)

    rows: dict[int, list[Row]] = {part(atom): [] for atom in (*program.atoms, *program.forbidden)}
    operands = (operand for each in contents(program.polynomials)[1] for operand in each.operands)
    for form in (*program.polynomials, *operands):
        for number, piece in _by_part(form, part).items():
            rows[number].append(Row(piece, "=", None))
    informing: dict[int, list[Factor]] = {number: [] for number in rows}
    for factor, atoms in zip(factors, read, strict=True):
        informing[part(atoms[0])].append(factor)
    forbidden: dict[int, dict[Atom, Assumption]] = {number: {} for number in rows}
    for atom, assumption in program.forbidden.items():
        forbidden[part(atom)][atom] = assumption
    own = {k: Program(entries, rows=tuple(rows[k]), forbidden=forbidden[k]) for k in sorted(rows)}
    district = {k: entries.district([*p.atoms, *p.forbidden][0]) for k, p in own.items()}
    cells = Counter(factor.district for factor in factors)
    return [
        _quotient(each, district[k], informing[k], alpha, cells[district[k]])
        for k, each in own.items()
        if each.atoms
    ]


def _by_part(form: Polynomial, part: Callable[[Atom], int]) -> dict[int, Polynomial]:
    """The atoms of a form with their coefficients, as one linear form for each part."""
    terms: dict[int, dict[Symbol, Number]] = {}
    for symbol, weight in form.terms.items():
        if isinstance(symbol, frozenset) and symbol:
            terms.setdefault(part(symbol), {})[symbol] = weight
    return {number: Polynomial(own) for number, own in terms.items()}


def _quotient(
    program: Program, district: int, factors: list[Factor], alpha: float | None, cells: int
) -> Quotient:
    """The quotient of one part. `cells` is the number of cells that inform its whole district."""
    incidence = _incidence(program)
    position = {atom: number for number, atom in enumerate(program.atoms)}

    def sets(events: list[Polynomial]) -> Bools:
        matrix, constants = Forms(events, position).split()
        return np.asarray(matrix @ incidence + constants[:, None] > 0.5)

    events, givens = sets([f.event for f in factors]), sets([f.given for f in factors])
    counts = np.array([factor.count for factor in factors])
    if counts[~events.any(axis=1)].any():
        raise FalsifiedError("the data have units in a cell that the assumptions rule out")
    numbers: dict[Hashable, int] = {}
    strata = np.array([numbers.setdefault(f.stratum, len(numbers)) for f in factors], dtype=int)
    kept = events.any(axis=1) if alpha is None else counts > 0
    if alpha is None:
        # With m units in each of K cells, a weight w on each moves an average over the strata by
        # about w * sqrt(K / m) standard errors. This weight keeps that from growing with K.
        weight = 1 / math.sqrt(max(cells, 1))
        prior: float | CellPrior = CellPrior(weight, strata[kept])
        prior_units = weight * np.bincount(strata[kept]).max(initial=1)
    else:
        prior, prior_units = alpha, alpha * incidence.shape[1]
    sampler = GibbsSampler(events[kept], givens[kept], counts[kept], prior)
    return Quotient(district, program.atoms, incidence, sampler, float(prior_units))


def _incidence(program: Program) -> Floats:
    """Atoms by states of the program's quotient: whether the state has the atom."""
    mend = "merge levels, or use `bound --ci`"
    try:
        domain = build(program, "quotient")
    except TooLargeError:
        raise TooLargeError(
            f"the prior needs the response types listed, and there are too many; {mend}"
        ) from None
    if domain.is_empty:
        raise FalsifiedError("no unit can meet all the assumptions")
    if domain.columns * len(program.atoms) > MAX_NUMBERS:
        raise TooLargeError(
            f"the quotient has {domain.columns:,} states, too many for a prior; {mend}"
        )
    incidence = np.zeros(domain.completes.shape)
    incidence[domain.completes.row, domain.completes.column] = 1
    return incidence
