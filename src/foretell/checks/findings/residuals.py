"""Left-out predictions as normal scores, which look alike in every family.

Under a right model z = Φ⁻¹(PIT) is standard normal. A count only confines z to an interval, so the tests
use the expectations of z over that interval: they need no randomisation, and lose no power to it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from foretell.arrays import Bools, Floats, Ints
from foretell.checks.findings.records import Evidence
from foretell.plots.calibration import is_yes_no

# With less information than this many continuous rows hold, no statistic is near enough to normal.
FEWEST_ROWS = 12
# A cdf near 1 has no digits beyond this.
_SMALLEST_TAIL = 1e-13


@dataclass(frozen=True, slots=True)
class Residuals:
    """The scored rows, in their order."""

    rows: Ints  # positions among the input rows
    repeats: Floats
    tail: Floats  # the chance of an outcome at least this far out, on its own side
    shift: Floats  # E[z | y]
    size: Floats  # E[|z| | y]
    square: Floats  # E[z² | y]
    groups: tuple[Ints, ...]
    yes_no: bool  # then the chance of a yes fixes the whole law, and there is no shape to check

    @classmethod
    def of(cls, evidence: Evidence) -> Residuals:
        validation = evidence.validation
        lower, upper = validation.pit_range
        usable = ~np.isnan(upper[validation.scored])
        rows = np.flatnonzero(validation.scored)[usable]
        lower, upper = lower[rows], upper[rows]
        groups = tuple(np.unique(codes[rows], return_inverse=True)[1] for codes in evidence.groups.values())
        tail, yes_no = np.minimum(upper, 1 - lower), is_yes_no(validation.predictive)
        return cls(rows, validation.repeats[usable], tail, *_moments(lower, upper), groups, yes_no)

    @property
    def count(self) -> float:
        return float(self.repeats.sum())

    @property
    def information(self) -> Floats:
        """1 − Var[z | y], whose expectation is the variance of `shift`: 1 unless the outcome is a count."""
        return np.clip(1 - self.square + self.shift**2, 0, 1)

    def mean(self, values: Floats | Bools) -> float:
        return float(self.repeats @ values / self.count)

    def select(self, keep: Bools | Ints) -> Residuals:
        columns = {name: getattr(self, name)[keep] for name in ("rows", "repeats", "tail", "shift", "size", "square")}
        return replace(self, **columns, groups=tuple(codes[keep] for codes in self.groups))

    def without(self, positions: Ints) -> Residuals:
        return self.select(np.delete(np.arange(self.rows.size), positions)) if positions.size else self

    def variance_of_sum(self, terms: Floats) -> float:
        """Estimate the variance of the sum of centred `terms`, allowing for dependence within each grouping."""
        weighted = self.repeats * terms
        return max(
            map(float, [weighted @ terms, *(np.sum(np.bincount(codes, weighted) ** 2) for codes in self.groups)])
        )

    def net_mean(self, values: Floats, controls: list[Floats]) -> tuple[float, Floats]:
        """Return the mean of `values` where the zero-mean `controls` are zero, and what the controls leave over.

        A fitted parameter holds its own score near zero. Taking out that part of a statistic takes out its noise.
        """
        means = np.array([self.mean(control) for control in controls])
        centred, deviations = np.array(controls) - means[:, None], values - self.mean(values)
        weighted = centred * self.repeats
        slopes = np.linalg.lstsq(weighted @ centred.T, weighted @ deviations)[0]
        return self.mean(values) - float(slopes @ means), deviations - slopes @ centred


def significant(excess: float, variance: float, chance: float) -> bool:
    """Tell whether a normal statistic with this variance exceeds `excess` less often than `chance`."""
    return variance > 0 and bool(ndtr(-excess / np.sqrt(variance)) < chance)


def _moments(lower: Floats, upper: Floats) -> tuple[Floats, Floats, Floats]:
    """E z, E |z| and E z² of a standard normal whose cdf lies between `lower` and `upper`."""
    lower, upper = (np.clip(bound, _SMALLEST_TAIL, 1 - _SMALLEST_TAIL) for bound in (lower, upper))
    middle = ndtri((lower + upper) / 2)
    shift, size, square = middle, np.abs(middle), middle**2
    wide = np.flatnonzero(upper - lower > 1e-7)
    a, b, mass = ndtri(lower[wide]), ndtri(upper[wide]), upper[wide] - lower[wide]
    at_a, at_b, at_peak = (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) for z in (a, b, np.clip(0, a, b)))
    shift[wide] = (at_a - at_b) / mass
    size[wide] = (2 * at_peak - at_a - at_b) / mass
    square[wide] = 1 + (a * at_a - b * at_b) / mass
    return shift, size, square
