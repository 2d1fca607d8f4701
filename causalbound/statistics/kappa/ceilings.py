"""Upper bounds on kappa that need no data: Lemma 3 and Theorem 4."""

from causalbound.identify.methods import ID
from causalbound.identify.query import Identification
from causalbound.problem.expression import (
    Arithmetic,
    Index,
    Mean,
    Number,
    Parameter,
    Probability,
    Quantity,
    Sum,
    Term,
    conjuncts,
    operands,
)
from causalbound.problem.problem import Problem


def component_bound(found: Identification, problem: Problem) -> int | None:
    """Theorem 4, as its proof gives it: n (2c)^(c+1), for districts of up to c variables.

    It covers the ID expression of an effect with no conditions, and so any mixture of those.
    """
    is_observational = len(found.kernels) == 1 and found.kernels[0].is_joint
    if found.method != ID or not is_observational or rule_bound(found.conjunctions, problem) != 1:
        return None
    largest = max(map(len, found.graph.districts()))
    return len(found.graph.order) * int((2 * largest) ** (largest + 1))


def rule_bound(quantity: Quantity, problem: Problem) -> float | None:
    """Lemma 3: products and quotients add, and sums take the larger. None if signs may differ."""
    match quantity:
        case Number(number):
            return 0.0 if number >= 0 else None
        case Parameter(name):
            return 0.0 if problem.parameters[name] >= 0 else None
        case Index(_, name) | Term(name):
            return 0.0 if min(problem.variables[name].scores) >= 0 else None
        case Mean(body) if rule_bound(body, problem) is None:
            return None
        case Probability(_, given) | Mean(_, given):
            return 2.0 if conjuncts(given) else 1.0
        case Sum(_, body):
            return rule_bound(body, problem)
        case Arithmetic(operator):
            links = operands(quantity, "+-" if operator in "+-" else "*/")
            bounds = [None if sign == "-" else rule_bound(part, problem) for sign, part in links]
            known = [bound for bound in bounds if bound is not None]
            if len(known) < len(bounds):
                return None
            return max(known) if operator == "+" else sum(known)
    return None
