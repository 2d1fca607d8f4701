"""The first spec of a new user: commented, and ready to run."""

import json
import os
import re
from pathlib import Path
from statistics import median

from causalbound.errors import InvalidError, Location
from causalbound.problem.text import KEYWORDS, number_text, quoted
from causalbound.spec.data.layout import FREQUENCY
from causalbound.spec.data.sources import open_sheet
from causalbound.spec.files import Files
from causalbound.spec.profiles import Profile, profiles, roles
from causalbound.spec.words import listed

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
NUMERIC = "numeric  # for finite bounds, say what it could be at most and at least: {range: [a, b]}"
MAX_SUGGESTED = 30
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


def starter(data: Path | None, spec_path: Path) -> str:
    """The text of a spec to be saved at `spec_path`, on example data or on the file `data`."""
    spec = _scalar(spec_path.name)
    if data is None:
        return EXAMPLE.format(spec=spec, assumption="Y(X=1) >= Y(X=0)")
    with open_sheet(data, (), Files(), lambda: Location(str(data))) as sheet:
        header, columns = sheet.header, profiles(sheet)
    cluster = next((it for it in columns if it.may_be_cluster), None)
    variables = [it for it in columns if it.is_variable and it is not cluster]
    if len(variables) < 2:
        message = (
            "a spec needs two columns that vary and hold numbers or a few labels, but the columns "
            f"are {listed(filter(None, header))}."
        )
        raise InvalidError(message, Location(str(data)))
    treatment, outcome = roles(variables)
    x, y = _name(treatment.title, "X"), _name(outcome.title, "Y")
    x, y = ("X", "Y") if x == y else (x, y)
    levels = ["0", "1"] if treatment.is_numeric else treatment.levels()
    low, *_, high = map(quoted, levels)
    query = f"ATE({x}, {y})" if len(levels) == 2 else f"ATE({x}, {y}, {high}, {low})"
    table = [f"data: {_scalar(Path(os.path.relpath(data, spec_path.parent)).as_posix())}"]
    pairs = (x, treatment.title), (y, outcome.title)
    if renamed := [f"{name}: {_scalar(title)}" for name, title in pairs if name != title]:
        table.append(f"columns: {{{', '.join(renamed)}}}")
    if frequency := next(filter(FREQUENCY.fullmatch, header), None):
        table.append(f"count: {frequency}  # how often each row occurs; 'none' if a row is a unit")
    elif "prob" not in map(str.casefold, header):
        table.append("count: none  # a row is one unit; otherwise name the column of frequencies")
    if cluster:
        table.append(
            f"# CHECK: if units were sampled or assigned in these groups, remove the # below.\n"
            f"# cluster: {_scalar(cluster.title)}"
        )
    others = [_scalar(it.title) for it in variables if it is not treatment and it is not outcome]
    covariates = [
        "# To adjust for other columns, list those that were fixed before the treatment:",
        f"# covariates: [{', '.join(others[:MAX_SUGGESTED])}]",
        "",
    ]
    lines = [
        f"# Run it with: causalbound bound {spec}",
        "",
        GRAPH_HELP,
        f"# CHECK: the treatment ({x}) and the outcome ({y}) were guessed from the columns.",
        f"graph: {x} -> {y}; {x} <-> {y}",
        "",
        "# CHECK: every level that could occur, lowest first. The order sets the effect's sign.",
        "variables:",
        f"  {x}: {_treatment_levels(treatment)}",
        f"  {y}: {NUMERIC if outcome.is_numeric else _list(outcome)}",
        "",
        *(covariates if others else []),
        *table,
        "",
        "query:",
        f"  effect: {_scalar(query)}",
        "",
        MORE_HELP.format(assumption=_scalar(f"{y}({x}={high}) >= {y}({x}={low})")),
    ]
    return "\n".join(lines)


def _list(profile: Profile) -> str:
    return f"[{', '.join(map(_scalar, profile.levels()))}]"


def _treatment_levels(treatment: Profile) -> str:
    """The declaration of a treatment. A numeric one has to be cut before it can be set."""
    if not treatment.is_numeric:
        return _list(treatment)
    middle = number_text(float(f"{median(treatment.numbers):.6g}"))
    return f"{{cut: [{middle}]}}  # 0: at or below the cut; 1: above it"


def _name(title: str, otherwise: str) -> str:
    """A variable's name that needs no quotes anywhere."""
    name = re.sub(r"\W+", "_", title).strip("_")
    return name if name.isidentifier() and name not in {*KEYWORDS, "P", "null"} else otherwise


def _scalar(text: str) -> str:
    """Text for YAML, in quotes unless it is plainly safe."""
    is_plain = re.fullmatch(r"-?[\w./]+(-[\w./]+)*|\w+\([\w ,=]*\)( >= \w+\([\w=]*\))?", text)
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())
