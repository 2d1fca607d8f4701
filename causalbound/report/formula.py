"""The table of `formula`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

from causalbound.report.layout import Cell, Grid, Paragraph
from causalbound.report.numbers import interval, number, whole
from causalbound.report.page import row
from causalbound.report.screen import Screen
from causalbound.results.formula import Formula, FormulaResult, Part

# Longer lists are cut short in the table, but for a term that binds. The JSON has them whole.
SHOWN_TERMS = 16
SHOWN_PARTS = 4


class WrappedExpression(Paragraph):
    """Wraps before an operator, so that no probability is split between lines."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width - self.indent - len(self.label)
        lines, *rest = re.split(r" (?=(?:[-+/]|[<>]?=) )", self.text)
        for piece in rest:
            fits = cell_len(lines.rpartition("\n")[2]) + 1 + cell_len(piece) <= width
            lines += f" {piece}" if fits else f"\n  {piece}"
        yield Paragraph(lines, self.style, self.indent, self.label)


def view(result: FormulaResult, screen: Screen) -> Iterator[RenderableType]:
    for position, answer in enumerate(result.queries):
        if position:
            yield Paragraph()
        line = row(answer, _cells(answer))
        details = _latex(answer) if result.shows_latex else _bounds(answer)
        yield Grid([replace(line, below=[*details, *line.below])])
    if result.inequalities is not None or result.notes:
        yield Paragraph()
        yield from _implications(result)


def _cells(answer: Formula) -> list[Cell]:
    if answer.lower is None or answer.upper is None:
        return []
    is_point = answer.identified and answer.lower == answer.upper
    return [
        Cell(number(answer.lower) if is_point else interval(answer.lower, answer.upper), "bold")
    ]


def _latex(answer: Formula) -> Iterator[Paragraph]:
    sides = {"Lower bound:": answer.lower_latex, "Upper bound:": answer.upper_latex}
    for title, tex in ({"Identified:": answer.lower_latex} if answer.identified else sides).items():
        if tex:
            yield Paragraph(title, "dim", indent=4)
            yield Paragraph(tex, indent=6)


def _bounds(answer: Formula) -> Iterator[Paragraph]:
    lower = Part(terms=answer.lower_terms or (), binding=answer.lower_binding)
    upper = Part(terms=answer.upper_terms or (), binding=answer.upper_binding)
    if answer.identified:
        yield from _part("Identified:", "", lower)
    elif answer.lower_latex:
        yield from _side("Lower bound:", "greatest", answer.lower_parts or [lower])
        yield from _side("Upper bound:", "least", answer.upper_parts or [upper])


def _side(title: str, best: str, parts: Sequence[Part]) -> Iterator[Paragraph]:
    for position, part in enumerate(parts[:SHOWN_PARTS]):
        yield from _part("plus" if position else title, best, part)
    if hidden := len(parts[SHOWN_PARTS:]):
        yield Paragraph(f"plus {whole(hidden)} more such parts in --json", "dim", indent=4)


def _part(title: str, best: str, part: Part) -> Iterator[Paragraph]:
    count = len(part.terms)
    binding = (part.binding or ())[:SHOWN_TERMS] if count > 1 else ()
    if count > 1:
        title += f" the {best} of {whole(count)} terms{' (* binds)' if binding else ''}"
    yield Paragraph(title, "dim", indent=4)
    shown = sorted({*range(min(count, SHOWN_TERMS)), *binding})
    for k in shown:
        # The numbers tell a new term from the rest of one that wraps.
        label = f"{'*' if k in binding else ' '} {k + 1:>{len(str(shown[-1] + 1))}}. "
        style = "bold" if k in binding else ""
        yield WrappedExpression(part.terms[k], style, indent=4, label=label if count > 1 else "  ")
    yield from _more(count - len(shown), 6)


def _implications(result: FormulaResult) -> Iterator[Paragraph]:
    yield from (Paragraph(note, "dim") for note in result.notes)
    if result.inequalities is None:
        return
    lines = [*(result.equalities or ()), *result.inequalities]
    if not lines:
        yield Paragraph("The model implies no inequality for the data.")
        return
    yield Paragraph("Besides the graph's independences, the model implies:")
    if result.shows_latex:
        typeset = [*(result.equalities_latex or ()), *(result.inequalities_latex or ())]
        yield Paragraph(" \\\\\n".join(typeset), indent=4)
    else:
        yield from (WrappedExpression(line, indent=4) for line in lines[:SHOWN_TERMS])
        yield from _more(len(lines[SHOWN_TERMS:]), 4)


def _more(hidden: int, indent: int) -> Iterator[Paragraph]:
    if hidden:
        yield Paragraph(f"and {whole(hidden)} more in --json", "dim", indent)
