"""The posterior of a custom model, as weighted draws. The priors' supports give the transforms."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.regression.links import onto
from foretell.distributions.regression.rules import lattice
from foretell.errors import InputError
from foretell.inference import chains
from foretell.inference.batches import take
from foretell.inference.custom.law import CELLS, Theta, UserLaw, log_density
from foretell.inference.diagnostics import GOOD, Diagnostics
from foretell.inference.hyper.search import LogDensity, Peak, climb
from foretell.inference.hyper.space import Axis
from foretell.inference.sampling import described, sample
from foretell.threads import slices

_STARTS = 509
_BUDGET = 5e7


@dataclass(frozen=True, eq=False)
class Draws:
    """Values of each parameter, their weights, and how they were made."""

    theta: Theta
    weights: Floats
    diagnostics: Diagnostics


@dataclass(frozen=True)
class Target:
    """The priors, and the outcomes `y` at some `rows` of the law's table."""

    law: UserLaw
    priors: dict[str, Distribution]
    rows: Ints
    y: Floats

    def log_likelihood(self, theta: Theta, part: slice | Ints = slice(None)) -> Floats:
        """For each draw and each of these rows."""
        rows, size = self.rows[part], len(next(iter(theta.values())))
        return np.broadcast_to(log_density(self.law.at(theta, rows), self.y[part]), (size, len(rows)))


class _Space:
    """Unbounded coordinates, in which each prior has about unit spread."""

    def __init__(self, priors: dict[str, Distribution]) -> None:
        ends = {name: tuple(map(float, prior.support())) for name, prior in priors.items()}
        self.fixed = {name: low for name, (low, high) in ends.items() if low == high}
        self.axes = {name: Axis(prior, onto(*ends[name])) for name, prior in priors.items() if name not in self.fixed}
        self.names = list(priors)
        low, self.centre, high = self._at_levels(np.tile([[0.25], [0.5], [0.75]], len(self.axes)))
        self.scale = (high - low) / 1.35

    def _at_levels(self, levels: Floats) -> Floats:
        points = [axis.prior_points(column) for axis, column in zip(self.axes.values(), levels.T, strict=True)]
        return np.reshape(points, levels.shape[::-1]).T

    def from_prior(self, size: int) -> Floats:
        return (self._at_levels(lattice(size, len(self.axes))) - self.centre) / self.scale

    def theta(self, points: Floats) -> Theta:
        columns = dict(zip(self.axes, (self.centre + points * self.scale).T, strict=True))
        values = {name: axis.link.mean(columns[name]) for name, axis in self.axes.items()}
        return {name: values[name] if name in values else np.full(len(points), self.fixed[name]) for name in self.names}

    def log_prior(self, points: Floats) -> Floats:
        columns = (self.centre + points * self.scale).T
        return np.sum(
            [axis.log_prior(column) for axis, column in zip(self.axes.values(), columns, strict=True)], axis=0
        )


def prior_draws(priors: dict[str, Distribution]) -> Draws:
    """Even draws from the priors."""
    space = _Space(priors)
    return Draws(space.theta(space.from_prior(4093)), np.full(4093, 1 / 4093), Diagnostics("exact", 0.0, "the prior"))


def fit(target: Target, method: str) -> Draws:
    """Find the mode, then sample around it; `auto` turns to NUTS, if it is installed, where that is doubtful."""
    space = _Space(target.priors)
    if not space.axes:
        return prior_draws(target.priors)

    def density(points: Floats) -> Floats:
        theta, total = space.theta(points), space.log_prior(points)
        for draws in slices(len(points), 2048):
            for rows in slices(len(target.rows), CELLS // (draws.stop - draws.start)):
                total[draws] += target.log_likelihood(take(theta, draws), rows).sum(axis=1)
        return np.where(np.isnan(total), -np.inf, total)

    peak = _highest_peak(density, space.from_prior(_STARTS))
    root = np.linalg.cholesky(peak.covariance)
    found = None
    if method != "nuts":
        sizes = tuple(size for size in (509, 2039, 8191) if size == 509 or 4 * size * len(target.rows) < _BUDGET)
        drawn = sample(lambda scores, _: density(peak.point + scores @ root.T), len(root), sizes, goal=0.003)
        kept = drawn.weights > 1e-12
        theta, diagnostics = (
            space.theta(peak.point + drawn.points[kept] @ root.T),
            Diagnostics("importance", drawn.error, described(drawn)),
        )
        found = Draws(theta, drawn.weights[kept] / drawn.weights[kept].sum(), diagnostics)
        if method == "importance" or drawn.error <= GOOD or not chains.is_available():
            return found
    offsets = 1e-5 * np.vstack([np.zeros(len(root)), np.eye(len(root)), -np.eye(len(root))])

    def with_gradient(scores: Floats) -> tuple[float, Floats]:
        values = density(peak.point + (scores + offsets) @ root.T)
        return values[0], np.subtract(*np.split(values[1:], 2)) / 2e-5

    scores, error, detail = chains.run_chains(with_gradient, np.zeros(len(root)), share=0.7)
    sampled = Draws(
        space.theta(peak.point + scores @ root.T),
        np.full(len(scores), 1 / len(scores)),
        Diagnostics("nuts", error, detail),
    )
    return found if found is not None and found.diagnostics.error < error else sampled


def _highest_peak(density: LogDensity, starts: Floats) -> Peak:
    values = density(starts)
    if not np.isfinite(values).any():
        raise InputError(
            "no value from the priors gives the outcomes any probability; check that each outcome is one that the "
            "model function's distribution can have, and that the priors cover the right range"
        )
    best = [at for at in np.argsort(-values, kind="stable")[:3] if np.isfinite(values[at])]
    peaks = [climb(density, starts[at], np.full(starts.shape[1], 0.02), reach=1.0) for at in best]
    return peaks[int(np.argmax(density(np.array([peak.point for peak in peaks]))))]
