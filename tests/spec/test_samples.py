"""The rows behind a table: numbers, covariates, clusters, weights and `where`."""

import collections
import random
import tracemalloc
from math import inf

import numpy as np
import pandas
import pytest

from causalbound.arrays import Sparse
from causalbound.problem.sample import Sample
from causalbound.problem.table import MISSING
from causalbound.problem.variable import Numeric
from causalbound.spec import read
from causalbound.spec.data import delimited, tally


def csv(**columns):
    return pandas.DataFrame(columns).to_csv(index=False)


def rows_of(table):
    """The cell of each row of a table's sample."""
    return table.cells[table.rows.cells.column]


WAGES = [100.5 + index for index in range(30)]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (None, Numeric(-inf, inf, (100.5, 129.5))),
        ("numeric", Numeric(-inf, inf, (100.5, 129.5))),
        ({"range": [0, inf]}, Numeric(0, inf, (100.5, 129.5))),
        ({"range": ["-.inf", 129.5]}, Numeric(-inf, 129.5, (100.5, 129.5))),
        ({"range": "observed"}, Numeric(100.5, 129.5, (100.5, 129.5), is_observed=True)),
    ],
)
def test_a_numeric_variable(spec_of, declared, expected):
    data = csv(X=[0, 1] * 15 + [1], Y=[*WAGES, None], age=range(31))
    problem = read(spec_of(data, declared and {"Y": declared}))
    (table,) = problem.tables
    assert problem.variables["Y"].numeric == expected
    assert table.cells.tolist() == [[0, 0], [1, MISSING], [1, 0]]
    assert table.weights.tolist() == [15, 1, 15]
    assert rows_of(table)[:, 0].tolist() == [0, 1] * 15 + [1]
    np.testing.assert_array_equal(table.rows.numbers[1], [*WAGES, np.nan])


@pytest.mark.parametrize(("size", "declared"), [(20, None), (30, 30), (30, "labels")])
def test_columns_that_stay_discrete(spec_of, size, declared):
    problem = read(spec_of(csv(X=0, Y=range(size)), declared and {"Y": declared}))
    assert (problem.variables["Y"].size, problem.tables[0].sample) == (size, None)


def test_a_column_may_turn_out_numeric_late_or_in_another_table(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    monkeypatch.setattr(tally, "WAITING_ENTRIES", 10)
    values = [7.0, 3.0, 3.0] * 300 + WAGES + [3.0] * 200
    files = write("a.csv", csv(Y=[5, 5, 2])), write("b.csv", csv(Y=values))
    problem = read({"graph": "Y", "information": [{"data": it} for it in files], "query": "1"})
    assert problem.variables["Y"].numeric.seen == (2, 129.5)
    for table, expected in zip(problem.tables, ([5, 5, 2], values), strict=True):
        units = table.rows.units.astype(int)
        assert sorted(np.repeat(table.rows.numbers[0], units)) == sorted(expected)


@pytest.mark.parametrize(
    ("cell", "row", "declared", "words"),
    [
        ("n.d.", 1, None, "line 3: Y shows 'n.d.', which is not a finite number"),
        ("n.d.", 250, None, "line 252: 'n.d.' in column 'Y' is not a finite number"),
        ("inf", 250, None, "line 252: 'inf' in column 'Y' is not a finite number"),
        ("1e999", 0, "numeric", "line 2: '1e999' in column 'Y' is not a finite number"),
        (
            "-99",
            7,
            {"range": [0, inf]},
            "line 9: '-99' in column 'Y' is outside the range [0, inf]",
        ),
        ("1", 0, {"range": [5, 0]}, "Write the lower end first"),
        ("1", 0, {"range": None}, "'range' is missing"),
        ("1", 0, {"range": [0]}, "should be two numbers"),
        ("1", 0, {"range": [0, 1], "cut": [3]}, "either a range or a cut"),
    ],
)
def test_bad_numbers(spec_of, refusal, cell, row, declared, words):
    values = [f"{index}.5" for index in range(300)]
    values[row] = cell
    message = refusal(spec_of(csv(X=0, Y=values), declared and {"Y": declared}))
    assert words in message
    assert "cut:" not in message


def test_a_table_cannot_set_a_number(spec_of, refusal):
    assert "cannot set" in refusal(spec_of(csv(X=WAGES, Y=0), distribution="P(Y | do(X))"))


def test_a_numeric_variable_needs_numbers(spec_of, refusal):
    assert "no table has a number" in refusal(spec_of("X,Y\n0,NA\n", {"Y": "numeric"}))
    assert "makes no range" in refusal(spec_of("X,Y\n0,3\n", {"Y": {"range": "observed"}}))


def test_frequencies_of_numbers_are_asked_about(spec_of, refusal):
    assert "'count: Freq'" in refusal(spec_of(csv(X=0, Y=WAGES, Freq=3)))
    assert read(spec_of(csv(X=0, Y=WAGES, count=3))).tables[0].size == 90


def test_covariates_come_as_they_are(spec_of):
    towns = [f"town {index % 40}" for index in range(60)]
    spec = spec_of(csv(X=0, Y=1, town=towns, wage=WAGES * 2, land="here"))
    variables = read({**spec, "covariates": ["town", "wage", "land"]}).variables
    assert (variables["town"].size, variables["land"].size) == (40, 1)
    assert variables["wage"].numeric


@pytest.mark.parametrize(
    ("name", "values", "is_refused"),
    [
        ("who", [f"p{index}" for index in range(50)], True),
        ("row", range(50), True),
        ("patient_id", [index**2 for index in range(50)], True),
        ("income", [index**2 for index in range(50)], False),
        ("share", [index / 50 for index in range(50)], False),
    ],
)
def test_an_identifier_is_no_covariate(spec_of, refusal, name, values, is_refused):
    spec = {**spec_of(csv(X=0, Y=1, **{name: values})), "covariates": [name]}
    assert "identifier" in refusal(spec) if is_refused else read(spec).variables[name].numeric


def test_empty_covariates_are_missing_or_a_value(spec_of, refusal):
    data = csv(X=0, Y=[None] + [1] * 29, sex=["f", "m", None] * 10, wage=[*WAGES[1:], None])
    (plain,) = read({**spec_of(data), "covariates": ["sex", "wage"]}).tables
    assert (plain.indicators, plain.cells[:, 0].min()) == ((), MISSING)
    spec = {**spec_of(data, missing="indicator"), "covariates": ["sex", "wage"]}
    problem = read(spec)
    (table,) = problem.tables
    assert problem.variables["sex"].labels == ("f", "m", "missing")
    assert rows_of(table)[:, 0].tolist() == [0, 1, 2] * 10
    assert table.indicators == ("sex", "wage")
    assert np.isnan(table.rows.numbers[1][-1])
    assert table.notes[0].startswith("1 row (3.33%) with missing cells in Y:")
    assert "no order" in refusal({**spec, "query": "P(sex > f)"})
    assert "covariates" in refusal(spec_of(data, missing="indicator"))


def test_rows_are_merged_by_cell_and_cluster(write):
    rng = random.Random(0)
    rows = [
        (rng.randrange(2), rng.randrange(2), rng.choice("abcde"), rng.randrange(4))
        for _ in range(400)
    ]
    expected = collections.defaultdict(lambda: np.zeros(3))
    for x, y, site, weight in rows:
        expected[site, x, y] += weight > 0, weight, weight**2
    path = write("a.csv", "X,Y,site,w\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    spec = {"graph": "X -> Y", "data": path, "cluster": "site", "weight": "w", "query": "1"}
    (table,) = read(spec).tables
    sample = table.rows
    amounts = np.column_stack([rows_of(table), sample.units, sample.mass, sample.squares])
    assert sorted(sorted(amounts[sample.clusters == each].tolist()) for each in range(5)) == sorted(
        [[x, y, *expected[site, x, y]] for x in (0, 1) for y in (0, 1)] for site in "abcde"
    )
    mass = [sum(row[3] for row in rows if row[:2] == (x, y)) for x in (0, 1) for y in (0, 1)]
    assert table.weights / table.size == pytest.approx(np.divide(mass, sum(mass)))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("X,Y,site\n0,0,a\n0,0,\n", "line 3: '' in column 'site' is missing"),
        ("X,Y,site\n0,0,a\n0,0,A\n", "one cluster"),
        ("X,Y,site,prob\n0,0,a,0.5\n0,0,b,0.5\n", "needs units"),
        ("X,Y,sites\n0,0,a\n", "Did you mean 'sites'"),
    ],
)
def test_bad_clusters(spec_of, refusal, data, words):
    assert words in refusal(spec_of(data, cluster="site"))


def test_discrete_rows_stream_in_constant_memory(spec_of, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1 << 14)
    monkeypatch.setattr(tally, "WAITING_ENTRIES", 1000)
    monkeypatch.setattr("causalbound.spec.files.ENCODING_SAMPLE_BYTES", 100)
    peaks = []
    for copies in 1, 5_000, 50_000:
        spec = spec_of("X,Y,site,w\n" + "0,1,a,2\n1,1,b,3\n" * copies, cluster="site", weight="w")
        tracemalloc.start()
        assert read(spec).tables[0].rows.units.tolist() == [copies, copies]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_a_tally_merges_sorts_and_shares(spec_of):
    (table,) = read(spec_of("X,Y\n0,0\n")).tables
    cells = np.array([[1, 0], [0, 1], [1, 1], [1, 0]])
    shares = Sparse(np.array([0, 0, 1]), np.array([0, 1, 3]), np.array([0.25, 0.75, 1]), (2, 4))
    units = np.array([4.0, 2.0])
    found = table.tallied(cells, Sample(shares, units, units, units))
    assert (found.cells.tolist(), found.weights.tolist()) == ([[0, 1], [1, 0]], [3, 3])
    assert (found.rows.cells.T @ units).tolist() == [3, 3]


PEOPLE = (
    "X,Y,age,Region,limit\n0,0,25,north,30\n0,1,30,South,30\n1,0,41.5,south,50\n1,1,60,east,50\n"
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("age >= 30", [1, 2, 3]),
        ("30 < age <= 41.5", [2]),
        ("region = south and X = 0", [1]),
        ("not (region != east), age > -1", [3]),
        ("age < least or north = region or Y = 1 and X = 1", [0, 3]),
        ("age < limit", [0, 2]),
    ],
)
def test_where(spec_of, cells, where, kept):
    spec = {**spec_of(PEOPLE, where=where, count="none"), "parameters": {"least": 26}}
    assert cells(spec) == {(str(row // 2), str(row % 2)): 1 for row in kept}
    assert f": {4 - len(kept)} row" in read(spec).tables[0].notes[0]


def test_where_is_in_the_units_of_the_column(spec_of, cells):
    keys = {"columns": {"Y": "age"}, "where": "Y > 26 and Y < 45", "count": "none"}
    assert cells(spec_of(PEOPLE, {"Y": {"cut": [35]}}, **keys)) == {("0", "0"): 1, ("1", "1"): 1}


def test_a_row_that_where_cannot_judge(spec_of, cells, refusal):
    data, keys = PEOPLE + "0,0,NA,east,1\n", {"count": "none"}
    assert "line 6: 'NA' in column 'age'" in refusal(spec_of(data, where="not age < 50", **keys))
    assert cells(spec_of(data, where="age > 50", missing="drop", **keys)) == {("1", "1"): 1}
    assert len(cells(spec_of(data, where="age > 50 and X = 1", **keys))) == 1
    assert len(cells(spec_of(data, where="age > 50 or X = 0", **keys))) == 3


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("agee > 3", "Did you mean 'age'"),
        ("region != sotuh", "no row has 'sotuh'"),
        ("region > south", "Compare labels with ="),
        ("region = 1", "line 2: 'north' in column 'Region' is not a number"),
        ("age > 2 * 3", "no arithmetic"),
        ("age + 1 > 3", "no arithmetic"),
        ("age", "compares columns"),
        ("age > 100", "no row has data"),
    ],
)
def test_bad_where(spec_of, refusal, where, words):
    assert words in refusal(spec_of(PEOPLE, where=where, count="none"))


def test_scenarios(write):
    text = (
        "graph: X -> Y\nassume: P(Y = 1) <= 0.9\nquery: ATE(X, Y)\nscenarios:\n  none:\n"
        "  both: [Y(X=1) >= Y(X=0), P(X = 1) = 0.5]\nexpect: query[both].lower >= 0\n"
    )
    problem = read(write("a.yaml", text))
    sizes = [(it.name, len(it.assumptions), len(it.statements)) for it in problem.scenarios]
    assert sizes == [("none", 0, 0), ("both", 1, 1)]
    assert (len(problem.statements), problem.expectations[0].query) == (1, "query[both]")
