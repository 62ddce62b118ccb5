"""Weighted means and spreads that add up across batches without losing digits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats
from foretell.formula.passes import Learner, ask
from foretell.formula.rows import Rows


@dataclass(frozen=True, slots=True)
class Moments:
    weight: float
    mean: Floats
    squares: Floats  # about the mean

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Moments:
        """`values` has the rows on its last axis. A constant gets exactly its value and no spread."""
        values, total = np.atleast_2d(values), float(weights.sum())
        shifted = values - values[:, :1]
        offset = (shifted * weights).sum(axis=1) / total
        shifted -= offset[:, None]
        return cls(total, values[:, 0] + offset, (shifted * shifted * weights).sum(axis=1))

    def merge(self, other: Moments) -> Moments:
        """Chan, Golub and LeVeque's update."""
        total, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / total
        return Moments(total, self.mean + share * gap, self.squares + other.squares + self.weight * share * gap**2)

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.squares / self.weight)


def learn_moments(values: Callable[[Rows], Floats]) -> Learner[Moments]:
    return ask(lambda rows, weights: Moments.of(values(rows), weights), Moments.merge)
