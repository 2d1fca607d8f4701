"""The first spec of a new user: commented, and ready to run."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from causalbound.errors import InvalidError, Location
from causalbound.problem.text import KEYWORDS, number_text, quoted
from causalbound.spec.data.margins import is_total_word, starts_with_units
from causalbound.spec.data.notation import Column, is_missing
from causalbound.spec.data.sheet import Batch, Sheet, distinct
from causalbound.spec.data.sources import open_sheet
from causalbound.spec.files import Files
from causalbound.spec.levels import meaning
from causalbound.spec.sightings import FEW_LEVELS
from causalbound.spec.words import listed, number

GRAPH_HELP = """\
# X -> Y: X may affect Y.  X <-> Y: they may share an unobserved cause.
# An edge that you leave out is an assumption."""
MORE_HELP = """\
# Assumptions narrow the bounds. This one says that no unit has a lower outcome if treated:
# assume:
#   - {assumption}

# Checks for CI, which set the exit code:
# expect:
#   - effect.lower > -0.5
"""
EXAMPLE = f"""\
# Run it with: causalbound bound {{spec}}
name: A trial in which not everyone takes the treatment

{GRAPH_HELP}
# Z is the offer of treatment, X the treatment taken and Y the outcome.
graph: Z -> X -> Y; X <-> Y

# Made-up counts. For your own, write "data: FILE.csv", with a column for each variable.
data:
  - {{{{Z: 0, X: 0, Y: 0, count: 330}}}}
  - {{{{Z: 0, X: 0, Y: 1, count: 140}}}}
  - {{{{Z: 0, X: 1, Y: 0, count: 10}}}}
  - {{{{Z: 0, X: 1, Y: 1, count: 20}}}}
  - {{{{Z: 1, X: 0, Y: 0, count: 70}}}}
  - {{{{Z: 1, X: 0, Y: 1, count: 30}}}}
  - {{{{Z: 1, X: 1, Y: 0, count: 120}}}}
  - {{{{Z: 1, X: 1, Y: 1, count: 280}}}}

query:
  effect: ATE(X, Y)
  if_all_treated: P(Y = 1 | do(X = 1))

{MORE_HELP}"""
FREQUENCY = re.compile(r"counts?|freq(uency)?|n", re.IGNORECASE)
NO_VARIABLE = re.compile(r"|prob|(.*[\W_])?id|weights?|wt|percent|%", re.IGNORECASE)
TREATMENT = re.compile(r"x|t|d|.*(treat|expos|arm|drug|dose).*", re.IGNORECASE)
OUTCOME = re.compile(r"y|.*(outcome|result|response|death|died|surviv).*", re.IGNORECASE)
# Words that stand for the lowest or the highest level, wherever they sort.
LOWER = re.compile(r"placebo|control|none|low|worse|untreated|unexposed")
UPPER = re.compile(r"high|better|alive|drug|active|case|exposed|treated|success|present")


@dataclass
class _Profile:
    """What one column holds."""

    column: Column
    # Each level's label, for as long as there are few enough.
    labels: dict[float | str, str] = field(default_factory=dict)
    # The numbers in the first rows, if they hold nothing else.
    numbers: list[float] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.column.sheet.header[self.column.index]

    @property
    def is_continuous(self) -> bool:
        return len(self.labels) > FEW_LEVELS

    def add(self, batch: Batch) -> None:
        if self.is_continuous:
            return
        words, codes = distinct(batch.column(self.column.index))
        values = np.full(len(words), np.nan)
        for code, word in enumerate(words):
            if not is_missing(word) and not is_total_word(word):
                try:
                    label = self.column.plain(word)
                except ValueError:
                    label = word
                value = values[code] = number(label)
                self.labels.setdefault(
                    meaning(label), label if value is None else number_text(value)
                )
        if all(isinstance(key, float) for key in self.labels):
            self.numbers = values[codes][~np.isnan(values[codes])].tolist()

    def levels(self) -> list[str]:
        if self.is_continuous:
            return ["0", "1"]
        return [self.labels[key] for key in sorted(self.labels, key=_rank)]

    def declaration(self) -> str:
        if self.is_continuous:
            median = number_text(float(f"{np.median(self.numbers):.6g}"))
            return f"{{cut: [{median}]}}  # 0: at or below the cut; 1: above it"
        return f"[{', '.join(map(_scalar, self.levels()))}]"


def starter(data: Path | None, spec_path: Path) -> str:
    """The text of a spec to be saved at `spec_path`, on example data or on the file `data`."""
    spec = _scalar(spec_path.name)
    if data is None:
        return EXAMPLE.format(spec=spec, assumption="Y(X=1) >= Y(X=0)")
    with open_sheet(data, (), Files(), lambda: Location(str(data))) as sheet:
        header, profiles = sheet.header, _profiles(sheet)
    if len(profiles) < 2:
        message = (
            "a spec needs two columns that vary and hold numbers or a few labels, but the columns "
            f"are {listed(filter(None, header))}."
        )
        raise InvalidError(message, Location(str(data)))
    treatment, outcome = _roles(profiles)
    x, y = _name(treatment.title, "X"), _name(outcome.title, "Y")
    x, y = ("X", "Y") if x == y else (x, y)
    low, *_, high = map(quoted, treatment.levels())
    query = f"ATE({x}, {y})" if len(treatment.levels()) == 2 else f"ATE({x}, {y}, {high}, {low})"
    table = [f"data: {_scalar(Path(os.path.relpath(data, spec_path.parent)).as_posix())}"]
    pairs = (x, treatment.title), (y, outcome.title)
    if renamed := [f"{name}: {_scalar(title)}" for name, title in pairs if name != title]:
        table.append(f"columns: {{{', '.join(renamed)}}}")
    if frequency := next(filter(FREQUENCY.fullmatch, header), None):
        table.append(f"count: {frequency}  # how often each row occurs; 'none' if a row is a unit")
    elif "prob" not in map(str.casefold, header):
        table.append("count: none  # a row is one unit; otherwise name the column of frequencies")
    others = [name for name in header if name and name not in (treatment.title, outcome.title)]
    lines = [
        f"# Run it with: causalbound bound {spec}",
        "",
        GRAPH_HELP,
        f"# CHECK: the treatment ({x}) and the outcome ({y}) were guessed from the columns.",
        f"graph: {x} -> {y}; {x} <-> {y}",
        "",
        "# CHECK: every level that could occur, lowest first. The order sets the effect's sign.",
        "variables:",
        f"  {x}: {treatment.declaration()}",
        f"  {y}: {outcome.declaration()}",
        "",
        *([f"# The file's other columns: {listed(others, 30)}"] if others else []),
        "information:",
        "  - " + "\n    ".join(table),
        "",
        "query:",
        f"  effect: {_scalar(query)}",
        "",
        MORE_HELP.format(assumption=_scalar(f"{y}({x}={high}) >= {y}({x}={low})")),
    ]
    return "\n".join(lines)


def _profiles(sheet: Sheet) -> list[_Profile]:
    """The columns that could be variables."""
    profiles: list[_Profile] = []
    for batch in filter(len, sheet.batches):
        if not profiles:
            profiles = [
                _Profile(Column.of(sheet, index, batch))
                for index, name in enumerate(sheet.header)
                if not NO_VARIABLE.fullmatch(name) and not FREQUENCY.fullmatch(name)
            ]
            every = dict.fromkeys(range(len(sheet.header)), lambda _: False)
            if starts_with_units(batch, sheet, every):
                batch = batch.take(slice(1, None))
        for profile in profiles:
            profile.add(batch)
    return [it for it in profiles if len(it.labels) > 1 and (it.numbers or not it.is_continuous)]


def _roles(profiles: list[_Profile]) -> tuple[_Profile, _Profile]:
    """A treatment and an outcome: by their names, or else the last columns with few levels."""
    ranked = sorted(
        profiles, key=lambda it: (it.is_continuous, len(it.labels) > 2, -it.column.index)
    )
    treatment = next((it for it in ranked if TREATMENT.fullmatch(it.title)), None)
    rest = [it for it in ranked if it is not treatment]
    outcome = next((it for it in rest if OUTCOME.fullmatch(it.title)), rest[0])
    return treatment or next(it for it in rest if it is not outcome), outcome


def _rank(key: float | str) -> tuple[int, float | str]:
    if not isinstance(key, str):
        return 0, key
    return 1 if LOWER.fullmatch(key) else 3 if UPPER.fullmatch(key) else 2, key


def _name(title: str, otherwise: str) -> str:
    """A variable's name that needs no quotes anywhere."""
    name = re.sub(r"\W+", "_", title).strip("_")
    return name if name.isidentifier() and name not in {*KEYWORDS, "P", "null"} else otherwise


def _scalar(text: str) -> str:
    """Text for YAML, in quotes unless it is plainly safe."""
    is_plain = re.fullmatch(r"-?[\w./]+(-[\w./]+)*|\w+\([\w ,=]*\)( >= \w+\([\w=]*\))?", text)
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())
