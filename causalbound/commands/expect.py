"""The checks of a spec's `expect`."""

import decimal
from collections.abc import Sequence
from decimal import Decimal
from difflib import get_close_matches

from causalbound.commands.fields import every_numeric_field, is_among, numeric_fields, value_at
from causalbound.errors import InvalidError
from causalbound.problem.problem import Expectation
from causalbound.problem.variable import RELATIONS
from causalbound.results.base import Answer, Check

# A float this close to the number written, as a share of it, is that number. For zero it is
# absolute. Otherwise the last bit of a computed zero would decide `ate.lower > 0`.
NOISE = Decimal("1e-12")
# Counts of states pass the default context's largest exponent.
WIDE = decimal.Context(Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])


def checkable(expectations: Sequence[Expectation], kind: type) -> list[Expectation]:
    """The expectations about this kind of answer. A field that no command has is an error."""
    own = []
    for line in expectations:
        if is_among(line.field, numeric_fields(kind)):
            own.append(line)
        elif not is_among(line.field, known := every_numeric_field()):
            near = get_close_matches(line.field, known, n=1)
            mend = (
                f"Did you mean '{near[0]}'?"
                if near
                else f"This command has {', '.join(numeric_fields(kind))}."
            )
            raise InvalidError(f"no command has a numeric field '{line.field}'. {mend}", line.where)
    return own


def check(line: Expectation, answer: Answer | None) -> Check:
    got = value_at(answer, line.field)
    return Check(expect=line.text, got=got, passed=got is not None and _holds(line, got))


def failure(line: Expectation, outcome: Check) -> str:
    got = (
        "null"
        if outcome.got is None
        else f"{WIDE.create_decimal(outcome.got).normalize(WIDE):.12g}"
    )
    return f"{line.where}: wanted {line.text}, got {got}"


def _holds(line: Expectation, got: float) -> bool:
    with decimal.localcontext(WIDE):
        excess = Decimal(got) - line.number
        slack = NOISE * (abs(line.number) or 1) if isinstance(got, float) else Decimal(0)
        if line.relation in ("=", "!="):
            slack += Decimal("0.5").scaleb(int(line.number.as_tuple().exponent))
        return RELATIONS[line.relation](0 if abs(excess) <= slack else excess, 0)
