"""Whether a table's c-factors give the table back, or the data break an independence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from causalbound.arrays import Floats, group_rows, sum_by
from causalbound.model.factorization import Factorization, Step
from causalbound.model.facts import cell_event
from causalbound.model.nodes import Node
from causalbound.problem.expression import Probability
from causalbound.problem.problem import Problem
from causalbound.problem.table import Table
from causalbound.problem.text import text
from causalbound.tolerances import SAME


@dataclass(frozen=True)
class Dependence:
    """A column that depends on more of its past than its pillow."""

    factorization: Factorization
    step: Step
    # The columns that it was found to depend on.
    causes: tuple[int, ...]

    def gaps(self, causes: Sequence[int]) -> Floats:
        """For each row, how much these columns change the probability of its level."""
        table, column, pillow = self.factorization.table, self.step.column, self.step.pillow
        wide, narrow = (conditional(table, column, g) for g in ((*pillow, *causes), pillow))
        return np.where(abs(wide - narrow) > SAME * narrow, abs(wide - narrow), 0.0)

    def message(self, problem: Problem) -> str:
        table, step, variables = self.factorization.table, self.step, problem.variables
        # Name one column that makes the difference by itself, if one does.
        alone = [self.gaps([k]) @ table.weights for k in self.causes]
        causes = (self.causes[int(np.argmax(alone))],) if max(alone) else self.causes
        row = int(np.argmax(self.gaps(causes) * table.weights))
        wide = (*step.pillow, *causes)
        value, narrow = (conditional(table, step.column, g)[row] for g in (wide, step.pillow))
        cell = table.cells[row].tolist()
        shown = Probability(*(cell_event(table, cell, part) for part in ([step.column], wide)))
        own, given = self._names([step.column], problem), self._names(step.pillow, problem)
        arms = self._names([k for k in wide if k < len(table.arms)], problem)
        return (
            f"The graph says that {own} is independent of {self._names(causes, problem)}"
            f"{' given ' + given if given else ''}, "
            f"but in {table.text} ({table.where}){' across the arms of ' + arms if arms else ''} "
            f"{text(shown, variables)} is {value:.6g} against {narrow:.6g} overall: "
            f"off by {abs(value - narrow):.3g}. {self._mend(causes[-1], problem)}"
        )

    def _mend(self, column: int, problem: Problem) -> str:
        table, columns = self.factorization.table, (self.step.column, column)
        own, cause = (table.columns[k].variable for k in columns)
        makes_cycle = own in problem.graph.ancestors([cause])
        if column < len(table.arms):
            # An assigned arm shares no cause with anything.
            check = f"heck that {cause} was assigned at random, to units of one population."
            return f"C{check}" if makes_cycle else f"Add the edge {cause} -> {own}, or c{check}"
        sources = (self.factorization.sources[k] for k in columns)
        if all(isinstance(node, Node) and not node.inputs for node in sources):
            return f"Add {cause} <-> {own}, or list both under `covariates`."
        edge = f"{own} -> {cause}" if makes_cycle else f"{cause} -> {own}"
        return f"Add {cause} <-> {own}, or the edge {edge}."

    def _names(self, columns: Sequence[int], problem: Problem) -> str:
        terms = self.factorization.table.columns
        return ", ".join(text(terms[k], problem.variables) for k in columns)


def totals(table: Table, columns: Sequence[int], values: Floats) -> Floats:
    """For each row, the sum of the values of all rows that agree with it on these columns."""
    group, rows = group_rows(table.cells[:, np.array(columns, dtype=int)])
    return sum_by(group, values, len(rows))[group]


def conditional(table: Table, column: int, given: Sequence[int]) -> Floats:
    """For each row, the share of its level of the column among the rows that agree on `given`."""
    return totals(table, (*given, column), table.weights) / totals(table, given, table.weights)


def independences(factorization: Factorization) -> Iterator[Dependence]:
    """Each dependence that the graph forbids, whether the table has it or not."""
    for step in factorization.steps:
        if others := tuple(k for k in step.past if k not in step.pillow):
            yield Dependence(factorization, step, others)


def dependences(factorization: Factorization) -> Iterator[Dependence]:
    return (each for each in independences(factorization) if each.gaps(each.causes).any())
