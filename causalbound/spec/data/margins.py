"""Rows that people add round their data: units below the header, and totals at the foot."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from causalbound.spec.data.notation import Column, is_missing, looks_numeric
from causalbound.spec.data.sheet import Batch, Sheet, distinct
from causalbound.spec.words import shown

TOTAL = re.compile(
    r"\W*((grand|sub|overall)\W*)?(totals?|sum|all|overall)\W*(\(.*\))?", re.IGNORECASE
)
BRACKETED = re.compile(r"\([^,]*\)|\[[^,]*\]")
# For each column in use, whether a word is a declared level of it.
Declared = Mapping[int, Callable[[str], bool]]


def is_total_word(word: str) -> bool:
    return TOTAL.fullmatch(word) is not None


def starts_with_units(head: Batch, sheet: Sheet, used: Declared) -> bool:
    """Whether the first row holds only words found nowhere else, in brackets or above numbers."""

    def below(column: int) -> list[str]:
        return [word for word in distinct(head.column(column)[1:])[0] if not is_missing(word)]

    if not sheet.is_hand_made:
        return False
    for column, is_level in used.items():
        (word,) = head.row(0, [column])
        if looks_numeric(word) or is_level(word) or word in below(column):
            return False
    row = head.row(0, range(len(sheet.header)))
    words = {column: word for column, word in enumerate(row) if not is_missing(word)}
    if not words or any(map(looks_numeric, words.values())):
        return False
    return all(map(BRACKETED.fullmatch, words.values())) or any(
        (rest := below(column)) and all(map(looks_numeric, rest)) for column in words
    )


def may_be_total(last: Batch, sheet: Sheet, variables: Declared) -> bool:
    """Whether a row names no cell, or says "Total" where that is no declared level."""
    row = last.row(0, range(len(sheet.header)))
    return not any(row[column] for column in variables) or any(
        is_total_word(word) and not (column in variables and variables[column](word))
        for column, word in enumerate(row)
    )


def is_total(last: Batch, head: Batch, sheet: Sheet, variables: Declared, adds_up: bool) -> bool:
    """For a last row that may be one. `adds_up`: its frequency is the sum of all the others."""
    row = last.row(0, range(len(sheet.header)))
    above = head.take(head.lines != last.lines[0])

    def is_new(column: int) -> bool:
        return row[column] not in distinct(above.column(column))[0]

    marked = [column for column, word in enumerate(row) if is_total_word(word)]
    if not marked and adds_up:
        message = (
            "this row has no levels, and its frequency is the sum of the others. Delete it if it "
            "is a total, or write NA in its cells if they are missing."
        )
        raise sheet.error(last.lines[0], message)
    # "Total" may be an ordinary value, as of the extent of an operation.
    if not marked or not all(map(is_new, marked)):
        return False
    is_no_level = [not row[column] or is_new(column) for column in variables]
    if any(column in variables for column in marked):
        # With levels beside it, it is a subtotal or a level, and the user will be asked.
        return all(is_no_level) and (len(variables) > 1 or adds_up)
    return adds_up or (any(is_no_level) and not any(row[: marked[0]]))


def refuse_subtotals(
    head: Batch, sheet: Sheet, variables: Declared, unused: list[int], mass: Column | None
) -> None:
    """Refuses rows of totals that an unused column marks. Among units, only the first can."""
    for column in unused if mass else {0} - variables.keys():
        words, codes = distinct(head.column(column))
        marked = np.array([is_total_word(word) for word in words])[codes]
        if not marked.any():
            continue
        row = int(np.argmax(marked))
        if mass:
            values = np.nan_to_num(mass.with_rounding(head)[0])
            is_margin = bool(np.isclose(values[marked].sum(), values[~marked].sum()))
        else:
            is_margin = all(looks_numeric(word) or is_total_word(word) for word in words if word)
        if is_margin or not any(head.row(row, variables)):
            message = (
                f"this row, marked {shown(words[codes[row]])}, looks like a total of other rows, "
                "which would be counted twice. Delete such rows, or that column if they are data."
            )
            raise sheet.error(head.lines[row], message)
