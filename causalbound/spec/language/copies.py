"""The copies that `for` and `if` make of a line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from causalbound.problem.events import holds
from causalbound.problem.expression import SURE, Event, Index
from causalbound.spec.language.events import event
from causalbound.spec.language.quantities import FUNCTIONS
from causalbound.spec.language.scope import Scope, SpecNames
from causalbound.spec.language.syntax import Phrase, Sentence, descendants, is_probability


def copies(indices: Sequence[Index], scope: Scope) -> Iterator[tuple[str, Scope]]:
    """A scope for each combination of levels that meets `if`, with a suffix such as `[c=0]`."""
    variables = {index.name: scope.scales[index.variable].variable for index in indices}
    condition, is_empty = _condition(indices, scope), True
    for each in product(*(range(variable.size) for variable in variables.values())):
        levels = dict(zip(variables, each, strict=True))
        if holds(condition, levels, variables):
            is_empty = False
            suffix = ",".join(f"{i.strip()}={variables[i].labels[k]}" for i, k in levels.items())
            bound = {name: (variables[name].name, level) for name, level in levels.items()}
            yield suffix and f"[{suffix}]", replace(scope, bound=bound)
    if is_empty:
        raise scope.error(scope.sentence.root, "no levels meet the condition after 'if'.")


def _condition(indices: Sequence[Index], scope: Scope) -> Event:
    """What follows `if`, as an event in which the indices are the variables."""
    if (node := scope.sentence.only) is None:
        return SURE
    scales = {index.name: scope.scales[index.variable] for index in indices}
    for part in descendants(node):
        is_level = any(scale.find(part.word) is not None for scale in scales.values())
        if part.kind == "call" or (part.kind == "name" and not (is_level or part.word in scales)):
            message = "'if' compares the indices of 'for' with each other and with levels."
            raise scope.error(part, message)
    # Like a covariate, an index takes only the levels that are known.
    names = SpecNames(dict.fromkeys(scales, ()), latents=(), covariates=[*scales], parameters={})
    return event(node, Scope(scope.sentence, names, scales))


def within_strata(sentence: Sentence, covariates: Sequence[str]) -> Sentence | None:
    """`... | C = c ... for c in C` without `c`, if it says just that of every covariate."""
    index_of = {over.word: name for name, over in sentence.ranges if over.word in covariates}
    pins = {*index_of.items()}
    is_pinned: list[bool] = []

    def pair(node: Phrase) -> tuple[str, ...]:
        return tuple(p.word for p in node.parts if p.kind == "name" and node.signs == ("=",))

    def unpinned(node: Phrase) -> Phrase:
        if node.kind != "mean" and not (node.kind == "call" and node.word in FUNCTIONS):
            return replace(node, parts=tuple(map(unpinned, node.parts)))
        is_pinned.append(pins <= {*map(pair, node.given)})
        return replace(node, given=tuple(part for part in node.given if pair(part) not in pins))

    if not covariates or index_of.keys() != {*covariates}:
        return None
    root = unpinned(sentence.root)
    words = {node.word for top in (root, sentence.only or root) for node in descendants(top)}
    if not is_pinned or not all(is_pinned) or words & {*index_of.values(), *covariates}:
        return None
    ranges = tuple(each for each in sentence.ranges if each[0] not in index_of.values())
    return replace(sentence, root=root, ranges=ranges)


def cell_by_cell(sentence: Sentence) -> Sentence | None:
    """`P(Y | do(X))` as `P(Y = y | do(X = x)) for y in Y, x in X`, if it has such bare terms."""
    ranges = list(sentence.ranges)

    def with_level(node: Phrase) -> Phrase:
        if node.kind == "do":
            settings = (with_level(part) if part.kind == "name" else part for part in node.parts)
            return replace(node, parts=tuple(settings))
        if node.kind not in ("name", "call"):
            return node
        # No typed name ends in a space, so this index hides none.
        index = Phrase("name", node.start, node.end, sentence.source(node) + " ")
        ranges.append((index.word, node))
        return Phrase("compare", node.start, node.end, parts=(node, index), signs=("=",))

    if not is_probability(root := sentence.root):
        return None
    root = replace(root, parts=tuple(map(with_level, root.parts)))
    root = replace(root, given=tuple(map(with_level, root.given)))
    return None if root == sentence.root else replace(sentence, root=root, ranges=tuple(ranges))
