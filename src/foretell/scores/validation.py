"""How well rows are predicted by a model that has not seen them."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.distributions.arguments import checked_level
from foretell.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from foretell.distributions.base import Distribution

_PIT_SEED = 20090601


class Validation:
    """Scores of left-out predictions, in the order of the input rows.

    A row that was not scored has NaN in `pointwise`. `weights` count repeats of a row, and `groups` are the
    integer codes of the groups that were left out together.

    >>> import foretell as ft
    >>> stays = [1, 2, 1, 1, 4, 1, 2, 2, 0, 3, 6, 2, 1, 3]
    >>> round(ft.loo(stays, prior=ft.GammaPoisson(0.001, 0.001)).elpd, 3)
    -25.116
    """

    def __init__(
        self,
        outcome: Floats,
        pointwise: Floats,
        predictive: Callable[[], Distribution],
        weights: Floats | None = None,
        groups: Ints | None = None,
    ) -> None:
        self.outcome = outcome
        self.pointwise = pointwise
        self.weights = weights
        self.groups = groups
        self._build_predictive = predictive

    @cached_property
    def scored(self) -> Bools:
        """Which rows have a score."""
        return ~np.isnan(self.pointwise)

    @cached_property
    def repeats(self) -> Floats:
        """How many observations each scored row stands for."""
        return np.ones(np.count_nonzero(self.scored)) if self.weights is None else self.weights[self.scored]

    @property
    def elpd(self) -> float:
        """The log score: the sum of the log predictive densities. Higher is better."""
        return float(self.repeats @ self.pointwise[self.scored])

    @property
    def se(self) -> float:
        """The standard error of `elpd`."""
        return self.standard_error(self.pointwise)

    def standard_error(self, values: Floats) -> float:
        """Return the standard error of the sum of `values`, one per input row, over the scored rows."""
        terms, repeats = values[self.scored], self.repeats
        if self.groups is not None:
            codes = self.groups[self.scored]
            terms = np.bincount(codes, repeats * terms)[np.bincount(codes) > 0]
            repeats = np.ones(terms.size)
        count = repeats.sum()
        if count <= 1 or not np.isfinite(terms).all():
            return np.nan
        return float(np.sqrt(repeats @ (terms - repeats @ terms / count) ** 2 * count / (count - 1)))

    @cached_property
    def predictive(self) -> Distribution:
        """Each row's distribution, predicted without it."""
        return self._build_predictive()

    @cached_property
    def pit_range(self) -> tuple[Floats, Floats]:
        """P(Z < y) and P(Z ≤ y) for each row. They differ only for counts."""
        outcome = self._scored_outcome
        upper = np.asarray(self.predictive.cdf(outcome))
        return (np.minimum(self.predictive.cdf(outcome - 1), upper) if self.predictive.discrete else upper), upper

    @cached_property
    def pit(self) -> Floats:
        """Where each outcome fell in its prediction, from 0 to 1: uniform if the model is right.

        For counts it is spread over the step of the cdf (Brockwell, 2007), in the same way on every run.
        """
        lower, upper = self.pit_range
        return lower + np.random.default_rng(_PIT_SEED).random(lower.shape) * (upper - lower)

    def coverage(self, level: float = 0.95) -> float:
        """Return the share of outcomes inside their central interval: near `level` if the model is right.

        A count on the edge of its interval is counted in part, since whole numbers cannot hold exactly `level`.
        """
        below, within = self._pit_cdf(0.5 + checked_level(level) * np.array([-0.5, 0.5]))
        return float(within - below)

    @cached_property
    def crps(self) -> float:
        """The mean continuous ranked probability score, in the outcome's units. Lower is better."""
        scores = np.asarray(self.predictive.crps(self._scored_outcome))
        return float(np.average(scores[self.scored], weights=self.repeats))

    def plot(self, ax: Axes | None = None, *, kind: Literal["pit", "observed"] = "pit") -> Axes:
        """Draw the PIT against the band that a right model stays in, or the outcomes against their predictions."""
        from foretell.plots import calibration

        if kind == "pit":
            return calibration.plot_pit(self._pit_cdf(calibration.PIT_GRID), self.repeats.sum(), ax)
        if kind == "observed":
            return calibration.plot_observed(self._scored_outcome, self.predictive, ax, self.weights)
        raise InputError(f"kind is {kind!r}; choose 'pit' or 'observed'")

    @property
    def _scored_outcome(self) -> Floats:
        return np.where(self.scored, self.outcome, np.nan)

    def _pit_cdf(self, points: Floats) -> Floats:
        """The share of PITs below each point, averaged over the randomisation (Czado, Gneiting and Held, 2009)."""
        lower, upper = (bound[self.scored] for bound in self.pit_range)
        step = np.maximum(upper - lower, 1e-300)
        return np.array([self.repeats @ np.clip((u - lower) / step, 0, 1) for u in points]) / self.repeats.sum()

    def __repr__(self) -> str:
        return f"Validation(elpd={self.elpd:.2f}, se={self.se:.2f}, rows={self.repeats.sum():.0f})"
