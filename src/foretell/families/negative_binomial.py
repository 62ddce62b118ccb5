"""Counts that vary more than independent events would."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.draws import poisson_draws
from foretell.distributions.regression.likelihood import Likelihood, Terms
from foretell.families.base import Default
from foretell.families.logistic import beta_cdf, logistic_slopes
from foretell.families.poisson import Poisson


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """y is a count with mean μ = exp(η) and variance μ + μ² / shape."""

    shape: Floats

    name = "negative_binomial"
    description = "a count that varies more than independent events would"
    advice: ClassVar[Mapping[str, str]] = {
        "excess_zeros": 'Model zero against not zero with family="bernoulli" first; there is no zero-inflated family.',
        "underdispersion": Poisson.advice["underdispersion"],
    }
    complexity = 1
    conjugate = None

    def slopes(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        return logistic_slopes(y, self.shape, eta - np.log(self.shape))

    def constant(self, y: Floats) -> Floats:
        return -special.betaln(self.shape, y + 1) - np.log(y + self.shape)

    def tail(self, y: Floats, eta: Floats, upper: bool) -> Floats:
        # For a count this large only its ratio to the mean matters, and SciPy's function would overflow.
        excess = np.maximum(y / 1e30, 1.0)
        y, logit = y / excess, eta - np.log(self.shape * excess)
        return beta_cdf(y + 1, self.shape, logit) if upper else beta_cdf(self.shape, y + 1, -logit)

    def threshold(self, y: Floats) -> tuple[Floats, Floats]:
        return np.log1p(y), np.minimum(np.sqrt(1 / (y + 1) + 1 / self.shape), 1.4)

    def threshold_kernel(self, y: Floats, eta: Floats) -> Floats:
        return self.kernel(y + 1, eta)

    def variance_terms(self) -> Terms:
        return 0.0, 1.0, 1 / self.shape

    def draw(self, eta: Floats, rng: np.random.Generator) -> Floats:
        return poisson_draws(np.exp(eta) * rng.standard_gamma(self.shape, eta.shape) / self.shape, rng)

    def summed(self, mean: Floats, variance: Floats) -> tuple[Likelihood, Floats]:
        return NegativeBinomial(mean / np.maximum(variance / mean - 1, 1e-12)), np.log(mean)

    @classmethod
    def default_priors(cls, working_sd: Floats) -> dict[str, Default]:
        return {"shape": ("lognormal", 1.5, 2.0)}

    @classmethod
    def start(cls, residual_sd: float) -> dict[str, float]:
        return {"shape": 1.5 / residual_sd**2}
