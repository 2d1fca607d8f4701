"""The table of `kappa`."""

from collections.abc import Iterator
from dataclasses import replace

from rich.console import RenderableType

from causalbound.report.layout import Cell, Grid, Paragraph
from causalbound.report.numbers import number, whole
from causalbound.report.page import row
from causalbound.report.screen import Screen
from causalbound.results.kappa import Alternative, Kappa, KappaResult

# Longer text and longer lists are cut short in the table. The JSON has them whole.
SHOWN_CHARACTERS = 1200
SHOWN_CELL_CHARACTERS = 120
SHOWN_CELLS = 3
SHOWN_ALTERNATIVES = 6


def view(result: KappaResult, screen: Screen) -> Iterator[RenderableType]:
    for position, answer in enumerate(result.queries):
        if position:
            yield Paragraph()
        line = row(answer, _cells(answer))
        yield Grid([replace(line, below=[*_details(answer), *line.below])])


def _cells(answer: Kappa) -> list[Cell]:
    if answer.value is None:
        return [Cell("identifiable", "green")] if answer.identifiable else []
    return [Cell(number(answer.value), "bold"), Cell(_conditioning(answer), "green")]


def _conditioning(each: Kappa | Alternative) -> str:
    if each.kappa is None:
        return f"sensitivity {_figure(each.sensitivity)}"
    return f"kappa {_figure(each.kappa)}"


def _details(answer: Kappa) -> Iterator[Paragraph]:
    sections = {
        "Expression": [_cut(answer.expression, SHOWN_CHARACTERS)] if answer.expression else [],
        "Precision": list(_precision(answer)),
        "Kappa below": _ceilings(answer),
        "Tables": list(_tables(answer)),
        "Error": list(_errors(answer)),
        "Equivalent": list(_alternatives(answer)),
    }
    for label, lines in sections.items():
        for position, line in enumerate(lines):
            yield Paragraph(line, indent=4, label=("" if position else label).ljust(13))


def _precision(answer: Kappa) -> Iterator[str]:
    if answer.kappa is not None:
        yield (
            f"an error of 1% in each cell moves the value by up to {_figure(answer.kappa)}% "
            f"({answer.digits_lost:.2g} digits lost)"
        )
    elif answer.sensitivity is not None:
        moved = _figure(answer.sensitivity / 100)
        yield f"zero has no relative error; an error of 1% in each cell moves it by up to {moved}"
    if answer.standard_error is not None:
        relative = answer.relative_error
        share = "" if relative is None else f" ({_figure(100 * relative)}% of the value)"
        yield f"standard error {_figure(answer.standard_error)}{share}"
    if answer.vector_kappa is not None:
        yield f"kappa of all the entries together {_figure(answer.vector_kappa)}"


def _tables(answer: Kappa) -> Iterator[str]:
    tables = answer.tables or ()
    for each in tables if len(tables) > 1 else ():
        shares = {"kappa": each.share, "the variance": each.variance_share}
        shown = [
            f"{_share(share)} of {name}" for name, share in shares.items() if share is not None
        ]
        yield f"{' and '.join(shown) or 'no error'} from {each.table}"


def _errors(answer: Kappa) -> Iterator[str]:
    for cell in (answer.cells or ())[:SHOWN_CELLS]:
        table = f" in {cell.table}" if len(answer.tables or ()) > 1 else ""
        yield f"{_share(cell.share)} from {_cut(cell.cell, SHOWN_CELL_CHARACTERS)}{table}"


def _ceilings(answer: Kappa) -> list[str]:
    bounds = {
        "variance": answer.variance_bound,
        "sum and product rules": answer.rule_bound,
        "district size": answer.component_bound,
    }
    shown = [f"{_figure(bound)} by {name}" for name, bound in bounds.items() if bound is not None]
    return [", ".join(shown)] if shown else []


def _alternatives(answer: Kappa) -> Iterator[str]:
    alternatives = answer.alternatives or ()
    if len(alternatives) < 2:
        return
    best = {"best conditioned": answer.best_conditioned, "best estimated": answer.best_estimated}
    shown = [n for n in range(len(alternatives)) if n < SHOWN_ALTERNATIVES or n in best.values()]
    for place in shown:
        each = alternatives[place]
        titles = " and ".join(title for title, winner in best.items() if winner == place)
        yield f"{place + 1}. {each.form}{f' ({titles})' if titles else ''}{_figures(each)}"
        same = each.expression == answer.expression
        yield "(the first expression above)" if same else _cut(each.expression, SHOWN_CHARACTERS)
    if hidden := len(alternatives) - len(shown):
        yield f"and {hidden} more in --json"


def _figures(each: Alternative) -> str:
    if each.value is None:
        return (
            f": no value, since {_cut(each.message, SHOWN_CELL_CHARACTERS)}" if each.message else ""
        )
    figures = [number(each.value), _conditioning(each)]
    if each.standard_error is not None:
        figures.append(f"standard error {_figure(each.standard_error)}")
    elif each.variance_bound is not None:
        figures.append(f"variance bound {_figure(each.variance_bound)}")
    return ": " + ", ".join(figures)


def _figure(value: float | None) -> str:
    return whole(value) if isinstance(value, int) else f"{value:.4g}"


def _share(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def _cut(words: str, limit: int) -> str:
    return words if len(words) <= limit else f"{words[:limit]} ... (whole in --json)"
