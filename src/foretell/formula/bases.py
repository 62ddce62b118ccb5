"""The functions that are learned from the training rows and then stay fixed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foretell.arrays import Floats, Ints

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


@dataclass(frozen=True)
class Spline:
    """B-splines without the first, continued by straight lines. Each end of `knots` is repeated degree + 1 times."""

    knots: Floats
    degree: int

    @property
    def width(self) -> int:
        return len(self.knots) - self.degree - 2

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats, Ints, Floats]:
        """For each span, and the line before and after them: its start, its length, its first spline's number, and the
        coefficients `(powers, splines, spans)` of the degree + 1 splines that are not zero on it."""
        knots, degree = self.knots, self.degree
        spans = np.flatnonzero(np.diff(knots) > 0)
        start, length = knots[spans], np.diff(knots)[spans]
        # The Cox–de Boor recursion, on polynomials in the share of the span.
        local = np.eye(degree + 1)[:, :1, None] * np.ones(len(spans))
        for order in range(1, degree + 1):
            steps = np.arange(1, order + 1)[:, None]
            left, right = knots[spans + steps - order], knots[spans + steps]
            share = (local * (start - left) + np.roll(local, 1, axis=0) * length) / (right - left)
            local = np.pad(local - share, ((0, 0), (0, 1), (0, 0)))
            local[:, 1:] += share
        # At either end only the two outermost splines have a slope, and the slopes are opposite.
        before, after = np.zeros((2, degree + 1, degree + 1, 1))
        before[0, 0], before[1, :2, 0] = 1, (-degree, degree)
        after[0, -1], after[1, -2:, 0] = 1, (-degree, degree)
        ends = np.r_[0, : len(spans), -1]
        coefficients = np.concatenate([before, local, after], axis=2)
        return np.append(start[ends[:-1]], knots[-1]), length[ends], spans[ends] - degree, coefficients

    def __call__(self, x: Floats) -> Floats:
        start, length, first, coefficients = self._pieces
        # Comparing with each of a few knots is several times quicker than a search, whose branches are random.
        is_few = len(start) < 50
        span = (
            (x >= start[1:, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
            if is_few
            else np.searchsorted(start[1:], x, "right")
        )
        share, local = (x - start[span]) / length[span], coefficients[-1].take(span, axis=1)
        for power in coefficients[-2::-1]:
            local *= share
            local += power.take(span, axis=1)
        values = np.zeros((self.width + 1, len(x)))
        cells = first[span] * len(x) + np.arange(len(x))
        for number, column in enumerate(local):
            values[number:].reshape(-1)[cells] = column
        return values[1:]
