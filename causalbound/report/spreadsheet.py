"""A batch as CSV: one row a query, one column a field of the JSON."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from causalbound.report.escape import visible

FIRST_COLUMNS = ("spec", "spec_status", "name", "query", "status", "message")
# How every such file begins.
OPENING = ",".join(FIRST_COLUMNS)
# Fields of a spec that are not repeated in the rows of its queries.
LEFT_OUT = ("name", "queries", "inputs", "scenarios", "checks")


def document(results: Sequence[dict[str, Any]]) -> str:
    rows = [dict(_cells(row)) for result in results for row in _rows(result)]
    columns = dict.fromkeys([*FIRST_COLUMNS, *(column for row in rows for column in row)])
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _rows(result: dict[str, Any]) -> Iterator[dict[str, Any]]:
    shared = {key: value for key, value in result.items() if key not in LEFT_OUT}
    for query in result["queries"] or [{}]:
        message = query.get("message") or result["message"]
        yield {**shared, **query, "spec_status": result["status"], "message": message}


def _cells(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Nested fields get the dotted names that `expect` uses. A list of texts is one cell."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "\n".join(value) or None
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cells(item, f"{path}.{key}" if path else str(key))
    elif value is not None:
        yield path, value


def _inert(value: Any) -> Any:
    """The value, after an apostrophe if a spreadsheet would otherwise run it as a formula."""
    if not isinstance(value, str):
        return value
    text = visible(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
