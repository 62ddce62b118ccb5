"""The functions that are learned from the training rows and then stay fixed."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats

type Basis = Standardised | Polynomial | Spline


@dataclass(frozen=True, slots=True)
class Standardised:
    centre: float
    scale: float

    def __call__(self, x: Floats) -> Floats:
        return (x - self.centre) / self.scale


@dataclass(frozen=True, slots=True)
class Polynomial:
    """Row j of `coefficients` weights the powers 0, 1, … of the standardised x."""

    standardise: Standardised
    coefficients: Floats

    def __call__(self, x: Floats) -> Floats:
        t = self.standardise(x)
        # Horner's rule, not a matrix product, whose rounding would depend on the other rows.
        values = np.zeros((len(self.coefficients), len(x)))
        for column in self.coefficients.T[::-1]:
            values = values * t + column[:, None]
        return values


@dataclass(frozen=True, slots=True)
class Spline:
    """B-splines without the first, continued by straight lines. Each end of `knots` is repeated degree + 1 times."""

    knots: Floats
    degree: int

    @property
    def width(self) -> int:
        return len(self.knots) - self.degree - 2

    def __call__(self, x: Floats) -> Floats:
        knots, degree = self.knots, self.degree
        inside = np.clip(x, knots[0], knots[-1])
        last = np.searchsorted(knots, knots[-1]) - 1
        span = np.minimum(np.searchsorted(knots, inside, side="right") - 1, last)
        local = self._nonzero(inside, span)
        # At either end only the two outermost splines have a slope, and the slopes are opposite.
        rise = degree * (x - inside) / (knots[span + 1] - knots[span])
        local[:2] += np.minimum(rise, 0) * [[-1], [1]]
        local[-2:] += np.maximum(rise, 0) * [[-1], [1]]
        values = np.zeros((self.width + 1, len(x)))
        np.put_along_axis(values, span + np.arange(-degree, 1)[:, None], local, axis=0)
        return values[1:]

    def _nonzero(self, x: Floats, span: np.ndarray) -> Floats:
        """The degree + 1 splines that are not zero on each span, by the Cox–de Boor recursion."""
        local = np.ones((1, len(x)))
        for order in range(1, self.degree + 1):
            steps = np.arange(1, order + 1)[:, None]
            left, right = self.knots[span + steps - order], self.knots[span + steps]
            share = local * (x - left) / (right - left)
            local = np.vstack([local - share, np.zeros(len(x))])
            local[1:] += share
        return local
