"""The tables and statements of a spec, before any data are read."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from causalbound.errors import InvalidError
from causalbound.spec.data.distribution import distribution, joint_distribution
from causalbound.spec.data.tables import Draft, Levels
from causalbound.spec.document import Document
from causalbound.spec.language.scope import SpecNames
from causalbound.spec.language.syntax import Sentence, descendants, is_probability, parse
from causalbound.spec.levels import Scale
from causalbound.spec.schema import DataKeys, Spec


def read_information(
    spec: Spec, names: SpecNames, selected: Collection[str], document: Document
) -> tuple[list[Draft], list[Sentence]]:
    """The tables and the statements. A table without a `distribution` lacks `selected` nodes."""
    drafts, statements = [], []
    for keys, sentence, path in _items(spec, document):
        where = document.where(*path or ["data"])
        if sentence is None:
            form = joint_distribution((it for it in names.variables if it not in selected), where)
        elif keys is None and not is_probability(sentence.root):
            statements.append(sentence)
            continue
        else:
            form = distribution(sentence, names)
        drafts.append(Draft(form, keys or DataKeys(), where, partial(document.where, *path)))
    return drafts, statements


def _items(
    spec: Spec, document: Document
) -> Iterator[tuple[DataKeys | None, Sentence | None, tuple[str | int, ...]]]:
    """The keys, the expression and the path of `data` and of each item of `information`."""
    _check_keys_have_data(spec, document)
    if spec.data is not None:
        yield spec, None, ()
    for index, item in enumerate(spec.information):
        path = "information", index
        if isinstance(item, str):
            yield None, parse(item, document.where(*path)), path
        else:
            _check_keys_have_data(item, document, *path)
            where = document.where(*path, "distribution")
            yield item, parse(item.distribution, where) if item.distribution else None, path


def _check_keys_have_data(keys: DataKeys, document: Document, *path: str | int) -> None:
    if keys.data is None and (extra := sorted(keys.model_fields_set & {*DataKeys.model_fields})):
        message = f"there is '{extra[0]}' but no 'data' beside it. Put it with its table's 'data'."
        raise InvalidError(message, document.where(*path, extra[0]))


def given_selection(drafts: list[Draft], selected: Collection[str], levels: Levels) -> list[Draft]:
    """The tables, given the highest level of each selected node that none of them names."""
    for name in sorted(set(selected) - names_in_tables(drafts), reverse=True):
        scale = levels[name]
        label = scale.variable.labels[-1] if isinstance(scale, Scale) else "1"
        drafts = [replace(it, distribution=it.distribution.selected(name, label)) for it in drafts]
    return drafts


def names_in_tables(drafts: Collection[Draft]) -> set[str]:
    """The variables that some table has as a column, or sets inside a term."""
    measured = {slot.variable for draft in drafts for slot in draft.distribution.slots}
    return measured | names_in(draft.distribution.sentence for draft in drafts)


def names_in(sentences: Iterable[Sentence]) -> set[str]:
    """The words of some expressions that could name a variable, which P(...) and E[...] do not."""
    words = set()
    for sentence in sentences:
        words |= {over.word for _, over in sentence.ranges}
        for node in descendants(sentence.root):
            words |= {over.word for _, over in node.ranges}
            if node.kind != "mean" and not is_probability(node):
                words.add(node.word)
    return words
