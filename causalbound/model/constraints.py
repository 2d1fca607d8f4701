"""The evidence as rows, with everything that it fixes put in; and the program of each query."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

from causalbound import deadline
from causalbound.errors import UndefinedError
from causalbound.model.dominance import by_dominance
from causalbound.model.entries import EVERYONE, LEVELS, Atom, entries_of
from causalbound.model.evidence import Evidence
from causalbound.model.facts import Fact
from causalbound.model.independence import independence_rows
from causalbound.model.known import Known
from causalbound.model.polynomial import ONE, ZERO, Polynomial, Product, contents
from causalbound.model.program import Origin, Program, Row
from causalbound.model.quantities import Translator
from causalbound.model.scalars import Number, is_zero, settled
from causalbound.model.substitution import Substitution
from causalbound.problem.graph import linked
from causalbound.problem.problem import Assumption, Query, Statement
from causalbound.tolerances import ZERO_MASS

# A coefficient this small may be a zero in disguise, so it is never divided by.
_TINY = 1e-12
# A condition with more terms is written out once, or the program would be quadratic in the cells.
_LONG = 16


class Constraints:
    def __init__(self, evidence: Evidence, zeros: Collection[Hashable] = ()) -> None:
        """`zeros` are the keys of polynomials that a solver has shown to be zero."""
        self.evidence = evidence
        self.entries = evidence.vocabulary.entries
        self.known = Known(self.entries)
        self.known.forms |= dict.fromkeys(zeros, 0.0)
        # Unknown factors whose being zero would excuse a division by zero, or would keep incomplete
        # rows out of a stratum. Each is here with values put in, by its key as written.
        self.doubtful: dict[Hashable, Polynomial] = {}
        self.forbidden: dict[Atom, Assumption] = {}
        self.rows: list[Row] = []
        self._settle(self._first_rows())
        self._settle(self._unplaced_rows())
        self._group()

    def program(self, query: Query) -> Program:
        """The query, with only the rows that can move it."""
        written = Translator(self.evidence.vocabulary, self.known.is_empty).quantity(
            query.quantity, {}
        )
        substitution = self.known.substitution()
        objective = substitution(written, whole=True)
        strict = self._strict_rows(written, substitution, query)
        if objective is None:
            raise UndefinedError(f"{query.text} divides by something that is zero at these data")
        return self.around(objective, strict)

    def around(
        self, objective: Polynomial, extra: Iterable[Row] = (), watched: Iterable[Atom] = ()
    ) -> Program:
        """The program of an objective whose known parts are put in already."""
        extra, watched = list(extra), tuple(watched)
        atoms = contents([objective, *(row.polynomial for row in extra)])[0]
        return self._program(objective, self._groups_of([*atoms, *watched]), extra, watched)

    def apart_from(self, program: Program, only_doubtful: bool = False) -> Program:
        """The rows that a program leaves out, to be checked for a model of their own."""
        groups = self._members.keys() - self._groups_of(program.atoms)
        if only_doubtful:
            groups = {group for group in groups if not self._is_distribution(self._members[group])}
        return self._program(ZERO, groups, [], ())

    def _is_distribution(self, items: list[Row | Atom]) -> bool:
        """Whether a group only gives each level of one entry its share, which needs no LP."""
        shares: dict[int, float] = {}
        for item in items:
            if not isinstance(item, Row) or item.relation != "=" or not item.polynomial.is_linear:
                return False
            atom, *others = _atoms(item) or [EVERYONE]
            if others or len(atom) != 1 or item.polynomial.terms.get(atom) != 1:
                return False
            shares[min(atom)] = -float(item.polynomial.constant)
        literals = self.entries.literals(min(shares) // LEVELS)
        is_whole = len(items) == len(shares) == len(literals)
        return is_whole and min(shares.values()) >= 0 and abs(sum(shares.values()) - 1) < ZERO_MASS

    def _first_rows(self) -> list[Row]:
        """Takes in the facts that fix an atom outright, and returns every other row."""
        evidence, rows = self.evidence, []
        first_given: dict[Hashable, Fact] = {}
        consequences = (fact for cell in evidence.imputed for fact in cell.consequences)
        for fact in (*evidence.facts, *consequences):
            symbols = list(fact.event.terms)
            is_whole = fact.given.key == ONE.key if fact.given is not ONE else True
            if is_whole and len(symbols) == 1 and isinstance(symbols[0], frozenset) and symbols[0]:
                self.known.learn(symbols[0], fact.value)
                if not fact.is_implied:
                    polynomial = Polynomial({symbols[0]: 1.0, EVERYONE: -fact.value})
                    self.rows.append(Row(polynomial, "=", fact))
                continue
            if is_whole:
                self.known.forms.setdefault(fact.event.key, fact.value)
            if fact.is_implied:
                continue
            deadline.check("writing out the constraints")
            whole, value = fact.given, fact.value
            if len(whole.terms) > _LONG and not whole.is_linear and not is_zero(value):
                # The other cells of the stratum are written as multiples of the first.
                first = first_given.setdefault(whole.key, fact)
                if first is not fact:
                    whole, value = first.event, value / first.value
            rows.append(Row(fact.event - whole.scaled(value), "=", fact, whole))
        rows += (Row(violation, "<=", assumed) for assumed, violation in evidence.violations)
        rows += (Row(excess, said.relation, said) for said, excess in evidence.statements)
        for cell in evidence.imputed:
            rows.append(
                Row(cell.event * cell.total - cell.given * cell.mass, "=", cell, cell.given)
            )
        return rows + [Row(stratum.probability, ">", stratum) for stratum in evidence.strata]

    def _unplaced_rows(self) -> list[Row]:
        """A stratum that only incomplete rows could fill has mass, or else has none of them."""
        put_in, rows = self.known.substitution(), []
        seen = {
            (table, *stratum)
            for table in {cell.table for cell in self.evidence.imputed}
            for stratum in table.cells[:, : table.conditions].tolist()
        }
        for cell in self.evidence.imputed:
            if (stratum := (cell.table, *cell.cell[: cell.table.conditions])) in seen:
                continue
            seen.add(stratum)
            factors = (cell.given, *cell.cancelled)
            masses = [put_in(factor, whole=True) or ZERO for factor in factors]
            if any(mass.is_zero for mass in masses):
                rows.append(Row(cell.total, "=", cell))
            else:
                rows += (Row(mass, ">", cell) for mass in masses)
                self._doubt(factors, put_in)
        return rows

    def _strict_rows(
        self, polynomial: Polynomial, put_in: Substitution, origin: Origin | None
    ) -> list[Row]:
        """Unknown probabilities that the polynomial divides by, or cancels, cannot be zero."""
        positives: dict[Hashable, Polynomial] = {}
        for compound in put_in.divisions(polynomial):
            if isinstance(compound, Product):
                pairs = compound.operands, compound.operands[::-1]
                self._doubt((factor for factor, other in pairs if other.divides), put_in)
                continue
            divisors = [put_in(part, whole=True) or ZERO for part in compound.operands[1:]]
            if _may_be_vacuous(origin):
                self._doubt(compound.operands[1:], put_in)
            elif compound.is_probability or divisors[0].is_nonnegative:
                positives |= {each.key: each for each in divisors if not each.is_constant}
        return [Row(positive, ">", origin) for positive in positives.values()]

    def _doubt(self, factors: Iterable[Polynomial], put_in: Substitution) -> None:
        for factor in factors:
            value = put_in(factor, whole=True)
            if value and not value.is_constant and not value.divides:
                self.doubtful[factor.key] = value

    def _settle(self, pending: list[Row]) -> None:
        """A row that comes out linear may fix another atom, which may make other rows linear."""
        while pending:
            substitution = self.known.substitution()
            waiting: list[Row] = []
            learned: list[tuple[Atom, Number]] = []
            for row in pending:
                deadline.check("putting the data into the constraints")
                reduced = substitution(row.polynomial)
                waiting += self._strict_rows(row.polynomial, substitution, row.origin)
                if reduced is None:
                    self.rows += [] if _may_be_vacuous(row.origin) else [Row(ZERO, ">", row.origin)]
                    continue
                below = substitution(row.denominator) if row.denominator is not ONE else ONE
                kept = row.rewritten(reduced, below or ONE)
                reduced = kept.polynomial
                if row.relation == ">" and reduced.is_constant and float(reduced.constant) > 0:
                    continue
                if row.relation != ">" and row.polynomial.is_linear:
                    # As written, it can be named in a proof that no model fits.
                    kept = row
                if row.relation == ">" or not reduced.is_linear:
                    waiting.append(kept)
                else:
                    learned += self._take(kept, reduced)
            for atom, value in learned:
                self.known.learn(atom, value)
            if not learned:
                self.rows += waiting
                return
            pending = waiting

    def _take(self, row: Row, reduced: Polynomial) -> list[tuple[Atom, Number]]:
        """Takes in a linear row, and returns the atoms that it fixes."""
        if isinstance(row.origin, Assumption):
            # An atom that counts only in a stratum without mass may have any probability.
            terms = row.polynomial.terms
            atoms = [atom for atom in contents([row.polynomial])[0] if not is_zero(terms[atom])]
            self.forbidden |= dict.fromkeys(atoms, row.origin)
            if rest := {s: weight for s, weight in terms.items() if s not in self.forbidden}:
                self.rows.append(replace(row, polynomial=Polynomial(rest)))
            return [(atom, 0.0) for atom in atoms]
        self.rows.append(row)
        atoms = contents([reduced])[0]
        weights = [
            float(reduced.terms[atom]) * (-1 if row.relation == ">=" else 1) for atom in atoms
        ]
        if row.relation != "=" and reduced.constant == 0 and min(weights, default=0) > _TINY:
            return [(atom, 0.0) for atom in atoms]
        if row.relation == "=" and len(atoms) == 1 and abs(float(reduced.terms[atoms[0]])) > _TINY:
            return [(atoms[0], settled(-reduced.constant / reduced.terms[atoms[0]]))]
        return []

    def _group(self) -> None:
        """Sorts the rows and forbidden atoms into groups that share no entry."""
        items: list[Row | Atom] = [*self.rows, *self.forbidden]
        # -1 holds the constants.
        links = [entries_of(_atoms(item)) or [-1] for item in items]
        self._group_of = linked(links)[1]
        self._members: dict[int, list[Row | Atom]] = {}
        for item, link in zip(items, links, strict=True):
            self._members.setdefault(self._group_of[link[0]], []).append(item)

    def _groups_of(self, atoms: Iterable[Atom]) -> set[int]:
        return {self._group_of[entry] for entry in entries_of(atoms) if entry in self._group_of}

    def _program(
        self, objective: Polynomial, groups: set[int], extra: list[Row], watched: tuple[Atom, ...]
    ) -> Program:
        items = [item for group in sorted(groups) for item in self._members[group]]
        rows = (*(item for item in items if isinstance(item, Row)), *extra)
        forbidden = {item: self.forbidden[item] for item in items if not isinstance(item, Row)}
        program = by_dominance(Program(self.entries, objective, rows, forbidden, watched=watched))
        if not any(self.entries.is_split):
            return program
        more, relaxed = independence_rows([*program.atoms, *program.forbidden], self.known)
        return replace(program, rows=(*program.rows, *more), relaxed=tuple(relaxed))


def _may_be_vacuous(origin: Origin | None) -> bool:
    """Whether it is a statement that says nothing where its condition has no mass."""
    return isinstance(origin, Statement) and origin.may_be_vacuous


def _atoms(item: Row | Atom) -> list[Atom]:
    return contents([item.polynomial, item.denominator])[0] if isinstance(item, Row) else [item]
