from fractions import Fraction

import pytest

from causalbound.problem.expression import Term
from causalbound.spec import read


def rows(*values, keys=("X", "Y", "count")):
    return [dict(zip(keys, row, strict=True)) for row in values]


def shares(*values):
    return rows(*values, keys=("X", "Y", "prob"))


def test_columns_of_a_table(spec_of):
    data = "S,M,X,Y (M = 0),count\n1,0,1,1,3\n0,0,1,what,4\n1,1,0,0,5\n"
    spec = spec_of(data, graph="S; X -> M -> Y", distribution="P(Y(M=0) | M, do(X), S=1)")
    (table,) = read(spec).tables
    assert table.columns == (Term("X"), Term("M"), Term("S"), Term("Y", (("M", 0),)))
    assert (table.conditions, table.fixed, table.size) == (3, {2: 1}, 8)
    assert table.cells.tolist() == [[0, 1, 1, 0], [1, 0, 1, 1]]


def test_a_fixed_condition_needs_no_column(spec_of, cells):
    spec = spec_of("out\n0\n1\n1\n", distribution="P(Y | do(X=1))", columns={"Y": "out"})
    assert cells(spec) == {("1", "0"): 1, ("1", "1"): 2}


def test_a_table_without_numbers():
    (table,) = read({"graph": "X -> Y", "information": ["P(Y | do(X))"], "query": "1"}).tables
    assert (table.arms, table.cells.shape, table.size) == (("X",), (0, 2), None)


@pytest.mark.parametrize(
    ("seen", "labels"),
    [
        ([1, 1], ("0", "1")),
        ([10, 9, "2.0"], ("2", "9", "10")),
        (["02", "01"], ("01", "02")),
        (["b", "None", "B "], ("B", "None")),
        (["3+", 1, 2], ("1", "2", "3+")),
    ],
)
def test_undeclared_levels_in_any_order(spec_of, seen, labels):
    for values in (seen, seen[::-1]):
        spec = spec_of(rows(*((value, 0, 1) for value in values)))
        assert read(spec).variables["X"].labels == labels


def test_levels_are_pooled_over_tables_and_zero_counts(cells):
    tables = [{"data": rows((7, 0, 2), (5, 0, 0))}, {"data": rows((3, 1, 1))}]
    spec = {"graph": "X -> Y", "information": tables, "query": "1"}
    assert read(spec).variables["X"].labels == ("3", "5", "7")
    assert cells(spec) == {("7", "0"): 2}


@pytest.mark.parametrize(
    ("seen", "query", "words"),
    [
        ([2], "1", "only the value '2'"),
        ([f"a{i}" for i in range(21)], "P(X = a1)", "more than 20"),
        ([0, 1, 2], "E[X]", "averaged or ordered"),
        ([0, 1, 2], "P(X > 0)", "averaged or ordered"),
        (["a", "b"], "PNS(X, Y)", "order matters"),
        (["a", "b"], "E[X]", "order matters"),
        ([0, 1, "?"], "1", "among numbers"),
        ([0, 1, "#DIV/0!"], "1", "among numbers"),
        (["no", "yes", "yes."], "1", "nearly 'yes'"),
    ],
)
def test_levels_that_must_be_declared(spec_of, refusal, seen, query, words):
    assert words in refusal({**spec_of(rows(*((x, 0, 1) for x in seen))), "query": query})


def test_declared_labels_win(spec_of, cells):
    spec = spec_of("X,Y\nNA,Aa\ntotal,aa\n,AA\n", {"X": ["NA", "total"], "Y": ["aa", "Aa", "AA"]})
    assert cells(spec) == {("NA", "Aa"): 1, ("total", "aa"): 1, (None, "AA"): 1}


def test_a_value_equal_to_a_cut_goes_below(spec_of, cells):
    spec = spec_of("X,Y\n30,0\n30.01,0\n50,0\n1e3,0\nNA,0\n", {"X": {"cut": [30, 50]}})
    assert cells(spec) == {(None, "0"): 1, ("0", "0"): 1, ("1", "0"): 2, ("2", "0"): 1}


def test_probabilities_are_rescaled_within_their_rounding(spec_of):
    (table,) = read(spec_of(shares((0, 0, 0.3), (0, 1, "0.333"), (1, 0, "37%"), (1, 1, 0)))).tables
    assert table.weights == pytest.approx([0.3 / 1.003, 0.333 / 1.003, 0.37 / 1.003])
    assert table.rounding * 1.003 == pytest.approx([0.005, 0.0005, 0.005])
    assert not table.is_sample


def test_fractions_are_exact(spec_of):
    (table,) = read(spec_of(shares((0, 0, Fraction(1, 3)), (1, 1, "2/3")))).tables
    assert table.rounding.tolist() == [0, 0]


@pytest.mark.parametrize("values", [(0.5, 0.52), ("0.500", "0.502"), (1, 1), (30, 70)])
def test_probabilities_that_miss_one(spec_of, refusal, values):
    assert "sum to" in refusal(spec_of(shares((0, 0, values[0]), (1, 1, values[1]))))


@pytest.mark.parametrize(
    ("values", "distribution", "expected"),
    [
        ((0.2, 0.8, 1), "P(Y | X)", [10, 40, 50]),
        ((0.1, 0.1, 0.8), "P(Y | X)", [10, 10, 80]),
        ((0.1, 0.1, 0.8), "P(Y | X=0)", [10, 10]),
        ((0.2, 0.8, 1), "P(Y | X=0)", [20, 80]),
    ],
)
def test_n_makes_a_sample(spec_of, values, distribution, expected):
    data = shares(*zip((0, 0, 1), (0, 1, 1), values, strict=True))
    (table,) = read(spec_of(data, distribution=distribution, n=100)).tables
    assert table.is_sample
    assert table.weights == pytest.approx(expected)


def test_survey_weights_count_for_their_effective_size(spec_of):
    data = "X,Y,w\n0,0,100\n0,0,100\n0,1,400\n1,1,7\n"
    (joint,) = read(spec_of(data, weight="w")).tables
    size = 607**2 / (2 * 100**2 + 400**2 + 7**2)
    assert joint.weights == pytest.approx([size * weight / 607 for weight in (200, 400, 7)])
    (arms,) = read(spec_of(data, weight="w", distribution="P(Y | do(X))")).tables
    assert arms.weights == pytest.approx([2 / 3, 4 / 3, 1])


MISSING = rows((0, 0, 5), (0, None, 2), (1, "NA", 1), (1, 1, 2))


def test_missing_cells_are_kept_or_dropped_aloud(spec_of, cells, refusal):
    assert cells(spec_of(MISSING))[("0", None)] == 2
    assert "3 rows (30%)" in read(spec_of(MISSING)).tables[0].notes[0]
    assert cells(spec_of(MISSING, missing="drop")) == {("0", "0"): 5, ("1", "1"): 2}
    assert "dropped" in read(spec_of(MISSING, missing="drop")).tables[0].notes[0]
    assert "row 2" in refusal(spec_of(MISSING, missing="error"))
    assert "every row with X = 1" in refusal(spec_of(MISSING[:3], missing="drop"))


def test_a_missing_condition_is_ambiguous(spec_of, refusal):
    assert "unclear whether" in refusal(spec_of(MISSING, distribution="P(X | Y=1)"))
    (table,) = read(spec_of(MISSING, distribution="P(X | Y=1)", missing="drop")).tables
    assert table.notes == ("2 rows with a missing condition dropped",)


BY_SITE = "".join(
    f"{x},{y},{site},{5 + 3 * x + y},{x + y}.5\n" for site in "ABC" for x in (0, 1) for y in (0, 1)
)


@pytest.mark.parametrize(
    ("data", "column"),
    [
        ("X,Y,Freq\n0,0,30\n0,1,10\n1,1,5\n", "Freq"),
        ("X,Y,Site,Freq,Share\n" + BY_SITE, "Freq"),
        ("id,X,Y,count\n1,0,0,4\n2,0,0,2\n3,1,1,1\n", "count"),
    ],
)
def test_units_or_frequencies(spec_of, refusal, data, column):
    assert f"'count: {column}'" in refusal(spec_of(data))
    size = data.count("\n") - 1
    assert read(spec_of(data, count="none")).tables[0].size == size
    assert read(spec_of(data, count=column)).tables[0].size > size


def test_numbers_are_levels_in_order_of_size(spec_of):
    assert read(spec_of(MISSING, {"X": [1, 0]})).variables["X"].labels == ("0", "1")


def test_a_slice_is_a_conditional_table_and_its_share(spec_of, refusal):
    data = "X,Y,prob\n0,0,0.1\n0,1,0.3\n1,1,0.5\n"
    spec = spec_of(data, graph="X -> Y -> A", distribution="P(Y, A=1 | do(X))")
    problem = read(spec)
    said = ["P(A = 1 | do(X = 0)) = 0.4", "P(A = 1 | do(X = 1)) = 0.5"]
    written = read({**spec, "information": said}).statements
    assert [(it.left, it.right) for it in problem.statements] == [
        (it.left, it.right) for it in written
    ]
    assert problem.tables[0].cells.tolist() == [[0, 1, 0], [0, 1, 1], [1, 1, 1]]
    assert "above 1" in refusal(spec_of("X,prob\n0,0.6\n1,0.6\n", distribution="P(X, Y=1)"))

    within, share = read(spec_of("X,Y\n,0\n,0\n0,1\n", distribution="P(X, Y=1)")).tables
    assert (within.cells.tolist(), within.weights.tolist()) == ([[1, 0]], [1])
    assert (share.cells.tolist(), share.weights.tolist()) == ([[0], [1]], [2, 1])


def test_a_margin_of_a_table_of_the_variables(spec_of, cells):
    assert cells(spec_of(MISSING, distribution="P(X)")) == {("0",): 7, ("1",): 3}


@pytest.mark.parametrize(
    ("data", "keys", "words"),
    [
        (rows((0, 0, 2.5)), {}, "not a count"),
        (rows((0, 0, -1)), {}, "not a count"),
        (rows((0, 0, 0)), {}, "frequency of zero"),
        (rows((0, 0, 1)), {"n": 5}, "'n' is"),
        (rows((0, 0, -1)), {"weight": "count"}, "not a survey weight"),
        (rows((0, 0, 1)), {"count": "X"}, "two jobs"),
        (rows((0, 0, 1)), {"columns": {"out": "Y"}}, "from a term to its column"),
        (rows((0, 0, 1)), {"distribution": "P(Y | X=1)"}, "no row has data"),
        (rows((0, 0, 1)), {"distribution": "P(X | do(X))"}, "twice"),
        ([{"X": 0, "Y": 0}, {"X": 0, "y": 1}], {}, "row 2 has no single value for 'Y'"),
        ([[0, 1]], {}, "should be a mapping"),
        ([], {}, "no rows"),
        (None, {"count": "n"}, "no 'data'"),
    ],
)
def test_bad_tables(spec_of, refusal, data, keys, words):
    assert words in refusal(spec_of(data, **keys))
