"""Adaptive importance sampling on fixed lattice points, with the evidence for its own accuracy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from foretell.arrays import Floats
from foretell.distributions.regression.averaging import log_sum
from foretell.distributions.regression.bell import Bell
from foretell.distributions.regression.rules import lattice

# Given points that are roughly standard normal under the target, and one spare uniform number each.
type LogTarget = Callable[[Floats, Floats], Floats]

REPLICATES = 4
_MOST_ADAPTATIONS = 8


@dataclass(frozen=True)
class Sample:
    """Weighted points, in `REPLICATES` independent runs of equal length. The target's last call was at these.

    `log_mass` is the log of the target's integral.
    """

    points: Floats
    weights: Floats
    log_mass: float

    @property
    def effective_size(self) -> float:
        """The number of equally weighted points that would be as good."""
        return float(1 / (self.weights @ self.weights))

    @property
    def error(self) -> float:
        """An estimate of the largest error in a smooth cdf, from how far the runs disagree."""
        error = max(replicate_error(self.points, self.weights, REPLICATES), 2 / self.effective_size)
        # Heavy-tailed weights mean that part of the posterior has hardly been seen.
        return max(error, 0.05) if self.weights.max() > 0.01 and pareto_k(self.weights) > 0.7 else error


def described(found: Sample) -> str:
    """The evidence for a sample's accuracy, in words."""
    size, k = f"{found.effective_size:,.0f}", min(pareto_k(found.weights), 99)
    return f"{len(found.weights):,} weighted draws, worth {size} equal ones; Pareto k {k:.2f}"


def replicate_error(points: Floats, weights: Floats, runs: int) -> float:
    """Twice the typical standard error of E Φ(x), over the standardised columns x of `points`."""
    centred = points - weights @ points
    values = special.ndtr(centred / np.sqrt(weights @ centred**2 + 1e-300))
    parts = (weights[:, None] * (values - weights @ values)).reshape(runs, -1, points.shape[1]).sum(axis=1)
    return float(2 * np.sqrt((parts**2).sum(axis=0).mean() * runs / (runs - 1)))


def pareto_k(weights: Floats) -> float:
    """The shape of a generalised Pareto law fitted to the largest weights (Zhang and Stephens 2009)."""
    ordered = np.sort(weights)[-int(min(len(weights) / 5, 3 * np.sqrt(len(weights)))) - 1 :]
    excess = ordered[1:] - ordered[0]
    quartile = excess[len(excess) // 4]
    if not quartile > 1e-12 * excess[-1]:
        return np.inf
    rates = 1 / excess[-1] + (1 - np.sqrt(40 / (np.arange(40) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = normalised(len(excess) * (np.log(-rates / shapes) - shapes - 1)) @ rates
    return float(np.log1p(-rate * excess).mean())


def normalised(log_weights: Floats) -> Floats:
    """Weights that sum to one. A point whose log weight is not a number gets none."""
    logs = np.where(np.isfinite(log_weights), log_weights, -np.inf)
    weights = np.exp(logs - logs.max()) if np.isfinite(logs).any() else np.ones(len(logs))
    return weights / weights.sum()


@lru_cache(maxsize=32)
def _student_points(size: int, axes: int, seeds: tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
    """Multivariate t points, their log density, and a spare uniform number for each."""
    cube, freedom = np.vstack([lattice(size, axes + 2, seed) for seed in seeds]), 4 + axes
    stretch = np.sqrt(freedom / 2 / special.gammaincinv(freedom / 2, cube[:, 1]))
    points = special.ndtri(cube[:, 2:]) * stretch[:, None]
    peak = special.gammaln((freedom + axes) / 2) - special.gammaln(freedom / 2) - axes / 2 * np.log(freedom * np.pi)
    return points, peak - (freedom + axes) / 2 * np.log1p((points**2).sum(axis=1) / freedom), cube[:, 0]


@dataclass(frozen=True)
class _Proposal:
    """Student t points, skewed along each axis, then stretched and moved."""

    centre: Floats
    root: Floats
    skew: Floats

    def draw(self, target: LogTarget, size: int, seeds: tuple[int, ...]) -> tuple[Floats, Floats]:
        standard, log_density, spare = _student_points(size, len(self.centre), seeds)
        bell = Bell.skewed(np.zeros(1), np.ones(1), self.skew)
        points = self.centre + bell.at(standard) @ self.root.T
        log_volume = np.log(bell.slope(standard)).sum(axis=1) + np.log(np.diag(self.root)).sum()
        logs = target(points, spare) - log_density + log_volume
        return points, np.where(np.isfinite(logs), logs, -np.inf)

    def matched(self, points: Floats, log_weights: Floats) -> _Proposal:
        """Move towards the sample's moments, each as far as its effective size justifies."""
        power, axes = 1.0, len(self.centre)
        while (size := 1 / np.sum((weights := normalised(power * log_weights)) ** 2)) < 20 + axes and power > 1e-6:
            power /= 2
        scores = np.linalg.solve(self.root, (points - self.centre).T).T
        shift = weights @ scores
        scores -= shift
        covariance = scores.T * weights @ scores
        sds, trust = np.sqrt(np.diag(covariance)), size / (size + 10 + axes)
        correlation = np.eye(axes) + (covariance / np.outer(sds, sds) - np.eye(axes)) * size / (size + axes**2 / 2)
        # A little less skew than the sample's keeps the short tail of the proposal the longer one.
        skew = self.skew + trust * (np.clip(0.8 * weights @ (scores / sds) ** 3, -0.8, 0.8) - self.skew)
        root = self.root @ (sds[:, None] ** trust * np.linalg.cholesky(correlation))
        return _Proposal(self.centre + self.root @ (trust * shift), root, skew)


def sample(target: LogTarget, axes: int, sizes: tuple[int, ...], goal: float) -> Sample:
    """Adapt a proposal, then sample with runs of each of `sizes` in turn until the error is within `goal`."""
    proposal, best = _Proposal(np.zeros(axes), np.eye(axes), np.zeros(axes)), 0.0
    for adaptation in range(_MOST_ADAPTATIONS):
        points, log_weights = proposal.draw(target, sizes[min(axes > 16, len(sizes) - 1)], (REPLICATES + adaptation,))
        share = 1 / np.sum(normalised(log_weights) ** 2) / len(points)
        if share > 0.85:
            break
        proposal = proposal.matched(points, log_weights)
        if share > 0.4 or 0.1 < share < 1.15 * best:
            break
        best = max(best, share)
    for size in sizes:
        points, log_weights = proposal.draw(target, size, tuple(range(REPLICATES)))
        found = Sample(points, normalised(log_weights), float(log_sum(log_weights)) - np.log(len(points)))
        if found.error <= goal or found.effective_size < len(points) / 200:
            break
        proposal = proposal.matched(points, log_weights)
    return found
