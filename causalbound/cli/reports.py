"""The files that options name: checked before any work is done, and written when all of it is."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from causalbound.cli.task import Outcome, Task
from causalbound.errors import InvalidError
from causalbound.report import junit, paper, plots, spreadsheet
from causalbound.report.escape import visible

PLACEHOLDER = "{spec}"
# How an earlier file of each option is known. No other file is ever replaced.
_IS_EARLIER_REPORT: dict[str, Callable[[bytes], bool]] = {
    "--junit": lambda content: content.startswith(junit.OPENING.encode()),
    "--csv": lambda content: content.startswith(spreadsheet.OPENING.encode()),
    "--plot": lambda content: plots.CREATOR.encode() in content,
    "--table": paper.is_unedited,
}
# More than any figure or table, so that a huge data file is refused without being read whole.
_LARGEST_READ = 2**26


class Reports:
    """The files of one run. Making it refuses any path that would lose something."""

    def __init__(
        self, task: Task, specs: Sequence[str], junit_path: Path | None, csv_path: Path | None
    ) -> None:
        self.junit, self.csv = junit_path, csv_path
        self.per_spec = {
            option: list(_paths(option, pattern, formats, specs))
            for option, pattern, formats in [
                ("--plot", task.plot, plots.FORMATS),
                ("--table", task.table, paper.FORMATS),
            ]
            if pattern
        }
        named = [("--junit", junit_path), ("--csv", csv_path)]
        named += [(option, path) for option, paths in self.per_spec.items() for path in paths]
        owners: dict[str, str] = {}
        for option, path in named:
            if path:
                if (other := owners.setdefault(os.path.realpath(path), option)) != option:
                    message = f"{other} and {option} both name {path}. Give each its own file."
                    raise InvalidError(message)
                _check_replaceable(path, _IS_EARLIER_REPORT[option])

    def write(self, outcomes: Sequence[Outcome]) -> None:
        results = [outcome.data for outcome in outcomes]
        if self.junit:
            seconds = [outcome.seconds for outcome in outcomes]
            _replace_file(self.junit, junit.document(results, seconds).encode())
        if self.csv:
            _replace_file(self.csv, spreadsheet.document(results).encode())
        for option, paths in self.per_spec.items():
            for path, outcome in zip(paths, outcomes, strict=True):
                if option in outcome.files:
                    _replace_file(path, outcome.files[option])
                else:
                    message = f"causalbound: {path} was not written, since its spec got no answer."
                    print(visible(message), file=sys.stderr)


def _paths(
    option: str, pattern: Path, formats: Sequence[str], specs: Sequence[str]
) -> Iterator[Path]:
    """The file of each spec."""
    if pattern.suffix.lower() not in formats:
        raise InvalidError(f"{option} {pattern}: end the name with one of {', '.join(formats)}.")
    owners: dict[str, str] = {}
    for spec in specs:
        path = Path(str(pattern).replace(PLACEHOLDER, Path(spec).stem))
        if (other := owners.setdefault(os.path.realpath(path), spec)) != spec:
            example = f"{option} '{PLACEHOLDER}{pattern.suffix}'"
            mend = (
                "Give them separate runs."
                if PLACEHOLDER in str(pattern)
                else f"Put {PLACEHOLDER} in the name, as in {example}."
            )
            raise InvalidError(f"{other} and {spec} would both be written to {path}. {mend}")
        yield path


def _check_replaceable(path: Path, is_earlier_report: Callable[[bytes], bool]) -> None:
    """Only an earlier report is replaced, so that a slip such as `--csv *.yaml` costs nothing."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                content = file.read(_LARGEST_READ)
            is_free = not content or is_earlier_report(content)
        else:
            is_free = not path.exists()
        if not is_free:
            raise InvalidError(
                f"{path} exists and is not an earlier report of this kind, or was edited, so it "
                "is left alone. Name another file, or remove this one."
            )
        draft = _draft(path)
        draft.touch()
        draft.unlink()
    except OSError as error:
        raise _unwritable(path, error) from None


def _replace_file(path: Path, content: bytes) -> None:
    """Writes a draft and renames it, so that a reader sees the old file or the whole new one."""
    draft = _draft(path)
    try:
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(os.path.realpath(path))
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def _draft(path: Path) -> Path:
    return Path(os.path.realpath(path)).with_name(f".causalbound-{os.urandom(8).hex()}")


def _unwritable(path: Path, error: OSError) -> InvalidError:
    return InvalidError(f"The report {path} cannot be written: {error.strerror}.")
