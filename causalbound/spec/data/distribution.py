"""Which distribution a table holds: `P(outcomes | do(arms), given)`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from causalbound.errors import Location
from causalbound.problem.text import quoted
from causalbound.spec.data.header import bare
from causalbound.spec.language.scope import SpecNames, label_of
from causalbound.spec.language.syntax import Phrase, Sentence, is_probability


@dataclass(frozen=True)
class Slot:
    """One column of a table, before its levels are known."""

    # As its column is named.
    name: str
    variable: str
    term: Phrase
    # The level of a fixed condition.
    level: Phrase | None = None


@dataclass(frozen=True)
class Distribution:
    """The columns of a table, as its `distribution` names them."""

    sentence: Sentence
    arms: tuple[Slot, ...]
    given: tuple[Slot, ...]
    outcomes: tuple[Slot, ...]
    # How many of the last conditions were written before the bar, as A=1 is in P(X, A=1).
    sliced: int = 0

    @property
    def slots(self) -> tuple[Slot, ...]:
        return (*self.arms, *self.given, *self.outcomes)

    @property
    def conditions(self) -> int:
        """How many leading columns name the stratum."""
        return len(self.arms) + len(self.given)

    def selected(self, variable: str, label: str) -> "Distribution":
        """The same table among the units in which a variable has that level."""
        bar = ", " if self.conditions > self.sliced else " | "
        end = self.sentence.text.rindex(")")
        text = f"{self.sentence.text[:end]}{bar}{quoted(variable)}={quoted(label)})"
        slot = Slot(variable, variable, Phrase("name", 0, 0, variable), Phrase("name", 0, 0, label))
        return replace(self, sentence=replace(self.sentence, text=text), given=(slot, *self.given))


def joint_distribution(variables: Iterable[str], where: Location) -> Distribution:
    """The distribution of a table that states none."""
    slots = tuple(Slot(name, name, Phrase("name", 0, 0, name)) for name in variables)
    text = f"P({', '.join(quoted(slot.name) for slot in slots)})"
    return Distribution(Sentence(text, where, Phrase("call", 0, 0, "P"), (), 0), (), (), slots)


def distribution(sentence: Sentence, names: SpecNames) -> Distribution:
    """The distribution that a sentence such as `P(Y | do(X), S=1)` names."""
    root = sentence.root
    if not is_probability(root) or sentence.ranges:
        raise sentence.error(root, "a distribution is written as P(X, Y | Z) or P(Y | do(X)).")

    def slot(node: Phrase) -> Slot:
        term, level = node, None
        if node.kind == "compare":
            term, level = node.parts[:2]
            if node.signs != ("=",) or label_of(level) is None:
                message = "a table's condition is a variable or one level of it, as Z or S=1."
                raise sentence.error(node, message)
        variable = names.variable(term, sentence)
        return Slot(sentence.source(term) if term.parts else variable, variable, term, level)

    settings = [part for node in root.given if node.kind == "do" for part in node.parts]
    outcomes = tuple(slot(node) for node in root.parts if node.kind != "compare")
    if not outcomes:
        message = "a table lists variables, as P(X, Y). A statement ends with = p."
        raise sentence.error(root, message)
    fixed = [node for node in root.parts if node.kind == "compare"]
    given = tuple(slot(node) for node in (*root.given, *fixed) if node.kind != "do")
    found = Distribution(sentence, tuple(map(slot, settings)), given, outcomes, len(fixed))
    for arm in found.arms:
        if arm.term.parts:
            raise sentence.error(arm.term, "a table's do(...) holds X, for its arms, or X=1.")
    if found.arms:
        names.check_intervention([arm.variable for arm in found.arms], root, sentence)
    seen: set[str] = set()
    for one in found.slots:
        if bare(one.name) in seen:
            raise sentence.error(one.term, f"{one.name} stands twice in the table. Keep one.")
        seen.add(bare(one.name))
    return found
