"""The tail of a statistic of which the mean and the variance are known."""

import math

import numpy as np


def tail(value: float, mean: float, variance: float) -> float:
    """The chance of as large a value under the gamma law with these moments.

    That law is the chi-square in large samples. It is never taken to be narrower than one.
    """
    if value <= 0 or mean <= 0:
        return 1.0
    scale = max(variance / mean, 2.0)
    return _upper_gamma(mean / scale, value / scale)


def _upper_gamma(shape: float, x: float) -> float:
    """The regularised upper incomplete gamma function."""
    if math.isinf(x):
        return 0.0
    front = math.exp(shape * math.log(x) - x - math.lgamma(shape))
    terms = 100 + int(10 * math.sqrt(shape))
    if x < shape + 1:
        series = 1 + np.cumprod(x / (shape + np.arange(1, terms))).sum()
        return max(1 - front * float(series) / shape, 0.0)
    fraction = 0.0
    for k in range(terms, 0, -1):
        fraction = k * (shape - k) / (x + 2 * k + 1 - shape + fraction)
    return front / (x + 1 - shape + fraction)
