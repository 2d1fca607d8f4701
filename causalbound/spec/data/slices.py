"""A slice such as `P(X, A=1 | G)`, which is `P(X | G, A=1)` together with `P(A=1 | G)`."""

from dataclasses import replace

from causalbound.arrays import group_rows, sum_by
from causalbound.errors import InvalidError
from causalbound.problem.events import all_of
from causalbound.problem.expression import Compare, Number, Probability, Term
from causalbound.problem.problem import Statement
from causalbound.problem.table import MISSING, Table
from causalbound.spec.data.header import bare
from causalbound.spec.data.tables import Draft
from causalbound.tolerances import SAME


def margin(draft: Draft) -> Draft | None:
    """The table `P(A | G)` that the same rows give, for a slice that has no probabilities."""
    form = draft.distribution
    if not form.sliced or (draft.counts and draft.counts.kind == "probabilities"):
        return None
    given, fixed = form.given[: -form.sliced], form.given[-form.sliced :]
    outcomes = tuple(replace(slot, level=None) for slot in fixed)
    text = f"{form.sentence.text}, its margin of {', '.join(slot.name for slot in fixed)}"
    sentence = replace(form.sentence, text=text)
    form = replace(form, sentence=sentence, given=given, outcomes=outcomes, sliced=0)
    terms = {bare(slot.name) for slot in form.slots}
    columns = {term: name for term, name in draft.keys.columns.items() if bare(term) in terms}
    keys = draft.keys.model_copy(update={"columns": columns})
    return replace(draft, distribution=form, keys=keys, counts=None)


def totals(draft: Draft, table: Table) -> list[Statement]:
    """`P(A=1 | G=g)` for each stratum, which is what a slice's probabilities sum to."""
    if not draft.distribution.sliced or table.is_sample or not table.has_numbers:
        return []
    strata = table.cells[:, : table.conditions]
    if (
        (strata == MISSING).any()
        or draft.keys.missing == "drop"
        or draft.keys.where
        or table.sample
    ):
        message = "a slice of probabilities needs every row, each with levels for its conditions."
        raise InvalidError(message, table.where)
    group, first = group_rows(strata)
    sums = sum_by(group, table.weights, len(first))
    if (
        table.rounding is not None
        and (sums > 1 + sum_by(group, table.rounding, len(first)) + SAME).any()
    ):
        raise InvalidError(f"the probabilities sum to {sums.max():.10g}, above 1.", table.where)
    statements = []
    for levels, total in zip(strata[first].tolist(), sums.tolist(), strict=True):
        arms = dict(zip(table.arms, levels, strict=False))
        events = [
            Compare(
                Term(term.variable, tuple(sorted({**arms, **dict(term.settings)}.items()))),
                "=",
                level,
            )
            for term, level in zip(table.given, levels[len(arms) :], strict=True)
        ]
        given, fixed = events[: -draft.distribution.sliced], events[-draft.distribution.sliced :]
        share = Probability(all_of(fixed), all_of(given))
        statements.append(Statement(table.text, table.where, share, "=", Number(min(total, 1.0))))
    return statements
