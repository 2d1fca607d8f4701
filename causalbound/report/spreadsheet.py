"""A batch as CSV: one row a query, one column a field of the JSON."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from causalbound.report.escape import visible
from causalbound.results import records

# How every such file begins.
OPENING = ",".join(records.FIRST_COLUMNS)


def document(results: Sequence[dict[str, Any]]) -> str:
    rows = [row for result in results for row in records.rows(result)]
    columns = records.columns(rows)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """The value, after an apostrophe if a spreadsheet would otherwise run it as a formula."""
    if not isinstance(value, str):
        return value
    text = visible(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
