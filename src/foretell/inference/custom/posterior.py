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
from foretell.inference.sampling import described, normalised, sample
from foretell.threads import slices

_STARTS, _CLIMBS = 509, 5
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

    starts = space.from_prior(_STARTS)
    if not (peaks := _peaks(density, starts)):
        raise InputError(_impossible(target, space.theta(starts)))
    peak, root = peaks[0], np.linalg.cholesky(peaks[0].covariance)
    found = None
    if method != "nuts":
        sizes = tuple(size for size in (509, 2039, 8191) if size == 509 or 4 * size * len(target.rows) < _BUDGET)
        points, weights, diagnostics = _sample_peaks(density, peaks, sizes)
        found = Draws(space.theta(points), weights, diagnostics)
        if method == "importance" or diagnostics.error <= GOOD or len(peaks) > 1 or not chains.is_available():
            return found
    offsets = 1e-5 * np.vstack([np.zeros(len(root)), np.eye(len(root)), -np.eye(len(root))])

    def with_gradient(scores: Floats) -> tuple[float, Floats]:
        values = density(peak.point + (scores + offsets) @ root.T)
        return values[0], np.subtract(*np.split(values[1:], 2)) / 2e-5

    scores, error, detail = chains.run_chains(with_gradient, np.zeros(len(root)), 0.7, method == "nuts")
    error = error if len(peaks) == 1 else max(error, 0.1)  # a chain stays at one mode
    sampled = Draws(
        space.theta(peak.point + scores @ root.T),
        np.full(len(scores), 1 / len(scores)),
        Diagnostics("nuts", error, detail),
    )
    return found if found is not None and found.diagnostics.error < error else sampled


def _distances(peaks: list[Peak], points: Floats) -> Floats:
    """How many sds each point lies from each peak."""
    whitened = [np.linalg.solve(np.linalg.cholesky(peak.covariance), (points - peak.point).T) for peak in peaks]
    return np.linalg.norm(whitened, axis=1)


def _peaks(density: LogDensity, starts: Floats) -> list[Peak]:
    """The distinct modes that have any weight, the heaviest first, from good starts that lie apart."""
    values, found = density(starts), []
    for _ in range(_CLIMBS):
        if np.isfinite(values[best := int(np.argmax(values))]):
            found.append(climb(density, starts[best], np.full(starts.shape[1], 0.02), reach=1.0))
            values[np.linalg.norm(starts - starts[best], axis=1) < 0.5 * np.sqrt(starts.shape[1])] = -np.inf
    masses = [density(peak.point[None])[0] + np.linalg.slogdet(peak.covariance)[1] / 2 for peak in found]
    peaks: list[Peak] = []
    for at in np.argsort(np.negative(masses), kind="stable"):
        is_other = found[at].converged and masses[at] > max(masses) - 10
        if not peaks or (is_other and _distances(peaks, found[at].point[None]).min() > 3):
            peaks.append(found[at])
    return peaks


def _sample_peaks(density: LogDensity, peaks: list[Peak], sizes: tuple[int, ...]) -> tuple[Floats, Floats, Diagnostics]:
    """Sample the part of the space that is nearest to each peak, and weight the parts by their masses."""
    points, samples, masses = [], [], []
    for number, peak in enumerate(peaks):
        root = np.linalg.cholesky(peak.covariance)

        def own(scores: Floats, _: Floats, number: int = number, root: Floats = root) -> Floats:
            at = peaks[number].point + scores @ root.T
            return np.where(_distances(peaks, at).argmin(axis=0) == number, density(at), -np.inf)

        samples.append(drawn := sample(own, len(root), sizes, goal=0.003))
        points.append(peak.point + drawn.points @ root.T)
        masses.append(drawn.log_mass + np.log(np.diag(root)).sum())
    shares = normalised(np.array(masses))
    weights = np.concatenate([share * drawn.weights for share, drawn in zip(shares, samples, strict=True)])
    detail = described(samples[0]) + (f", at the first of {len(peaks)} modes" if len(peaks) > 1 else "")
    kept, error = weights > 1e-12, float(shares @ [drawn.error for drawn in samples])
    return np.vstack(points)[kept], weights[kept] / weights[kept].sum(), Diagnostics("importance", error, detail)


def _impossible(target: Target, theta: Theta) -> str:
    for rows in slices(len(target.rows), CELLS // _STARTS):
        if len(hopeless := np.flatnonzero(np.isinf(target.log_likelihood(theta, rows)).all(axis=0))):
            row = rows.start + hopeless[0]
            return (
                f"the outcome {target.y[row]:.15g} in {target.law.table.place(target.rows[row])} has no probability "
                "under any value from the priors; fix the row, or change the model function or the priors"
            )
    return (
        "no value from the priors gives all the outcomes any probability; check that the priors cover the right range"
    )
