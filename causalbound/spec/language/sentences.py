"""Whole lines of a spec: queries, statements, assumptions and expectations."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise
from typing import Literal, cast

from causalbound.errors import InvalidError, Location, TooLargeError
from causalbound.problem.expression import Quantile, Relation, walk
from causalbound.problem.problem import Assumption, Expectation, Query, Statement
from causalbound.spec.language.assumptions import ASSUMPTIONS, assumption
from causalbound.spec.language.copies import cell_by_cell, copies, within_strata
from causalbound.spec.language.events import event
from causalbound.spec.language.quantities import FUNCTIONS, TRANSFORMS, quantity, spelling
from causalbound.spec.language.scope import Scope, SpecNames
from causalbound.spec.language.syntax import MAX_TOKENS, SYNONYMS, Phrase, Sentence
from causalbound.spec.levels import Scale
from causalbound.spec.words import MINUS, SIGNED_NUMBER, shown, suggestion, tidy

EXPECTATION = re.compile(rf"(.*[^<>!= ]) ?(<=|>=|!=|==|[=<>≤≥≠]) ?({SIGNED_NUMBER.pattern})")
FIELD = re.compile(r"\w+(\.\w+)*")


@dataclass
class Resolver:
    """Gathers what the lines of a spec say."""

    names: SpecNames
    scales: Mapping[str, Scale]
    queries: dict[str, Query] = field(default_factory=dict)
    statements: list[Statement] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    size: int = 0

    def scope(self, sentence: Sentence) -> Scope:
        return Scope(sentence, self.names, self.scales)

    def copies(self, sentence: Sentence) -> Iterator[tuple[str, Scope]]:
        """The copies of a line, which count towards the limit on all lines together."""
        scope = self.scope(sentence)
        indices = scope.ranges(sentence.ranges)
        self.size += sentence.size * math.prod(
            self.scales[index.variable].variable.size for index in indices
        )
        if self.size > MAX_TOKENS:
            message = f"with 'for' written out, expressions may have {MAX_TOKENS:,} words in all."
            raise TooLargeError(message, sentence.where)
        return copies(indices, scope)

    def query(self, name: str, sentence: Sentence) -> None:
        cells = cell_by_cell(sentence)
        transform, root = _transform((cells or sentence).root)
        for suffix, scope in self.copies(cells or sentence):
            full = name + suffix
            if full in self.queries:
                message = f"two queries are named {shown(full)}. Rename one."
                raise InvalidError(message, sentence.where)
            # The cells of one distribution share its text, which is how they are known as one.
            text = sentence.text if cells else _text(sentence, suffix)
            self.queries[full] = Query(full, text, sentence.where, quantity(root, scope), transform)

    def fact(self, sentence: Sentence, may_be_event: bool) -> None:
        """Takes in a line of `information`, or of `assume`. All its copies have its text."""
        stratified = within_strata(sentence, self.names.covariates)
        root = (stratified or sentence).root
        for _, scope in self.copies(stratified or sentence):
            found: Sequence[Statement | Assumption]
            if may_be_event and root.kind == "call" and root.word in ASSUMPTIONS:
                found = assumption(root, scope)
            elif root.kind == "call" and root.word not in (*self.scales, *FUNCTIONS):
                raise sentence.error(root, _not_an_assumption(root.word))
            elif not _is_event(root, scope, may_be_event):
                found = [
                    replace(
                        said, per_stratum=bool(stratified), may_be_vacuous=bool(sentence.ranges)
                    )
                    for said in _statements(root, scope)
                ]
            elif may_be_event:
                found = [Assumption(sentence.text, sentence.where, event(root, scope))]
            else:
                message = "an event that holds for every unit goes under 'assume'. Or write P(...)."
                raise sentence.error(root, message)
            self.statements += (each for each in found if isinstance(each, Statement))
            self.assumptions += (each for each in found if isinstance(each, Assumption))


def _transform(root: Phrase) -> tuple[Literal["log", "exp"] | None, Phrase]:
    """The function that is applied to a whole query, if any, and what it is applied to."""
    is_call = root.kind == "call" and len(root.parts) == 1 and not root.given
    # A setting inside shows that the name is a variable's.
    if is_call and root.word in TRANSFORMS and root.parts[0].kind != "compare":
        return cast(Literal["log", "exp"], root.word), root.parts[0]
    return None, root


def _not_an_assumption(word: str) -> str:
    if word in ASSUMPTIONS:
        return f"{word} goes under 'assume'."
    return f"{shown(word)} is not a named assumption. {spelling(word, [*ASSUMPTIONS])}"


def _is_event(root: Phrase, scope: Scope, may_be_event: bool) -> bool:
    """Whether a line is about every unit, and not about probabilities and means."""
    operands, stack = [], [root]
    while stack:
        node = stack.pop()
        if node.kind in ("name", "call", "mean", "sum"):
            operands.append(node)
        else:
            stack += node.parts
    functions = [
        n for n in operands if n.kind != "name" and (n.kind == "sum" or n.word in FUNCTIONS)
    ]
    if not functions:
        return any(node.word not in scope.names.parameters for node in operands)
    if not may_be_event or any(node.word not in scope.scales for node in functions):
        return False
    # A variable is called P, PS or the like, so both readings are tried.
    if not _succeeds(lambda: event(root, scope)):
        return False
    if _succeeds(lambda: _statements(root, scope)):
        message = f"{functions[0].word} could be the variable or the function. Rename the variable."
        raise scope.error(root, message)
    return True


def _succeeds(reading: Callable[[], object]) -> bool:
    try:
        reading()
    except InvalidError:
        return False
    return True


def _text(sentence: Sentence, suffix: str) -> str:
    if not suffix:
        return sentence.text
    return f"{sentence.text[: sentence.text.rindex('for ', sentence.root.end)].strip()} {suffix}"


def _statements(node: Phrase, scope: Scope) -> list[Statement]:
    if node.kind == "and":
        return [found for part in node.parts for found in _statements(part, scope)]
    if node.kind != "compare" or not set(node.signs) <= {"=", "<=", ">="}:
        message = "a statement is two quantities with =, <= or >= between, as in P(Y = 1) <= 0.1."
        raise scope.error(node, message)
    sides = [quantity(part, scope) for part in node.parts]
    if any(isinstance(part, Quantile) for side in sides for part in walk(side)):
        message = "only a query takes a quantile. Write a probability, as in P(Y <= 3) >= 0.5."
        raise scope.error(node, message)
    text, where = scope.sentence.text, scope.sentence.where
    return [
        Statement(text, where, left, cast(Literal["=", "<=", ">="], sign), right)
        for (left, right), sign in zip(pairwise(sides), node.signs, strict=True)
    ]


def expectation(text: str, queries: Sequence[str], where: Location) -> Expectation:
    text = tidy(text)
    match = EXPECTATION.fullmatch(text.replace(MINUS, "-"))
    if match is None or "." not in match[1] or re.search(r"[eE][-+]?\d{16}", match[3]):
        message = f"{shown(text)} is not a check. Write NAME.FIELD, a relation and a number"
        raise InvalidError(f"{message}, as in '{queries[0]}.lower > 0'.", where)
    path = match[1].replace(" ", "")
    # Both names and fields may hold dots, so the longest name that fits is taken.
    for name in sorted(queries, key=len, reverse=True):
        rest = path.removeprefix(name.replace(" ", "") + ".")
        if rest != path and FIELD.fullmatch(rest):
            relation = cast(Relation, SYNONYMS.get(match[2], match[2]))
            return Expectation(text, where, name, rest, relation, Decimal(match[3]))
    name = match[1].rpartition(".")[0]
    message = f"no query is named {shown(name)}. {suggestion(name, queries, 'queries')}"
    raise InvalidError(message, where)
