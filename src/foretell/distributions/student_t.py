"""Student's t law."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from foretell.arrays import Floats
from foretell.distributions import search
from foretell.distributions.closed import ClosedForm
from foretell.distributions.special import log_student_density, log_student_tail


class StudentT(ClosedForm):
    """Student's t with `df` degrees of freedom, shifted by `location` and stretched by `scale`.

    >>> StudentT(4, 0, 1).var()
    2.0
    """

    law = "student_t"

    def __init__(self, df: ArrayLike, location: ArrayLike, scale: ArrayLike) -> None:
        super().__init__(df, location, scale)
        self._df, self._location, self._scale = self._arrays

    def _logp(self, x: Floats) -> Floats:
        return log_student_density((x - self._location) / self._scale, self._df) - np.log(self._scale)

    def _cdf(self, x: Floats) -> Floats:
        return self._beyond((self._location - x) / self._scale)

    def _sf(self, x: Floats) -> Floats:
        return self._beyond((x - self._location) / self._scale)

    def _beyond(self, t: Floats) -> Floats:
        # SciPy squares t, which overflows long before a heavy tail runs out.
        return np.exp(log_student_tail(t, self._df)) if (np.abs(t) > 1e150).any() else stdtr(self._df, -t)

    def _logcdf(self, x: Floats) -> Floats:
        return log_student_tail((self._location - x) / self._scale, self._df)

    def _logsf(self, x: Floats) -> Floats:
        return log_student_tail((x - self._location) / self._scale, self._df)

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        t = np.array(stdtrit(self._df, q))
        if (far := np.abs(t) > 1e8).any():
            # SciPy's inverse gives out in far tails.
            df, level = (np.broadcast_to(values, t.shape)[far] for values in (self._df, q))
            t[far] = search.quantile(StudentT(df, 0, 1), level, upper=False)
        return self._location + self._scale * (-t if upper else t)

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        # Far out, the tail is a power law.
        df, root = self._df, np.sqrt(self._df)
        size = root * np.exp((log_student_density(0 * df, df) - np.log(root * np.minimum(q, 1 - q))) / df)
        size = self._scale * np.minimum(size, 1e300)
        return self._location + np.where((q < 0.5) == upper, size, -size), size / df

    def _mean(self) -> Floats:
        return np.where(self._df > 1, self._location, self._location + np.inf)

    def _var(self) -> Floats:
        return np.where(self._df > 1, self._scale**2 / np.maximum(1 - 2 / self._df, 0), np.nan)

    def _mode(self) -> Floats:
        return self._location

    def _crps(self, y: Floats) -> Floats:
        df, t = self._df, np.abs(y - self._location) / self._scale
        if (df < 1.01).any():
            return super()._crps(y)
        # E|T − t| − E|T − T′| / 2, with the beta functions of the latter written as densities at zero.
        density, peak = np.exp(log_student_density(t, df)), np.exp(log_student_density(0 * df, df))
        spread = df * peak**2 * np.sqrt(df / (2 * df - 1)) / np.exp(log_student_density(0 * df, 2 * df - 1))
        bend = np.where(density == 0, 0.0, density * (df + t**2))
        return self._scale * (t * (1 - 2 * stdtr(df, -t)) + 2 * (bend - spread) / (df - 1))

    def _draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        return self._location + self._scale * rng.standard_t(self._df, shape)
