"""Tables for papers, data frames and the notebook view."""

import math
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import causalbound
from causalbound.errors import Status
from causalbound.results.base import Inputs, Study
from causalbound.results.bound import Bound, BoundResult

ODD = r"[a]: *b* _c_ `d` <i>&amp; $e$ 5% #1 {f} \input{g} ~^ h|i [j](k) --l" + ' "m" é ≥ 生'
INPUTS = Inputs(
    model="graph",
    levels=(),
    studies=(Study(distribution="P(X, Y)", n=900.0, units=1000.0, clusters=12, notes=()),),
    assumptions=("MTR(X, Y)",),
    parameters={},
)


def result(*answers, **more):
    return BoundResult(queries=answers, inputs=INPUTS, **more)


def bound(name="ate", lower=-0.19462, upper=0.00531, **more):
    return Bound(name=name, query="ATE(X, Y)", lower=lower, upper=upper, **{"sharp": True, **more})


def cells(html):
    root = ElementTree.fromstring(f"<div>{html.replace('<br>', ' ')}</div>")
    return ["".join(each.itertext()) for each in root.iter() if each.tag in ("td", "li")]


def test_a_table_has_bounds_intervals_sizes_and_assumptions():
    made = result(
        bound(ci_lower=-0.20215, ci_upper=0.00701, ci_method="scores"),
        bound("late", 1234.56, 1234.56, identified=True),
        bound("open", 0.0004, math.inf, sharp=False, estimator="cross-fit"),
        Bound(name="pn", query="PN(X, Y)", status=Status.UNDEFINED, message="It divides by 0."),
        ci_level=0.9,
    )
    lines = causalbound.table(made).replace("\N{MINUS SIGN}", "-").splitlines()
    assert lines[3:13] == [
        "| Query | Bounds | 90% CI | Status |",
        "| :-- | :-: | :-: | :-- |",
        "| ate: ATE(X, Y) | [-0.1947, 0.0054] | [-0.2022, 0.0071] | sharp |",
        "| late: ATE(X, Y) | 1,235 |  | identified |",
        "| open: ATE(X, Y) | [0.000400, ∞) |  | estimated |",
        "| pn: PN(X, Y) |  |  | undefined |",
        "",
        "- Data: P(X, Y), n = 1,000 in 12 clusters, weighted (effective n = 900).",
        "- Assumes: MTR(X, Y).",
        "- Confidence intervals: scores.",
    ]


def test_users_text_stays_text_in_markdown_and_html():
    made = result(bound(ODD, notes=("Note.",)), bound(), name=ODD)
    rendered = MarkdownIt("commonmark").enable("table").render(causalbound.table(made, "md"))
    for html in (rendered, causalbound.table(made, "html")):
        assert f"{ODD}: ATE(X, Y)" in cells(html)
        assert any(f"{ODD}: Note." in each for each in cells(html))
    assert ODD in cells(made._repr_html_())


def test_users_text_stays_text_in_latex():
    text = causalbound.table(result(bound(r"[a] 5% $b_c$ & \d #{e} <")), "tex")
    assert r"{[}a] 5\% \$b\_\allowbreak{}c\$ \& \textbackslash{}d \#\{e\} $<$" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    limits = {"ci_lower": -0.20215, "ci_upper": math.inf, "ci_method": "scores"}
    made = result(bound(), bound(ODD, notes=(ODD,), **limits), name=ODD, ci_level=0.95)
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    text = f"{opening}\n{causalbound.table(made, 'tex')}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(text, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_a_data_frame_keeps_infinite_ends_and_has_the_sample_size():
    frame = result(bound(), bound("rr", 0.5, math.inf)).to_frame().set_index("name")
    assert frame.loc["rr", ["lower", "upper", "n"]].tolist() == [0.5, math.inf, 900]
    assert len(causalbound.bound({"graph": "X ->"}).to_frame()) == 1
