"""Comparisons, ladders and dominance, against a list of every response type."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import linprog

from causalbound import bound
from causalbound.domains import build, families, ladder
from causalbound.model import conditions, dominance
from causalbound.model.entries import LEVELS, ComparisonLiteral
from causalbound.model.orders import Order
from causalbound.model.polynomial import Polynomial
from causalbound.model.program import Program, Row
from causalbound.solve.clock import Clock
from causalbound.solve.polytope import Polytope
from causalbound.symbolic.decomposition import decomposed
from tests.domains.test_domains import entries_of


@pytest.fixture
def eager(monkeypatch):
    """Makes small problems take the routes of large ones."""
    monkeypatch.setattr(conditions, "STAIRCASE_FROM", 2)
    monkeypatch.setattr(families, "_ARCS_PER_LEVEL", 0)
    monkeypatch.setattr(ladder, "_FEW_LEVELS", 1)
    monkeypatch.setattr(dominance, "_FEW_TYPES", 0)


def has(levels, atom):
    return all(
        (levels[k.upper] >= k.floors[levels[k.lower]]) == k.holds
        if isinstance(k, ComparisonLiteral)
        else levels[k // LEVELS] == k % LEVELS
        for k in atom
    )


def ordered_program(rng, count, size, pairs, joint):
    """Entries 0 and 1 are free, and the next `count` are in order, or compared at random."""
    entries, family = entries_of(count + 2, size), rng.permutation(count) + 2

    def level(among):
        return int(rng.choice(among)) * LEVELS + int(rng.integers(size))

    def staircase():
        floors = tuple(np.sort(rng.integers(size + 1, size=size)).tolist())
        lower, upper = rng.choice(family, 2, replace=False).tolist()
        return entries.comparison(lower, upper, floors, bool(rng.integers(2)))

    def atom():
        inside = [level(family)] if not joint or rng.random() < 0.6 else []
        inside += [staircase()] * (not inside or (joint and rng.random() < 0.3))
        return frozenset([*inside, *(level([k]) for k in (0, 1) if rng.random() < 0.5)])

    forbidden = []
    for lower, upper in pairs:
        given = frozenset([level([0])] if joint and rng.random() < 0.2 else [])
        broken = Order(int(family[lower]), int(family[upper]), given).violation(entries)
        forbidden += entries.cells(broken) if rng.random() < 0.5 else [broken]
    forbidden += [a for a in (atom(), atom()) if len(a) > 2]
    atoms = tuple({atom(): None for _ in range(rng.integers(2, 14))})
    types = [
        t for t in product(range(size), repeat=count + 2) if not any(has(t, a) for a in forbidden)
    ]
    program = Program(entries, forbidden=dict.fromkeys(forbidden), watched=atoms)
    return program, np.array([[has(t, a) for a in atoms] for t in types], float)


def check_types(mixtures, program, point):
    """Each type obeys the assumptions, and together they give each atom its probability."""
    found = np.zeros(len(program.atoms))
    for picked in product(*mixtures):
        literals = [literal for _, own in picked for literal in own]
        levels = {**dict.fromkeys(range(20), 0), **dict(divmod(k, LEVELS) for k in literals)}
        assert len({k // LEVELS for k in literals}) == len(literals)
        assert not any(has(levels, atom) for atom in program.forbidden)
        found += np.prod([w for w, _ in picked]) * np.array([has(levels, a) for a in program.atoms])
    assert found == pytest.approx(point, abs=1e-8)


@pytest.mark.parametrize("seed", range(60))
def test_a_ladder_has_the_types_that_brute_force_has(eager, seed):
    rng = np.random.default_rng(seed)
    count, size = [(2, 5), (3, 4), (4, 3), (6, 2)][seed % 4]
    pairs = list(pairwise(range(count))) if seed % 3 or count > 3 else []
    program, types = ordered_program(rng, count, size, pairs, joint=True)
    domain = build(program, "diagram")
    costs = rng.normal(size=(len(program.atoms), 50))
    assert domain.minimum(costs) == pytest.approx((types @ costs).min(axis=0))
    assert build(program, "full").minimum(costs) == pytest.approx((types @ costs).min(axis=0))
    flow = domain.flow(rng.random(domain.columns) ** 8 * (rng.random(domain.columns) < 0.7))
    check_types(list(decomposed(domain, flow)), program, domain.completes @ flow)


@pytest.mark.parametrize("seed", range(20))
def test_dominance_gives_the_optimum_over_monotone_types_and_such_types(eager, seed):
    rng = np.random.default_rng(seed)
    grid = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
    shape = (6, 2, grid) if seed % 2 else (4, 3, [(0, 1), (0, 2), (1, 3), (2, 3)])
    program, types = ordered_program(rng, *shape, joint=seed % 5 == 0)
    atoms, costs = program.atoms, rng.normal(size=types.shape[1])
    known = rng.dirichlet(np.full(len(types), 0.05)) @ types[:, ::2]
    rows = tuple(
        Row(Polynomial.of(atom) - Polynomial.number(value), "=", None)
        for atom, value in zip(atoms[::2], known.tolist(), strict=True)
    )
    objective = Polynomial(dict(zip(atoms, costs.tolist(), strict=True)))
    whole = Program(program.entries, objective, rows, program.forbidden)
    rewritten = dominance.by_dominance(whole)
    assert seed % 5 == 0 or len(rewritten.forbidden) < len(whole.forbidden)

    models = Polytope(rewritten)
    found = models.minimize(models.form(objective), Clock())
    matrix = np.vstack([types[:, ::2].T, np.ones(len(types))])
    assert found.bound == pytest.approx(linprog(types @ costs, A_eq=matrix, b_eq=[*known, 1]).fun)
    mixtures = dominance.coupled(list(decomposed(models.domain, found.flow)), rewritten)
    check_types(mixtures, whole, found.point[[models.position[atom] for atom in whole.atoms]])


def monotone_study(rng, graph, doses, size):
    """Data from a few types whose outcome rises with the dose and, if it is drawn, the mediator."""
    cells = {}
    for share in rng.dirichlet(np.ones(12)):
        taken, mediator = np.sort(rng.integers(doses, size=2)), np.sort(rng.integers(2, size=doses))
        outcome = np.sort(np.sort(rng.integers(size, size=(doses, 2)), axis=0), axis=1)
        for z in (0, 1):
            x = taken[z * ("Z" in graph)]
            m = mediator[x] * ("M" in graph)
            key = z * ("Z" in graph), x, m, outcome[x, m]
            cells[key] = cells.get(key, 0) + share / 2
    data = [
        {**{v: int(k) for v, k in zip("ZXMY", key, strict=True) if v in graph}, "prob": float(p)}
        for key, p in cells.items()
    ]
    sizes = {v: n for v, n in {"Z": 2, "X": doses, "M": 2, "Y": size}.items() if v in graph}
    return {"graph": graph, "variables": sizes, "data": data}


STUDIES = [
    ("X -> Y; X <-> Y", 2, 5),
    ("X -> Y; X <-> Y", 4, 3),
    ("Z -> X -> Y; X <-> Y", 3, 3),
    ("X -> M -> Y; X -> Y; M <-> Y", 2, 3),
    ("X -> M -> Y; M <-> Y", 2, 3),
]
QUERIES = {
    "gain": "P(Y(X=1) > Y(X=0))",
    "margin": "P(Y(X=1) - Y(X=0) > 1)",
    "small loss": "P(Y(X=0) - Y(X=1) <= -1)",
    "same": "P(Y(X=1) = Y(X=0))",
    "either": "P(Y(X=1) != Y(X=0) or Y(X=1) = 0)",
    "factual": "P(Y(X=1) > Y)",
    "treated": "P(Y(X=1) >= Y(X=0) | X = 1)",
    "gainers": "E[Y(X=1) | Y(X=1) > Y(X=0)]",
    "mean": "E[Y(X=1)] - E[Y(X=0)]",
}


@pytest.mark.parametrize("is_monotone", [False, True])
@pytest.mark.parametrize(("graph", "doses", "size"), STUDIES)
def test_comparisons_as_wholes_equal_comparisons_by_levels(
    request, graph, doses, size, is_monotone
):
    spec = monotone_study(np.random.default_rng(doses), graph, doses, size)
    spec["assume"] = [f"Y(X={x + 1}) >= Y(X={x})" for x in range(doses - 1) if is_monotone]
    spec |= {"query": QUERIES, "model": "joint"}

    def ends(method):
        answers = bound(spec, method=method).queries
        assert all(answer.sharp for answer in answers)
        return np.array([(answer.lower, answer.upper) for answer in answers])

    expected = pytest.approx(ends("full"), abs=1e-9)
    request.getfixturevalue("eager")
    assert ends("diagram") == expected
    assert ends("quotient") == expected


def test_the_share_who_gain_has_makarovs_bounds_in_arcs_linear_in_the_levels():
    size, margin = 200, 7
    laws = np.random.default_rng(0).dirichlet(np.ones(size), 2)
    data = [{"X": x, "Y": y, "prob": p / 2} for (x, y), p in np.ndenumerate(laws)]
    query = f"P(Y(X=1) - Y(X=0) > {margin})"
    spec = {"graph": "X -> Y", "variables": {"Y": size}, "data": data, "query": query}
    (answer,) = bound(spec).queries

    def below(arm, level):
        return laws[arm, : max(level + 1, 0)].sum()

    lower = max(below(0, y) - below(1, y + margin) for y in range(-1, size))
    upper = 1 - max(below(1, y + margin) - below(0, y - 1) for y in range(-margin - 1, size))
    assert (answer.lower, answer.upper) == pytest.approx((lower, upper))
    assert answer.sharp and answer.columns < 20 * size


def test_products_are_not_shared_between_problems_that_number_different_comparisons_alike():
    other = Polynomial.of(frozenset([5 * LEVELS]))
    literals = [entries_of(2, 2).comparison(0, 1, floors, True) for floors in ((0, 1), (1, 2))]
    literals.append(int(literals[0]))
    products = [Polynomial.of(frozenset([literal])) * other for literal in literals]
    assert len({*map(int, literals)}) == 1 and len({each.key for each in products}) == 3
