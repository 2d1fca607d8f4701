"""An effect from one table, which may be of an experiment, a selected sample or one population.

Each stratum of a table is a population with a structural model of its own. The arms and conditions
are constants in it, and whatever bears on the conditions is confounded. The ID algorithm runs on
that model, if the effect is the same there as in the whole population. This gives the surrogate
experiments of Bareinboim and Pearl (2012), their transport formulas (2013), and the c-factors that
Correa, Tian and Bareinboim (2019) recover from selection.
"""

from dataclasses import dataclass
from functools import cached_property

from causalbound.identify.algorithm import Effect, exchanged, id_formula
from causalbound.identify.formula import Formula, Observed, at
from causalbound.identify.graphs import cut, selected
from causalbound.identify.kernel import Kernel, Levels
from causalbound.problem.graph import Graph, maximal_sets


@dataclass(frozen=True, eq=False)
class Subpopulation:
    """The units in one stratum of a table. `graph` is that of the whole population."""

    kernel: Kernel
    graph: Graph

    @cached_property
    def own_graph(self) -> Graph:
        """The graph over the table's outcomes."""
        kernel, graph = self.kernel, self._experiment
        if constants := kernel.arms | kernel.given:
            latents = maximal_sets([*graph.latents, selected(graph, kernel.given)])
            graph = cut(Graph(graph.parents, latents), into=constants, out_of=constants)
        return graph.project(kernel.outcomes)

    def formula(self, effect: Effect, levels: Levels) -> Formula | None:
        """The effect in this table, or None if it is not one of these units. Raises HedgeError."""
        kernel, own = self.kernel, self.kernel.outcomes
        # Rule 2 can free an effect from a condition that the table lacks, or from one that it has.
        forms = [effect, exchanged(effect, self.graph)] if effect.conditions else [effect]
        for form in forms:
            if self._is_shared(form, levels):
                within = Effect(form.outcomes, form.treatments & own, form.conditions & own)
                p = Observed(own, kernel.arms | kernel.given, kernel)
                return at(dict(kernel.fixed), id_formula(within, self.own_graph, p))
        return None

    def _is_shared(self, effect: Effect, levels: Levels) -> bool:
        """Whether the effect is over the table's columns, and is the same in these units."""
        kernel, x, z = self.kernel, effect.treatments, effect.conditions
        read = frozenset(self.graph.ancestors(effect.outcomes | z, x))
        natural, constants = read - x, kernel.arms | kernel.given
        return (
            effect.outcomes <= kernel.outcomes
            and z | x & read <= kernel.columns
            and kernel.covers({name: levels[name] for name in read if name in levels})
            and natural.isdisjoint(kernel.arms)
            # The conditions that the effect does not have tell nothing of what it reads.
            and natural.isdisjoint(selected(self._experiment, kernel.given - z))
            # Those that it has are the same with the treatments as without them.
            and self.graph.ancestors(kernel.given & z, x & constants).isdisjoint(x - constants)
        )

    @cached_property
    def _experiment(self) -> Graph:
        return cut(self.graph, into=self.kernel.arms)
