"""The examples in the docs run, and print what the docs show."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (\S+) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env={**os.environ, "PATH": path, "COLUMNS": "100", "PYTHONUTF8": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def examples(page, folder):
    """Writes the page's files as they come, and yields its code and terminal blocks."""
    (folder / "specs").symlink_to(ROOT / "specs")
    for name, language, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "yaml" and (title := re.match(r"# (\S+\.yaml)\n", body)):
            name = title[1]
        if name:
            (folder / name).write_text(body, encoding="utf-8")
        elif language in ("python", "console"):
            yield language, body


def can_run(command):
    """Whether the optional programs that the command needs are installed."""
    if command.startswith("Rscript"):
        return run("Rscript -e 'library(jsonlite)'", ROOT).returncode == 0
    return "causalbound formula" not in command or find_spec("ppl") is not None


def matches(shown, printed):
    """A line of three dots stands for any lines, and one batch's seconds for another's."""
    shown, printed = (re.sub(r" in [\d.]+ s:", ":", text).splitlines() for text in (shown, printed))
    lines = (r"(.*\n)*?" if s.strip() == "..." else f"{re.escape(s.rstrip())}\n" for s in shown)
    return re.fullmatch("".join(lines), "".join(f"{line.rstrip()}\n" for line in printed))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_print_what_is_shown(page, tmp_path):
    for language, body in examples(page, tmp_path):
        if language == "python":
            done = run([sys.executable, "-c", body], tmp_path)
            assert done.returncode == 0, done.stdout
            continue
        for command, shown in COMMAND.findall(body):
            if not can_run(command):
                continue
            printed = run(command, tmp_path).stdout
            assert matches(shown, printed), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
