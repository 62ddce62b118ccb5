"""What a custom model's weighted draws say about new rows and about the parameters."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from foretell.arrays import Bools, Floats, Ints
from foretell.codes import add_by_code, members
from foretell.distributions.base import Distribution, JointSampler, quiet
from foretell.distributions.regression.averaging import log_sum
from foretell.distributions.regression.blend import in_blocks
from foretell.distributions.regression.stitched import Stitched
from foretell.distributions.regression.totals import Summable
from foretell.distributions.sampled import sampled_law
from foretell.distributions.tabulated import from_sample
from foretell.distributions.views import View
from foretell.errors import InputError
from foretell.inference.batches import take
from foretell.inference.custom.law import CELLS, Theta, UserLaw, log_density
from foretell.inference.custom.posterior import Draws


class DrawMixture(Distribution):
    """The user's law at some rows, mixed over draws. `weights` has one column, or one for each row."""

    shape: tuple[int, ...]
    discrete: bool

    def __init__(self, law: UserLaw, theta: Theta, weights: Floats, rows: Ints, discrete: bool) -> None:
        self.law, self.theta, self.weights, self.rows = law, theta, weights, rows
        self.shape, self.discrete = rows.shape, discrete

    @cached_property
    def frozen(self) -> Any:
        """SciPy's distribution for every draw and row."""
        frozen = self.law.at(self.theta, self.rows)
        if len(invalid := np.argwhere(np.isnan(self.full(frozen.support()[0])))):
            draw, row = invalid[0]
            values = ", ".join(f"{name} = {values[draw]:.6g}" for name, values in self.theta.items())
            raise InputError(
                f"the model function gives an invalid distribution for draw {draw + 1} ({values}) and "
                f"{self.law.table.place(self.rows[row])}; keep each parameter inside its range"
            )
        return frozen

    def full(self, values: Floats) -> Floats:
        """Values for every draw and row."""
        return np.broadcast_to(values, (len(self.weights), len(self.rows)))

    def _each(self, x: Floats, function: Callable[[Floats], Floats]) -> Floats:
        return in_blocks(function, x, len(self), CELLS // (len(self.weights) * len(self)))

    def _cdf(self, x: Floats) -> Floats:
        return self._each(x, lambda points: (self.weights * self.frozen.cdf(points)).sum(axis=1))

    def _sf(self, x: Floats) -> Floats:
        return self._each(x, lambda points: (self.weights * self.frozen.sf(points)).sum(axis=1))

    def _logp(self, x: Floats) -> Floats:
        return self._each(x, lambda points: log_sum(np.log(self.weights) + log_density(self.frozen, points), axis=1))

    def _mean(self) -> Floats:
        return (self.weights * self.full(self.frozen.mean())).sum(axis=0)

    def variance_parts(self) -> tuple[Floats, Floats]:
        """Var E[Y | θ] and E Var[Y | θ]. Draws without a finite variance are left out of the second."""
        noise = self.full(self.frozen.var())
        weights = self.weights * np.isfinite(noise)
        noise = np.where(weights.any(axis=0), np.nansum(weights * noise, axis=0) / weights.sum(axis=0), np.inf)
        return (self.weights * (self.frozen.mean() - self._mean()) ** 2).sum(axis=0), noise

    def _var(self) -> Floats:
        return np.add(*self.variance_parts())

    def _support(self) -> tuple[Floats, Floats]:
        low, high = self.frozen.support()
        return self.full(low).min(axis=0).astype(float), self.full(high).max(axis=0).astype(float)

    def _take(self, index: Ints) -> DrawMixture:
        weights = self.weights[:, index] if self.weights.shape[1] > 1 else self.weights
        return DrawMixture(self.law, self.theta, weights, self.rows[index], self.discrete)


class FromDraws(View):
    """A function of one set of draws, so that two of them can be drawn together."""

    draws: Draws

    def _given_draws(self, chosen: Ints, rng: np.random.Generator) -> Floats:
        raise NotImplementedError

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self._given_draws(resample(self.draws, size, rng), rng)

    def _joint(self, other: Distribution) -> JointSampler | None:
        return _draw_together if isinstance(other, FromDraws) and other.draws is self.draws else None


def _draw_together(laws: Sequence[FromDraws], size: int, rng: np.random.Generator) -> list[Floats]:
    chosen = resample(laws[0].draws, size, rng)
    return [law._given_draws(chosen, rng) for law in laws]


def resample(draws: Draws, size: int, rng: np.random.Generator) -> Ints:
    """Pick draws by their weights."""
    return rng.choice(len(draws.weights), size, p=draws.weights)


class DrawnValues(FromDraws):
    """The law of `values`, `(draws, rows)`, such as a parameter or a conditional mean."""

    def __init__(self, draws: Draws, values: Floats) -> None:
        self.draws, self.values = draws, values
        self.marginal = from_sample(values, draws.weights)

    def _mean(self) -> Floats:
        return self.draws.weights @ self.values

    def _var(self) -> Floats:
        return self.draws.weights @ (self.values - self._mean()) ** 2

    def _given_draws(self, chosen: Ints, rng: np.random.Generator) -> Floats:
        return self.values[chosen]

    def _take(self, index: Ints) -> DrawnValues:
        return DrawnValues(self.draws, self.values[:, index])


class CustomRows(FromDraws, Summable):
    """New observations at some `rows` of the law's table, of which some may be `missing` a value."""

    marginal: Stitched

    def __init__(self, law: UserLaw, draws: Draws, rows: Ints, missing: Bools, discrete: bool) -> None:
        self.law, self.draws, self.rows, self.missing = law, draws, rows, missing

        def build(index: Ints) -> Distribution:
            return DrawMixture(law, draws.theta, draws.weights[:, None], rows[index], discrete)

        parts = Stitched.blocks(np.flatnonzero(~missing), quiet(build), len(draws.weights), CELLS)
        self.marginal = Stitched(len(rows), discrete, parts)

    def conditional_means(self) -> Floats:
        """E[Z | θ] for every draw and row."""
        return self.marginal.gather(lambda law, _: law.full(law.frozen.mean()), self.draws.weights.shape)

    def _given_draws(self, chosen: Ints, rng: np.random.Generator) -> Floats:
        result, present = np.full((len(chosen), len(self)), np.nan), np.flatnonzero(~self.missing)
        if len(chosen) and len(present):
            frozen = self.law.at(take(self.draws.theta, chosen), self.rows[present])
            result[:, present] = frozen.rvs(size=(len(chosen), len(present)), random_state=rng)
        return result

    def _variance_parts(self) -> tuple[Floats, Floats]:
        return self.marginal.variance_parts()

    def _cov(self) -> Floats:
        centred = self.conditional_means() - self._mean()
        return centred.T * self.draws.weights @ centred + np.diag(self._variance_parts()[1])

    def _sum_spread(self, codes: Ints, count: int) -> Floats:
        return DrawnValues(self.draws, add_by_code(self.conditional_means(), codes, count))._var()

    def _sum_law(self, codes: Ints, count: int) -> Distribution:
        def sampler(sums: Ints) -> Callable[[int, np.random.Generator], Floats]:
            rows, place = members(codes, sums)
            return lambda size, rng: add_by_code(self._take(rows)._rvs(size, rng), place, len(sums))

        return sampled_law(sampler, count, self.discrete, int(np.bincount(codes).max()))

    def _plug_in(self, at: Any) -> CustomRows:
        theta = {name: np.array([self.draws.weights @ values]) for name, values in self.draws.theta.items()}
        if at is not None and (not isinstance(at, Mapping) or not at.keys() <= theta.keys()):
            raise InputError(f"at must map parameters to known values; this model has {', '.join(theta)}")
        theta |= {name: np.array([value], dtype=float) for name, value in (at or {}).items()}
        return CustomRows(
            self.law, Draws(theta, np.ones(1), self.draws.diagnostics), self.rows, self.missing, self.discrete
        )

    def _column(self, name: str) -> np.ndarray:
        return self.law.table.values(name)[self.rows]

    def _take(self, index: Ints) -> CustomRows:
        return CustomRows(self.law, self.draws, self.rows[index], self.missing[index], self.discrete)
