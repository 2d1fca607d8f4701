"""The result of `posterior`."""

from dataclasses import dataclass, field

from causalbound.arrays import Floats
from causalbound.results.base import NOT_IN_JSON, Answer, Result
from causalbound.results.bound import Fit


@dataclass(frozen=True, kw_only=True)
class Band:
    """A distribution's mean, its median, and its central 95%."""

    mean: float
    q025: float
    median: float
    q975: float


@dataclass(frozen=True, kw_only=True)
class Simplex:
    """A district's quotient, and how its prior weighs against its data."""

    variables: tuple[str, ...]
    # Its sets of responses that have independent priors, such as those of each stratum.
    parts: int
    states: int
    # The number of units that the prior counts as, in the part where it is heaviest.
    prior_units: float
    # The units that inform the district, in all and in the smallest stratum that has any.
    units: float
    smallest_stratum: float
    # "conjugate" or "Gibbs".
    sampler: str


@dataclass(frozen=True, kw_only=True)
class Samples:
    """The draws behind the bands."""

    value: Floats
    prior: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, kw_only=True)
class Posterior(Answer):
    """The posterior of a query, and of the sharp bounds that the population's tables give it."""

    value: Band | None = None
    lower: Band | None = None
    upper: Band | None = None
    # The query before any data.
    prior: Band | None = None
    # What `bound` gives.
    plug_in: tuple[float, float] | None = None
    # The spec's tables fix the value, so the prior's influence fades as the sample grows.
    identified: bool | None = None
    # A table spans worlds, so `lower` and `upper` are those of its margins, and not the narrowest.
    from_margins: bool | None = None
    # The share of draws whose value lies within their own bounds.
    containment: float | None = None
    effective_draws: float | None = None
    r_hat: float | None = None
    # The draws that meet the spec's statements, and those of them that were bounded.
    kept_draws: int | None = None
    bounded_draws: int | None = None
    districts: tuple[Simplex, ...] | None = None
    # The largest share that a prior has of the units in a stratum.
    prior_share: float | None = None
    samples: Samples | None = field(default=None, metadata=NOT_IN_JSON, repr=False, compare=False)

    @property
    def bounds(self) -> tuple[Band, ...]:
        """Both, unless they are missing or only repeat the value."""
        is_repeat = self.identified and not self.from_margins
        return (self.lower, self.upper) if self.lower and self.upper and not is_repeat else ()


@dataclass(frozen=True, kw_only=True)
class PosteriorResult(Result[Posterior]):
    # None for the default prior.
    alpha: float | None = None
    seed: int | None = None
    fit: Fit | None = None
