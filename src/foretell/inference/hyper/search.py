"""The mode of a log density in a few dimensions, from its values at many points at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats

type LogDensity = Callable[[Floats], Floats]

_MOST_ROUNDS, _MOST_SETBACKS = 60, 6
_WIDEST_STEP = 0.5


@dataclass(frozen=True, slots=True)
class Peak:
    """The mode, and the covariance of the normal law with the same curvature."""

    point: Floats
    covariance: Floats
    converged: bool = True

    @property
    def steps(self) -> Floats:
        """Steps for finite differences: one conditional sd, which is far above the noise in the values."""
        return np.minimum(np.diag(np.linalg.inv(self.covariance)) ** -0.5, _WIDEST_STEP)


def _derivatives(log_density: LogDensity, point: Floats, steps: Floats, is_dear: bool) -> tuple[float, Floats, Floats]:
    """The value, the gradient and minus the Hessian, in units of `steps`."""
    size = len(point)
    first, second = np.triu_indices(size, 1)
    axes = np.eye(size)
    corners = axes[first] + axes[second]
    offsets = np.vstack([np.zeros(size), axes, -axes, corners, -corners[: 0 if is_dear else None]])
    values = log_density(point + offsets * steps)
    drop = np.minimum(np.nan_to_num(values[0] - values, nan=1e6), 1e12)
    up, down, ahead, behind = np.split(drop[1:], [size, 2 * size, 2 * size + len(first)])
    cross = ahead - up[first] - up[second]
    hessian = np.diag(up + down)
    hessian[first, second] = cross if is_dear else (cross + behind - down[first] - down[second]) / 2
    hessian[second, first] = hessian[first, second]
    return values[0], (down - up) / 2, hessian


def climb(
    log_density: LogDensity, start: Floats, steps: Floats, is_dear: bool = False, reach: float = 2.0, aim: float = 0.15
) -> Peak:
    """Newton's method on finite differences. No coordinate moves by more than `reach` at a time.

    It stops when the next step would be shorter than `aim` sds.
    """
    point, best_point, best, radius, setbacks = start, start, -np.inf, reach, 0
    peak = Peak(start, np.diag(steps**2), converged=False)
    for _ in range(_MOST_ROUNDS // (3 if is_dear else 1)):
        value, gradient, hessian = _derivatives(log_density, point, steps, is_dear)
        if not value > best - 0.1:
            setbacks += 1
            # Look again from the best point: its own differences may have been too coarse.
            if (point == best_point).all() or setbacks > _MOST_SETBACKS:
                return Peak(best_point, peak.covariance, converged=False)
            point, radius = best_point, np.abs(point - best_point).max() / 3
            continue
        if value > best + 0.1 and (point != best_point).any():
            radius = min(2 * radius, reach)
        best_point, best = point, value
        curvatures, directions = np.linalg.eigh(hessian)
        # No direction is taken to be flatter than an sd of a few units, where every prior bends.
        flattest = (directions**2).T @ (steps / (2 * reach)) ** 2
        inverse = directions / np.maximum(np.abs(curvatures), flattest) @ directions.T
        move = inverse @ gradient
        distance, move = np.sqrt(move @ gradient), move * steps
        longest = np.abs(move).max()
        point = point + move * min(1.0, radius / max(longest, 1e-300))
        peak = Peak(point, inverse * np.outer(steps, steps), converged=False)
        is_resolved = (np.abs(np.log(peak.steps / steps)) < 1.2).all()
        # Newton's next step would be about this long, in sds.
        if is_resolved and (distance * min(longest / reach * 4, 1.0) < aim or radius < 0.1 * steps.min()):
            return Peak(point, peak.covariance)
        steps = np.clip(peak.steps, steps / 30, steps * 30)
    return peak
