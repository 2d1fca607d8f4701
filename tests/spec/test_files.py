import collections
import csv
import gzip
import io
import random
import sys
import zipfile

import numpy
import pandas
import polars
import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest

from causalbound.spec import files, read
from causalbound.spec.data import delimited, formats

LEVELS = {"X": ["placebo", "médicament"]}
CLEAN = "X,Y,count\nplacebo,0,1200\nplacebo,1,30\nmédicament,1,7\n"
EXPECTED = {("placebo", "0"): 1200, ("placebo", "1"): 30, ("médicament", "1"): 7}
VARIANTS = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "mark and quotes": CLEAN.replace("X,", '"X",').encode("utf-8-sig"),
    **{repr(mark): CLEAN.replace(",", mark) for mark in (";", "\t", "|", " , ", " ", "   ")},
    **{repr(end): CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\n,,\n")},
    "no last newline": CLEAN.strip(),
    "title": 'Table 2: "X, by arm\nX\n\n' + CLEAN,
    "case": CLEAN.swapcase(),
    "floats": CLEAN.replace(",1,", ",1.0,").replace("30", "30.0"),
    "decimal commas": CLEAN.replace(",", ";").replace(";1;", ";1,0;").replace("1200", "1200,0"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "from R": '"","X","Y","count"\n"1","placebo",0,1e3\n"2","placebo",0,200\n'
    '"3","placebo",1,30\n"4","médicament",1,7\n',
    "from write.table": '"X" "Y" "count"\n"1" "placebo" 0 1200\n"2" "placebo" 1 30\n'
    '"3" "médicament" 1 7\n',
    "aligned": "A title\n" + CLEAN.replace(",", "  ").replace("\n", " \n "),
    "booleans": CLEAN.replace(",0,", ",FALSE,").replace(",1,", ",TRUE,"),
    "units": CLEAN.replace("count\n", "count\n(arm),0/1,people\n"),
    "total": CLEAN + "Total,,1237\n",
    "joined": CLEAN.replace("médic", "X,Y,count\nmédic"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_files_as_people_save_them(spec_of, cells, name):
    assert cells(spec_of(VARIANTS[name], {**LEVELS, "Y": 2})) == EXPECTED


@pytest.mark.parametrize("label", ["≥65", "µg", "Ã", "한", "½"])
def test_valid_utf8_always_wins(spec_of, cells, label):
    assert cells(spec_of(f"X,Y\n{label},1\n", {"X": ["a", label]})) == {(label, "1"): 1}


def test_undeclared_booleans_are_ordered(spec_of):
    spec = {**spec_of("X,Y\n0,TRUE\n"), "query": {"a": "P(Y = 1)", "b": "P(Y = true)", "c": "E[Y]"}}
    problem = read(spec)
    assert problem.variables["Y"].scores == (0, 1)
    assert problem.tables[0].cells.tolist() == [[0, 1]]
    assert problem.queries[0].quantity == problem.queries[1].quantity


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return stream.getvalue()


def test_compressed_files(spec_of, cells, refusal, write):
    packed = gzip.compress(CLEAN.encode())
    assert cells(spec_of(write("a.csv.gz", packed), LEVELS)) == EXPECTED
    assert "cannot read" in refusal(spec_of(write("b.csv.gz", packed[:-12]), LEVELS))
    members = {"d/a.csv": CLEAN, "__MACOSX/d/._a.csv": "", "README.txt": "hello"}
    assert cells(spec_of(write("a.zip", zipped(**members)), LEVELS)) == EXPECTED
    assert "holds a, b" in refusal(spec_of(write("b.zip", zipped(a=CLEAN, b=CLEAN))))


@pytest.mark.parametrize(
    "data",
    [
        "id,X,Y\n,dose,died\n1,0,1\n2,0,1\n3,1,1\n",
        "id,X,Y\n1,0,1\n2,0,1\n3,1,1\nTotal,1,3\n",
        "X,Y\n0,1\n0,1\n1,1\nTOTAL:,3\n",
    ],
)
def test_margins_of_a_file_of_units(spec_of, cells, data):
    assert cells(spec_of(data)) == {("0", "1"): 2, ("1", "1"): 1}
    assert "skipped" in read(spec_of(data)).tables[0].notes[0]


def test_units_above_words(spec_of, cells):
    assert cells(spec_of("X,Y,age\narm,result,years\na,no,31\nb,yes,45\n", count="none")) == {
        ("a", "no"): 1,
        ("b", "yes"): 1,
    }


def test_total_may_be_an_ordinary_value(spec_of, cells):
    data = "surgery,X,Y\ntotal,0,1\npartial,0,1\ntotal,1,0\n"
    assert cells(spec_of(data)) == {("0", "1"): 2, ("1", "0"): 1}


def test_a_term_with_commas_in_the_header(spec_of, cells):
    spec = spec_of("Y(X=0, M=1),count\n1,4\n", graph="X; M; Y", distribution="P(Y(X=0,M=1))")
    assert cells(spec) == {("1",): 4}


def test_names_that_differ_by_case(spec_of, cells, refusal):
    assert cells(spec_of("x,X\n0,1\n", graph="X -> x")) == {("1", "0"): 1}
    assert "no column is named 'x'" in refusal(spec_of("X\n1\n", graph="X -> x"))


def test_decimal_marks_are_judged_by_column(spec_of, cells, refusal):
    cut = {"X": {"cut": [100]}}
    assert cells(spec_of("X;Y\n1.234;0\n2,5;1\n", cut)) == {("0", "1"): 1, ("1", "0"): 1}
    assert cells(spec_of("X;Y\n1.234;0\n2.5;1\n", cut)) == {("0", "0"): 1, ("0", "1"): 1}
    assert "could mean 1234 or 1.2340" in refusal(spec_of("X;Y\n1.234;0\n2;1\n", cut))


@pytest.mark.parametrize(
    ("data", "keys", "words"),
    [
        ("", {}, "empty"),
        ("X,Y\n", {}, "no rows"),
        ("0,1\nX,Y\n1,1\n", {}, "line 1: this looks like data"),
        ("X,Y\n0,1\n\n0,1,1\n", {}, "line 4: the header has 2 cells"),
        ("X,Y\n0,1\n0\n", {}, "line 3: the header has 2 cells"),
        ('X,Y,note\n0,1,"open\n0,0,b\n', {}, "line 2: a quote opens"),
        ("X,Y,Y\n0,1,1\n", {}, "2 columns are named 'Y'"),
        ("X,Yy\n0,1\n", {}, "Did you mean 'Yy'"),
        ("X,Y\n0," + "a" * 300, {}, "longer than"),
        (b"PK\x03\x04\x00\x00", {}, "not a text file"),
        ("X,Y,count\na,0,1\na,1,2\na,Total,3\nb,0,1\n", {}, "line 4: 'Total'"),
        ("X,Y,count\n0,0,1\n0,1,2\n,,3\n", {}, "line 4: this row has no levels"),
        ("X,Y,Site,n\n0,0,A,1\n0,0,All,3\n0,0,B,2\n", {"count": "n"}, "line 3: this row"),
        ("id,X,Y\n1,0,0\nSubtotal,0,0\n2,0,0\n", {}, "line 3: this row"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files(spec_of, refusal, data, keys, words):
    message = refusal(spec_of(data, **keys))
    assert "data.csv" in message
    assert words in message


@pytest.mark.parametrize("seed", range(12))
def test_blocks_agree_with_the_csv_module(spec_of, cells, refusal, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2500)
    rng = random.Random(seed)
    labels = rng.sample(["a", "bb", "é", "long label here", 'say "no"', "x, y", "p;q"], 3)
    notes = ["", "plain", "a,b;c", '5"', *(["two\nlines"] if seed % 3 == 0 else [])]
    stream, delimiter = io.StringIO(), rng.choice(",;\t")
    writer = csv.writer(stream, delimiter=delimiter, quoting=rng.choice([0, csv.QUOTE_ALL]))
    writer.writerow(["X", "note", "Y"])
    expected = collections.Counter()
    for _ in range(1500):
        x, y = rng.choice([*labels, ""]), round(rng.uniform(-5, 5), 2)
        writer.writerow([x, rng.choices(notes, [200, 200, 9, 9, 1][: len(notes)])[0], y])
        expected[x or None, str(int(y > 1))] += 1
        stream.write("\n" * (rng.random() < 0.002))
    levels = {"X": labels, "Y": {"cut": [1]}}
    assert cells(spec_of(stream.getvalue(), levels)) == expected
    writer.writerow(["slip", "", 0])
    line = stream.getvalue().count("\n")
    assert f"line {line}: 'slip'" in refusal(spec_of(stream.getvalue(), levels))


def test_many_distinct_rows(spec_of, cells):
    rng = random.Random(0)
    names = [f"V{i}" for i in range(70)]
    rows = [tuple(rng.choices("01", k=70)) for _ in range(500)] * 2
    data = "\n".join(map(",".join, [names, *rows]))
    assert cells(spec_of(data, graph=names)) == collections.Counter(rows)


COLUMNS = {"X": ["placebo", "placebo", "médicament", None], "Y": [0, 1, 1, None]}
COLUMNS["count"] = [1200, 30, 7, 2]
WITH_MISSING = {**EXPECTED, (None, None): 2}


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pandas.DataFrame,
        lambda columns: pandas.DataFrame(columns, index=[3, 1, 1, 0]).convert_dtypes(),
        lambda columns: pandas.DataFrame(columns).astype({"X": "category", "Y": "boolean"}),
        pyarrow.table,
        polars.DataFrame,
        lambda columns: {**columns, "Y": numpy.ma.array([0, 1, 1, 1], mask=[0, 0, 0, 1])},
        lambda columns: {
            **columns,
            "X": numpy.ma.array([*columns["X"][:3], "placebo"], mask=[0, 0, 0, 1]),
        },
        lambda columns: pyarrow.table(
            {**columns, "X": pyarrow.array(columns["X"]).dictionary_encode()}
        ),
    ],
)
def test_frames(spec_of, cells, make):
    assert cells(spec_of(make(COLUMNS), LEVELS)) == WITH_MISSING


WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=3),
    "feather": lambda frame, path: pyarrow.feather.write_feather(frame, path, chunksize=3),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame.astype({"X": object}), str(path)),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_binary_files(spec_of, cells, tmp_path, kind):
    frame = pandas.DataFrame(COLUMNS).astype({"X": "category"})
    WRITERS[kind](frame, path := tmp_path / f"data.{kind}")
    assert cells(spec_of(path, LEVELS)) == WITH_MISSING


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "parquet", "feather", "enum.pq"])
def test_ordered_categories_are_declared_levels(spec_of, tmp_path, kind):
    order = ["placebo", "low", "drug"]
    columns = {"X": ["drug", "placebo", "drug"], "Y": [0, 1, 1]}
    frame = pandas.DataFrame(columns).astype({"X": pandas.CategoricalDtype(order, ordered=True)})
    enums = polars.DataFrame(columns).cast({"X": polars.Enum(order)})
    frames = {"pandas": frame, "polars": enums, "arrow": pyarrow.table(frame)}
    data = frames.get(kind, tmp_path / f"data.{kind}")
    if kind in WRITERS:
        WRITERS[kind](frame, data)
    elif kind == "enum.pq":
        enums.write_parquet(data)
    problem = read({**spec_of(data), "query": "ATE(X, Y, drug, placebo)"})
    assert problem.variables["X"].labels == tuple(order)
    assert problem.tables[0].cells.tolist() == [[0, 1], [2, 0], [2, 1]]
    assert read(spec_of(data, {"X": order[::-1]})).variables["X"].labels == tuple(order[::-1])


def test_an_ordered_factor_from_r(spec_of, cells, write):
    # R's text serialisation of data.frame(X = ordered(c("b", NA, "a"), c("b", "a"))).
    tokens = """A 2 262657 131840 787 1 781 3 1 NA 2
        1026 1 262153 6 levels 16 2 262153 1 b 262153 1 a
        1026 1 262153 5 class 16 2 262153 7 ordered 262153 6 factor 254
        1026 1 262153 5 names 16 1 262153 1 X 1026 767 16 1 262153 10 data.frame
        1026 1 262153 9 row.names 13 2 NA -3 254"""
    spec = spec_of(write("a.rds", "\n".join(tokens.split()) + "\n"), graph="X")
    assert list(cells(spec).items()) == [((None,), 1), (("b",), 1), (("a",), 1)]


def test_short_floats_keep_the_digits_that_they_were_given(spec_of, cells, tmp_path):
    values = numpy.float32(10 ** numpy.random.default_rng(0).uniform(-8, 6, 500))
    values = numpy.append(values, numpy.float32([3.2, -0.1, 0]))
    frame = pandas.DataFrame({"X": 0, "Y": values})
    frame.to_stata(path := tmp_path / "data.dta", write_index=False)
    for data in frame, path:
        found = read(spec_of(data)).tables[0].rows.numbers[1]
        assert found.tolist() == [float(str(value)) for value in values]


@pytest.mark.parametrize(
    ("codes", "labels", "declared", "expected"),
    [
        ([1, 1, 2], {1: "0", 2: "1"}, [0, 1], ("0", "1")),
        ([1, 1, 2], {1: "0", 2: "1"}, 3, ("0", "1")),
        ([1, 1, 2], {1: "0", 2: "1"}, None, ("0", "1")),
        ([1, 1, 2], {1: "0", 2: "1"}, [1, 2], ("1", "2")),
        ([1, 1, 2], {1: "0", 2: "1"}, {"cut": [0.5]}, ("0", "1")),
        ([1, 1, 2], {1: "0", 2: "1 or more"}, 3, ("1", "2")),
        (["m", "m", "f"], {"m": "male", "f": "female"}, ["male", "female"], ("male", "female")),
    ],
)
def test_codes_or_labels_are_chosen_for_a_whole_column(
    spec_of, cells, tmp_path, codes, labels, declared, expected
):
    frame, path = pandas.DataFrame({"X": 0, "Y": codes}), tmp_path / "data.sav"
    pyreadstat.write_sav(frame, str(path), variable_value_labels={"Y": labels})
    found = cells(spec_of(path, declared and {"Y": declared}))
    assert found == {("0", expected[0]): 2, ("0", expected[1]): 1}


def test_an_impossible_date_in_an_unused_column(spec_of, cells, tmp_path):
    frame, path = pandas.DataFrame({"X": [0], "Y": [1], "day": [1e9]}), tmp_path / "data.dta"
    pyreadstat.write_dta(frame, str(path), variable_format={"day": "%td"})
    assert cells(spec_of(path, count="none")) == {("0", "1"): 1}


def test_files_too_large_to_load(spec_of, refusal, tmp_path, write, monkeypatch):
    pyreadstat.write_dta(pandas.DataFrame(COLUMNS), str(path := tmp_path / "data.dta"))
    monkeypatch.setattr(formats, "MAX_LOADED_VALUES", 11)
    assert "11 values" in refusal(spec_of(path), "too_large")
    monkeypatch.setattr(files, "MAX_LOADED_BYTES", 100)
    assert "100 bytes" in refusal(spec_of(write("a.xlsx", workbook([["X"]]))), "too_large")


@pytest.mark.parametrize("kind", ["dta", "sav"])
def test_stata_and_spss_give_codes_or_labels(spec_of, cells, tmp_path, kind):
    frame = pandas.DataFrame({**COLUMNS, "X": [1, 1, 2, None]})
    labels = {"X": {1: "placebo", 2: "médicament"}}
    path = tmp_path / f"data.{kind}"
    getattr(pyreadstat, f"write_{kind}")(frame, str(path), variable_value_labels=labels)
    assert cells(spec_of(path, LEVELS)) == WITH_MISSING
    assert read(spec_of(path)).variables["X"].labels == ("1", "2")


def workbook(*sheets, merged="Z1:Z2", hidden=(), stray=""):
    """The least that makes an xlsx file."""

    def cell(value, address):
        if isinstance(value, str):
            return f'<c r="{address}" t="inlineStr"><is><t>{value}</t></is></c>'
        kind = "b" if isinstance(value, bool) else "n"
        return f'<c r="{address}" t="{kind}"><v>{int(value)}</v></c>'

    def row(values, line):
        addresses = (f"{letter}{line}" for letter in "ABCDE")
        return f"<row>{''.join(map(cell, values, addresses))}</row>"

    space = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationship Id="r{}" Type="' + space + '/{}" Target="{}"/>'
    merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>'
    names = links = ""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as book:
        for index, rows in enumerate(sheets):
            body = "".join(map(row, rows, range(1, 100)))
            body += stray and f"<row>{cell('see me', stray)}</row>"
            state = "hidden" if index in hidden else "visible"
            book.writestr(
                f"xl/{index}.xml", f"<worksheet><sheetData>{body}</sheetData>{merges}</worksheet>"
            )
            names += (
                f'<sheet name="S{index}" sheetId="{index + 1}" state="{state}" r:id="r{index}"/>'
            )
            links += link.format(index, "worksheet", f"{index}.xml")
        root = link.format(0, "officeDocument", "xl/workbook.xml")
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{space}"><sheets>{names}</sheets></workbook>'
        )
    return stream.getvalue()


def test_workbooks(spec_of, cells, refusal, write):
    body = [[x, int(y), count] for (x, y), count in EXPECTED.items()]
    sheet = [["Trial"], [], ["X", "Y", "count"], *body, ["Total", "", 1237]]
    assert cells(spec_of(write("a.xlsx", workbook([["Read me"]], sheet)), LEVELS)) == EXPECTED
    sheet[4][0] = ""
    assert cells(spec_of(write("c.xlsx", workbook(sheet, merged="A4:A5")), LEVELS)) == EXPECTED
    assert "S0, S1" in refusal(spec_of(write("b.xlsx", workbook(sheet, sheet)), LEVELS))


def test_only_visible_sheets_are_read(spec_of, cells, refusal, write):
    old, new = [["X", "Y"], [0, 0]], [["X", "Y"], [1, True]]
    spec = spec_of(write("a.xlsx", workbook(old, new, hidden=[0])), {"Y": 2})
    assert cells(spec) == {("1", "1"): 1}
    assert "the sheet 'S1' was read" in read(spec).tables[0].notes[0]
    new[0][1] = "Outcome"
    assert "X, Outcome" in refusal(spec_of(write("b.xlsx", workbook(old, new, hidden=[0]))))


@pytest.mark.parametrize("stray", ["XFD900000", "XFD3", "H9"])
def test_a_stray_cell_is_no_row(spec_of, cells, write, stray):
    book = workbook([["Read me"]], [["X", "Y"], [0, 1]], stray=stray)
    assert cells(spec_of(write("a.xlsx", book))) == {("0", "1"): 1}


@pytest.mark.parametrize(
    "kind", ["parquet", "xlsx", "dta", "sav", "feather", "rds", "xpt", "sas7bdat", "zip", "gz"]
)
def test_broken_files(spec_of, refusal, write, kind):
    assert "cannot read" in refusal(spec_of(write(f"data.{kind}", CLEAN)))


def test_a_missing_extra_gives_the_install_command(spec_of, refusal, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert "causalbound[files]" in refusal(spec_of(write("data.xlsx", "")))
