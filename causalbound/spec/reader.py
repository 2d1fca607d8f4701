"""Reading a whole spec: the graph, then the data, which settle the levels, then the expressions."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, TypeAlias

from causalbound.errors import CausalboundError, InvalidError
from causalbound.problem.problem import Problem, Scenario
from causalbound.problem.table import Table
from causalbound.spec.data import slices
from causalbound.spec.data.tables import Draft, Levels
from causalbound.spec.document import MAX_SPEC_CHARACTERS, Document, from_mapping, from_yaml
from causalbound.spec.files import Bundle, Files, decoded, open_regular
from causalbound.spec.graph import read_drawing, read_graph
from causalbound.spec.information import (
    given_selection,
    names_in,
    names_in_tables,
    read_information,
)
from causalbound.spec.language.scope import SpecNames
from causalbound.spec.language.sentences import Resolver, expectation
from causalbound.spec.language.syntax import Sentence, parse
from causalbound.spec.schema import Spec, validate
from causalbound.spec.variables import declared_levels, final_scales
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
    names = SpecNames(graph.parents, drawing.latent, covariates, values)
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
    drafts, stated = read_information(spec, names, drawing.selected, document)
    named = names_in([*asked.values(), *assumed, *stated, *chain(*scenarios.values())])

    levels = declared_levels(spec, names, named, document)
    if drafts:
        drafts = given_selection(drafts, drawing.selected, levels)
        # Levels for a node that nothing measures, declares or names would be an assumption.
        graph = graph.project({*names_in_tables(drafts), *map(tidy, spec.variables), *named})
        names = replace(names, variables=graph.parents)
    drafts = [draft.counted(levels, files, values) for draft in drafts]
    drafts += [it.counted(levels, files, values) for it in map(slices.margin, drafts[:]) if it]

    resolver = Resolver(names, final_scales(levels, drafts, names))
    tables = _tables(drafts, levels, resolver)
    for sentence in stated:
        resolver.fact(sentence, may_be_event=False)
    for sentence in assumed:
        resolver.fact(sentence, may_be_event=True)
    for name, sentence in asked.items():
        resolver.query(name, sentence)
    answers = [f"{query}[{name}]" for query in resolver.queries for name in scenarios]
    filters = [parse(it.keys.where, it.place("where")) for it in drafts if it.keys.where]
    problem = Problem(
        graph=graph,
        variables={name: scale.variable for name, scale in resolver.scales.items()},
        queries=tuple(resolver.queries.values()),
        tables=tuple(tables),
        statements=tuple(resolver.statements),
        assumptions=tuple(resolver.assumptions),
        parameters=values,
        model=spec.model,
        expectations=tuple(
            expectation(text, answers or list(resolver.queries), document.where("expect", index))
            for index, text in enumerate(spec.expect)
        ),
        covariates=tuple(name for name in covariates if name in graph.parents),
        randomized=tuple(name for name in randomized if name in graph.parents),
        scenarios=tuple(_scenario(name, lines, resolver) for name, lines in scenarios.items()),
        row_parameters=frozenset(values).intersection(names_in(filters)),
        name=spec.name,
        source=document.name,
    )
    _check_strata_are_measured(problem, covariates)
    return problem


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


def _scenario(name: str, lines: Iterable[Sentence], base: Resolver) -> Scenario:
    resolver = Resolver(base.names, base.scales)
    for sentence in lines:
        resolver.fact(sentence, may_be_event=True)
    return Scenario(name, tuple(resolver.statements), tuple(resolver.assumptions))


def _tables(drafts: Iterable[Draft], levels: Levels, resolver: Resolver) -> list[Table]:
    """The finished tables. What a slice says besides goes among the resolver's statements."""
    tables = []
    for draft in drafts:
        tables.append(draft.table(levels, resolver.scope(draft.distribution.sentence)))
        resolver.statements += slices.totals(draft, tables[-1])
    if unmeasured := [name for name in levels if name not in resolver.scales]:
        note = f"in no table, and so taken as latent: {listed(unmeasured)}"
        tables[0] = replace(tables[0], notes=(*tables[0].notes, note))
    return tables


def _check_strata_are_measured(problem: Problem, covariates: Iterable[str]) -> None:
    """What holds within the strata of all covariates need not hold within those of some."""
    lost = [name for name in covariates if name not in problem.covariates]
    for statement in chain(problem.statements, *(it.statements for it in problem.scenarios)):
        if lost and statement.per_stratum:
            message = (
                f"{shown(statement.text)} holds within the strata of the covariates, but no table "
                f"has {listed(lost)}. Add the data, or declare the levels."
            )
            raise InvalidError(message, statement.where)
