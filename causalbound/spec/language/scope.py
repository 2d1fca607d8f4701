"""What the names in an expression stand for: variables, levels, terms and indices."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from causalbound.errors import InvalidError
from causalbound.problem.expression import Index, Term, Value
from causalbound.spec.language.syntax import Phrase, Sentence
from causalbound.spec.levels import Scale, declaration
from causalbound.spec.words import listed, shown, suggestion


@dataclass(frozen=True)
class SpecNames:
    """The names that a spec has before its data are read."""

    # Each variable with its parents, in topological order.
    variables: Mapping[str, tuple[str, ...]]
    latents: Collection[str]
    covariates: Sequence[str]
    parameters: Mapping[str, float]

    def not_a_variable(self, name: str) -> str:
        if name in self.latents:
            return f"{shown(name)} is latent, so it has no levels to name. Take it out of 'latent'."
        mend = suggestion(name, [*self.variables, *self.latents], "variables")
        return f"{shown(name)} is not a variable of the graph. {mend}"

    def variable(self, node: Phrase, sentence: Sentence) -> str:
        """The variable of a name or a term."""
        if node.kind not in ("name", "call"):
            raise sentence.error(node, f"{shown(sentence.source(node))} should be a variable.")
        if node.word not in self.variables:
            raise sentence.error(node, self.not_a_variable(node.word))
        return node.word

    def check_intervention(
        self, targets: Collection[str], node: Phrase, sentence: Sentence
    ) -> None:
        left = [name for name in self.covariates if name not in targets]
        if 0 < len(left) < len(self.covariates):
            message = (
                f"this sets some covariates but not {listed(left)}, and the spec does not say how "
                "covariates affect each other. Take the one that is set out of 'covariates' and "
                "draw its edges in the graph, or set them all."
            )
            raise sentence.error(node, message)


def label_of(node: Phrase) -> str | None:
    """The text of a node that could be a level."""
    if node.kind == "minus" and node.parts[0].kind == "number":
        return "-" + node.parts[0].word
    return node.word if node.kind in ("name", "number") else None


@dataclass(frozen=True)
class Scope:
    """What the names mean at one place in a sentence."""

    sentence: Sentence
    names: SpecNames
    scales: Mapping[str, Scale]
    # The indices of enclosing sums, and the variable and level of each `for`.
    bound: Mapping[str, Index | tuple[str, int]] = field(default_factory=dict)
    # The enclosing `do`.
    intervention: Mapping[str, Value] = field(default_factory=dict)
    # What each term with rules is, in the enclosing branch of its regime.
    regimes: Mapping[Phrase, Term] = field(default_factory=dict)

    def error(self, node: Phrase, message: str) -> InvalidError:
        return self.sentence.error(node, message)

    def quote(self, node: Phrase) -> str:
        return shown(self.sentence.source(node))

    def variable(self, node: Phrase) -> str:
        return self.names.variable(node, self.sentence)

    def ranges(self, ranges: Sequence[tuple[str, Phrase]]) -> tuple[Index, ...]:
        found: dict[str, Index] = {}
        for name, over in ranges:
            if name in found:
                raise self.error(over, f"the index {shown(name)} is repeated. Rename one.")
            found[name] = Index(name, self.variable(over))
            self.need_levels(over.word, over, "run over its levels")
        return tuple(found.values())

    def under(self, settings: Sequence[Phrase]) -> "Scope":
        return replace(self, intervention=self.settings(settings)) if settings else self

    def term(self, node: Phrase) -> Term:
        if self.regimes and node in self.regimes:
            return self.regimes[node]
        variable = self.variable(node)
        if node.given:
            raise self.error(node, f"{self.quote(node)} is a term, which takes no '|'.")
        return self.potential(variable, self.settings(node.parts), node)

    def potential(self, variable: str, own: Mapping[str, Value], node: Phrase) -> Term:
        settings = {**self.intervention, **own}
        self.names.check_intervention(settings, node, self.sentence)
        for name in settings:
            self.need_levels(name, node, "set it, or to use it as a mediator")
        return Term(variable, tuple(sorted(settings.items())))

    def settings(self, nodes: Sequence[Phrase]) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for node in nodes:
            value: Value
            if node.kind == "call":
                name, value = self.variable(node), self.term(node)
            elif node.signs == ("=",) and node.parts[0].kind == "name":
                name = self.variable(node.parts[0])
                self.need_levels(name, node, "set it")
                value = self.value(name, node.parts[1])
            elif node.kind == "rule":
                message = (
                    "a rule goes in an outermost term of P(...), E[...] or an assumption, as in "
                    "E[Y(A := L)]."
                )
                raise self.error(node, message)
            else:
                message = f"{self.quote(node)} is not a setting. Write one as in Y(X=1) or do(X=1)."
                raise self.error(node, message)
            if isinstance(value, Term) and value.variable != name:
                message = f"{name} can be set to a level or to a term of {name}, not of another."
                raise self.error(node, message)
            if found.setdefault(name, value) != value:
                raise self.error(node, f"{name} is set to two values. Keep one.")
        return found

    def value(self, variable: str, node: Phrase) -> Value:
        """What a variable is set to or compared with: an index, else a label, else a term."""
        scale, label = self.scales[variable], label_of(node)
        if node.kind == "name" and node.word in self.bound:
            self.need_levels(variable, node, f"compare it with the index {node.word}")
            return self._bound_level(scale, node)
        is_term = node.kind == "call" or (node.kind == "name" and node.word in self.scales)
        if scale.variable.numeric and not is_term:
            message = f"{variable} is numeric. Compare it with a number or a term."
            raise self.error(node, message)
        if label is not None and (level := scale.find(label, loosely=not is_term)) is not None:
            return level
        if is_term or node.word in self.names.latents:
            return self.term(node)
        if label is None:
            message = (
                f"{self.quote(node)} should be a level of {variable} or a term. Put quotes round "
                "a label that has signs in it."
            )
            raise self.error(node, message)
        if label in self.names.parameters:
            message = f"the parameter {shown(label)} cannot stand for a level. Write the level."
            raise self.error(node, message)
        raise self.error(node, scale.no_such_level(label))

    def _bound_level(self, scale: Scale, node: Phrase) -> int | Index:
        index = self.bound[node.word]
        if isinstance(index, Index):
            if self.scales[index.variable].variable.labels == scale.variable.labels:
                return index
            message = (
                f"{node.word} runs over the levels of {index.variable}, which are not those of "
                f"{scale.variable.name}. Use an index over {scale.variable.name}."
            )
            raise self.error(node, message)
        label = self.scales[index[0]].variable.labels[index[1]]
        if (level := scale.find(label)) is None:
            raise self.error(node, scale.no_such_level(label))
        return level

    def need_levels(self, name: str, node: Phrase, purpose: str) -> None:
        if self.scales[name].variable.numeric:
            mend = declaration(name, "{cut: [30, 50]}")
            message = f"{name} is numeric. To {purpose}, declare its levels or cut it: {mend}."
            raise self.error(node, message)

    def need_order(self, name: str, node: Phrase) -> None:
        """The data alone do not say how words are ordered."""
        scale = self.scales[name]
        if not scale.has_order:
            message = f"the empty cells of {name} are a level of their own, so it has no order."
            raise self.error(node, message)
        if not scale.variable.declared and not scale.has_number_labels:
            mend = declaration(name, f"[{listed(scale.variable.labels, 20)}]")
            message = f"{name} has words for levels, and their order matters here."
            raise self.error(node, f"{message} Declare them, lowest first: {mend}.")

    def need_all_levels(self, name: str, node: Phrase) -> None:
        """Nor do the data say which levels went unseen, and an outcome might take those."""
        self.need_order(name, node)
        variable = self.scales[name].variable
        if not variable.declared and variable.size > 2 and name not in self.names.covariates:
            mend = declaration(name, f"[{listed(variable.labels, 20)}]")
            message = (
                f"{name} is averaged or ordered, so every level that it could take matters. "
                f"Declare them, lowest first: {mend}. If it could be any number, write "
                f"{declaration(name, 'numeric')}."
            )
            raise self.error(node, message)

    def need_mean(self, name: str, node: Phrase) -> None:
        self.need_all_levels(name, node)
        if not self.scales[name].has_mean:
            message = (
                f"{name} is cut into more than two bins, so it has no mean. Give one number for "
                f"each bin with 'values:' beside 'cut:', or ask for P({name} = 1)."
            )
            raise self.error(node, message)
