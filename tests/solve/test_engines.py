"""Each engine against the others, against brute force, and when it is cut short."""

import math

import numpy as np
import pytest

from causalbound import bound, deadline
from causalbound.model.constraints import Constraints
from causalbound.model.evidence import gather
from causalbound.model.program import Program
from causalbound.solve import annealing, engines, highs, polytope
from causalbound.solve.clock import Clock
from causalbound.solve.flow_lp import FlowLP
from causalbound.solve.generation import Generation
from causalbound.solve.linear import linear_range
from causalbound.solve.polytope import InfeasibleError, Polytope
from causalbound.solve.pool import Pool
from causalbound.spec import read
from tests.bound import studies

EFFECT = "P(Y(X=1) = 1) - P(Y(X=0) = 1)"


def generation(domain, system, method):
    return Generation(domain, system) if domain.columns else FlowLP(domain, system)


def use(patch, name):
    """Makes small problems take the route of large ones."""
    if name == "generation":
        patch.setattr(polytope, "engine", generation)
        patch.setattr(annealing, "_THIN_FROM", 0)
    elif name == "parts":
        patch.setattr(engines, "SMALL", 1)
    elif name == "interior":
        patch.setattr(highs, "_INTERIOR_FROM", 0)
        patch.setattr(highs, "_THREAD_FROM", 0)


ROUTES = ["generation", "parts", "interior"]


def study(seed, z, x, y, types=12, rare=1.0, strata=1, query=EFFECT):
    """An instrument in each stratum. A third of the types are `rare` times as common."""
    rng, cells = np.random.default_rng(seed), np.zeros((strata, z, x, y))
    for stratum in cells:
        mass = rng.uniform(1, 2, types) * np.where(np.arange(types) % 3, 1, rare)
        for share in mass / mass.sum():
            taken, outcome = rng.integers(x, size=z), rng.integers(y, size=x)
            stratum[np.arange(z), taken, outcome[taken]] += share / z / strata
    data = [
        {"C": c, "Z": z, "X": x, "Y": y, "prob": float(p)}
        for (c, z, x, y), p in np.ndenumerate(cells)
        if p
    ]
    spec = {"graph": "Z -> X -> Y; X <-> Y", "variables": {"Z": z, "X": x, "Y": y}, "query": query}
    if strata > 1:
        spec["graph"] += "; C -> {X Y}"
        spec["variables"]["C"] = strata
    return {**spec, "data": data}


def program_of(spec):
    problem = read(spec)
    return Constraints(gather(problem)).program(problem.queries[0])


def ends(spec, **options):
    answer = bound(spec, **options).queries[0]
    assert answer.sharp, answer
    return answer.lower, answer.upper


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("seed", range(15))
def test_random_information_against_brute_force(monkeypatch, route, seed):
    use(monkeypatch, route)
    rng = np.random.default_rng([seed, ROUTES.index(route)])
    spec = {**studies.random_spec(rng, studies.random_model(rng, 600)), "model": "joint"}
    expected = studies.brute_force(spec)
    if expected is None:
        assert bound(spec).status == "undefined"
    else:
        assert ends(spec) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("rare", [1.0, 1e-9])
@pytest.mark.parametrize("query", [EFFECT, "P(Y(X=0) = 0 | X = 1, Y(X=1) != 0)"])
@pytest.mark.parametrize("seed", range(3))
def test_engines_and_domains_agree(seed, query, rare):
    spec = study(
        seed, 3, 3, 3, rare=rare, strata=1 + 2 * (query == EFFECT and seed == 0), query=query
    )
    expected = pytest.approx(ends(spec), abs=1e-10)
    for route in ROUTES:
        with pytest.MonkeyPatch.context() as patch:
            use(patch, route)
            assert ends(spec) == expected, route
    if "C" not in spec["variables"]:
        assert ends(spec, method="full") == expected
        assert ends(spec, method="quotient") == expected


@pytest.mark.parametrize("route", ["flow", *ROUTES])
def test_a_rare_condition_has_tian_and_pearls_bounds(monkeypatch, route):
    use(monkeypatch, route)
    cells = {(1, 1): 1e-9, (1, 0): 0.0, (0, 1): 0.25, (0, 0): 0.75 - 1e-9}
    spec = {
        "graph": "X -> Y; X <-> Y",
        "data": [{"X": x, "Y": y, "prob": p} for (x, y), p in cells.items()],
        "assume": ["P(Y(X=0) = 1) = 0.2500000004"],
        "query": "PN(X, Y)",
    }
    answer = bound(spec).queries[0]
    assert (answer.lower, answer.upper) == pytest.approx((0.6, 0.6), abs=1e-4)
    assert answer.lower - 1e-7 <= 0.6 <= answer.upper + 1e-7


@pytest.mark.parametrize("route", ["flow", *ROUTES])
@pytest.mark.parametrize("excess", [0.2, 1e-7])
def test_a_broken_instrumental_inequality_is_proven(monkeypatch, route, excess):
    use(monkeypatch, route)
    # P(X=0, Y=0 | Z=0) + P(X=0, Y=1 | Z=1) is at most one.
    cells = {(0, 0, 0): 0.5, (0, 1, 0): 0.5, (1, 0, 1): 0.5 + excess, (1, 1, 1): 0.5 - excess}
    data = [{"Z": z, "X": x, "Y": y, "prob": p / 2} for (z, x, y), p in cells.items()]
    constraints = Constraints(gather(read({**study(0, 2, 2, 2), "data": data})))
    program = Program(constraints.entries, rows=tuple(constraints.rows))
    models = Polytope(program)
    with pytest.raises(InfeasibleError) as raised:
        models.minimize(models.form(program.rows[0].polynomial), Clock())
    assert raised.value.proof.bound == pytest.approx(2 * excess, rel=1e-4)


def test_the_engine_follows_the_shape():
    def chosen(*sizes, **options):
        models = Polytope(program_of(study(0, *sizes, types=60, **options)))
        return type(engines.engine(models.domain, models.system, "diagram"))

    assert chosen(2, 2, 2) is FlowLP
    assert chosen(40, 3, 3) is FlowLP
    assert chosen(5, 4, 4) is Generation
    assert chosen(3, 3, 3, strata=20) is engines.Parts


@pytest.fixture(scope="module")
def large():
    spec = study(1, 6, 4, 4, types=30)
    return spec, ends(spec)


def test_generation_agrees_with_the_flow_lp_where_it_is_chosen(monkeypatch, large):
    monkeypatch.setattr(engines, "SMALL", math.inf)
    assert ends(large[0]) == pytest.approx(large[1], abs=1e-10)


@pytest.mark.parametrize("looks", [0, 10, 25, 30, 35])
def test_bounds_are_valid_whenever_time_runs_out(monkeypatch, large, looks):
    spec, (lower, upper) = large
    program, readings = program_of(spec), iter([100.0] * looks)
    monkeypatch.setattr(Clock, "left", property(lambda _: next(readings, 0.0)))
    monkeypatch.setattr(deadline, "GRACE_SECONDS", 0.0)
    found = linear_range(Polytope(program), program.objective, Clock())
    assert -math.inf < found.lower.outer <= lower + 1e-12
    assert upper - 1e-12 <= found.upper.outer < math.inf
    assert not found.is_sharp


def test_ctrl_c_keeps_what_was_proven(monkeypatch, large):
    spec, (lower, upper) = large
    solve, costs = Pool.solve, []

    def interrupted(pool, weights, *rest):
        if weights.any() and costs and (weights != costs[0]).any():
            raise KeyboardInterrupt
        costs.extend([weights] if weights.any() else [])
        return solve(pool, weights, *rest)

    monkeypatch.setattr(Pool, "solve", interrupted)
    result = bound(spec)
    answer = result.queries[0]
    assert result.interrupted and not answer.sharp
    assert answer.lower == pytest.approx(lower, abs=1e-10)
    assert upper <= answer.upper <= 1
