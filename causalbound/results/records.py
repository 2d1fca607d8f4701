"""Results as plain data: nested for the JSON, and flat for a CSV, a data frame or a notebook."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

FIRST_COLUMNS = ("spec", "spec_status", "name", "query", "status", "message")
# Fields of a spec that are not repeated in the rows of its queries.
_NOT_REPEATED = ("name", "queries", "inputs", "scenarios", "checks")
# Columns that say nothing of the answers, or that a notebook has no room for.
_NOT_IN_NOTEBOOK = (
    *("spec", "spec_status", "scenario", "no_effect", "method", "columns", "interrupted"),
    *("fit.fitted", "fit.complete", "explain.", "compare."),
)


def nested(value: Any, number: Callable[[float], Any] = lambda same: same) -> Any:
    """The value as lists, dicts and scalars, with `number` applied to each number."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int | float):
        return number(value)
    if isinstance(value, tuple | list):
        return [nested(item, number) for item in value]
    if isinstance(value, Mapping):
        return {str(key): nested(item, number) for key, item in value.items()}
    if is_dataclass(value):
        names = (field.name for field in fields(value) if field.metadata.get("json", True))
        return {name: nested(getattr(value, name), number) for name in names}
    return nested(value.tolist(), number)  # One of numpy's scalars or arrays.


def rows(result: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for each query of a nested result, or one for a spec that has none, without nulls."""
    shared = {key: value for key, value in result.items() if key not in _NOT_REPEATED}
    details = {scenario["name"]: scenario["details"] for scenario in result["scenarios"]}
    sizes = [study["n"] for study in (result["inputs"] or {}).get("studies", ()) if study["n"]]
    has_own_messages = any(query["message"] for query in result["queries"])
    for query in result["queries"] or [{}]:
        row = {**shared, **details.get(query.get("scenario"), {}), **query}
        row["message"] = query.get("message") if has_own_messages else result["message"]
        yield dict(_cells({**row, "spec_status": result["status"], "n": sum(sizes) or None}))


def columns(table: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys([*FIRST_COLUMNS, *(column for row in table for column in row)]))


def notebook_view(result: dict[str, Any]) -> str:
    """HTML for a nested result: its answers' main columns, and then what they assume."""
    from html import escape

    def cell(value: Any) -> str:
        text = f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)
        return escape(text).replace("\n", "<br>")

    table = list(rows(result))
    shown = [
        name
        for name in columns(table)
        if not name.startswith(_NOT_IN_NOTEBOOK)
        and not any(step.isdecimal() for step in name.split("."))
        and any(row.get(name) is not None for row in table)
    ]
    lines = [f"<tr>{''.join(f'<th>{cell(name)}</th>' for name in shown)}</tr>"]
    lines += [f"<tr>{''.join(f'<td>{cell(r.get(n))}</td>' for n in shown)}</tr>" for r in table]
    assumed = {"Assumes": (result["inputs"] or {}).get("assumptions")}
    assumed |= {f"Under {each['name']}": each["assumptions"] for each in result["scenarios"]}
    notes = [f"{label}: {'; '.join(texts)}" for label, texts in assumed.items() if texts]
    # These classes keep a notebook from reading the text between dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<table><caption>{cell(result['name'])}</caption>{''.join(lines)}</table>"
        f"{''.join(f'<p>{cell(note)}</p>' for note in notes)}</div>"
    )


def _cells(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The scalars under the dotted names that `expect` uses. A list of texts is one cell."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "\n".join(value) or None
    if isinstance(value, list | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cells(item, f"{path}.{key}" if path else str(key))
    elif value is not None:
        yield path, value
