"""A table's `where`: an event on the columns of its file, in their own units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import cast

import numpy as np

from causalbound.arrays import Bools, Floats
from causalbound.problem.expression import Relation
from causalbound.problem.variable import RELATIONS
from causalbound.spec.data.header import Header, bare
from causalbound.spec.data.notation import Column, is_missing
from causalbound.spec.data.sheet import HEAD_ROWS, Batch, Sheet, distinct
from causalbound.spec.language.scope import label_of
from causalbound.spec.language.syntax import Phrase, Sentence
from causalbound.spec.levels import meaning
from causalbound.spec.words import listed, number, shown

# Kleene's logic: with these truth values, "and" is the least, "or" the greatest, "not" 1 - value.
FALSE, UNKNOWN, TRUE = 0.0, 0.5, 1.0


@dataclass
class RowFilter:
    """Judges the rows of one sheet by a table's `where`."""

    sentence: Sentence
    sheet: Sheet
    header: Header
    # The table's `columns`, so that a variable's name stands for its column.
    renamed: Mapping[str, str]
    parameters: Mapping[str, float]
    columns: dict[int, Column] = field(default_factory=dict)
    # For each label in the event, the words seen in its column for as long as none matched it.
    unmatched: dict[Phrase, set[str]] = field(default_factory=dict)
    matched: set[Phrase] = field(default_factory=set)

    def truth(self, batch: Batch, node: Phrase | None = None) -> Floats:
        """Whether each row meets the event, or a part of it: TRUE, FALSE or UNKNOWN."""
        node = node or self.sentence.root
        if node.kind == "not":
            return TRUE - self.truth(batch, node.parts[0])
        if node.kind in ("and", "or"):
            values = [self.truth(batch, part) for part in node.parts]
        elif node.kind == "compare" and not self.sentence.ranges:
            links = zip(pairwise(node.parts), node.signs, strict=True)
            values = [self._compare(batch, *pair, cast(Relation, sign)) for pair, sign in links]
        else:
            message = "'where' compares columns with values, as in age >= 30 and sex = female."
            raise self.sentence.error(node, message)
        combined: Floats = np.max(values, axis=0) if node.kind == "or" else np.min(values, axis=0)
        return combined

    def check_labels(self) -> None:
        """Refuses a label that no row had: misspelt after `!=`, it would keep every row."""
        for node, words in self.unmatched.items():
            if node not in self.matched:
                message = f"no row has {shown(node.word)}. Its column has {listed(sorted(words))}."
                raise self.sentence.error(node, message)

    def _compare(self, batch: Batch, left: Phrase, right: Phrase, sign: Relation) -> Floats:
        for side in left, right:
            if label_of(side) is None:
                message = "'where' compares a column with a value. It has no arithmetic or terms."
                raise self.sentence.error(side, message)
        if self._column(batch, left) is None and self._column(batch, right) is None:
            self.header.require(self.sentence.source(left), "'where' names columns of the file.")
        for one, other in (left, right), (right, left):
            column = self._column(batch, one)
            if column and self._is_label(batch, other):
                if sign not in ("=", "!="):
                    message = (
                        f"{shown(other.word)} is no number and no column. Compare labels with = "
                        "or !=, and join several with 'or'."
                    )
                    raise self.sentence.error(other, message)
                equal = self._equals(batch, column, other)
                return equal if sign == "=" else TRUE - equal
        first, second = self._numbers(batch, left), self._numbers(batch, right)
        is_unknown: Bools = np.isnan(first + second)
        return np.where(is_unknown, UNKNOWN, RELATIONS[sign](first, second))

    def _column(self, batch: Batch, node: Phrase) -> Column | None:
        name = self.renamed.get(bare(node.word), node.word)
        if node.kind != "name" or (index := self.header.find(name)) is None:
            return None
        if index not in self.columns:
            self.columns[index] = Column.of(self.sheet, index, batch.take(slice(HEAD_ROWS)))
        return self.columns[index]

    def _is_label(self, batch: Batch, node: Phrase) -> bool:
        is_word = node.kind == "name" and node.word not in self.parameters
        return is_word and self._column(batch, node) is None

    def _numbers(self, batch: Batch, node: Phrase) -> Floats | float:
        if column := self._column(batch, node):
            return column.numbers(batch)
        if node.kind == "name":
            return self.parameters[node.word]
        if (value := number(label_of(node) or "")) is None:
            raise self.sentence.error(node, "this number is too large.")
        return value

    def _equals(self, batch: Batch, column: Column, label: Phrase) -> Floats:
        words, codes = distinct(batch.column(column.index))
        wanted = meaning(label.word)
        names = self.sheet.labels.get(column.index, {})
        spelt = [(meaning(word), names.get(meaning(word), word)) for word in words]
        hits = np.array([wanted in (key, meaning(name)) for key, name in spelt])
        if hits.any():
            self.matched.add(label)
        elif label not in self.matched:
            self.unmatched.setdefault(label, set()).update(name for _, name in spelt[:20])
        return np.where(hits, TRUE, [UNKNOWN if is_missing(w) else FALSE for w in words])[codes]
