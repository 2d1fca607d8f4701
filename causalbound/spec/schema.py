"""The keys of a spec, as pydantic models. They also give the JSON Schema for editors."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from causalbound.errors import InvalidError
from causalbound.spec.document import Document
from causalbound.spec.words import fraction, shown, suggestion

BLANK = ("", "~", "null")
INFINITIES = {"inf": math.inf, "+inf": math.inf, "-inf": -math.inf}
# An editor's YAML parser turns 1 and yes into a number and a boolean.
SCALAR = {"type": ["string", "number", "boolean"]}
ROW = {"type": "object", "additionalProperties": {"type": [*SCALAR["type"], "null"]}}


def _number(value: Any) -> float:
    if (found := fraction(value) if isinstance(value, str) else None) is None:
        raise ValueError("should be a number, such as 0.25 or 1/4")
    return found


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _none_or_more(value: Any) -> Any:
    return [] if value in BLANK else _one_or_many(value)


def _limits(value: Any) -> Any:
    """The ends of a range, or None for `observed`."""
    if value == "observed":
        return None
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError("should be two numbers, such as [0, 100] or [0, inf], or observed")
    low, high = (
        INFINITIES.get(str(end).casefold().replace(".", "")) or _number(end) for end in value
    )
    if not low < high:
        raise ValueError(
            f"runs from {low:g} to {high:g}. Write the lower end first, below the other"
        )
    return low, high


def _declaration(value: Any) -> str:
    if isinstance(value, dict) and "range" in value:
        return "<range>"
    return "<kind>" if value in ("numeric", "labels") else _shape(value)


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return "<mapping>"
    return "<list>" if isinstance(value, list) else "<text>"


Text = Annotated[str, WithJsonSchema(SCALAR)]
Real = Annotated[float, BeforeValidator(_number), WithJsonSchema({"type": ["number", "string"]})]
Texts = Annotated[list[str], BeforeValidator(_one_or_many, json_schema_input_type=str | list[str])]
Lines = Annotated[
    list[str], BeforeValidator(_none_or_more, json_schema_input_type=str | list[str] | None)
]
Reals = Annotated[
    list[Real], BeforeValidator(_one_or_many, json_schema_input_type=Real | list[Real])
]
Data = Annotated[
    Any, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": ROW}]})
]


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {
            key: item
            for key, item in value.items()
            if not (key in cls.model_fields and isinstance(item, str) and item in BLANK)
        }


class Cut(Keys):
    """Bins for a numeric column."""

    cut: Reals = Field(description="The edges, rising. A value equal to one goes below it.")
    values: list[Real] | None = Field(
        default=None, description="What each bin counts as in a mean."
    )


class Range(Keys):
    """A numeric variable with a range."""

    range: Annotated[
        tuple[float, float] | None,
        BeforeValidator(_limits, json_schema_input_type=tuple[Real, Real] | Literal["observed"]),
    ] = Field(description="The least and the greatest possible value, or observed.")


class DataKeys(Keys):
    """The keys that say how data are read. They stand in a table, or beside `data` at the top."""

    data: Data = Field(default=None, description="A file, relative to the spec, or a list of rows.")
    columns: dict[str, Text] = Field(
        default={}, description="The column of a term with another name."
    )
    count: Text | None = Field(default=None, description="The column of frequencies, or none.")
    weight: Text | None = Field(default=None, description="The column of survey weights.")
    n: Real | None = Field(
        default=None, description="The sample size behind a table of probabilities."
    )
    missing: Literal["bound", "error", "drop", "indicator"] = Field(
        default="bound", description="What to do about empty and NA cells."
    )
    where: str | None = Field(default=None, description="The rows to use, such as age >= 30.")
    cluster: Text | None = Field(
        default=None, description="The column of the groups that were sampled or assigned together."
    )


class TableKeys(DataKeys):
    """A table of data."""

    distribution: str | None = Field(default=None, description="Such as P(X, Y) or P(Y | do(X)).")


Levels = Annotated[
    Annotated[int, Field(ge=1), Tag("<text>")]
    | Annotated[list[Text], Field(min_length=1), Tag("<list>")]
    | Annotated[Literal["numeric", "labels"], Tag("<kind>")]
    | Annotated[Range, Tag("<range>")]
    | Annotated[Cut, Tag("<mapping>")],
    Discriminator(_declaration),
]
Fact = Annotated[
    Annotated[str, Tag("<text>")] | Annotated[TableKeys, Tag("<mapping>")], Discriminator(_shape)
]
Queries = Annotated[
    Annotated[str, Tag("<text>")]
    | Annotated[dict[str, str], Field(min_length=1), Tag("<mapping>")],
    Discriminator(_shape),
]


class Spec(DataKeys):
    """A causalbound spec."""

    name: Text | None = Field(default=None, description="A title for the output.")
    graph: Texts = Field(description="Edges, such as Z -> X -> Y; X <-> Y, or text from dagitty.")
    latent: Texts = Field(default=[], description="The nodes of the graph that are unobserved.")
    covariates: Texts = Field(
        default=[], description="Variables that are parents of all the others."
    )
    randomized: Texts = Field(default=[], description="Variables that no covariate affects.")
    variables: dict[str, Levels] = Field(
        default={},
        description="A number of levels, a list of them, numeric, labels, a range or a cut.",
    )
    information: list[Fact] = Field(default=[], description="Tables and statements.")
    assume: Texts = Field(default=[], description="Events that hold for every unit, or statements.")
    scenarios: dict[str, Lines] = Field(
        default={}, description="Further assumptions by name. Each query is answered under each."
    )
    parameters: dict[str, Real] = Field(
        default={}, description="Numbers that expressions can name."
    )
    query: Queries = Field(description="One expression, such as ATE(X, Y), or several by name.")
    model: Literal["graph", "joint"] = Field(
        default="graph",
        description="graph: latents are independent. joint: one latent for everything.",
    )
    expect: Texts = Field(default=[], description="Checks, such as ate.lower > 0.")


TAGS = ("<text>", "<list>", "<mapping>", "<kind>", "<range>")
EXAMPLES = {
    "graph": "graph: X -> Y; X <-> Y",
    "query": "query: ATE(X, Y)",
    "cut": "{cut: [30, 50]}",
    "range": "{range: [0, 100]}",
}
MENDS = {
    "string_type": "should be text. Put quotes round it if it holds ': ' or starts with a bracket",
    "list_type": "should be a list, with '- ' before each item",
    "dict_type": "should be a mapping, with 'name: value' on each line",
    "int_parsing": "should be a number of levels, a list such as [low, high], numeric or labels",
    "union_tag_invalid": "should be text or a mapping, not a list",
    "too_short": "should not be empty",
}


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Spec.model_json_schema()}


def validate(document: Document) -> Spec:
    """The keys of a document. Of several faults, the one most likely the cause is reported."""
    if not isinstance(document.content, dict):
        cause = "is not a mapping of keys" if document.content else "is empty"
        message = f"the spec {cause}. It needs 'graph:' and 'query:'; see `causalbound init`."
        raise InvalidError(message, document.where())
    try:
        return Spec.model_validate(document.content)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, so unknown keys come first.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path = [part for part in fault["loc"] if part not in TAGS]
    key = next(part for part in reversed(path) if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        message = _unknown_key(key, path[0] if len(path) > 1 else None)
    elif fault["type"] == "missing":
        message = f"the key {shown(key)} is missing. Add it, as in '{EXAMPLES[key]}'."
    else:
        own = fault["msg"].removeprefix("Input ").removeprefix("Value error, ")
        subject = f"an item of {shown(key)}" if isinstance(path[-1], int) else shown(key)
        got = f" (got {shown(fault['input'])})" if isinstance(fault["input"], str) else ""
        message = f"{subject}{got} {MENDS.get(fault['type'], own)}."
    raise InvalidError(message, document.where(*path))


def _unknown_key(key: str, under: str | int | None) -> str:
    known: Iterable[str] = Spec.model_fields if under is None else TableKeys.model_fields
    mend = suggestion(key, ["range", "cut", "values"] if under == "variables" else known, "keys")
    if under is None and key == "distribution":
        mend = "It belongs to a table: write 'information: [{data: FILE, distribution: ...}]'."
    elif under == "variables" and key in Cut.model_fields:
        mend = "A variable has either a range or a cut."
    elif under == "information" and "(" in key:
        mend = "A statement is written with =, as in P(Y = 1) = 0.3."
    return f"unknown key {shown(key)}. {mend}"
