"""The specs that the paths on the command line stand for."""

import os
from collections.abc import Iterator, Sequence

SUFFIXES = (".yaml", ".yml")


def find_specs(paths: Sequence[str]) -> list[str]:
    """The specs under these paths. A path that has none stays, to be reported in its turn."""
    return [spec for path in paths for spec in list(_inside(path, set())) or [path]]


def _inside(folder: str, seen: set[str]) -> Iterator[str]:
    """The folder's specs in order of name, at any depth, but for hidden entries like `.github`."""
    if not os.path.isdir(folder) or (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        if os.path.isdir(entry):
            yield from _inside(entry.path, seen)
        elif entry.name.lower().endswith(SUFFIXES):
            yield entry.path
