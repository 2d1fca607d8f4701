import os

import pytest

from causalbound.cli.reports import Reports
from causalbound.cli.task import Task
from causalbound.errors import InvalidError


def prepare(junit, csv):
    return Reports(Task("bound", {}), [], junit, csv).write


@pytest.mark.parametrize("text", ["graph: X -> Y\n", "X,Y\n0,1\n", "<notes/>"])
def test_only_an_earlier_report_is_replaced(tmp_path, text):
    precious, link = tmp_path / "precious", tmp_path / "link"
    precious.write_text(text)
    link.symlink_to(precious)
    for paths in ((precious, None), (None, precious), (None, link)):
        with pytest.raises(InvalidError, match="left alone"):
            prepare(*paths)
    assert precious.read_text() == text


def test_a_table_is_replaced_only_as_it_was_written(shell):
    arguments = "bound", shell.spec("a.yaml"), "--table", "a.tex"
    assert [shell.run(*arguments).returncode for _ in range(2)] == [0, 0]
    edited = (shell.folder / "a.tex").read_text().replace("Bounds on the queries", "My caption")
    shell.write("a.tex", edited)
    assert "left alone" in shell.run(*arguments).err
    assert (shell.folder / "a.tex").read_text() == edited


def test_impossible_paths_are_refused_before_the_run(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe", tmp_path / "absent/out.csv"):
        with pytest.raises(InvalidError):
            prepare(None, path)
    with pytest.raises(InvalidError, match="its own file"):
        prepare(tmp_path / "out", tmp_path / "out")


def test_a_report_keeps_its_link_and_its_permissions(tmp_path):
    report, link = tmp_path / "report.csv", tmp_path / "link.csv"
    report.touch(0o600)
    link.symlink_to(report)
    prepare(None, link)([])
    assert link.is_symlink() and report.read_text().startswith("spec,")
    assert report.stat().st_mode & 0o777 == 0o600
