"""What a predictive distribution needs to know about the noise."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from foretell.arrays import Floats
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.links import Link

type Terms = tuple[Floats | float, Floats | float, Floats | float]


@dataclass(frozen=True)
class Likelihood(ABC):
    """The law of an outcome given its linear predictor η. The fields are arrays that broadcast against η."""

    discrete: ClassVar[bool]
    link: ClassVar[Link]
    # How far the nodes for a threshold must go, as the asinh of the distance.
    reach: ClassVar[float] = 5.0
    # Whether these are counts whose variance, mean + c·mean², fixes the ratio of neighbouring probabilities.
    has_ratio: ClassVar[bool] = False
    # Whether the outcome, on the link's scale, is η plus a noise that does not depend on η.
    is_shifted: ClassVar[bool] = False

    @abstractmethod
    def slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """The log density less `constant`, its derivative in η, and minus its second derivative."""

    @abstractmethod
    def constant(self, y: Floats) -> Floats | float:
        """The part of the log density that is free of η."""

    @abstractmethod
    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        """P(Y > y) if `upper`, else P(Y ≤ y), for y inside the support."""

    @abstractmethod
    def threshold(self, y: Floats) -> tuple[Floats, Floats]:
        """Where in η the cdf at y falls fastest, and over what width it falls."""

    @abstractmethod
    def variance_terms(self) -> Terms:
        """The variance as a + b·mean + c·mean²: the three coefficients."""

    @abstractmethod
    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        """One outcome for each element of `eta`."""

    def map(self, change: Callable[[Floats], Floats]) -> Self:
        """Apply `change`, such as picking rows, to every parameter."""
        return type(self)(**{name: change(value) for name, value in vars(self).items()})

    def kernel(self, y: Floats, eta: Floats) -> Floats:
        """The log density less `constant`."""
        return self.slopes(y, eta)[0]

    def threshold_kernel(self, y: Floats, eta: Floats) -> Floats:
        """The log of −∂P(Y ≤ y)/∂η, up to a term free of η."""
        return self.kernel(y + self.discrete, eta)

    def smooth_width(self, y: Floats, eta: Bell) -> Floats:
        """The distance over which the cdf at y is smooth, where `eta` lies."""
        centre, width = self.threshold(y)
        # A wide threshold has exponential tails, and far out in one there is no step to resolve.
        return np.where((width > 0.3) & (np.abs(centre - eta.mean) > 7 * eta.sd), np.maximum(width, eta.sd), width)

    def log_tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        """The log of `tail`."""
        return np.log(self.tail(y, eta, upper))

    def blurred(self, sd: Floats) -> Self | None:
        """The likelihood averaged over a normal error in η, where that has a closed form."""
        return None

    def bounds(self) -> tuple[Floats | float, Floats | float]:
        """The least and greatest outcome."""
        low, high = self.link.bounds
        return low, high if high == np.inf else high * self.scale()

    def scale(self) -> Floats | float:
        """The mean is this multiple of the link's."""
        return 1.0

    def mean(self, eta: Floats) -> Floats:
        """E[Y | η]."""
        return self.scale() * self.link.mean(eta)

    def noise(self, mean: Floats, spread: Floats | float = 0.0) -> Floats:
        """E Var[Y | η], when E[Y | η] has this mean and this variance."""
        constant, linear, square = self.variance_terms()
        # A term that is absent must stay so where the mean is infinite.
        variance = constant + (linear * mean if np.any(linear) else np.zeros(np.shape(mean)))
        return np.maximum(variance + square * (mean * mean + spread), 0.0) if np.any(square) else variance

    def lean(self, mean: Floats) -> Floats:
        """The third central moment over the variance, given η. This holds in every natural exponential family."""
        _, linear, square = self.variance_terms()
        return linear + 2 * square * mean

    def near_quantile(self, eta: Floats, z: Floats) -> Floats:
        """Roughly the outcome whose normal score is `z`, by the Wilson–Hilferty cube."""
        mean = self.mean(eta)
        sd = np.sqrt(self.noise(mean))
        bend = np.clip(self.lean(mean) / np.maximum(sd, 1e-150), -4.0, 4.0) / 6
        step = z - bend
        return mean + sd * step * (1 + bend * step * (1 + bend * step / 3))

    def summed(self, mean: Floats, variance: Floats) -> tuple[Likelihood, Floats] | None:
        """The likelihood and η of a sum of outcomes with this mean and variance, where sums keep the form."""
        return None

    def draw_sum(self, mean: Floats, variance: Floats, third: Floats, rng: np.random.Generator) -> Floats:
        """Draw a sum of many outcomes from the shifted gamma law with its three cumulants."""
        sd = np.sqrt(variance)
        shape = 4 / np.maximum(np.abs(third) / np.maximum(sd**3, 1e-300), 1e-6) ** 2
        return mean + np.copysign(sd, third) * (rng.standard_gamma(shape) - shape) / np.sqrt(shape)
