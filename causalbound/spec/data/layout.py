"""Which column of a sheet holds what, and whether a row is a unit or a frequency."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from causalbound.arrays import group_rows
from causalbound.errors import InvalidError, Location
from causalbound.spec.data.distribution import Slot
from causalbound.spec.data.header import Header, bare
from causalbound.spec.data.notation import looks_numeric
from causalbound.spec.data.sheet import Batch, Sheet, distinct
from causalbound.spec.data.tally import ROWS, Chunk
from causalbound.spec.schema import DataKeys
from causalbound.spec.words import listed, shown, suggestion

FREQUENCY = re.compile(r"counts?|_?freq(uency)?|n", re.IGNORECASE)


@dataclass(frozen=True)
class ColumnRoles:
    """The position of the column that has each job in a table."""

    # For each slot. A fixed condition need not have a column.
    slots: tuple[int | None, ...]
    count: int | None
    prob: int | None
    weight: int | None
    cluster: int | None
    # True if the spec has neither `count` nor `weight`.
    is_inferred: bool
    # The named columns that are neither in use nor variables of the graph.
    unused: list[int]

    @property
    def mass(self) -> int | None:
        """The column of counts or of probabilities, if there is one."""
        return self.prob if self.count is None else self.count


def column_names(slots: Sequence[Slot], keys: DataKeys, where: Location) -> list[str]:
    """The name of each slot's column, after the table's `columns`."""
    renamed = {bare(term): column for term, column in keys.columns.items()}
    terms = {bare(slot.name): slot.name for slot in slots}
    for term in keys.columns:
        if bare(term) not in terms:
            message = (
                f"{shown(term)} is not in the table's distribution. 'columns' goes from a term to "
                f"its column. {suggestion(term, terms.values(), 'terms')}"
            )
            raise InvalidError(message, where)
    return [renamed.get(bare(slot.name), slot.name) for slot in slots]


def lay_out(
    header: Header,
    slots: Sequence[Slot],
    names: Sequence[str],
    keys: DataKeys,
    variables: Collection[str],
) -> ColumnRoles:
    """The job of each column. `names` has the name of each slot's column."""
    columns = []
    for slot, name in zip(slots, names, strict=True):
        mend = (
            f"Name it with 'columns: {{{slot.name}: ...}}', or if "
            f"{slot.variable} was not measured, leave it out of the table's 'distribution' or "
            "draw it and list it under 'latent'."
        )
        is_optional = slot.level is not None and name == slot.name
        columns.append(header.find(name) if is_optional else header.require(name, mend))

    def free(name: str) -> int | None:
        return None if (index := header.find(name)) in columns or name in variables else index

    count = prob = weight = cluster = None
    if is_inferred := keys.count is None and keys.weight is None:
        count = free("count")
        prob = free("prob") if count is None else None
    if keys.count is not None and keys.count.casefold() != "none":
        count = header.require(keys.count, "'count' names the column of frequencies, or is none.")
    if keys.weight is not None:
        weight = header.require(keys.weight, "'weight' names the column of survey weights.")
    if keys.cluster is not None:
        cluster = header.require(keys.cluster, "'cluster' names the column of the groups.")
    used = [index for index in (*columns, count, prob, weight) if index is not None]
    if len(set(used)) < len(used):
        twice = header.names[max(used, key=used.count)]
        raise InvalidError(f"the column {shown(twice)} is given two jobs. Keep one.", header.where)
    known: set[int | None] = {
        *used,
        *(index for name in variables for index in header.exact.get(bare(name), ())),
    }
    known |= {cluster}
    unused = [index for index, name in enumerate(header.names) if name and index not in known]
    return ColumnRoles(tuple(columns), count, prob, weight, cluster, is_inferred, unused)


def refuse_ambiguity(sheet: Sheet, layout: ColumnRoles, head: Batch, rows: Chunk) -> None:
    """Asks for `count:` where a row could be a unit or a frequency. `rows` were tallied last."""
    if not layout.is_inferred or not layout.unused:
        return
    cells_repeat = rows.has_numbers or bool((rows.sums[:, ROWS] > 1).any())
    if layout.mass is not None:
        if not cells_repeat:
            return
        column = layout.mass
        others = listed(sheet.header[index] for index in layout.unused)
        cause = f"cells may repeat and there are other columns ({others})"
    elif (found := _frequency_column(sheet, layout, head, rows, cells_repeat)) is not None:
        column, cause = found, "this looks like a table of frequencies"
    else:
        return
    name = sheet.header[column]
    mend = f"Add 'count: {name}' if it does"
    if layout.prob is not None:
        mend = "Delete the other columns if it does"
    message = (
        f"{cause}, so it is unclear whether {shown(name)} says how often each row occurs. {mend}, "
        "or add 'count: none' if a row is one unit."
    )
    raise InvalidError(message, sheet.where)


def _frequency_column(
    sheet: Sheet, layout: ColumnRoles, head: Batch, rows: Chunk, cells_repeat: bool
) -> int | None:
    """An unused column that may say how often each row occurs."""
    if rows.has_numbers:
        # Rows with numbers seldom repeat whatever they stand for, so only the name can tell.
        return next((i for i in layout.unused if FREQUENCY.fullmatch(sheet.header[i])), None)
    named = [index for index, name in enumerate(sheet.header) if name]
    columns = {index: distinct(head.column(index)) for index in named}
    numeric = [
        index
        for index in layout.unused
        if any(columns[index][0]) and all(looks_numeric(w) for w in columns[index][0] if w)
    ]
    if not cells_repeat:
        return numeric[-1] if numeric else None

    def fill_a_grid(without: Collection[int]) -> bool:
        """Whether the other columns have no repeated row, and over half of their combinations."""
        rest = [columns[index] for index in named if index not in without]
        if math.prod(len(words) for words, _ in rest) >= 2 * len(head):
            return False
        return len(group_rows(np.column_stack([codes for _, codes in rest]))[1]) == len(head)

    # A frequency often comes with its percentage, so neighbours are also left out in pairs.
    for size in (1, 2):
        for start in reversed(range(len(numeric) - size + 1)):
            if fill_a_grid(numeric[start : start + size]):
                return numeric[start]
    return None
