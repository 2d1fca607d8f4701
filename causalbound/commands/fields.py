"""The numeric fields of answers, by their dotted paths in the JSON, read from the dataclasses."""

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from causalbound import results
from causalbound.results.base import Answer, Result

# Stand-ins, within a path, for any position of a list and any key of a mapping.
POSITION, KEY = "0", "NAME"


def answer_type(kind: type[Result[Answer]]) -> type[Answer]:
    """`Bound`, for a class declared as `Result[Bound]`."""
    found: type[Answer] = get_args(kind.__orig_bases__[0])[0]  # type: ignore[attr-defined]
    return found


@cache
def numeric_fields(kind: type) -> tuple[str, ...]:
    return tuple(dict.fromkeys(".".join(path) for path in _paths(kind)))


def every_numeric_field() -> tuple[str, ...]:
    """The numeric fields of the answers of all commands."""
    for module in pkgutil.iter_modules(results.__path__):
        importlib.import_module(f"{results.__name__}.{module.name}")
    kinds: list[type] = [*Answer.__subclasses__()]
    return tuple(field for kind in kinds for field in numeric_fields(kind))


def is_among(path: str, fields: tuple[str, ...]) -> bool:
    steps = path.split(".")
    return any(
        len(steps) == len(pattern)
        and all(
            want in (step, KEY) or (want == POSITION and step.isdecimal())
            for step, want in zip(steps, pattern, strict=True)
        )
        for pattern in (field.split(".") for field in fields)
    )


def value_at(answer: Answer | None, path: str) -> float | None:
    """The number at the path, or None if it, or anything on the way to it, is null or absent."""
    value: Any = answer
    for step in path.split("."):
        if isinstance(value, tuple | list):
            value = {str(position): item for position, item in enumerate(value)}
        value = value.get(step) if isinstance(value, Mapping) else getattr(value, step, None)
    return value if isinstance(value, int | float) and value == value else None


def _paths(hint: Any) -> Iterator[tuple[str, ...]]:
    origin, inner = get_origin(hint), get_args(hint)
    if hint in (int, float, bool):
        yield ()
    elif origin in (Union, UnionType):
        yield from (path for option in inner for path in _paths(option))
    elif origin in (tuple, list):
        yield from ((POSITION, *path) for path in _paths(inner[0]))
    elif origin in (dict, Mapping):
        for key in get_args(inner[0]) or (KEY,):
            yield from ((key, *path) for path in _paths(inner[1]))
    elif is_dataclass(hint):
        for name, field in get_type_hints(hint).items():
            yield from ((name, *path) for path in _paths(field))
