import re
from math import inf

import pytest

from causalbound.errors import InvalidError
from causalbound.problem.variable import Numeric
from causalbound.spec import read
from causalbound.spec.starter import starter


@pytest.fixture
def started(tmp_path, write):
    def started(data):
        (tmp_path / "specs").mkdir()
        path = tmp_path / "specs" / "first.yaml"
        text = starter(None if data is None else write("my data #1.csv", data), path)
        # The suggestions have to work too, once their comment signs are removed.
        path.write_text(
            re.sub(r"(?m)^# (cluster:|covariates:|assume:|expect:|  - )", r"\1", text), "utf-8"
        )
        problem = read(path)
        assert len(problem.assumptions) == len(problem.expectations) == 1
        return problem

    return started


def test_the_example(started):
    assert started(None).tables[0].size == 1000


@pytest.mark.parametrize(
    ("data", "labels", "size"),
    [
        (
            "Z,X,Y,count\n0,0,1,5\n1,0,1,2\n1,1,0,3\nTotal,,,10\n",
            {"Z": "0 1", "X": "0 1", "Y": "0 1"},
            10,
        ),
        (
            "Trial\nid;Died?;Arm given\n1;yes;drug\n2;no;placebo\n",
            {"Arm_given": "placebo drug", "Died": "no yes"},
            2,
        ),
        ('in,2nd,Freq\n"a: b",[x],3\n#c,1,4\nd,1,5\n', {"X": "#c a: b d", "Y": "1 [x]"}, 12),
        ("A,B,prob\n0,1,0.5\n1,0,0.5\n", {"A": "0 1", "B": "0 1"}, None),
        ("X,Y,count\narm,0/1,n\n0,0,4\n1,1,3\n", {"X": "0 1", "Y": "0 1"}, 7),
    ],
)
def test_from_a_file(started, data, labels, size):
    problem = started(data)
    assert {name: " ".join(it.labels) for name, it in problem.variables.items()} == labels
    assert problem.tables[0].size == size


@pytest.mark.parametrize("header", ["treated,wage", "a,b"])
def test_a_numeric_outcome_is_neither_cut_nor_given_a_range(started, header):
    problem = started(f"{header}\n" + "".join(f"{i % 2},{100 + i}\n" for i in range(41)))
    assert problem.variables[header.split(",")[1]].numeric == Numeric(-inf, inf, (100, 140))


def test_a_numeric_treatment_is_cut_at_its_median(started):
    problem = started("dose,died\n" + "".join(f"{100 + i},{i % 2}\n" for i in range(41)))
    assert problem.variables["dose"].cuts == (120,)


def test_clusters_and_covariates_are_suggested(started):
    rows = (f"p{i},g{i // 3},{i * i % 47},{i % 2},{i % 3 // 2}\n" for i in range(90))
    problem = started("name,place,age now,X,Y\n" + "".join(rows))
    assert problem.covariates == ("age now",)
    assert problem.tables[0].rows.clusters.max() == 29


def test_a_file_without_two_variables(started):
    with pytest.raises(InvalidError, match="two columns"):
        started("id,Y\n1,0\n2,1\n")
