import csv
import json
import os
import signal
from xml.etree import ElementTree

import pytest

from causalbound.cli.folders import find_specs


def test_each_fault_costs_only_its_own_line(shell):
    names = ["a_killed", "b", "c_raises", "d_memory", "e_noisy"]
    specs = [shell.spec(f"{name}.yaml") for name in names]
    done = shell.run("bound", *specs, "absent.yaml", specs[1], "--json", "--jobs", "2")
    assert [line["spec"] for line in done.lines] == [*specs, "absent.yaml", specs[1]]
    assert done.statuses == ["failed", "ok", "failed", "too_large", "ok", "invalid", "ok"]
    assert all(bool(line["message"]) == (line["status"] != "ok") for line in done.lines)
    assert "signal 9" in done.lines[0]["message"]
    assert done.returncode == 4 and "Running a solver" not in done.err
    assert "7 specs" in done.err and "3 ok, 1 invalid, 1 too large, 2 failed" in done.err


def test_a_hung_spec_is_killed(shell):
    done = shell.run("bound", shell.spec("a_deaf.yaml"), "--json", "--timeout", "0.5")
    assert done.statuses == ["failed"] and "--timeout" in done.lines[0]["message"]


def test_a_killed_search_keeps_its_bounds_in_the_table_and_the_reports(shell):
    done = shell.run("bound", shell.spec("a_crash.yaml"), "--csv", "out.csv", "--junit", "out.xml")
    assert done.returncode == 4 and "-0.5 to 0.75" in done.out and "signal 9" in done.out
    (row,) = csv.DictReader((shell.folder / "out.csv").read_text().splitlines())
    assert (row["spec_status"], row["upper"]) == ("failed", "0.75")
    assert ElementTree.parse(shell.folder / "out.xml").getroot().get("errors") == "1"


@pytest.mark.parametrize("after", [[], ["b.yaml"]], ids=["alone", "in a batch"])
def test_a_stage_that_ignores_the_time_limit_is_cut_off_with_its_bounds(shell, after):
    shell.spec("a_overruns.yaml", "expect: [ate.upper < 0.8, ate.sharp = 1]\n")
    shell.spec("b.yaml")
    done = shell.run("bound", "a_overruns.yaml", *after, "--json", "--time-limit", "0", "-j", "1")
    assert done.statuses == ["expectation_failed", *["ok"] * len(after)]
    first = done.lines[0]
    assert "time limit" in first["queries"][0]["notes"][-1]
    assert [check["passed"] for check in first["checks"]] == [True, False]
    assert first["inputs"]["studies"][0]["n"] == 100


def test_debug_prints_the_traceback_of_a_crash(shell):
    done = shell.run("bound", shell.spec("a_raises.yaml"), "--json", "--debug")
    assert done.statuses == ["failed"] and 'raise ZeroDivisionError("a fault")' in done.err


def test_results_stream_in_the_order_given(shell):
    specs = [shell.spec(name) for name in ("a.yaml", "b_waits.yaml", "c.yaml")]
    process = shell.start("bound", *specs, "--json", "-j", "2")
    assert json.loads(process.stdout.readline())["spec"] == "a.yaml"
    (shell.marks / "go").touch()
    assert [line["spec"] for line in shell.finish(process).lines] == specs[1:]


def test_piped_tables_have_no_colour_and_show_wanted_beside_got(shell):
    shell.spec("specs/a.yaml", "name: '[red]A'\nexpect: [ate.lower > 0]\n")
    shell.spec("specs/b.yaml")
    (shell.folder / "empty").mkdir()
    done = shell.run("bound", "specs")
    assert done.returncode == 1
    assert "\x1b" not in done.out + done.err
    assert "[red]A (specs/a.yaml)" in done.out
    assert "expect ate.lower > 0  got -0.3  FAILED" in done.out
    assert done.out.endswith("1 ok, 1 expectation failed\n")
    done = shell.run("bound", "empty")
    assert done.returncode == 2 and "no .yaml" in done.err


def test_folders_are_searched_in_order_at_any_depth(shell, monkeypatch):
    for name in ("b.yml", "a.YAML", "sub/c.yaml", ".github/ci.yaml", ".hidden.yaml", "data.csv"):
        shell.write(f"specs/{name}", "")
    (shell.folder / "specs/sub/loop").symlink_to("..")
    monkeypatch.chdir(shell.folder)
    found = find_specs(["z.txt", "specs"])
    assert found == ["z.txt", "specs/a.YAML", "specs/b.yml", "specs/sub/c.yaml"]


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_stopped_batch_leaves_no_process_and_no_report(shell, stop, code):
    specs = [shell.spec(f"{name}_deaf.yaml") for name in "abc"]
    process = shell.start("bound", *specs, "-j", "2", "--csv", "out.csv")
    workers = shell.waiting(2)
    process.send_signal(stop)
    assert shell.finish(process).returncode == code
    shell.until(lambda: all(map(shell.ended, workers)))
    assert sorted(os.listdir(shell.folder)) == specs


def test_a_closed_pipe_ends_the_run_before_the_next_result(shell):
    process = shell.start("bound", shell.spec("a_deaf.yaml"), "a_deaf.yaml", "-j", "1")
    (worker,) = shell.waiting()
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 141 and shell.ended(worker)


@pytest.mark.parametrize(("fault", "status"), [("search", "ok"), ("deaf", "failed")])
def test_ctrl_c_on_one_spec_prints_the_bounds_so_far(shell, fault, status):
    process = shell.start("bound", shell.spec(f"a_{fault}.yaml"), "--json")
    shell.waiting()
    os.killpg(process.pid, signal.SIGINT)
    done = shell.finish(process)
    (query,) = done.lines[0]["queries"]
    assert (query["lower"], query["upper"], query["sharp"]) == (-0.5, 0.75, False)
    assert (done.returncode, done.statuses) == (130, [status])


@pytest.mark.parametrize(
    ("specs", "shown"), [(1, "-0.5 to 0.75"), (2, "0 of 2 specs")], ids=["search", "batch"]
)
def test_a_terminal_shows_progress(shell, specs, shown):
    ours, theirs = os.openpty()
    process = shell.start("bound", *[shell.spec("a_search.yaml")] * specs, stdout=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        seen = b""
        while shown.encode() not in seen:
            seen += terminal.read(4096)
        process.send_signal(signal.SIGINT)
        while b"\x1b[?25h" not in seen:  # The cursor comes back.
            seen += terminal.read(4096)
        assert shell.finish(process).returncode == 130


def test_reports_are_written_and_replaced(shell):
    specs = [shell.spec("a.yaml", "expect: [ate.upper < 0]\n"), "absent.yaml"]
    for count in (1, 2):
        shell.run("bound", *specs[:count], "--csv", "out.csv", "--junit", "out.xml")
    first, second = csv.DictReader((shell.folder / "out.csv").read_text().splitlines())
    assert float(first["upper"]) == pytest.approx(0.7) and second["spec_status"] == "invalid"
    root = ElementTree.parse(shell.folder / "out.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert sorted(os.listdir(shell.folder)) == ["a.yaml", "out.csv", "out.xml"]
