import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

# P(X=1, Y=1) = 0.4 and P(X=0, Y=0) = 0.3, so the natural bounds on the effect are -0.3 and 0.7.
BOW = """\
graph: X -> Y; X <-> Y
data:
  - {X: 0, Y: 0, count: 30}
  - {X: 0, Y: 1, count: 20}
  - {X: 1, Y: 0, count: 10}
  - {X: 1, Y: 1, count: 40}
query:
  ate: ATE(X, Y)
"""
# Only a test that is failing waits this long.
PATIENCE = 600
HERE = Path(__file__).parent


class Shell:
    """A folder to run the real program in, with the faults of `faults/` at hand."""

    def __init__(self, folder):
        self.folder, self.marks = folder / "work", folder / "marks"
        self.folder.mkdir()
        self.marks.mkdir()
        self.started = []
        self.env = {
            **{key: value for key, value in os.environ.items() if "COLOR" not in key},
            "PYTHONPATH": os.pathsep.join(map(str, [HERE / "faults", HERE.parents[1]])),
            "FAULT_MARKS": str(self.marks),
            "COLUMNS": "80",
            "TERM": "xterm",
        }

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return name

    def spec(self, name, more=""):
        return self.write(name, BOW + more)

    def start(self, *arguments, program=("-m", "causalbound"), **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        process = subprocess.Popen(
            [sys.executable, *program, *arguments],
            env=self.env,
            encoding="utf-8",
            start_new_session=True,
            **(pipes | options),
        )
        self.started.append(process)
        return process

    def finish(self, process):
        process.out, process.err = process.communicate(timeout=PATIENCE)
        assert "--debug" in process.args or "Traceback" not in f"{process.out}{process.err}"
        if "--json" in process.args and process.out:
            process.lines = [json.loads(line) for line in process.out.splitlines()]
            process.statuses = [line["status"] for line in process.lines]
        return process

    def run(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def waiting(self, count=1):
        """The processes of specs that wait, once there are this many."""
        self.until(lambda: len(list(self.marks.glob("*.pid"))) >= count)
        return [psutil.Process(int(path.stem)) for path in self.marks.glob("*.pid")]

    def ended(self, process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for process in shell.started:
        process.kill()
        process.wait()
