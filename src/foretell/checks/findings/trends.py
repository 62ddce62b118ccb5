"""A test for a smooth pattern in the residuals along any variable."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from foretell.arrays import Floats
from foretell.checks.findings.residuals import FEWEST_ROWS, Residuals
from foretell.plots.style import sample_rows

_WAVES = 6
# In standard deviations of the noise. A pattern this faint adds under 1% to the variance.
_LEAST_STRENGTH = 0.08
# This many rows show the faintest pattern that matters beyond doubt.
_MOST_ROWS = 100_000


@dataclass(frozen=True, slots=True)
class Trend:
    """The residuals' regression on a line, a parabola and a few waves, each orthogonal to those before it."""

    x: Floats
    fitted: Floats
    statistics: Floats  # one per shape, each standard normal under a right model
    information: float

    @classmethod
    def along(cls, x: Floats, residuals: Residuals) -> Trend:
        information = residuals.information
        weights = residuals.repeats * information
        basis = _orthonormal(_shapes(x), weights)
        scores = basis @ (residuals.repeats * residuals.shift)
        fitted = scores @ basis
        noise = residuals.shift - information * fitted
        # Uneven spread and dependence within groups can each make a score vary more than the model says.
        least = max(float(residuals.repeats @ noise**2) / max(weights.sum(), 1), 1)
        variances = [max(residuals.variance_of_sum(shape * noise), least) for shape in basis[1:]]
        return cls(x, fitted, scores[1:] / np.sqrt(variances), float(weights.sum()))

    def chance(self, likeliest: int, inflation: float = 1) -> float:
        """Return the p-value, half staked on the shape of degree `likeliest` and half on all shapes together."""
        squares = self.statistics**2 / inflation
        if squares.size < likeliest or self.information < FEWEST_ROWS:
            return 1
        if squares.sum() - squares.size < _LEAST_STRENGTH**2 * self.information:
            return 1
        return 2 * float(min(chdtrc(1, squares[likeliest - 1]), chdtrc(squares.size, squares.sum())))

    def extremes(self) -> tuple[float, float]:
        """Return where the outcomes run furthest above their predictions, and furthest below."""
        # The very ends are left out, since a fitted curve swings there.
        low, high = np.quantile(self.x, [0.03, 0.97], method="nearest")
        inner = np.flatnonzero((self.x >= low) & (self.x <= high))
        return float(self.x[inner[self.fitted[inner].argmax()]]), float(self.x[inner[self.fitted[inner].argmin()]])


def thinned(residuals: Residuals) -> Residuals:
    """Return as many rows as a trend needs."""
    return residuals.select(sample_rows(residuals.rows.size, _MOST_ROWS))


def _shapes(x: Floats) -> list[Floats]:
    _, place, ties = np.unique(x, return_inverse=True, return_counts=True)
    rank = ((ties.cumsum() - ties / 2) / x.size)[place]
    line = (x - x.mean()) / (np.ptp(x) or 1)
    return [np.ones(x.size), line, line**2, *(np.cos(np.pi * wave * rank) for wave in range(1, _WAVES + 1))]


def _orthonormal(shapes: list[Floats], weights: Floats) -> Floats:
    """Gram-Schmidt, dropping each shape that those before it already span."""
    basis = np.empty((0, weights.size))
    for shape in shapes:
        rest = shape - (basis @ (weights * shape)) @ basis
        length = weights @ rest**2
        if length > 1e-8 * (weights @ shape**2 + 1e-12 * weights.sum()):
            basis = np.vstack([basis, rest / np.sqrt(length)])
    return basis
