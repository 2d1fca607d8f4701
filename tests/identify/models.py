"""Random structural models, in which any quantity is found by listing every unit."""

from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from causalbound.arrays import group_rows
from causalbound.errors import Location
from causalbound.identify.evaluate import evaluate
from causalbound.identify.tables import kernel_tables
from causalbound.problem.expression import (
    SURE,
    And,
    Arithmetic,
    Compare,
    Index,
    Mean,
    Not,
    Number,
    Or,
    Probability,
    Sum,
    Term,
)
from causalbound.problem.graph import Graph, maximal_sets
from causalbound.problem.problem import Problem
from causalbound.problem.table import Table
from causalbound.problem.variable import RELATIONS, Variable

OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def graph_of(order, arrows, latents=()):
    """`graph_of("ZXY", "ZX XY", ["XY"])` is the instrument."""
    parents = {v: tuple(p for p in order if p + v in arrows.split()) for v in order}
    return Graph(parents, maximal_sets(map(frozenset, latents)))


def random_graph(rng, size, arrows=0.5, latents=3):
    names = "ABCDEFGHIJKL"[:size]
    edges = " ".join(a + b for a, b in combinations(names, 2) if rng.random() < arrows)
    shared = [rng.choice(list(names), 2, replace=False).tolist() for _ in range(latents)]
    return graph_of(names, edges, shared)


def variable(name, size=2):
    return Variable(name, tuple(map(str, range(size))), tuple(map(float, range(size))))


def joint_table(names, cells, weights, given=0):
    terms = tuple(map(Term, names))
    cells, weights = np.array(cells, dtype=np.int64), np.array(weights, dtype=float)
    return Table("P", Location("test"), (), terms[:given], terms[given:], cells, weights, False)


def equal(levels, world=()):
    settings = tuple(sorted(dict(world).items()))
    return And(tuple(Compare(Term(name, settings), "=", to) for name, to in levels.items()))


def random_effect(rng, variables, conditions=0):
    """A probability whose outcomes tend to come late in the order."""
    names = list(variables)
    outcomes = {names[-1], *rng.choice(names[1:], rng.integers(2)).tolist()}
    rest = rng.permutation([name for name in names if name not in outcomes]).tolist()
    count = rng.integers(1, 3)
    world, event, given = (
        {name: int(rng.integers(variables[name].size)) for name in sorted(part)}
        for part in (rest[:count], outcomes, rest[count : count + conditions])
    )
    return Probability(equal(event, world), equal(given, world))


@dataclass
class Model:
    graph: Graph
    variables: dict
    mass: np.ndarray
    # For each variable: its response table, and the exogenous columns that index it first.
    responses: dict

    @staticmethod
    def random(rng, graph, positive=True, ternary=""):
        variables = {name: variable(name, 2 + (name in ternary)) for name in graph.order}
        # In a positive model the first values of each variable's noise force its levels.
        noises = [v.size + 1 if positive else 2 for v in variables.values()]
        sizes = noises + [2] * len(graph.latents)
        units = np.indices(sizes).reshape(len(sizes), -1)
        mass = np.prod([rng.dirichlet([2] * n)[u] for n, u in zip(sizes, units, strict=True)], 0)
        responses = {}
        for place, (name, v) in enumerate(variables.items()):
            reads = [place] + [len(noises) + n for n, u in enumerate(graph.latents) if name in u]
            shape = [sizes[n] for n in reads] + [variables[p].size for p in graph.parents[name]]
            table = rng.integers(v.size, size=shape)
            for level in range(v.size * positive):
                table[level] = level
            responses[name] = table, [units[n] for n in reads]
        return Model(graph, variables, mass, responses)

    def levels(self, value, at):
        if not isinstance(value, Term):
            return np.full(len(self.mass), at.get(value, value))
        found = {name: self.levels(to, at) for name, to in value.settings}
        for name in self.graph.order:
            if name not in found:
                table, noise = self.responses[name]
                found[name] = table[(*noise, *(found[p] for p in self.graph.parents[name]))]
        return found[value.variable]

    def truth(self, item, at=None):
        """The value of any expression: a number, or one for each unit. NaN if undefined."""
        at = at or {}
        match item:
            case Number(number):
                return number
            case Index() | Term():
                levels = self.levels(item, at)
                return levels if isinstance(item, Term) else levels[0]
            case Compare(left, relation, right):
                return RELATIONS[relation](self.levels(left, at), self.levels(right, at))
            case Not(event):
                return ~self.truth(event, at)
            case And(events):
                return np.all([self.mass > 0, *(self.truth(e, at) for e in events)], axis=0)
            case Or(events):
                return np.any([self.mass < 0, *(self.truth(e, at) for e in events)], axis=0)
            case Probability(inner, given) | Mean(inner, given):
                mass = self.mass * self.truth(given, at)
                return (mass * self.truth(inner, at)).sum() / mass.sum() if mass.any() else np.nan
            case Arithmetic(operator, left, right):
                return OPERATORS[operator](self.truth(left, at), self.truth(right, at))
            case Sum(indices, body):
                grid = product(*(range(self.variables[i.variable].size) for i in indices))
                return sum(self.truth(body, at | dict(zip(indices, n, strict=True))) for n in grid)

    def table(self, names=None, arms="", given="", fixed=None):
        """P(names | do(arms), given), where `fixed` has the levels of some arms and conditions."""
        names, fixed, rows = names or self.graph.order, fixed or {}, []
        columns = [*arms, *given, *names]
        levels = ([fixed[a]] if a in fixed else range(self.variables[a].size) for a in arms)
        for arm in product(*levels):
            world = tuple(zip(arms, arm, strict=True))
            rows.append(np.column_stack([self.levels(Term(n, world), {}) for n in columns]))
        places = {columns.index(name): level for name, level in fixed.items()}
        cells, mass = np.vstack(rows), np.tile(self.mass, len(rows))
        kept = (cells[:, list(places)] == list(places.values())).all(axis=1)
        group, first = group_rows(cells[kept])
        table = joint_table(
            [*given, *names], cells[kept][first], np.bincount(group, mass[kept]), len(given)
        )
        text = f"P({','.join(names)} | do({','.join(arms)}), {','.join(given)}) at {fixed}"
        return replace(table, text=text, arms=tuple(arms), fixed=places)

    def problem(self, names=None):
        return Problem(self.graph, self.variables, tables=(self.table(names),))


def evaluated(expression, problem):
    return evaluate(expression, kernel_tables(problem), problem)


def do(name, level, given=SURE, **world):
    return Probability(equal({name: level}, world), given)
