"""A query's bounds for all data of a design, as sums of maxima and of minima."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from causalbound.model.quantities import Translator
from causalbound.problem import expression
from causalbound.problem.expression import Index, Mean, Probability, walk
from causalbound.problem.problem import Query
from causalbound.symbolic.block import TARGETS, ResponseBlock
from causalbound.symbolic.design import Design
from causalbound.symbolic.linear import UNIT, Linear, combine, divided
from causalbound.symbolic.network import Open
from causalbound.symbolic.projection import projection
from causalbound.symbolic.refusals import NotLinearError
from causalbound.symbolic.symbols import Symbols, length
from causalbound.symbolic.values import Factors, Value, cancelled

# Past this many terms, a sum of maxima is not also written out as one maximum.
MAX_JOINED_TERMS = 1_000

# Lists of terms. The bound is the sum of the best term of each.
Parts: TypeAlias = list[list[Value]]


def bounds(design: Design, query: Query) -> tuple[Parts, Parts]:
    """The lower and the upper bound of a query, for all data of the design."""
    symbols = design.symbols
    known, blocks = separated(design, query)
    for block, _ in blocks:
        design.require_exact(block)
    found = [each for block, forms in blocks for each in _extremes(block, forms, symbols)]
    lower, upper = (
        _parts(known, [(factors, terms[sign]) for factors, terms in found], symbols, sign)
        for sign in (1, -1)
    )
    return lower, upper


def separated(design: Design, query: Query) -> tuple[Value, list[tuple[ResponseBlock, Open]]]:
    """What the data fix of the query, and what they leave open in each block."""
    network, translator = design.network, Translator(design.evidence.vocabulary)
    found = network.separate(network.weighted(translator.quantity(query.quantity, {})))
    joints = [{*table.outcomes} for table in design.evidence.problem.tables if not table.conditions]
    for part in walk(query.quantity):
        if isinstance(part, Probability | Mean) and (read := {*expression.terms(part.given)}):
            is_fixed = not any(isinstance(inner, Index) for inner in walk(part.given))
            if is_fixed and any(read <= joint for joint in joints):
                mass = translator.quantity(Probability(part.given), {})
                # The condition's mass gets a short name, if the data fix it.
                with suppress(NotLinearError):
                    if value := network.value(mass):
                        design.symbols.names[value] = Probability(part.given)
    return found


def joined(parts: Parts, symbols: Symbols, sign: int) -> list[Value] | None:
    """One term for each choice of a term from each part, if they are few enough."""
    if len(parts) == 1:
        return parts[0]
    if math.prod(map(len, parts)) > MAX_JOINED_TERMS:
        return None
    sums = (Value.sum((1, term) for term in choice) for choice in itertools.product(*parts))
    return [symbols.tidy(total, sign) for total in sums]


def _extremes(
    block: ResponseBlock, forms: Open, symbols: Symbols
) -> Iterator[tuple[Factors, dict[int, list[Linear]]]]:
    """For each form, factors that are never negative, and its lower (1) and upper (-1) terms."""
    targets, products = [], []
    for weight, form in forms:
        if not (sign := symbols.sign(weight)):
            raise NotLinearError("it weighs an unknown by a quantity that may have either sign")
        number, factors = weight.as_product()
        targets.append(combine([(sign * max(number, -number), block.on_arcs(form))]))
        products.append((factors, sign * number > 0))
    terms: list[dict[int, list[Linear]]] = [{1: [], -1: []} for _ in forms]
    for facet in projection(block, targets).inequalities:
        read = [key for key in facet if key >= TARGETS]
        if len(read) > 1:
            raise NotLinearError("which term binds depends on the weights that the data give")
        for key in read:
            slope = facet.pop(key)
            # Factors that are never positive are turned round, and the term with them.
            is_upright = products[key - TARGETS][1]
            term = divided(facet, -slope if is_upright else slope)
            terms[key - TARGETS][1 if slope > 0 else -1].append(term)
    yield from zip((factors for factors, _ in products), terms, strict=True)


def _parts(
    known: Value, found: list[tuple[Factors, list[Linear]]], symbols: Symbols, sign: int
) -> Parts:
    """One bound as lists of terms. What the data fix joins the first with the same factors."""
    settled = (Value({factors: terms[0]}) for factors, terms in found if len(terms) == 1)
    rest = Value.sum((1, value) for value in (known, *settled)).groups
    parts: Parts = []
    for factors, terms in found:
        if len(terms) > 1:
            shared = rest.pop(factors, {})
            forms = (symbols.shortest(combine([(1, t), (1, shared)]), sign) for t in terms)
            ordered = sorted(forms, key=lambda form: (length(form), sorted(form.keys() - {UNIT})))
            parts.append([cancelled(factors, form) for form in ordered])
    remainder = symbols.tidy(Value(rest), sign)
    if len(parts) == 1 and remainder:
        sums = (Value.sum([(1, remainder), (1, term)]) for term in parts[0])
        return [[symbols.tidy(total, sign) for total in sums]]
    return [[remainder], *parts] if remainder or not parts else parts
