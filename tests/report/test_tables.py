import math
import re

import pytest
from rich.cells import cell_len

from causalbound.errors import Status
from causalbound.report.bar import bars
from causalbound.report.page import page
from causalbound.report.screen import Screen
from causalbound.results.base import Inputs, Levels, Study
from causalbound.results.bound import Adjustment, Bound, BoundResult, Overlap, Regression, Swept

INPUTS = Inputs(
    model="joint",
    levels=(
        Levels(variable="Age", labels=("0", "1"), cuts=(30.0,), declared=True),
        Levels(variable="X", labels=("no", "yes"), cuts=(), declared=False),
    ),
    studies=(Study(distribution="P(X, Y)", n=23682.0, notes=("3 rows have empty cells.",)),),
    assumptions=("Y(X=1) >= Y(X=0)",),
    parameters={"harm": 0.05},
)


def bound(name="ate", query="ATE(X, Y)", lower=-0.1946228, upper=0.0053937, sharp=True, **more):
    return Bound(name=name, query=query, lower=lower, upper=upper, sharp=sharp, **more)


def drawn(*queries, brief=False, screen=None, **more):
    screen = screen or Screen()
    return screen.draw(page("bound", BoundResult(queries=queries, **more), screen, brief))


def test_the_whole_page():
    timed_out = {"inner": (2.5, 9.0), "notes": ("Time ran out.",)}
    text = drawn(
        bound(),
        bound("p", "P(Y = 1)", 1 / 6, 1 / 6 + 1e-13, identified=True),
        bound("rr", "RR(X, Y)", 2.0, math.inf, False, no_effect=1.0, **timed_out),
        Bound(name="pn", query="PN(X, Y)", status=Status.UNDEFINED, message="It divides by 0."),
        spec="a.yaml",
        name="Trial",
        inputs=INPUTS,
    )
    assert text == (
        "Trial (a.yaml)\n"
        "\n"
        "  ate: ATE(X, Y)  -0.194623 to 0.005394  ━━━━━0━····  sharp\n"
        "  p: P(Y = 1)     0.166667               ·····0···━·  identified\n"
        "  rr: RR(X, Y)    2 to inf               ·····1····▶  not sharp\n"
        "    inner interval, reached by models that fit: 2.5 to 9\n"
        "    Time ran out.\n"
        "  pn: PN(X, Y)\n"
        "    undefined: It divides by 0.\n"
        "\n"
        "  Data     P(X, Y), n = 23,682\n"
        "           3 rows have empty cells.\n"
        "  Levels   Age: 0 (up to 30), 1 (above 30)\n"
        "           X: no, yes (not declared)\n"
        "  Assumes  Y(X=1) >= Y(X=0)\n"
        "           one latent for all variables (model: joint)\n"
        "  Given    harm = 0.05\n"
    )


def test_a_brief_page_keeps_the_notes_on_the_data():
    text = drawn(bound(), inputs=INPUTS, brief=True)
    assert "3 rows have empty cells." in text and "Levels" not in text


@pytest.mark.parametrize("width", [24, 32, 40, 60, 80, 200])
def test_no_width_loses_a_digit_or_a_word(width):
    long = "P(生存(治療 = 1) = 1, 生存(治療 = 0) = 0 | Region = north, Smoker = yes) + 0.25"
    text = drawn(bound(), bound("benefit", long), inputs=INPUTS, screen=Screen(width))
    assert max(map(cell_len, text.splitlines())) <= width
    words = " ".join(text.split())
    assert words.count("-0.194623 to 0.005394") == words.count("sharp") == 2
    assert long in words


def test_a_cancelled_difference_is_zero_and_a_rare_probability_is_not():
    tiny = {"lower": 5.5e-17, "upper": 5.5e-17, "identified": True}
    assert "ATE(X, Y)  0  " in drawn(bound(**tiny))
    assert "5.5e-17" in drawn(bound(query="P(Y = 1)", **tiny))


def test_the_level_of_a_copy_is_named_once():
    text = drawn(
        bound("ate[c=0]", "ATE(X, Y | C = c) [c=0]"), bound("query[c=0]", "P(C = c) [c=0]")
    )
    assert "  ate[c=0]: ATE(X, Y | C = c)  " in text and "  P(C = c) [c=0]  " in text


def test_users_text_stays_text():
    odd = "[red]x[/] :smile: \x1b[2J\r\u202e"
    text = drawn(bound(odd, notes=(odd,)), name=odd, screen=Screen(120, colour=True))
    assert not re.search("[\x1b\r\u202e]", re.sub("\x1b\\[\\d+m", "", text))
    assert text.count(r"[red]x[/] :smile: \x1b[2J") == 3


def test_an_error_in_the_whole_spec_is_shown_once():
    ending = {"status": Status.FALSIFIED, "message": "No model fits."}
    text = drawn(*(Bound(name=name, query="ATE(X, Y)", **ending) for name in "ab"), **ending)
    assert text == "<spec>\n  falsified: No model fits.\n"


def test_a_bar_touches_the_centre_only_if_the_interval_holds_it():
    intervals = [(1e-6, 1.0), (0.0, 1.0), (-1e-6, 1.0), (-math.inf, -0.6), (0.0, 0.0)]
    assert bars(intervals, ratio=False, ascii_only=True) == [
        ".....0.====",
        ".....0=====",
        "....=0=====",
        "<==..0.....",
        ".....0.....",
    ]
    assert bars([(0.25, 4.0), (0.0, 1.0)], True, True) == ["=====1=====", "=====1....."]


def test_a_cross_fitted_answer_says_what_it_rests_on():
    adjustment = Adjustment(
        covariates=("age", "sex"),
        regressions=(Regression(variable="X", learners={"a": 0.25, "b": 0.75}, explained=0.123),),
        overlap=(Overlap(variable="X", least=0.004, greatest=0.996, nearly_impossible=1200),),
        assumes=("the regression of X is right",),
    )
    limits = {"ci_lower": -0.25, "ci_upper": math.inf, "ci_method": "scores"}
    more = {"estimator": "cross-fit", "adjustment": adjustment, "resolution": 9, **limits}
    assert drawn(bound(sharp=False, upper=math.inf, **more), ci_level=0.95) == (
        "<spec>\n"
        "\n"
        "  ate: ATE(X, Y)  -0.194623 to inf  ━━━━━0━━━━▶  estimated\n"
        "    95% confidence interval: -0.25 to inf (scores)\n"
        "    resolution: the numeric outcome was put on 9 levels\n"
        "\n"
        "  Adjusts  for age, sex\n"
        "  Learners X: b 75%, a 25%; explains 12.3% on held-out units\n"
        "  Overlap  X: fitted probabilities 0.004 to 0.996; an arm is nearly impossible\n"
        "           for 1,200 units\n"
        "  Rests on the regression of X is right\n"
    )


def test_a_breakdown_that_is_not_proven_is_shown_as_a_bracket():
    steps = tuple(Swept(value=x, lower=1 - x, upper=2.0, sharp=False) for x in (0.0, 2.0))
    text = drawn(bound(sweep=steps, breakdown_bracket=(0.0, 2.0)), swept="harm", screen=Screen(200))
    assert "somewhere from harm = 0 to 2" in text and "none of these" not in text
