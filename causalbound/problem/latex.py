"""Expressions as LaTeX for math mode, with amsmath. Names and labels stay text."""

import re
from collections.abc import Mapping
from functools import lru_cache

from causalbound.problem.expression import Arithmetic, Event, Expression, Index, Sum, operands
from causalbound.problem.text import Notation, number_text
from causalbound.problem.variable import Variable

SIGNS = {
    "!=": r"\neq", "<=": r"\leq", ">=": r"\geq", "|": r"\mid",
    "or": r"\lor", "true": r"\top", "false": r"\bot", "do": r"\mathrm{do}",
}  # fmt: skip
ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@lru_cache(maxsize=4096)
def word(name: str) -> str:
    """A name or a label."""
    if re.fullmatch(r"[A-Za-z]|-?[0-9]+(\.[0-9]+)?", name):
        return name
    if re.fullmatch(r"[A-Za-z][0-9]+", name):
        return f"{name[0]}_{{{name[1:]}}}"
    printable = "".join(character if character.isprintable() else " " for character in name)
    return rf"\text{{{printable.translate(ESCAPES)}}}"


@lru_cache(maxsize=4096)
def _index(name: str) -> str:
    """A second and a third index over one variable take primes."""
    stem, _, number = name.rpartition("_")
    return word(stem) + "'" * (int(number) - 1) if stem and number in ("2", "3") else word(name)


def _number(value: float) -> str:
    digits, _, exponent = number_text(value).partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits


def latex(expression: Expression, variables: Mapping[str, Variable], do: bool = False) -> str:
    return LatexNotation(variables, do=do).write(expression)


class LatexNotation(Notation):
    signs = SIGNS
    sets, times = " = ", r" \, "
    word, index, number = staticmethod(word), staticmethod(_index), staticmethod(_number)

    def bracketed(self, words: str) -> str:
        return rf"\left({words}\right)"

    def negation(self, event: Event) -> str:
        return rf"\neg ({self.write(event)})"

    def summation(self, item: Sum) -> str:
        return rf"\sum_{{{', '.join(map(self._range, item.indices))}}} {self.grouped(item.body)}"

    def product(self, item: Arithmetic) -> str:
        if item.operator == "/":
            return rf"\frac{{{self.write(item.left)}}}{{{self.write(item.right)}}}"
        *leading, last = (factor for _, factor in operands(item, "*"))
        # A sum without brackets would take in the factors that follow it.
        words = [
            self.bracketed(self.write(factor)) if _ends_in_sum(factor) else self.grouped(factor)
            for factor in leading
        ]
        first, *rest = *words, self.grouped(last)
        return first + "".join((r" \cdot " if w[0].isdigit() else self.times) + w for w in rest)

    def _range(self, index: Index) -> str:
        is_plain = index.name.partition("_")[0] == index.variable.lower()
        return self.write(index) + ("" if is_plain else rf" \in {word(index.variable)}")


def _ends_in_sum(item: Expression) -> bool:
    if isinstance(item, Arithmetic) and item.operator == "*":
        return _ends_in_sum(item.right)
    return isinstance(item, Sum)
