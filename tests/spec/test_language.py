import itertools
import random
import re
from decimal import Decimal

import pytest

from causalbound.errors import CausalboundError
from causalbound.identify.null import no_effect
from causalbound.problem.events import holds
from causalbound.problem.expression import (
    And,
    Arithmetic,
    Compare,
    Index,
    Mean,
    Not,
    Number,
    Or,
    Parameter,
    Probability,
    Sum,
    Term,
)
from causalbound.problem.text import text
from causalbound.problem.variable import RELATIONS
from causalbound.spec import read

SPEC = {
    "graph": 'Z -> X -> M -> Y; X -> Y; D; G; A; "in"; "a b"; X -> W',
    "variables": {
        "D": [-1.5, 0, 10],
        "G": ["low", "not sure", "or"],
        "A": {"cut": [30, 50]},
        "a b": 3,
    },
    "parameters": {"p": 0.5},
}


def spec(query):
    """W is numeric in the queries that name it, which takes data."""
    numbers = [{"distribution": "P(W)", "data": [{"W": n / 2} for n in range(30)]}]
    return {**SPEC, "query": query, "information": numbers if "W" in query else []}


def quantity(query, **keys):
    return read({**spec(query), **keys}).queries[0].quantity


def test_a_nested_potential_outcome():
    inner = Term("M", (("X", 1),))
    expected = Probability(Compare(Term("Y", (("M", inner), ("X", 0))), "=", 1))
    assert quantity("P(Y(X=0, M(X=1)) = 1)") == quantity("P(Y(M=M(X=1), X=0) = 1)") == expected


def test_precedence():
    z, x, m, y = (Compare(Term(name), "=", 1) for name in "ZXMY")
    expected = And((Or((And((Not(z), x)), m)), y))
    assert quantity("P(not Z = 1 and X = 1 or M = 1, Y = 1)") == Probability(expected)


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("ATE(X, Y)", "E[Y(X=1) - Y(X=0)]"),
        ("ATT(X, Y | Z = 1)", "E[Y(X=1) - Y(X=0) | X = 1, Z = 1]"),
        ("RR(X, Y | Z = 0)", "E[Y(X=1) | Z = 0] / E[Y(X=0) | Z = 0]"),
        ("PNS(X, Y)", "P(Y(X=1)=1, Y(X=0)=0)"),
        ("PN(X, Y)", "P(Y(X=0)=0 | X=1, Y=1)"),
        ("PS(X, Y)", "P(Y(X=1)=1 | X=0, Y=0)"),
        ("NDE(X, M, Y)", "E[Y(X=1, M(X=0)) - Y(X=0)]"),
        ("NIE(X, M, Y)", "E[Y(X=0, M(X=1)) - Y(X=0)]"),
        ("LATE(Z, X, Y)", "E[Y(X=1) - Y(X=0) | X(Z=1)=1, X(Z=0)=0]"),
        ("ATE(D, Y, 10, -1.5)", "E[Y(D=10) - Y(D=-1.5)]"),
        ("ATE(X, Y | do(M=0))", "E[Y(X=1, M=0) - Y(X=0, M=0)]"),
        ("P(Y=1 | do(X=1), Z=0)", "P(Y(X=1) = 1 | Z(X=1) = 0)"),
        ("P(Y=1 | do(X=1) and Z=0)", "P(Y=1 | Z=0, do(X=1))"),
        ("E[Y(M(Z=0)) | do(X=1)]", "E[Y(X=1, M(X=1, Z=0))]"),
        ("E[Y(X=0) | do(X=1)]", "E[Y(X=0)]"),
        ("P(D > 2.5)", "P(D >= 10)"),
        ("P(D <= -1)", "P(D <= -1.5)"),
        ("P(D < 99)", "P(D <= 10)"),
        ("P(D >= 99)", "P(D > 10)"),
        ("P(0 ≤ D < 10)", "P(D >= 0, D < 10)"),
        ("P(D == 10.0, G = LOW)", "P(D = 10, G = 'low')"),
        ("P(A > 30, A <= 50)", "P(A > a, A <= b) for a in A, b in A if a = 0, b = 1"),
        ("P(Y(X=1) - Y(X=0) > 0)", "P(Y(X=1) > Y(X=0))"),
        ("P(W(X=1) - W(X=0) >= 0)", "P(W(X=1) >= W(X=0))"),
        ("P(3 = W)", "P(W >= 3, W <= 3)"),
        ("QTE(X, W, 0.2 | Z = 1)", "quantile(W(X=1), 0.2 | Z = 1) - quantile(W(X=0), 0.2 | Z = 1)"),
        ("ATU(X, Y)", "E[Y(X=1) - Y(X=0) | X = 0]"),
        ("CDE(D, G, Y, low, 10, 0)", "E[Y(D=10, G=low) - Y(D=0, G=low)]"),
        ("1 - 2 - 3 * -p / 4", "(1 - 2) - ((3 * (0 - p)) / 4)"),
    ],
)
def test_equivalent_spellings(short, long):
    assert quantity(short) == quantity(long)


def test_for_makes_copies():
    problem = read(
        {
            **SPEC,
            "query": {"q": "d * P(D = d, Z = z) for d in D, z in Z"},
            "assume": "Y(X=1, M=m) >= Y(X=0, M=m) for m in M",
        }
    )
    assert [query.name for query in problem.queries][:3] == [
        "q[d=-1.5,z=0]",
        "q[d=-1.5,z=1]",
        "q[d=0,z=0]",
    ]
    assert problem.queries[-1].quantity == quantity("10 * P(D = 10, Z = 1)")
    assert [item.event.left.settings[0] for item in problem.assumptions] == [("M", 0), ("M", 1)]


def test_if_keeps_some_copies_and_all_show_as_one_line():
    line = "E[Y(D=t)] >= E[Y(D=s)] for s in D, t in D if t > s and s != 0"
    statements = read({**SPEC, "query": "1", "assume": line}).statements
    assert [said.left.body.settings for said in statements] == [(("D", 1),), (("D", 2),)]
    assert {said.text for said in statements} == {line}


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("tenths", [-9, -2, 0, 1, 2, 3, 9])
def test_numbers_and_differences_become_levels(relation, tenths):
    levels = {"U": [1, 3, 4], "V": [-1, 1, 2]}
    keys = {"graph": "U; V", "variables": {k: [n / 10 for n in v] for k, v in levels.items()}}
    problem = read({**keys, "query": f"P(U - V {relation} {tenths / 10})"})
    for (i, u), (j, v) in itertools.product(*map(enumerate, levels.values())):
        found = holds(problem.queries[0].quantity.event, {"U": i, "V": j}, problem.variables)
        assert found == RELATIONS[relation](u - v, tenths)


def test_numeric_levels_are_ordered_by_size_however_declared():
    keys = {"variables": {"X": [1, 0], "Y": [1, 0]}, "graph": "X -> Y"}
    assert quantity("ATE(X, Y)", **keys) == quantity("E[Y(X=1) - Y(X=0)]", **keys)
    assert quantity("PN(X, Y)", **keys) == quantity("P(Y(X=0) = 0 | X = 1, Y = 1)", **keys)


def test_newer_names_stay_free_for_variables():
    problem = read(
        {
            "graph": "OR -> exp -> MTR; OR -> if; decreasing",
            "assume": ["exp(OR=1) >= exp(OR=0)", "MTR(exp=1) >= MTR(exp=0)", "MTR(OR, if)"],
            "query": "E[exp(OR=if) + decreasing] for if in OR if if = 1",
        }
    )
    assert (len(problem.assumptions), len(problem.queries)) == (3, 1)


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("OR(X, Y)", 1),
        ("PAF(X, Y)", 0),
        ("log(RR(X, W))", 0),
        ("exp(ATE(X, Y))", 1),
        ("P(W(X=1) > 5) / P(W(X=0) > 5)", 1),
        ("quantile(W(X=1), 0.5) / quantile(W(X=0), 0.5)", 1),
        ("E[Y(X := Z)] / E[Y]", 1),
    ],
)
def test_the_value_of_no_effect(query, value):
    problem = read(spec(query))
    (asked,) = problem.queries
    assert asked.transformed(no_effect(asked.quantity, problem)) == value


def test_a_distribution_is_asked_cell_by_cell():
    queries = read({**SPEC, "query": "P(Y | do(X), Z = 0)"}).queries
    assert [query.name for query in queries] == [f"query[Y={y},X={x}]" for y in "01" for x in "01"]
    assert {query.text for query in queries} == {"P(Y | do(X), Z = 0)"}
    assert queries[2].quantity == quantity("P(Y = 1 | do(X = 0), Z = 0)")


def test_statements_and_assumptions_are_told_apart():
    lines = ["Y(X=1) >= Y(X=0)", "0.1 <= P(Y = 1) <= p", "ATE(X, Y) >= 0", "X = 1 or Y = 0"]
    problem = read({**SPEC, "query": "1", "assume": lines})
    assert [item.text for item in problem.assumptions] == [lines[0], lines[3]]
    assert [(item.relation, item.right) for item in problem.statements][1:] == [
        ("<=", Parameter("p")),
        (">=", Number(0)),
    ]


def test_variables_may_be_named_as_functions(refusal):
    keys = {"graph": "E -> PS -> P", "query": "E[PS(E=1)] + P(P(PS=1) = 1)"}
    problem = read({**keys, "assume": ["PS(E=1) >= PS(E=0)", "P(E=1) >= 0.5 * P(E=0)"]})
    assert (len(problem.assumptions), len(problem.statements)) == (1, 1)
    assert "Rename" in refusal({**keys, "assume": "P(PS=1) >= P(PS=0)"})


def random_quantity(rng, variables, depth, indices=()):
    def term(name, depth):
        chosen = sorted(rng.sample(list(variables), rng.randrange(depth + 1)))
        return Term(name, tuple((other, value(other, depth - 1)) for other in chosen))

    def value(name, depth):
        options = [index for index in indices if index.variable == name]
        return rng.choice([*options, rng.randrange(variables[name].size), term(name, depth)])

    def event(depth):
        if depth == 0:
            name = rng.choice(list(variables))
            # The order of bins has one spelling, at a cut.
            relations = ["=", "!="] if name == "A" else ["=", "!=", "<", ">="]
            return Compare(term(name, 2), rng.choice(relations), value(name, 1))
        pair = event(depth - 1), event(0)
        return rng.choice([And(pair), Or(pair), Not(pair[0])])

    if depth == 0:
        numbers = [index for index in indices if index.variable != "A"]
        mean = Mean(Arithmetic("*", term("D", 1), Parameter("p")), event(0))
        return rng.choice([Number(1e-7), Probability(event(2), event(1)), mean, *numbers])
    if rng.random() < 0.4:
        index = Index(f"i {depth}", rng.choice(list(variables)))
        return Sum((index,), random_quantity(rng, variables, depth - 1, (*indices, index)))
    left, right = (random_quantity(rng, variables, depth - 1, indices) for _ in range(2))
    sign = rng.choice("+-*/")
    return Arithmetic(sign, Number(0) if sign == "-" and rng.random() < 0.5 else left, right)


def test_printed_expressions_read_back():
    variables = dict(read({**SPEC, "query": "1"}).variables)
    for query in (
        "quantile(W(X=1), 0.25 | W(X=1) > 2.5, A(X=1) > 30)",
        "P(W(X=1) - W(X=0) <= -2 | A <= 50)",
        "sum[x in X](E[Y(X=x, Z=0) | M(X=x, Z=0) = 1])",
    ):
        expression = quantity(query)
        assert text(expression, variables) == query
        assert quantity(text(expression, variables, do=True)) == expression
    del variables["W"]
    for seed in range(150):
        expression = random_quantity(random.Random(seed), variables, 3)
        assert quantity(text(expression, variables)) == expression


@pytest.mark.parametrize("signs", ["+-", "*/"])
def test_long_chains_keep_their_value_and_stay_shallow(signs):
    def value(item):
        if isinstance(item, Number):
            return item.value
        return apply(item.operator, value(item.left), value(item.right))

    def apply(sign, a, b):
        return {"+": a + b, "-": a - b, "*": a * b, "/": a / (b or 1)}[sign]

    rng = random.Random(0)
    source, expected = "1", 1.0
    for _ in range(5000):
        sign, number = rng.choice(signs), rng.uniform(0.99, 1.01)
        source, expected = f"{source} {sign} {number}", apply(sign, expected, number)
    assert value(quantity(source)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("P(Y(X=1 = 1)", "expected ')'"),
        ("P(Yy = 1)", "Did you mean 'Y'"),
        ("P(Y = 2)", "levels are 0, 1"),
        ("P(Y = p)", "parameter 'p' cannot stand for a level"),
        ("P(A > 40)", "bins"),
        ("P(A > 1)", "number of one of its bins"),
        ("P(A >= 30)", "Use > or <="),
        ("P(A(X=1) - A(X=0) > 1)", "Remove its 'cut'"),
        ("E[Y(W=1)]", "cut"),
        ("NDE(X, W, Y)", "cut"),
        ("P(W)", "numeric"),
        ("OR(X, W)", "numeric"),
        ("quantile(W, 50)", "between 0 and 1"),
        ("ATC(X, Y)", "The names are"),
        ("2 * log(RR(X, Y))", "whole query"),
        ("MTR(X, Y)", "under 'assume'"),
        ("E[Y(X := M)]", "come before X"),
        ("E[Y(X := D)]", "same levels"),
        ("E[Y(X = 1, X := Z)]", "set twice"),
        ("E[Y(M(X := Z))]", "outermost term"),
        ("E[Y | do(X := Z)]", "outermost term"),
        ("d for d in D if d > 10", "no levels meet"),
        ("d for d in D if X = 1", "indices of 'for'"),
        ("E[A]", "'values:'"),
        ("P(G = D)", "cannot be compared"),
        ("P(A > D)", "cannot be compared"),
        ("P(Y(X=1, X=0) = 1)", "two values"),
        ("P(Y(X=Z) = 1)", "term of X"),
        ("P(Y(1) = 1)", "not a setting"),
        ("P(Y(X=1) + Y(X=0) > 0)", "only arithmetic"),
        ("1 - P(Y)", "Y = 1"),
        ("Y(X=1)", "E[Y(X=1)]"),
        ("E[P(Y = 1)]", "inside E"),
        ("ATE(D, Y)", "ATE(D, Y, 10, -1.5)"),
        ("PNS(X, D)", "two levels"),
        ("ATE(X, X)", "different variables"),
        ("ate(X, Y)", "Did you mean 'ATE'"),
        ("sum[d in D](P(Y = d))", "index over Y"),
        ("1e999", "too large"),
        ("__import__('os')", "not a function"),
        ("(" * 5000 + "1" + ")" * 5000, "nested"),
        ("-" * 5000 + "1", "nested"),
        ("(" * 50 + "1" + "+1+1+1+1+1+1)" * 50, "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_queries(refusal, query, words):
    assert words in refusal(spec(query))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"assume": "P(Y = 1) < 0.5"}, "=, <= or >="),
        ({"information": ["Y(X=1) >= Y(X=0)"]}, "under 'assume'"),
        ({"assume": "quantile(Y, 0.5) >= 1"}, "only a query"),
        ({"assume": "MTX(X, Y)"}, "The names are MTR"),
        ({"assume": "MSM(X, Y)"}, "MSM(X, Y, Gamma)"),
        ({"assume": "MSM(X, Y, p)"}, "at least 1"),
        ({"assume": "MTS(X, Y | Z = 1)"}, "no condition"),
        ({"assume": "EVALUE(X, D, 2)"}, "no negative values"),
        ({"assume": "MIV(D, X, Y)", "covariates": ["D"]}, "out of 'covariates'"),
        ({"information": ["P(Y(X := Z))"]}, "outermost term"),
        ({"information": ["P(Y = 1)"]}, "A statement ends"),
        ({"covariates": ["G", "D"], "query": "E[Y(D=0)]"}, "some covariates but not G"),
        ({"covariates": ["G", "D"], "information": ["P(Y | do(G))"]}, "but not D"),
        ({"parameters": {"X": 1}}, "both a parameter and a variable"),
        ({"expect": "quary.lower > 0"}, "Did you mean 'query'"),
        ({"expect": "query.lower is 0"}, "not a check"),
    ],
)
def test_bad_lines(refusal, keys, words):
    assert words in refusal({**SPEC, "query": "1", **keys})


def test_too_many_copies(refusal):
    query = "1 for " + ", ".join(f"d{i} in D" for i in range(40))
    assert "'for'" in refusal({**SPEC, "query": query}, "too_large")


def test_expectations_keep_their_digits():
    lines = ["q[d=-1.5].value.mean = -0.190", "q[d = 0].states.full>=1.19e4932"]
    found = read({**SPEC, "query": {"q": "d for d in D"}, "expect": lines}).expectations
    assert [(it.query, it.field, it.relation, str(it.number)) for it in found] == [
        ("q[d=-1.5]", "value.mean", "=", "-0.190"),
        ("q[d=0]", "states.full", ">=", str(Decimal("1.19e4932"))),
    ]


def test_mangled_expressions_never_crash():
    rng = random.Random(0)
    source = (
        "sum[z in Z](P(Y(X=z, M(X=0)) >= 1 or not G = low | do(X=1)) * E[D - p | Z = z])"
        " / -ATE(X, Y, 1, 0 | A = a) + E[W(X := (Z = 1))] for a in A if a != 1"
    )
    words = re.findall(r"\w+|[>:!]=|\S", source)
    answered = 0
    for _ in range(1000):
        mangled = words.copy()
        start = rng.randrange(len(words))
        mangled[start : start + rng.randrange(4)] = rng.sample(words, rng.randrange(2))
        try:
            answered += bool(quantity(" ".join(mangled)))
        except CausalboundError as error:
            assert error.status == "invalid"
    assert 0 < answered < 1000
