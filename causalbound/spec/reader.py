"""Reading a whole spec: the graph, then the data, which settle the levels, then the expressions."""

import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

from causalbound.errors import CausalboundError, InvalidError
from causalbound.problem.problem import Problem, Scenario
from causalbound.spec.data.distribution import distribution, of_every_variable
from causalbound.spec.data.tables import Draft, Levels
from causalbound.spec.document import MAX_SPEC_CHARACTERS, Document, from_mapping, from_yaml
from causalbound.spec.files import Bundle, Files, decoded, open_regular
from causalbound.spec.graph import read_drawing, read_graph
from causalbound.spec.language.scope import Names
from causalbound.spec.language.sentences import Resolver, expectation
from causalbound.spec.language.syntax import Sentence, is_probability, parse
from causalbound.spec.levels import MAX_LEVELS, Scale, declare
from causalbound.spec.schema import DataKeys, Range, Spec, validate
from causalbound.spec.sightings import Sightings
from causalbound.spec.words import listed, shown, suggestion, tidy

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Bundle


def read(source: Source, *, parameters: Mapping[str, float] | None = None) -> Problem:
    """The problem that a spec states. `parameters` override the spec's own."""
    document, files = _load(source)
    spec = validate(document)
    drawing = read_drawing(spec, document)
    covariates = tuple(dict.fromkeys(map(tidy, spec.covariates)))
    randomized = tuple(dict.fromkeys(map(tidy, spec.randomized)))
    graph = read_graph(drawing, covariates, randomized, document)
    values = _parameters(spec, parameters or {}, document)
    names = Names(graph.parents, drawing.latent, covariates, values)
    for name in values.keys() & graph.parents.keys():
        message = f"{shown(name)} is both a parameter and a variable. Rename the parameter."
        raise InvalidError(message, document.where("parameters", name))

    # Everything is parsed before data are read, so that a typo is reported at once.
    queries = spec.query if isinstance(spec.query, dict) else {"query": spec.query}
    asked = {name: parse(text, document.where("query", name)) for name, text in queries.items()}
    assumed = _parsed(spec.assume, document, "assume")
    scenarios = {
        name: _parsed(it, document, "scenarios", name) for name, it in spec.scenarios.items()
    }
    information = list(_information(spec, names, document))
    stated = [item for item in information if isinstance(item, Sentence)]
    drafts = [item for item in information if isinstance(item, Draft)]
    named = _words([*asked.values(), *assumed, *stated, *chain(*scenarios.values())])

    levels = _levels(spec, names, named, document)
    if drafts:
        # Levels for a node that nothing measures, declares or names would be an assumption.
        measured = {slot.variable for draft in drafts for slot in draft.distribution.slots}
        in_tables = _words(draft.distribution.sentence for draft in drafts)
        graph = graph.project({*measured, *map(tidy, spec.variables), *named, *in_tables})
        covariates = tuple(name for name in covariates if name in graph.parents)
        names = replace(names, variables=graph.parents, covariates=covariates)
    drafts = [draft.counted(levels, files, values) for draft in drafts]
    scales = _scales(levels, drafts, names)

    resolver = Resolver(names, scales)
    tables = [draft.table(levels, resolver.scope(draft.distribution.sentence)) for draft in drafts]
    if unmeasured := [name for name in levels if name not in scales]:
        note = f"in no table, and so taken as latent: {listed(unmeasured)}"
        tables[0] = replace(tables[0], notes=(*tables[0].notes, note))
    for sentence in stated:
        resolver.fact(sentence, may_be_event=False)
    for sentence in assumed:
        resolver.fact(sentence, may_be_event=True)
    for name, sentence in asked.items():
        resolver.query(name, sentence)
    return Problem(
        graph=graph,
        variables={name: scale.variable for name, scale in scales.items()},
        queries=tuple(resolver.queries.values()),
        tables=tuple(tables),
        statements=tuple(resolver.statements),
        assumptions=tuple(resolver.assumptions),
        parameters=values,
        model=spec.model,
        expectations=tuple(
            expectation(
                text, _answers(resolver.queries, scenarios), document.where("expect", index)
            )
            for index, text in enumerate(spec.expect)
        ),
        covariates=covariates,
        randomized=tuple(name for name in randomized if name in scales),
        scenarios=tuple(_scenario(name, lines, resolver) for name, lines in scenarios.items()),
        name=spec.name,
        source=document.name,
    )


def bundle(path: str | os.PathLike[str]) -> Bundle:
    """A spec with the files that it names. Its faults are left for `read` to report."""
    contents: dict[str, bytes | OSError] = {}

    def pack(name: str) -> None:
        try:
            with open_regular(name) as stream:
                contents[name] = stream.read()
        except OSError as error:
            contents[name] = error

    packed = Bundle(os.fspath(path), contents)
    pack(packed.path)
    with suppress(CausalboundError):
        document, files = _load(packed)
        spec = validate(document)
        for data in (spec.data, *(getattr(item, "data", None) for item in spec.information)):
            if isinstance(data, str):
                pack(files.path(data))
    return packed


def _load(source: Source) -> tuple[Document, Files]:
    if isinstance(source, Mapping):
        return from_mapping(source), Files()
    path = source.path if isinstance(source, Bundle) else os.fspath(source)
    files = Files(os.path.dirname(path), source if isinstance(source, Bundle) else None)
    with files.open(path) as stream, decoded(stream) as text:
        return from_yaml(text.read(MAX_SPEC_CHARACTERS + 1), path), files


def _parameters(spec: Spec, overrides: Mapping[str, float], document: Document) -> dict[str, float]:
    for name, value in overrides.items():
        if name not in spec.parameters:
            mend = suggestion(name, spec.parameters, "parameters")
            message = f"cannot set {shown(name)}, which is not under 'parameters'. {mend}"
            raise InvalidError(message, document.where("parameters"))
        if not math.isfinite(value):
            message = f"cannot set {shown(name)} to {value}. Give a finite number."
            raise InvalidError(message, document.where("parameters", name))
    return {name: float(value) for name, value in {**spec.parameters, **overrides}.items()}


def _parsed(lines: Iterable[str], document: Document, *path: str) -> list[Sentence]:
    return [parse(text, document.where(*path, index)) for index, text in enumerate(lines)]


def _words(sentences: Iterable[Sentence]) -> set[str]:
    """Every name in some expressions, be it of a variable, a level or a function."""
    words = set()
    stack = [node for it in sentences for node in (it.root, *(over for _, over in it.ranges))]
    while stack:
        node = stack.pop()
        words.add(node.word)
        stack += [*node.parts, *node.given, *(over for _, over in node.ranges)]
    return words


def _levels(spec: Spec, names: Names, named: Collection[str], document: Document) -> Levels:
    """The declared scale of each variable, or the sightings in which its values will gather."""
    levels: dict[str, Scale | Sightings] = {
        name: Sightings(name, document.where("graph"), name in names.covariates, name in named)
        for name in names.variables
    }
    room = MAX_LEVELS
    for key, declared in spec.variables.items():
        name, where = tidy(key), document.where("variables", key)
        if name not in levels:
            raise InvalidError(names.not_a_variable(name), where)
        if isinstance(declared, Range):
            levels[name] = Sightings(name, where, is_numeric=True, limits=declared.range)
        elif isinstance(declared, str):
            is_numeric = declared == "numeric"
            levels[name] = Sightings(name, where, is_nominal=not is_numeric, is_numeric=is_numeric)
        else:
            levels[name] = scale = declare(name, declared, room, where)
            room -= scale.variable.size
    return levels


def _scales(levels: Levels, drafts: Iterable[Draft], names: Names) -> dict[str, Scale]:
    """The final scale of each variable, once all tables are read."""
    scales = {
        name: source if isinstance(source := levels[name], Scale) else source.scale
        for name in names.variables
    }
    for name in {name for draft in drafts for name in draft.indicators(names.covariates)}:
        if not scales[name].variable.numeric:
            scales[name] = scales[name].with_level_for_missing()
    return scales


def _scenario(name: str, lines: Iterable[Sentence], base: Resolver) -> Scenario:
    resolver = Resolver(base.names, base.scales)
    for sentence in lines:
        resolver.fact(sentence, may_be_event=True)
    return Scenario(name, tuple(resolver.statements), tuple(resolver.assumptions))


def _answers(queries: Collection[str], scenarios: Collection[str]) -> list[str]:
    """The names under which the queries are answered."""
    return [f"{query}[{name}]" for query in queries for name in scenarios] or list(queries)


def _information(spec: Spec, names: Names, document: Document) -> Iterator[Draft | Sentence]:
    """Each table and statement."""

    def draft(keys: DataKeys, sentence: Sentence | None, *path: str | int) -> Draft:
        where = document.where(*path or ["data"])
        form = distribution(sentence, names) if sentence else of_every_variable(names, where)
        return Draft(form, keys, where, partial(document.where, *path))

    _check_keys_have_data(spec, document)
    if spec.data is not None:
        yield draft(spec, None)
    for index, item in enumerate(spec.information):
        path = "information", index
        if isinstance(item, str):
            sentence = parse(item, document.where(*path))
            yield draft(DataKeys(), sentence, *path) if is_probability(sentence.root) else sentence
        else:
            _check_keys_have_data(item, document, *path)
            where = document.where(*path, "distribution")
            yield draft(item, parse(item.distribution, where) if item.distribution else None, *path)


def _check_keys_have_data(keys: DataKeys, document: Document, *path: str | int) -> None:
    if keys.data is None and (extra := sorted(keys.model_fields_set & {*DataKeys.model_fields})):
        message = f"there is '{extra[0]}' but no 'data' beside it. Put it with its table's 'data'."
        raise InvalidError(message, document.where(*path, extra[0]))
