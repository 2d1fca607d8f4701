"""YAML as nested text, with the line of every part.

Scalars are never converted, so `yes`, `on` and `01` stay the text they are.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.spec.words import as_text, shown

MAX_SPEC_CHARACTERS = 4_000_000
MAX_YAML_DEPTH = 20
# Counted with aliases expanded.
MAX_YAML_VALUES = 1_000_000

Path = tuple[str | int, ...]
# Only the loader's event stream is used, which does not recurse.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
TOO_DEEP = f"the spec is nested more than {MAX_YAML_DEPTH} levels deep. Flatten it."


@dataclass(frozen=True)
class Document:
    """A spec as nested mappings, lists and text, with the line of each part."""

    name: str
    content: Any
    lines: Mapping[Path, int] = field(default_factory=dict)

    def where(self, *path: str | int) -> Location:
        """The place of a part, or of the nearest part that holds it."""
        while path and path not in self.lines:
            path = path[:-1]
        return Location(self.name, self.lines.get(path))


def from_mapping(source: Mapping[str, Any]) -> Document:
    """Python values as the text that YAML would have given. Data are left as they are."""

    def convert(value: Any, path: Path) -> Any:
        if len(path) > MAX_YAML_DEPTH:
            raise InvalidError(TOO_DEEP, Location("<spec>"))
        is_data = path[-1:] == ("data",) and (len(path) == 1 or path[0] == "information")
        if is_data and value is not None:
            return value
        if isinstance(value, Mapping):
            return {as_text(key): convert(item, (*path, key)) for key, item in value.items()}
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            return [convert(item, (*path, index)) for index, item in enumerate(value)]
        return as_text(value)

    return Document("<spec>", convert(source, ()))


def from_yaml(text: str, name: str) -> Document:
    """The document that a YAML text holds. `name` is its file."""
    if len(text) > MAX_SPEC_CHARACTERS:
        message = f"a spec may have {MAX_SPEC_CHARACTERS:,} characters. Move its data to a file."
        raise TooLargeError(message, Location(name))
    # Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
    text = text.replace("\xa0", " ")
    builder = _Builder(yaml.parse(text, LOADER), name)
    try:
        content = builder.document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, name) from None
    except yaml.YAMLError:
        raise InvalidError("this is not a text file. A spec is YAML.", Location(name)) from None
    return Document(name, content, builder.lines)


def _syntax_error(error: yaml.MarkedYAMLError, text: str, name: str) -> InvalidError:
    # An unclosed bracket or quote is noticed late, so its start is the place to show.
    unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
    mark = error.context_mark if unclosed else error.problem_mark
    index = mark.line if mark else 0
    line = "".join(text.split("\n")[index : index + 1])
    mend = "Check the indentation, and put quotes round text that holds ': ' or ' #'."
    if "\t" in line:
        mend = "Indent with spaces, not tabs."
    elif any(character in line for character in "{[\"'"):
        mend = (
            "Close every bracket, and put single quotes round a whole graph or expression that "
            "starts with a bracket or a quote, or stands inside brackets: '{A B} -> Y'."
        )
    message = f"{shown(line.strip())} is not valid YAML ({error.problem}). {mend}"
    return InvalidError(message, Location(name, index + 1))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Builds a document from the events of the YAML parser, within the limits on its size."""

    def __init__(self, events: Iterator[Any], name: str) -> None:
        self.events = events
        self.name = name
        self.lines: dict[Path, int] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def at(self, event: Any) -> Location:
        return Location(self.name, _line(event))

    def document(self) -> Any:
        content = ""
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if not content:
                    content = self.value(event, (), in_flow=False)
                elif getattr(event, "value", None) != "":
                    message = "a second YAML document starts here. Keep one spec in each file."
                    raise InvalidError(message, self.at(event))
        return content

    def value(self, event: Any, path: Path, in_flow: bool) -> Any:
        before = self.size
        self.size += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event, in_flow)
            self.size += len(value) // 8
            if event.style == "|":
                self.lines[path] = _line(event) + 1
        elif isinstance(event, yaml.AliasEvent):
            return self.alias(event)
        elif len(path) >= MAX_YAML_DEPTH:
            raise InvalidError(TOO_DEEP, self.at(event))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(path, bool(event.flow_style))
        else:
            value = self.mapping(path, bool(event.flow_style))
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def scalar(self, event: Any, in_flow: bool) -> str:
        text: str = event.value
        if in_flow and not event.style and text.count("(") > text.count(")"):
            message = (
                f"YAML has split {shown(text)} at a comma, since it stands inside {{...}} or "
                "[...]. Put quotes round the whole expression."
            )
            raise InvalidError(message, self.at(event))
        return text

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            message = f"*{event.anchor} names no anchor. Put quotes round text that starts with *."
            raise InvalidError(message, self.at(event))
        value, size = self.anchors[event.anchor]
        self.size += size
        if self.size > MAX_YAML_VALUES:
            message = f"aliases expand the spec to over {MAX_YAML_VALUES:,} values. Use fewer."
            raise TooLargeError(message, self.at(event))
        return value

    def sequence(self, path: Path, in_flow: bool) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            inner = (*path, len(items))
            self.lines[inner] = _line(event)
            items.append(self.value(event, inner, in_flow))
        return items

    def mapping(self, path: Path, in_flow: bool) -> dict[str, Any]:
        items: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise InvalidError("a key must be text. Put quotes round it.", self.at(event))
            key = self.scalar(event, in_flow).strip()
            inner = (*path, key)
            if key in items:
                message = (
                    f"the key {shown(key)} is repeated (first on line {self.lines[inner]}). "
                    "Keep one, and put everything under it."
                )
                raise InvalidError(message, self.at(event))
            self.lines[inner] = _line(event)
            items[key] = self.value(next(self.events), inner, in_flow)
        return items
