import csv
import io
import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest

from causalbound.errors import Status
from causalbound.report import jsonl, junit, spreadsheet
from causalbound.results.base import Check
from causalbound.results.bound import Bound, BoundResult, Fit


def result(name="ate", **more):
    answer = Bound(name=name, query="ATE(X, Y)", lower=-0.25, upper=math.inf, inner=(0.0, 1.0))
    return jsonl.plain(BoundResult(spec=name, queries=(answer,), fit=Fit(p_value=0.5), **more))


def test_json_is_strict_and_loses_nothing():
    values = (math.nan, -math.inf, -0.0, 2**53, 2**16384, np.int64(3), np.True_, np.array([np.inf]))
    text = jsonl.line(jsonl.plain(values))
    assert text == '[null, null, 0.0, 9007199254740992, "1.19e4932", 3, true, [null]]\n'
    assert json.loads(jsonl.line(result("a\nb\udcff")))["spec"] == "a\nb\udcff"


def test_csv_has_a_column_for_each_dotted_field():
    invalid = jsonl.plain(BoundResult(spec="b", status=Status.INVALID, message='Say "x",\nor y.'))
    first, second = csv.DictReader(io.StringIO(spreadsheet.document([result(), invalid])))
    assert [first[key] for key in ("lower", "inner.1", "fit.p_value")] == ["-0.25", "1.0", "0.5"]
    assert (second["status"], second["message"]) == ("invalid", 'Say "x",\nor y.')


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1+1", "@SUM(1)", " =1", "\n=1"])
def test_csv_text_is_never_a_formula(name):
    (row,) = csv.DictReader(io.StringIO(spreadsheet.document([result(name)])))
    assert row["spec"] == row["name"] == f"'{name}"


def test_junit_holds_any_text_and_counts_every_ending():
    checks = (Check(expect="ate.lower > 0", got=-0.25, passed=False),)
    results = [
        result("<a> & ]]>\0\udcff", status=Status.EXPECTATION_FAILED, checks=checks),
        result(status=Status.FAILED, message="Stopped."),
        result(),
    ]
    root = ElementTree.fromstring(junit.document(results, [1, 2, 3]).encode())
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "1"]
    assert root[0].get("name") == r"<a> & ]]>\x00\udcff"
    # Jenkins' schema allows a test case no other attributes that we could fill.
    assert {key for case in root.iter("testcase") for key in case.attrib} == {"classname", "name"}
    assert root.find(".//failure").get("message") == "wanted ate.lower > 0, got -0.25"
