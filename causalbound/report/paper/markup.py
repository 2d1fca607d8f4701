"""A table for a paper in LaTeX, Markdown and HTML. In each, users' text stays text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from html import escape

from causalbound.report.escape import visible
from causalbound.report.paper.content import PaperTable

_LATEX = {
    **{character: f"\\{character}" for character in "#$%&{}"},
    # After the \\ that ends a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    # Two hyphens would become a dash.
    "-": "{-}{}",
    "_": r"\_\allowbreak{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    **{character: f"${character}$" for character in "<>|"},
    "\N{MINUS SIGN}": "$-$",
    "∞": r"$\infty$",
    "→": r"$\to$",
    "↔": r"$\leftrightarrow$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≠": r"$\ne$",
    "Γ": r"$\Gamma$",
}
# The accents that LaTeX's default fonts can put on a letter, in Unicode's combining forms.
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]|[ßæÆøØœŒłŁ]")
# The characters of a first column that fits beside the others on an article's page.
_SHORT_LABEL = 24


def latex(table: PaperTable) -> str:
    """A floating table, which needs only the booktabs package."""
    count = len(table.headings)
    is_short = all(len(row[0]) <= _SHORT_LABEL for panel in table.panels for row in panel.rows)
    width = 1 - 0.22 * (count - 1)

    def line(cells: Sequence[str], indent: str = "") -> str:
        first = _latex(cells[0]) if is_short else rf"\raggedright\hangindent=2em {_latex(cells[0])}"
        return " & ".join([indent + first, *map(_latex, cells[1:])]) + r" \\"

    def body() -> Iterator[str]:
        for position, panel in enumerate(table.panels):
            yield r"\addlinespace" if position else r"\midrule"
            if panel.title:
                kind = "l" if len(panel.title) <= 2 * _SHORT_LABEL else r"p{\linewidth}"
                title = rf"\emph{{{_latex(panel.title)}}}"
                yield rf"\multicolumn{{{count}}}{{@{{}}{kind}@{{}}}}{{{title}}} \\"
            yield from (line(row, r"\quad " if panel.title else "") for row in panel.rows)

    first = "l" if is_short else rf"p{{{width:.2f}\linewidth}}"
    lines = [
        r"\begin{table}",
        rf"\caption{{{_latex(table.caption)}}}",
        r"\centering\small\medskip",
        rf"\begin{{tabular}}{{@{{}}{first}{'c' * (count - 2)}l@{{}}}}",
        r"\toprule",
        line(table.headings),
        *body(),
        r"\bottomrule",
        r"\end{tabular}",
        r"\par\medskip\footnotesize\raggedright",
        *(rf"{_latex(note)}\par" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def markdown(table: PaperTable) -> str:
    count = len(table.headings)
    rows = [list(map(_markdown, table.headings)), [":--", *[":-:"] * (count - 2), ":--"]]
    for panel in table.panels:
        if panel.title:
            rows.append([f"**{_markdown(panel.title)}**", *[""] * (count - 1)])
        rows += [list(map(_markdown, row)) for row in panel.rows]
    lines = [f"**{_markdown(table.caption)}**", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join([*lines, *(f"- {_markdown(note)}" for note in table.notes)]) + "\n"


def html(table: PaperTable) -> str:
    """A fragment in ASCII, which opens by itself and can be pasted into a page of any encoding."""
    span = f'colspan="{len(table.headings)}"'

    def line(tag: str, cells: Sequence[str]) -> str:
        style = 'style="text-align: left; padding: 0.2em 1.5em 0.2em 0; white-space: nowrap"'
        first = f'<{tag} style="text-align: left; padding-right: 1.5em">{_html(cells[0])}</{tag}>'
        return f"<tr>{first}{''.join(f'<{tag} {style}>{_html(c)}</{tag}>' for c in cells[1:])}</tr>"

    rule = 'style="border-bottom: 1px solid"'
    lines = [
        '<table style="border-collapse: collapse; max-width: 50em">',
        f"<caption>{_html(table.caption)}</caption>",
        f"<thead {rule}>{line('th', table.headings)}</thead>",
    ]
    for panel in table.panels:
        lines.append(f"<tbody {rule}>")
        if panel.title:
            lines.append(f"<tr><td {span}><em>{_html(panel.title)}</em></td></tr>")
        lines += [*(line("td", row) for row in panel.rows), "</tbody>"]
    notes = "<br>\n".join(map(_html, table.notes))
    lines += [f"<tfoot><tr><td {span}><small>{notes}</small></td></tr></tfoot>", "</table>"]
    return "\n".join(lines) + "\n"


def _one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def _latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", _one_line(text))))


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() or _ACCENTED.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, and shows its code instead.
    return rf"\ifdefined\Umathcode {character}\else{{[}}U+{ord(character):04X}]\fi{{}}"


def _markdown(text: str) -> str:
    """The text, escaped where CommonMark, GitHub or Pandoc would act on it.

    A pair of square brackets is a link only before a round one, so that intervals stay readable.
    """
    inline = r"[\\`*_<>|&$~^@#{]|(?<=\])\("
    escaped = re.sub(inline, r"\\\g<0>", _one_line(text))
    # At the start of a note, these would open a list or define a link.
    return re.sub(r"^(\d*)([-+.)](?= )|\[(?=.*\]:))", r"\1\\\2", escaped)


def _html(text: str) -> str:
    return escape(_one_line(text)).encode("ascii", "xmlcharrefreplace").decode()
