"""The posterior of a single hyperparameter, for many `by` groups at once. Arrays are `(points, groups)`."""

from dataclasses import dataclass

import numpy as np

from foretell.arrays import Floats
from foretell.inference.hyper.search import LogDensity


@dataclass(frozen=True, slots=True)
class Span:
    """Each group's posterior lies between `low` and `high`, and is highest near `peak`."""

    low: Floats
    high: Floats
    peak: Floats

    @staticmethod
    def found(log_density: LogDensity, ends: tuple[Floats, Floats], count: int, enough: int, depth: float) -> Span:
        """Zoom in with `count` points at a time, until `enough` of them lie within `depth` nats of the peak."""
        (low, high), peak, groups = ends, ends[0], np.arange(len(ends[0]))
        zooming = np.ones(len(groups), dtype=bool)
        while zooming.any():
            points = low + (high - low) * np.linspace(0, 1, count)[:, None]
            logs = log_density(points)
            kept = logs >= logs.max(axis=0) - depth
            first, last = (
                np.maximum(kept.argmax(axis=0) - 1, 0),
                np.minimum(count - kept[::-1].argmax(axis=0), count - 1),
            )
            found = points[first, groups], points[last, groups], points[logs.argmax(axis=0), groups]
            low, high, peak = np.where(zooming, found, (low, high, peak))
            zooming &= (last - first < enough) & (high - low > 1e-12)
        return Span(low, high, peak)

    def grid(self, count: int, reach: float = 1.0) -> tuple[Floats, Floats]:
        """Points over this share of the span, and their spacing up to a factor for each group."""
        # Stretching by sinh spends few nodes on a long thin tail.
        width = np.minimum((self.high - self.low) / 3, 1.0)
        start, stop = (np.arcsinh(reach * (end - self.peak) / width) for end in (self.low, self.high))
        steps = start + (stop - start) * np.linspace(0, 1, count)[:, None]
        return self.peak + width * np.sinh(steps), np.cosh(steps)
