"""What a study's design says about the model, whatever numbers its tables come to hold."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from causalbound.errors import FalsifiedError, TooLargeError
from causalbound.model.entries import EVERYONE, Atom, entries_of
from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact
from causalbound.model.polynomial import ONE, Polynomial, contents
from causalbound.plan import CompiledProblem
from causalbound.plan.compiled import compile_problem
from causalbound.problem.problem import Assumption, Problem, Statement
from causalbound.reductions.generic_data import with_generic_data
from causalbound.symbolic.block import ARCS, AtomForm, ExactRow, ResponseBlock
from causalbound.symbolic.network import Network, Weighted
from causalbound.symbolic.refusals import NotLinearError, TooManyTermsError
from causalbound.symbolic.symbols import Symbols
from causalbound.symbolic.values import Value

MAX_CELLS = 5_000

Source: TypeAlias = Fact | Statement | Assumption


def compile_design(problem: Problem) -> CompiledProblem:
    """The problem with generic data. An arm or a stratum with no rows is no part of the design."""
    tables = []
    for table in problem.tables:
        if table.has_missing:
            raise NotLinearError(f"{table.text} has missing cells, unless `missing: drop` is set")
        varied = range(table.conditions, len(table.columns)) if table.has_numbers else None
        try:
            tables.append(with_generic_data(table, problem.variables, MAX_CELLS, varied))
        except TooLargeError:
            raise TooManyTermsError(f"{table.text} has more than {MAX_CELLS:,} cells") from None
    compiled = compile_problem(replace(problem, tables=tuple(tables)))
    if compiled.too_large:
        raise compiled.too_large
    return compiled


class Design:
    """The evidence as linear rows in atoms and symbols, which may include the parameters."""

    def __init__(self, evidence: Evidence, has_parameters: bool) -> None:
        self.evidence, self.has_parameters = evidence, has_parameters
        facts = [fact for fact in evidence.facts if not fact.is_implied]
        self.symbols = Symbols(facts)
        self._rows: list[ExactRow] = []
        self._forbidden: dict[Atom, Assumption] = {}
        # Weights that were taken not to be zero, so that an assumption could forbid their atoms.
        self.premises: list[tuple[Assumption, Value]] = []
        # The entries read by what could not be made a row, each with its source.
        self._unexpressed: dict[int, Source] = {}
        # The first source that is not linear in the data.
        self.nonlinear: Source | None = None

        pending: list[tuple[Source, Polynomial]] = [(fact, fact.event) for fact in facts]
        pending += (*evidence.violations, *evidence.statements)
        self.network = self._network()
        pending = [pair for pair in pending if not (_is_plain(*pair) and self._take(*pair))]
        while True:
            self.network = self._network()
            waiting = [pair for pair in pending if not self._take(*pair)]
            if len(waiting) == len(pending):
                break
            pending = waiting
        self._learn_identities()
        for source, polynomial in pending:
            self._leave_out(source, polynomial)
        for assumption, weight in self.premises:
            if not self.symbols.tidy(weight):
                raise NotLinearError(f"another assumption empties a stratum of {assumption.text}")

    def require_exact(self, block: ResponseBlock) -> None:
        """Refuses a block of which the rows say less than the model does."""
        for entry in block.read & self._unexpressed.keys():
            raise NotLinearError(f"{named(self._unexpressed[entry])} is no linear constraint")
        if not block.has_one_latent:
            raise NotLinearError(f"{', '.join(block.names)} have several independent latents")

    def _network(self) -> Network:
        entries, rows, forbidden = self.evidence.vocabulary.entries, self._rows, self._forbidden
        return Network(entries, self.symbols, [*rows], {**forbidden}, self.has_parameters)

    def _weighted(self, source: Source, polynomial: Polynomial) -> Weighted:
        """What the source says is zero, or has a sign."""
        if isinstance(source, Fact):
            value = Value.of({self.symbols.number_of[source]: -1})
            weighted = self.network.weighted(polynomial)
            for atom, weight in self.network.weighted(source.given).items():
                parts = weighted.get(atom, Value({})), value.times(weight)
                weighted[atom] = Value.sum((1, part) for part in parts)
            return weighted
        if (fraction := polynomial.as_fraction()) and not fraction.signed:
            polynomial = fraction.numerator
        is_turned = isinstance(source, Statement) and source.relation == ">="
        return self.network.weighted(polynomial.scaled(-1.0 if is_turned else 1.0))

    def _take(self, source: Source, polynomial: Polynomial) -> bool:
        """Adds a source as a linear constraint or as forbidden atoms. False if it is neither."""
        try:
            weighted = self._weighted(source, polynomial)
        except NotLinearError:
            return False
        if isinstance(source, Assumption):
            return self._forbid(source, polynomial, weighted)
        form: AtomForm = {atom: w.constant or 0 for atom, w in weighted.items() if atom}
        side = Value.sum([(-1, weighted.get(EVERYONE, Value({})))])
        if not all(form.values()):
            # Such as a statement on two conditionals, which is one form times a known weight.
            known, parts = self.network.separate(weighted)
            forms = [pair for _, pairs in parts for pair in pairs]
            if isinstance(source, Fact) or len(forms) != 1:
                return False
            ((weight, form),) = forms
            if not (sign := self.symbols.sign(weight)):
                return False
            form = {atom: sign * number for atom, number in form.items()}
            side = self.symbols.tidy(Value.sum([(-sign, known)]).over(weight))
        if (linear := side.linear) is None:
            self.nonlinear = self.nonlinear or source
            # The sign stays outside the new symbol, so that it prints as a subtraction.
            sign = -1 if side.as_product()[0] < 0 else 1
            linear = {self.symbols.number(Value.sum([(sign, side)])): sign}
        is_equal = isinstance(source, Fact) or source.relation == "="
        self._rows.append(ExactRow(form, "=" if is_equal else "<=", linear))
        return True

    def _forbid(self, assumption: Assumption, violation: Polynomial, weighted: Weighted) -> bool:
        """Forbids the atoms, if their weights are of earlier districts, as a stratum's share is."""
        if violation.constant != 0:
            raise FalsifiedError(f"No unit can meet {assumption.text}. Drop or weaken it.")
        entries = self.network.entries
        last = entries.district_of[entries.graph.order[self.network.depth(violation)]]
        if not all(
            atom and entries.district(atom) == last and self.symbols.sign(weight) > 0
            for atom, weight in weighted.items()
        ):
            return False
        self._forbidden |= dict.fromkeys(weighted, assumption)
        self.premises += ((assumption, w) for w in weighted.values() if w.constant is None)
        return True

    def _leave_out(self, source: Source, polynomial: Polynomial) -> None:
        """Marks the entries that a nonlinear source reads, unless it limits the data alone."""
        self.nonlinear = self.nonlinear or source
        with suppress(TooLargeError):
            if not self.network.separate(self._weighted(source, polynomial))[1]:
                return
        parts = [polynomial, source.given] if isinstance(source, Fact) else [polynomial]
        self._unexpressed |= dict.fromkeys(entries_of(contents(parts)[0]), source)

    def _learn_identities(self) -> None:
        """Finds the equations among the cells, which let a term be written with fewer."""
        symbols, found = self.symbols, []
        for block in self.network.blocks:
            if not is_free(block):
                with suppress(TooLargeError):
                    found += [form for key, form in block.equations.solved.items() if key < ARCS]
        cells = set(symbols.number_of.values())
        symbols.void |= {key for form in found if len(form) == 1 for key in form.keys() & cells}
        for form in found:
            if zero := symbols.shortest(form):
                symbols.identities.append(zero)


def is_free(block: ResponseBlock) -> bool:
    """Whether a block is only the cells of one distribution, and so implies nothing."""
    return (
        not block.forbidden
        and len(block.atoms) == len(block.rows)
        and all(len(atom) == len(block.read) for atom in block.atoms)
        and all(row.relation == "=" and len(row.form) == len(row.side) == 1 for row in block.rows)
        and len({key for row in block.rows for key in row.side if key >= 0}) == len(block.rows)
        and len(block.rows) == math.prod(block.entries.size[entry] for entry in block.read)
    )


def named(source: Source) -> str:
    if isinstance(source, Fact):
        return f"the table {source.table.text}"
    return f"the {'statement' if isinstance(source, Statement) else 'assumption'} {source.text}"


def _is_plain(source: Source, polynomial: Polynomial) -> bool:
    return polynomial.is_linear and (not isinstance(source, Fact) or source.given.key == ONE.key)
