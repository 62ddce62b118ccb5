"""Measurements whose mean and noise are both unknown."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from foretell.arrays import Bools, Floats
from foretell.conjugate.elicit import stated
from foretell.conjugate.exchangeable import Adder
from foretell.conjugate.measurements import Measurements
from foretell.conjugate.model import Theta
from foretell.conjugate.rules import FINITE, NOT_NEGATIVE, POSITIVE, checked_together
from foretell.distributions.arguments import Values, refuse
from foretell.distributions.closed import ClosedForm
from foretell.distributions.inverse_gamma import InverseGamma
from foretell.distributions.normal import Normal
from foretell.distributions.search import bisect
from foretell.distributions.student_t import StudentT


@dataclass(frozen=True, eq=False, repr=False)
class NormalInverseGamma(Measurements):
    """Normal observations, where σ² ~ InvGamma(shape, scale) and μ | σ² ~ N(mean, σ² / sample_size).

    >>> next_one = NormalInverseGamma.jeffreys().update([4.9, 5.3, 5.1, 4.7]).predict()
    >>> [round(end, 2) for end in next_one.interval()]
    [4.08, 5.92]
    """

    mean: Values
    sample_size: Values
    shape: Values
    scale: Values

    _rules: ClassVar = {"mean": FINITE, "sample_size": NOT_NEGATIVE, "shape": FINITE, "scale": NOT_NEGATIVE}
    _parameter_names = ("mean", "variance")
    _theta_rules = (FINITE, POSITIVE)

    def __post_init__(self) -> None:
        super().__post_init__()
        shape, flat = np.asarray(self.shape), (self.sample_size == 0) & (self.scale == 0)
        refuse(
            shape < np.where(flat, -0.5, 0), shape, "shape", "it must be above 0, or use jeffreys() for a flat prior"
        )

    @classmethod
    def from_mean(cls, mean: ArrayLike, sample_size: ArrayLike, noise_sd: ArrayLike) -> Self:
        """Return the prior worth `sample_size` observations, with this mean and this guess at the noise."""
        size, noise = checked_together(sample_size=(POSITIVE, sample_size), noise_sd=(POSITIVE, noise_sd))
        return cls(mean, size, size / 2, size * noise**2 / 2)

    @classmethod
    def from_interval(cls, lower: ArrayLike, upper: ArrayLike, level: float = 0.95, *, noise_sd: ArrayLike) -> Self:
        """Return the prior of `from_mean`'s kind that has this equal-tailed interval for the mean."""
        low, high, tail = stated(lower, upper, level, FINITE)
        reach = (high - low) / 2 / POSITIVE.check(noise_sd, "noise_sd")
        ends = np.full(reach.shape, 1e-6), np.full(reach.shape, 1e100)
        size = bisect(lambda n: stdtr(n, -reach * np.sqrt(n)) <= tail, *ends)
        return cls.from_mean((low + high) / 2, size, noise_sd)

    @classmethod
    def jeffreys(cls) -> Self:
        """Return the prior p(μ, σ²) ∝ 1 / σ², which gives the classical t interval once two values differ."""
        return cls(0, 0, -0.5, 0)

    def _absorb(self, add: Adder, *data: Floats) -> Self:
        y, count = data
        # Squares are taken about the median, so that neither a large mean nor an outlier costs digits.
        ordered = np.sort(np.where(count > 0, y, np.inf), axis=-1)
        middle = np.maximum(count.sum(axis=-1, keepdims=True).astype(np.intp) - 1, 0) // 2
        centre = np.nan_to_num(np.take_along_axis(ordered, middle, axis=-1), posinf=0.0) if y.size else 0.0
        seen, total = add(count), add(y - centre)
        shift = total / np.maximum(seen, 1)
        return self._with_summary(seen, seen, centre + shift, np.maximum(add((y - centre) ** 2) - total * shift, 0))

    def _after(self, total: Floats, size: Floats) -> Self:
        return self._with_summary(size, np.sign(size), total / np.maximum(size, 1), np.zeros(()))

    def _with_summary(self, count: Floats, degrees: Floats, average: Floats, squares: Floats) -> Self:
        size = self.sample_size + count
        share, gap = np.where(count > 0, count / size, 0.0), average - self.mean
        scale = self.scale + (squares + self.sample_size * share * gap**2) / 2
        return self._trusted(
            np.where(share > 0.5, average - gap * self.sample_size / size, self.mean + share * gap),
            size,
            self.shape + degrees / 2,
            scale,
        )

    def _improper(self) -> Bools:
        return (self.sample_size == 0) | (self.shape <= 0) | (self.scale == 0)

    def _why_improper(self, model: int) -> str:
        picked = self._pick(np.array([model]))
        if picked.scale[0] == 0 and picked.sample_size[0] > 1:
            return "all its values are equal, which leaves the size of the noise unknown"
        return super()._why_improper(model)

    def _laws(self) -> tuple[ClosedForm, ...]:
        spread = np.sqrt(self.scale / (self.shape * self.sample_size))
        return StudentT(2 * self.shape, self.mean, spread), InverseGamma(self.shape, self.scale)

    def _predictive(self, size: Floats) -> ClosedForm:
        spread = np.sqrt(self.scale / self.shape * size * (1 + size / self.sample_size))
        return StudentT(2 * self.shape, size * self.mean, spread)

    def _likelihood(self, theta: Theta, size: Floats) -> ClosedForm:
        return Normal(size * theta[0], np.sqrt(size * theta[1]))

    def _typical(self) -> Theta:
        # Where the variance has no mean, the reciprocal of the mean precision stands in.
        return np.asarray(self.mean), self.scale / np.where(self.shape > 1, self.shape - 1, self.shape)

    def _log_prior(self, theta: Theta) -> Floats:
        mean, variance = theta
        return Normal(self.mean, np.sqrt(variance / self.sample_size)).logpdf(mean) + self._laws()[1].logpdf(variance)

    def _draw(self, size: int, rng: np.random.Generator) -> Theta:
        variance = self._laws()[1]._rvs(size, rng)
        return self.mean + np.sqrt(variance / self.sample_size) * rng.standard_normal(variance.shape), variance

    def _unit_variances(self) -> tuple[Floats, Floats]:
        noise = self._laws()[1]._mean()
        return noise / self.sample_size, noise

    def _notes(self) -> dict[str, Values]:
        return {"noise sd about": np.sqrt(np.abs(np.divide(self.scale, self.shape)))}
