"""The facts that a fit holds as they are, and the factors that it drops, to be left convex."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from causalbound.model.constraints import Constraints
from causalbound.model.entries import entries_of
from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact, Imputed
from causalbound.model.fold import Fold, Rewrite, rebuilt, rewriting
from causalbound.model.polynomial import ZERO, Compound, Polynomial, Ratio, contents
from causalbound.problem.graph import linked
from causalbound.problem.table import Table


def held_facts(evidence: Evidence) -> set[Fact]:
    """Those that have a factor of the likelihood to themselves, and those that must stay zero."""
    open_ends = (fact for fact in evidence.facts if _is_open_end(fact, evidence))
    return {*_beside_missing_cells(evidence), *_conditioned_on(evidence), *open_ends}


def _is_open_end(fact: Fact, evidence: Evidence) -> bool:
    """Whether it is of an empty cell at a knot that stands for infinity.

    A trace of mass there would mend any statement about a mean, at no cost in likelihood.
    """
    knots = evidence.problem.variables[_variable(fact)].knots
    return fact.value == 0 and knots is not None and fact.cell[fact.column] in knots.open_levels


def _beside_missing_cells(evidence: Evidence) -> list[Fact]:
    """The law of a complete column that shares no latent, if only its own table reads it.

    That of an instrument is one. It multiplies every other probability of the table.
    """
    incomplete, entries = {cell.table for cell in evidence.imputed}, evidence.vocabulary.entries
    if not incomplete:
        return []
    read: dict[Table | None, list[Polynomial]] = defaultdict(list, {None: _assumed(evidence)})
    equations: list[Fact | Imputed] = [*evidence.facts, *evidence.imputed]
    for each in equations:
        read[each.table] += each.event, each.given
    readers: dict[int, set[Table | None]] = defaultdict(set)
    for reader, polynomials in read.items():
        for entry in _entries(polynomials):
            readers[entry].add(reader)
    return [
        fact
        for fact in evidence.facts
        if fact.table in incomplete
        and (_variable(fact),) in entries.districts
        and all(
            entries.variable[k] == _variable(fact) and len(readers[k]) == 1
            for k in _entries([fact.event])
        )
    ]


def _conditioned_on(evidence: Evidence) -> list[Fact]:
    """The law of a treatment, if there is one table and all statements are within its arms.

    A model can then weigh the arms anew and meet the same constraints. Monotone selection is such
    a statement, and it is linear once the arms' shares are known.
    """
    entries, names = evidence.vocabulary.entries, set()

    def is_within_arms(compound: Compound, is_within: Fold[bool]) -> bool:
        arm, *others = compound.right.terms or [None]
        if (
            isinstance(compound, Ratio)
            and not others
            and isinstance(arm, frozenset)
            and len(arm) == 1
        ):
            names.add(entries.variable_of(min(arm)))
            return all(isinstance(atom, frozenset) and atom >= arm for atom in compound.left.terms)
        return is_within(compound.left) and is_within(compound.right)

    is_within = Fold(
        lambda atom: not atom, is_within_arms, lambda terms: all(ok for _, ok in terms)
    )
    only, *others = evidence.factorizations
    if others or not only.is_whole or not all(is_within(each) for _, each in evidence.statements):
        return []
    if len(names) != 1 or not all(each.is_linear for _, each in evidence.violations):
        return []
    own = [fact for fact in evidence.facts if _variable(fact) in names]
    atoms = contents([*(fact.event for fact in evidence.facts), *_assumed(evidence)])[0]
    groups = linked(entries_of([atom]) for atom in atoms)[0]
    has_one_each = all(sum(entries.variable[k] in names for k in group) <= 1 for group in groups)
    comes_first = all(len(_entries([fact.event])) == 1 and fact.given.is_constant for fact in own)
    return own if has_one_each and comes_first and not any(entries.is_split) else []


def without_positive_factors(evidence: Evidence) -> Evidence:
    """With the assumptions cleared of the factors that the data show to be positive in any fit.

    "No defiers" with covariates is the sum of P(c) * P(defier in c), which makes each stratum a
    linear problem of its own. A stratum without data is left to meet the assumption by itself.
    """
    if all(violation.is_linear for _, violation in evidence.violations):
        return evidence
    put_in = Constraints(replace(evidence, violations=(), statements=())).known.substitution()

    def reduced(product: Compound, reduce: Rewrite) -> Polynomial:
        sides = product.left, product.right
        values = [float(p.constant) if (p := put_in(s)) and p.is_constant else None for s in sides]
        if any(values):
            return reduce(sides[1] if values[0] else sides[0])
        return ZERO if values.count(0) == 1 else rebuilt(product, reduce)

    reduce = rewriting(reduced)
    violations = tuple((assumed, reduce(violation)) for assumed, violation in evidence.violations)
    return replace(evidence, violations=violations)


def _variable(fact: Fact) -> str:
    return fact.table.columns[fact.column].variable


def _assumed(evidence: Evidence) -> list[Polynomial]:
    return [polynomial for _, polynomial in (*evidence.statements, *evidence.violations)]


def _entries(polynomials: Iterable[Polynomial]) -> list[int]:
    return entries_of(contents(polynomials)[0])
