"""Imports go one way, so that each stage knows nothing of the later ones."""

import ast
from collections import Counter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "causalbound"
# The order of the table in docs/architecture.md.
STAGES = [
    *(
        "errors",
        "deadline",
        "tolerances",
        "arrays",
        "problem",
        "results",
        "spec",
        "identify",
        "model",
    ),
    *("reductions", "domains", "solve", "plan"),
    *("statistics", "counting", "symbolic", "commands", "report", "cli"),
]


def imported(path):
    """Every dotted name that a file imports, at any depth."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_part_of_the_package_is_a_stage():
    found = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == {*STAGES, "__init__", "__main__"}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_no_later_one(stage):
    later = [f"causalbound.{name}." for name in STAGES[STAGES.index(stage) + 1 :]]
    if stage not in ("report", "cli"):
        later += ["rich.", "typer.", "matplotlib."]
    files = [*PACKAGE.glob(f"{stage}.py"), *PACKAGE.glob(f"{stage}/**/*.py")]
    wrong = [
        (f, name) for f in files for name in imported(f) if f"{name}.".startswith(tuple(later))
    ]
    assert not wrong


def test_each_class_has_a_name_of_its_own():
    names = Counter(
        node.name
        for path in PACKAGE.rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
