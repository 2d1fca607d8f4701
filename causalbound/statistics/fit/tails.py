"""The tail of a statistic of which the mean and the variance are known."""


def tail(value: float, mean: float, variance: float, least_scale: float = 2.0) -> float:
    """The chance of as large a value under the gamma law with these moments.

    By default that law is never taken to be narrower than the chi-square, its large-sample limit.
    """
    if value <= 0 or mean <= 0:
        return 1.0
    from scipy.special import gammaincc

    scale = max(variance / mean, least_scale)
    return float(gammaincc(mean / scale, value / scale))
