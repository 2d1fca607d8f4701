"""Finding the header of a file, and the column of each name in it."""

import re
from collections.abc import Iterable, Sequence

from causalbound.errors import InvalidError, Location
from causalbound.spec.words import listed, number, shown, suggestion, tidy

# How many lines of title may stand above the header.
MAX_TITLE_LINES = 100
# What R, readr and pandas call a column of row numbers.
UNNAMED = re.compile(r"|\.\.\.\d+|Unnamed: \d+|__index_level_\d+__")
IGNORED = str.maketrans("", "", " \"'\ufeff")


def bare(name: str) -> str:
    """A name without the spaces and quotes that its spellings may differ by."""
    return tidy(name).translate(IGNORED)


def header_names(cells: Iterable[str]) -> list[str]:
    """The names in a header. `Y(X=0, W=1)` is put together again if it was typed without quotes."""
    names: list[str] = []
    for cell in map(tidy, cells):
        if names and re.fullmatch(r"[^(),]+\([^)=]*=[^)]*", names[-1]) and "=" in cell:
            names[-1] += f", {cell}"
        else:
            names.append("" if UNNAMED.fullmatch(cell) else cell)
    return names


def score(cells: Iterable[str], wanted: Sequence[str]) -> int:
    """How much a row looks like the header: the wanted names in it, or with none, its width."""
    names = {bare(name).casefold() for name in header_names(cells)} - {""}
    return sum(bare(name).casefold() in names for name in wanted) if wanted else len(names)


def check_title(rows: Iterable[Sequence[str]], header: Sequence[str], path: str) -> None:
    """The rows above the header are skipped, so none may look like data."""
    for line, row in enumerate(rows, 1):
        is_full = len(row) == len(header) > 1 and all(map(str.strip, row))
        if is_full and sum(number(cell) is not None for cell in row) * 2 >= len(row):
            message = "this looks like data, but stands above the header. Move it or delete it."
            raise InvalidError(message, Location(path, line))


class Header:
    """The names of a sheet's columns, which may be spelt in another letter case."""

    def __init__(self, names: Sequence[str], taken: Iterable[str], where: Location) -> None:
        """A column named exactly as one of `taken` is not given to a name in another case."""
        self.names = names
        self.where = where
        self.exact: dict[str, list[int]] = {}
        self.loose: dict[str, list[int]] = {}
        reserved = set(map(bare, taken))
        for index, name in enumerate(map(bare, names)):
            self.exact.setdefault(name, []).append(index)
            if name not in reserved:
                self.loose.setdefault(name.casefold(), []).append(index)

    def find(self, name: str) -> int | None:
        """The position of the column with this name, if there is one."""
        found = self.exact.get(bare(name)) or self.loose.get(bare(name).casefold())
        if found and len(found) > 1:
            message = f"{len(found)} columns are named {shown(name)}. Rename all but one."
            raise InvalidError(message, self.where)
        return found[0] if found else None

    def require(self, name: str, mend: str) -> int:
        """The position of the column with this name. `mend` ends the error for none."""
        if (index := self.find(name)) is not None:
            return index
        names = [name for name in self.names if name]
        hint = suggestion(name, names, "columns")
        if hint.startswith("Did"):
            hint += f" The columns are {listed(names)}."
        raise InvalidError(f"no column is named {shown(name)}. {hint} {mend}".strip(), self.where)
