"""All that a problem says about its model, as polynomials with nothing put in yet.

Fitting a sample replaces the facts' values; all else stays.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from causalbound.model.c_factors import CFactors
from causalbound.model.cells import Cells
from causalbound.model.conditions import parts_of
from causalbound.model.factorization import Factorization, factorize
from causalbound.model.facts import Fact, Imputed, Stratum
from causalbound.model.joint_table import absorbed, joined_tables
from causalbound.model.polynomial import Polynomial
from causalbound.model.quantities import Translator, Vocabulary
from causalbound.model.statements import excesses
from causalbound.problem.problem import Assumption, Problem, Statement


@dataclass(frozen=True, eq=False)
class Evidence:
    vocabulary: Vocabulary
    factorizations: tuple[Factorization, ...]
    facts: tuple[Fact, ...]
    imputed: tuple[Imputed, ...]
    strata: tuple[Stratum, ...]
    # Each statement with its left side less its right, once for each of its copies.
    statements: tuple[tuple[Statement, Polynomial], ...]
    # Each assumption with the probability of one way to break it.
    violations: tuple[tuple[Assumption, Polynomial], ...]

    @property
    def problem(self) -> Problem:
        return self.vocabulary.problem

    def at(self, parameters: Mapping[str, float]) -> "Evidence":
        """With other values of some parameters. Only a joint table is compiled again."""
        vocabulary = self.vocabulary.at(parameters)
        if absorbed(each.table for each in self.factorizations):
            return gather(vocabulary.problem)
        return replace(self, vocabulary=vocabulary, statements=_statements(Translator(vocabulary)))


def outline(problem: Problem) -> Evidence:
    """Evidence that says only how the tables factor. It is never too large."""
    vocabulary = Vocabulary(problem)
    factorizations = (factorize(table, vocabulary) for table in joined_tables(vocabulary))
    return Evidence(vocabulary, tuple(factorizations), (), (), (), (), ())


def gather(problem: Problem) -> Evidence:
    """The facts of a problem's tables, with its statements and assumptions."""
    bare = outline(problem)
    vocabulary, factorizations = bare.vocabulary, bare.factorizations
    translator = Translator(vocabulary)
    facts: list[Fact] = []
    imputed: list[Imputed] = []
    strata: list[Stratum] = []
    for factorization in factorizations:
        c_factors = CFactors(factorization, translator)
        facts += c_factors.facts()
        if factorization.is_whole:
            strata += c_factors.strata()
            continue
        cells = Cells(factorization.table, translator)
        strata += cells.strata()
        if factorization.table.has_missing:
            imputed += cells.imputed()
        else:
            facts += cells.facts()
    violations = tuple(
        (assumed, translator.probability(way))
        for assumed in problem.assumptions
        for way in parts_of(vocabulary.conditions.of(assumed.event, {}, negated=True), is_and=False)
    )
    return Evidence(
        vocabulary,
        factorizations,
        tuple(facts),
        tuple(imputed),
        tuple(strata),
        _statements(translator, absorbed(each.table for each in factorizations)),
        violations,
    )


def _statements(
    translator: Translator, skipped: Collection[object] = ()
) -> tuple[tuple[Statement, Polynomial], ...]:
    stated = (said for said in translator.vocabulary.problem.statements if said not in skipped)
    return tuple((said, excess) for said in stated for excess in excesses(said, translator))
