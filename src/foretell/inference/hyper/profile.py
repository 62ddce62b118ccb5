"""A stand-in for the hyperparameters' posterior that follows its skew, its tails and, if need be, its bends.

The posterior is whitened at its mode, and scanned along each wide axis.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from foretell.arrays import Floats, Ints
from foretell.inference.hyper.search import LogDensity, Peak

# An axis is narrow if one sd along it moves no hyperparameter's log by more than this.
NARROW = 0.06
_SCAN, _SHORT_SCAN = np.array([1.0, 2.0, 3.2, 5.0, 8.0, 13.0]), np.array([1.5, 3.5, 8.0])
_GRID = 4 * np.sinh(np.linspace(-2.7, 2.7, 541))
_FURTHEST = 30.0


@dataclass(frozen=True, slots=True)
class Ridge:
    """At each of `places` along one axis: the `shifts` of the later axes' centres, and their `log_widths`."""

    places: Floats
    shifts: Floats
    log_widths: Floats


@dataclass(frozen=True)
class Profile:
    """Each column of `root` is an axis, with a log density on `_GRID` and, if it is `wide`, maybe a ridge."""

    centre: Floats
    root: Floats
    wide: Ints
    logs: Floats
    ridges: dict[int, Ridge]

    def moved(self, old: Peak, new: Peak) -> Profile:
        """The same shape about another peak."""
        stretch = np.sqrt(np.diag(new.covariance) / np.diag(old.covariance))
        return replace(self, centre=new.point, root=stretch[:, None] * self.root)

    def place(self, scores: Floats) -> tuple[Floats, Floats]:
        """The points with these normal scores on each axis, and the stand-in's log density there."""
        own, log_density = np.empty(scores.shape), np.full(len(scores), -np.linalg.slogdet(self.root)[1])
        for axis, logs in enumerate(self.logs):
            density = np.exp(logs)
            cells = (density[1:] + density[:-1]) * np.diff(_GRID)
            known = special.ndtri(np.clip(np.append(0.0, np.cumsum(cells)) / cells.sum(), 1e-15, 1 - 1e-15))
            own[:, axis] = np.interp(scores[:, axis], known, _GRID)
            log_density += np.interp(own[:, axis], _GRID, logs) - np.log(cells.sum() / 2)
        for axis, ridge in reversed(self.ridges.items()):
            for later, (shifts, widths) in enumerate(zip(ridge.shifts.T, ridge.log_widths.T, strict=True), axis + 1):
                log_width = np.interp(own[:, axis], ridge.places, widths)
                own[:, later] = own[:, later] * np.exp(log_width) + np.interp(own[:, axis], ridge.places, shifts)
                log_density -= log_width
        return self.centre + np.clip(own @ self.root.T, -_FURTHEST, _FURTHEST), log_density


def normal_profile(peak: Peak) -> Profile:
    """The normal law at the peak, with the least certain hyperparameter on the first axis."""
    order = np.argsort(-np.diag(peak.covariance), kind="stable")
    root = np.empty_like(peak.covariance)
    root[order] = np.linalg.cholesky(peak.covariance[np.ix_(order, order)])
    wide = np.flatnonzero(np.abs(root).max(axis=0) > NARROW)
    return Profile(peak.point, root, wide, np.tile(-(_GRID**2) / 2, (len(root), 1)), {})


def scanned(log_density: LogDensity, peak: Peak, is_dear: bool, follow: bool = False) -> Profile:
    """Scan along straight lines or, with `follow`, along the ridge over the later axes."""
    normal = normal_profile(peak)
    root, wide = normal.root, normal.wide
    distances = _SHORT_SCAN if is_dear else _SCAN
    places = np.concatenate([-distances[::-1], [0.0], distances])

    def whitened(points: Floats) -> Floats:
        flat = points.reshape(-1, len(root)) @ root.T
        return np.maximum(log_density(peak.point + np.clip(flat, -_FURTHEST, _FURTHEST)), -1e300).reshape(
            points.shape[:-1]
        )

    logs, ridges = normal.logs.copy(), {}
    straight = [axis for axis in wide.tolist() if not follow or axis == len(root) - 1]
    if straight:
        logs[straight] = [_curve(places, row) for row in whitened(places[:, None] * np.eye(len(root))[straight, None])]
    for axis in (axis for axis in wide.tolist() if axis not in straight):
        ridges[axis], values = _followed(whitened, len(root), axis, places)
        logs[axis] = _curve(places, values)
    return replace(normal, logs=logs, ridges=ridges)


def _curve(places: Floats, values: Floats) -> Floats:
    """The log density on `_GRID`, interpolated through its curvature, which changes slowly."""
    away = places != 0
    curvatures = np.log(np.clip((values[~away] - values[away]) / places[away] ** 2, 0.02, 1e3))
    return -np.exp(np.interp(_GRID, places[away], curvatures)) * _GRID**2


def _followed(whitened: LogDensity, size: int, axis: int, places: Floats) -> tuple[Ridge, Floats]:
    """The ridge along an axis, by Newton's steps across it, and the log mass of each cross-section."""
    across = np.eye(size)[axis + 1 :]
    shifts, widths = np.zeros((len(places), len(across))), np.ones((len(places), len(across)))
    for _ in range(4):
        centres = (places[:, None] * np.eye(size)[axis] + shifts @ across)[:, None]
        steps = widths[:, :, None] * across
        values = whitened(np.concatenate([centres, centres + steps, centres - steps], axis=1))
        up, down = np.split(np.clip(values[:, :1] - values[:, 1:], -1e6, 1e6), 2, axis=1)
        slope, curvature = (down - up) / 2, np.clip(up + down, 0.25, 16.0)
        move = np.clip(slope / np.maximum(up + down, 0.25), -6.0, 6.0)
        tops = values[:, 0] + np.minimum((slope * move).sum(axis=1) / 2, 2.0)
        shifts, widths = shifts + move * widths, np.clip(widths / np.sqrt(curvature), 0.02, 10.0)
        # Only cross-sections that could carry weight need to be found well.
        if not (np.abs(move).max(axis=1) > 0.7)[values[:, 0] + (slope * move).sum(axis=1) > values.max() - 10].any():
            break
    log_widths = np.log(widths / widths[places == 0])
    # Beyond the scan the ridge goes straight on.
    ends = shifts[[0, -1]] + 10 * (shifts[[0, -1]] - shifts[[1, -2]])
    places_on = np.concatenate([11 * places[:1] - 10 * places[1:2], places, 11 * places[-1:] - 10 * places[-2:-1]])
    ridge = Ridge(places_on, np.vstack([ends[0], shifts, ends[1]]), np.pad(log_widths, ((1, 1), (0, 0)), mode="edge"))
    return ridge, tops + log_widths.sum(axis=1)
