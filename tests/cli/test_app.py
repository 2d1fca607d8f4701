import json
from importlib.metadata import version

import pytest

from causalbound.cli.app import app, run


@pytest.mark.parametrize("command", [each.callback.__name__ for each in app.registered_commands])
def test_help_has_an_example(command, capsys):
    assert run([command, "--help"]) == 0
    assert f"  causalbound {command}" in capsys.readouterr().out.partition("Example")[2]


@pytest.mark.parametrize(
    "options",
    [
        "--method fast",
        "--jobs 0",
        "--time-limit nan",
        "--time-limit -1",
        "--timeout soon",
        "--set harm",
        "--set harm=inf",
        "--set =1",
        "--set a=1 --set a=2",
        "--jsno",
    ],
)
def test_a_bad_option_is_invalid_in_json_too(options, capsys):
    assert run(["bound", "a.yaml", "--json", *options.split()]) == 2
    out, err = capsys.readouterr()
    line = json.loads(out)
    assert line["status"] == "invalid" and options.split()[0] in line["message"]
    assert line["message"] in err


def test_version_and_schema(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"causalbound {version('causalbound')}\n"
    assert run(["schema"]) == 0
    assert "graph" in json.loads(capsys.readouterr().out)["properties"]


def test_completion_knows_commands_and_options(shell):
    words = {"COMP_WORDS": "causalbound bound --ju", "COMP_CWORD": "2"}
    shell.env |= {"_CAUSALBOUND_COMPLETE": "complete_bash", **words}
    assert shell.run().out.split() == ["--junit"]


def test_init_writes_a_spec_that_runs_and_never_overwrites(shell, monkeypatch, capsys):
    monkeypatch.chdir(shell.folder)
    data = "treated,cured\n0,0\n0,1\n1,1\n1,1\n1,0\n"
    assert run(["init"]) == 0
    assert run(["init", "own/trial.yaml", "--data", shell.write("trial.csv", data)]) == 0
    assert shell.run("bound", ".", "--json").statuses == ["ok", "ok"]
    shell.write("spec.yaml", "mine")
    assert run(["init"]) == run(["init", "trial.csv"]) == 2
    assert "--data trial.csv" in capsys.readouterr().err
    assert (shell.folder / "spec.yaml").read_text() == "mine"


def test_set_overrides_a_parameter(shell):
    more = "parameters: {harm: 1}\nassume: ['P(Y(X=1) < Y(X=0)) <= harm']\n"
    done = shell.run("bound", shell.spec("a.yaml", more), "--set", "harm=0.1", "--json")
    assert done.lines[0]["queries"][0]["lower"] == pytest.approx(-0.1)


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--version"], {"numpy", "rich", "yaml"}),
        (
            ["bound", "a.yaml", "--json", "--debug"],
            {"rich", "matplotlib", "pyscipopt", "distributed"},
        ),
    ],
)
def test_only_what_is_used_is_imported(shell, arguments, unused):
    shell.spec("a.yaml")
    shell.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.split("|")[-1].strip() for line in shell.run(*arguments).err.splitlines()}
    assert "typer" in imported and not imported & unused


def test_output_that_is_not_utf8(shell):
    shell.env["PYTHONIOENCODING"] = "ascii"
    done = shell.run("bound", shell.spec("a.yaml", "name: Größe\n"))
    assert r"Gr\xf6\xdfe" in done.out and "-0.3 to 0.7" in done.out
