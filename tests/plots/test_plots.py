"""`--plot`: what the figures hold, and which files are written."""

import math
import re
from itertools import combinations
from pathlib import Path

import matplotlib
import pytest

import causalbound
from causalbound.cli.reports import Reports
from causalbound.cli.task import Job, Task
from causalbound.errors import InvalidError
from causalbound.problem.graph import Graph
from causalbound.report.plots import bound, graph
from causalbound.report.plots.canvas import UNPROVEN, WIDTH, Canvas, picture
from causalbound.report.plots.scale import span
from causalbound.results.bound import Bound, BoundResult, Swept
from causalbound.spec import read

NAME = "Took $\\x_a$ <b>"
SPEC = {
    "name": "From $5 to $\\oops{ \x1b \U0010fffd",
    "graph": f'"{NAME}" -> Y; "{NAME}" <-> Y',
    "data": [
        {NAME: 0, "Y": 0, "count": 50},
        {NAME: 1, "Y": 0, "count": 10},
        {NAME: 1, "Y": 1, "count": 40},
    ],
    "parameters": {"harm": 1},
    "assume": [f'P(Y("{NAME}"=1) < Y("{NAME}"=0)) <= harm'],
    "query": {"ate": f'ATE("{NAME}", Y)', "rr": f'RR("{NAME}", Y)', "none": "P(Y=1 | Y=0, Y=1)"},
}


def prepare(pattern, specs):
    return Reports(Task("bound", {}, plot=pattern), specs, None, None).write


def texts(svg):
    """Matplotlib puts each line of text in a comment, before its outlines."""
    return re.findall(r"<!-- (.*?) -->", svg.decode().replace("&lt;", "<").replace("&gt;", ">"))


@pytest.mark.filterwarnings("error")
def test_names_stay_text_and_the_same_result_gives_the_same_bytes():
    result = causalbound.bound(SPEC)
    svg = picture("bound", result, ".svg")
    assert {NAME, "\N{MINUS SIGN}0.1 to 0.9", "0.8 to ∞", "undefined"} <= {*texts(svg)}
    assert "From $5 to $\\oops{ \\x1b \\U0010fffd" in texts(svg)
    assert picture("bound", result, ".svg") == svg


@matplotlib.rc_context({"text.parse_math": False})
def test_a_sweep_is_drawn_at_its_bounds_with_its_breakdown():
    spec = {**SPEC, "query": f'ATE("{NAME}", Y) + 0.07'}
    result, canvas = causalbound.bound(spec, sweep=("harm", [-1, 0.05, 0.2])), Canvas()
    bound.draw(result, canvas)
    axes = canvas.figure.axes[1]
    lines = [line.get_xydata().ravel().tolist() for line in axes.lines]
    assert pytest.approx([-1, float("nan"), 0.05, 0.02, 0.2, -0.03], nan_ok=True) in lines
    assert [text.get_text() for text in axes.texts] == ["0.07"]


def test_a_posterior_says_what_it_owes_to_the_prior():
    result = causalbound.posterior(SPEC, draws=500)
    said = " ".join(texts(picture("posterior", result, ".svg")))
    assert "comes from the prior" in said and "median of a bound" in said and "undefined" in said


@pytest.mark.parametrize("stem", ["V", "A measurement with a long name "])
def test_the_nodes_of_a_large_graph_fit_the_page_and_do_not_touch(stem):
    chain = " -> ".join(f'"{stem}{k}"' for k in range(15))
    canvas = Canvas()
    graph.draw(read({"graph": chain, "query": f'P("{stem}0" = 1)'}).graph, (), canvas)
    (axes,) = canvas.figure.axes
    boxes = [patch.get_window_extent() for patch in axes.patches[:15]]
    assert canvas.size(axes)[0] <= WIDTH + 0.1
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_ends_are_rounded_outward_but_noise_is_not():
    assert span(0.19469, 0.30001) == "0.194 to 0.301"
    assert span(0.1 + 0.2 - 1e-15, 12345.0) == "0.3 to 12,400"


@pytest.mark.parametrize(("name", "opening"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_only_an_earlier_plot_is_replaced(tmp_path, name, opening):
    path, spec = tmp_path / name, {"graph": "X", "query": "P(X = 1)"}
    outcome = Task("bound", {}, plot=path).run(Job("a.yaml", spec), lambda _: None)
    for _ in range(2):
        prepare(path, ["a.yaml"])([outcome])
    assert path.read_bytes().startswith(opening) and list(tmp_path.iterdir()) == [path]
    path.write_bytes(opening + b" a photograph")
    with pytest.raises(InvalidError, match="left alone"):
        prepare(path, ["a.yaml"])


def test_several_specs_need_a_file_each(tmp_path, capsys):
    for name, specs, words in (
        ("all.png", ["a.yaml", "b.yaml"], "{spec}"),
        ("{spec}.png", ["x/a.yaml", "y/a.yaml"], "separate runs"),
        ("a.jpg", ["a.yaml"], ".svg"),
    ):
        with pytest.raises(InvalidError, match=words):
            prepare(tmp_path / name, specs)
    task = Task("bound", {}, plot=Path("{spec}.svg"))
    sources = {"a.yaml": {"graph": "X", "query": "P(X = 1)"}, "b.yaml": {"graph": "X ->"}}
    outcomes = [task.run(Job(*pair), lambda _: None) for pair in sources.items()]
    prepare(tmp_path / "{spec}.svg", list(sources))(outcomes)
    assert [path.name for path in tmp_path.iterdir()] == ["a.svg"]
    assert "b.svg was not written" in capsys.readouterr().err


def boxes_of(drawn):
    """The centre of each variable's text, in inches."""
    canvas = Canvas()
    graph.draw(drawn, (), canvas)
    return {text.get_text(): text.get_position() for text in canvas.figure.axes[0].texts}


def test_a_graph_keeps_the_positions_that_it_was_drawn_with():
    positions = {"A": (9.0, 0.0), "B": (0.0, 0.0), "C": (3.0, 4.0)}
    at = boxes_of(Graph({"A": (), "B": ("A",), "C": ("B",)}, positions=positions))
    assert at["C"][0] - at["B"][0] == pytest.approx((at["A"][0] - at["B"][0]) / 3)
    assert at["B"][0] < at["A"][0] and at["C"][1] < at["A"][1] == at["B"][1]


def test_boxes_drawn_on_one_spot_are_moved_apart():
    at = boxes_of(Graph({"A": (), "B": ("A",)}, positions={"A": (1.0, 1.0), "B": (1.0, 1.0)}))
    assert at["A"][1] - at["B"][1] > 0.3


def test_a_word_is_never_split_and_like_confounders_share_a_box():
    long, confounders = "self-reported_systolic_blood_pressure", ("age", "sex", "race", "site")
    parents = {**dict.fromkeys(confounders, ()), "X": confounders, long: (*confounders, "X")}
    assert list(boxes_of(Graph(parents))) == ["age, sex, race, site", "X", long]


def test_a_sweep_has_its_band_and_no_number_covers_a_curve():
    steps = tuple(
        Swept(value=x, lower=0.2 - x, upper=0.5, sharp=False, ci_lower=0.19 - x, ci_upper=math.inf)
        for x in (0.0, 0.2, 0.4)
    )
    more = {"estimator": "cross-fit", "breakdown_bracket": (0.195, 0.21), "ci_breakdown": 0.19}
    answer, canvas = Bound(name="ate", query="ATE(X, Y)", sweep=steps, **more), Canvas()
    bound.draw(BoundResult(queries=(answer,), swept="harm", ci_level=0.9), canvas)
    (axes,), (legend,) = canvas.figure.axes, canvas.figure.legends
    first, second = (text.get_window_extent() for text in axes.texts)
    assert min(first.y0, second.y0) > axes.get_window_extent().y1 and not first.overlaps(second)
    names = {text.get_text() for text in legend.texts}
    assert {"90% confidence interval", "estimated bounds"} <= names and UNPROVEN not in names
    assert axes.collections[0].get_paths()[0].vertices[:, 1].min() == pytest.approx(-0.21)


def test_scenarios_share_a_figure_that_names_each_assumption_once():
    spec = {**SPEC, "scenarios": {"free": [], "monotone": [f'MTR("{NAME}", Y)']}}
    said = texts(picture("bound", causalbound.bound(spec), ".svg"))
    assert said.count("monotone") == len(SPEC["query"]) and "0 to 0.9" in said
    assert " ".join(said).count("MTR(") == " ".join(said).count("<= harm") == 1
