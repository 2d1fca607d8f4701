"""Numbers for people to read."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

DECIMALS = 6
# A small number keeps this many significant digits, however many decimals that takes.
SIGNIFICANT = 3
# The error of floating point, which must not push an end out by a whole digit.
NOISE = 1e-11
# JSON readers hold numbers as doubles, which are exact up to here.
LARGEST_EXACT = 2**53
# Holds all the digits of any float, whatever context the caller has set.
_ANY_FLOAT = Context(prec=700)


def whole(value: int) -> str:
    """`12,094`, or `1.19e4932` past 2^53."""
    if abs(value) <= LARGEST_EXACT:
        return f"{value:,}"
    # Writing out the digits takes quadratic time, and Python refuses more than 4,300.
    exponent, fraction = divmod(math.log10(abs(value)), 1)
    mantissa, carry = f"{10**fraction:.2e}".split("e")
    return f"{'-' if value < 0 else ''}{mantissa}e{int(exponent) + int(carry)}"


def number(value: float | None, rounding: str = ROUND_HALF_EVEN) -> str:
    if value is None:
        return "null"
    if isinstance(value, int):
        return whole(value)
    if not math.isfinite(value):
        return str(value)
    exact = Decimal(value)
    size = exact.adjusted()
    last = size - DECIMALS + 1 if size >= 9 else min(-DECIMALS, size - SIGNIFICANT + 1)
    rounded = _rounded(exact, last, rounding).normalize()
    if not rounded:
        return "0"
    return f"{rounded:f}" if -5 <= size < 9 else f"{rounded:e}".replace("+", "")


def fixed(value: float, decimals: int, rounding: str) -> str:
    """The value for print: with so many decimals, a true minus sign, and ∞."""
    text = str(value).replace("inf", "∞")
    if math.isfinite(value):
        text = f"{_rounded(Decimal(value), -decimals, rounding):z,f}"
    return text.replace("-", "\N{MINUS SIGN}")


def _rounded(exact: Decimal, last: int, rounding: str) -> Decimal:
    """The number to the digit of 10^last. Rounding error four digits on does not push it out."""
    steady = exact.quantize(Decimal(1).scaleb(last - 4), context=_ANY_FLOAT)
    return steady.quantize(Decimal(1).scaleb(last), rounding, _ANY_FLOAT)


def without_noise(lower: float, upper: float) -> tuple[float, float]:
    """The ends, with zero for one that is only rounding error beside the other."""
    floor = min(NOISE, 1e-6 * max(abs(lower), abs(upper)))
    return (lower if abs(lower) > floor else 0.0), (upper if abs(upper) > floor else 0.0)


def interval(lower: float, upper: float) -> str:
    """The interval as text, with its ends rounded outward."""
    lower, upper = without_noise(lower, upper)
    return f"{number(lower, ROUND_FLOOR)} to {number(upper, ROUND_CEILING)}"
