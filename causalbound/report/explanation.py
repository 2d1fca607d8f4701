"""The section of `bound --explain`."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR

from rich.console import RenderableType

from causalbound.report.formula import WrappedExpression
from causalbound.report.layout import Folded, Paragraph
from causalbound.report.numbers import number, whole
from causalbound.results.explanation import Explanation, Proof, Reason, Role, Types, Witness

# More is left to the JSON.
SHOWN_CHARACTERS = 600
SHOWN_TERMS = 6
SHOWN_STRATA = 6
SHOWN_TABLES = 3
SHOWN_TYPES = 12
SHOWN_RESPONSES = 12
SHOWN_ASSUMPTIONS = 8


def view(explanation: Explanation) -> Iterator[RenderableType]:
    lower, upper, names = explanation.lower, explanation.upper, list(explanation.responses)
    if explanation.is_point:
        yield from _reason(f"Value {number(lower.bound)}", lower, upper, names=names)
    else:
        yield from _reason(f"Lower bound {number(lower.bound, ROUND_FLOOR)}", lower, names=names)
        yield from _reason(f"Upper bound {number(upper.bound, ROUND_CEILING)}", upper, names=names)
    yield from (Paragraph(note, "dim", 4) for note in explanation.notes)


def _reason(title: str, *ends: Reason, names: list[str]) -> Iterator[RenderableType]:
    """The section of one end, or of both if they meet."""
    yield Paragraph(title, "bold", 4)
    if (reason := ends[0]).proof:
        yield from _proof(reason.proof)
    yield from _roles(list(zip(*(end.assumptions for end in ends), strict=True)))
    if reason.witness:
        yield from _witness(reason.witness, names)


def _proof(proof: Proof) -> Iterator[Paragraph]:
    scope = "For all data" if proof.general else "With some numbers put in from these data"
    yield Paragraph(f"{scope}, the model implies", "dim", 6)
    yield WrappedExpression(_cut(proof.summary), indent=8)
    if proof.strata:
        yield Paragraph("where each stratum counts by its share, and has the term", "dim", 6)
    for each in proof.strata[:SHOWN_TERMS]:
        yield WrappedExpression(_cut(each.term), indent=8)
        rest = f"; and {whole(hidden)} more" if (hidden := len(each.strata[SHOWN_STRATA:])) else ""
        yield Paragraph(f"given {'; '.join(each.strata[:SHOWN_STRATA])}{rest}", "dim", 10)
    if hidden := len(proof.strata[SHOWN_TERMS:]):
        yield Paragraph(f"and {whole(hidden)} more terms in --json", "dim", 8)
    if proof.is_ratio:
        yield Paragraph(
            "The left is the numerator less the bound times the denominator; the right is 0 here.",
            "dim",
            6,
        )


def _cut(expression: str) -> str:
    if len(expression) <= SHOWN_CHARACTERS:
        return expression
    end = max(expression.rfind(sign, 0, SHOWN_CHARACTERS) for sign in (" + ", " - ", " * "))
    return f"{expression[: end if end > 0 else SHOWN_CHARACTERS]} ... (whole in --json)"


def _roles(premises: Sequence[tuple[Role, ...]]) -> Iterator[Paragraph]:
    """A line for each premise, given its role at each end: first those that bind."""
    lines = []
    for roles in premises:
        said, without = roles[0].assumption, " to ".join(number(role.without) for role in roles)
        is_unknown = roles[0].without is None
        if any(role.binds for role in roles):
            lines.append((0, "Binds: ", said if is_unknown else f"{said}; without it, {without}"))
        elif any(role.binds is None for role in roles):
            lines.append((1, "Not settled: ", said))
        else:
            lines.append((2, "Does not bind: ", said))
    ordered = sorted(lines, key=lambda line: line[0])
    yield from (Paragraph(t, indent=6, label=label) for _, label, t in ordered[:SHOWN_ASSUMPTIONS])
    if hidden := len(ordered[SHOWN_ASSUMPTIONS:]):
        yield Paragraph(f"and {whole(hidden)} more assumptions in --json", "dim", 6)


def _witness(witness: Witness, names: list[str]) -> Iterator[RenderableType]:
    what = "This limit of models that fit" if witness.limit else "This model fits, and"
    apart = " (tables are independent)" if len(witness.tables) > 1 else ""
    yield Paragraph(f"{what} gives {number(witness.value)}{apart}:", "dim", 6)
    for position, table in enumerate(witness.tables[:SHOWN_TABLES]):
        if position:
            yield Paragraph()
        yield from _table(table, names)
    if hidden := len(witness.tables[SHOWN_TABLES:]):
        yield Paragraph(f"and {whole(hidden)} more tables in --json", "dim", 8)
    if not witness.tables:
        yield Paragraph("any model at all", indent=8)


def _table(table: Types, names: list[str]) -> Iterator[RenderableType]:
    """A column for each type, since the names of responses are long."""
    events: list[dict[str, str]] = []
    for each in table.types[:SHOWN_TYPES]:
        events.append({**(events[-1] if table.incremental and events else {}), **each.event})
    read = [name for name in names if any(name in event for event in events)]
    shown = read[:SHOWN_RESPONSES]
    rows = [("weight", [number(each.weight) for each in table.types[:SHOWN_TYPES]])]
    rows += ((name, [event.get(name, "any") for event in events]) for name in shown)
    yield Folded(rows, indent=8)
    counts = {"types": len(table.types) - len(events), "responses": len(read) - len(shown)}
    if hidden := [f"{whole(count)} more {what}" for what, count in counts.items() if count]:
        yield Paragraph(f"and {' and '.join(hidden)} in --json", "dim", 8)
