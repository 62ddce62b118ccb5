"""The interface that every law shares. Arguments are checked here, once; subclasses supply the formulas."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from foretell.arrays import Floats, Ints
from foretell.distributions import display, expectation, peaks, search
from foretell.distributions.arguments import (
    Seed,
    Values,
    checked_level,
    checked_size,
    common_shape,
    generator,
    numbers,
    refuse,
    result,
)
from foretell.distributions.quadrature import Integrand
from foretell.errors import InputError

type Key = tuple[str, NDArray[Any]]
type FrameMaker = Callable[[dict[str, Any]], Any]
# Given laws of one model, a size and a generator, returns draws of each law that share their θ.
type JointSampler = Callable[[Sequence[Any], int, np.random.Generator], list[Floats]]
# Given values of one law, of shape (points, n), and their n rows, returns the other law's rows given those values.
type Conditional = Callable[[Floats, Ints], Distribution]


def quiet[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Silence NumPy: formulas meet log(0), overflow and missing rows as a matter of course, and give the limits."""

    # With NumPy's own decorator in the stack, foretell's warnings would point at NumPy and not at the user's line.
    @wraps(function)
    def silenced(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return silenced


class Distribution:
    """One law per row, with SciPy's names and NumPy's broadcasting. Rows lie on the last axis.

    >>> import foretell as ft
    >>> height = ft.prior("normal(170, 10)")
    >>> height.cdf(170), [round(end, 1) for end in height.interval(0.95)]
    (0.5, [150.4, 189.6])
    """

    key: Key | None = None
    _frames: FrameMaker | None = None
    # The distribution that these rows were picked from, and their positions in it.
    _origin: tuple[Distribution, Ints] | None = None

    # For a total: the rows that were added up, and the sum that each went into.
    _summed: tuple[Distribution, Ints] | None = None
    # For a difference or a ratio: the two sides, and how they were combined.
    _compared: tuple[Distribution, Distribution, np.ufunc] | None = None
    # Whether the values are separate ones, though perhaps not counts, as those of a ratio of counts are.
    _stepped = False

    if TYPE_CHECKING:

        @property
        def shape(self) -> tuple[int, ...]:
            """`()` for one law, `(rows,)` for several."""

        @property
        def discrete(self) -> bool:
            """Whether the values are counts."""

    def pmf(self, x: ArrayLike) -> Values:
        """Return P(Z = x), for counts."""
        return _exp(self.logpmf(x))

    def logpmf(self, x: ArrayLike) -> Values:
        """Return log P(Z = x), for counts."""
        if not self.discrete:
            raise InputError("this distribution is continuous, so it has a density: use pdf or logpdf")
        return self._log_density(x)

    def pdf(self, x: ArrayLike) -> Values:
        """Return the density at x, for a continuous law."""
        return _exp(self.logpdf(x))

    def logpdf(self, x: ArrayLike) -> Values:
        """Return the log density at x, for a continuous law."""
        if self.discrete:
            raise InputError("this distribution is of counts, so it has no density: use pmf or logpmf")
        self._require_density()
        return self._log_density(x)

    def cdf(self, x: ArrayLike) -> Values:
        """Return P(Z ≤ x)."""
        return self._tail(self._cdf, x, 0.0, 1.0)

    def sf(self, x: ArrayLike) -> Values:
        """Return P(Z > x), accurate however small."""
        return self._tail(self._sf, x, 1.0, 0.0)

    def logcdf(self, x: ArrayLike) -> Values:
        """Return log P(Z ≤ x)."""
        return self._tail(self._logcdf, x, -np.inf, 0.0)

    def logsf(self, x: ArrayLike) -> Values:
        """Return log P(Z > x)."""
        return self._tail(self._logsf, x, 0.0, -np.inf)

    def ppf(self, q: ArrayLike) -> Values:
        """Return the least x with P(Z ≤ x) ≥ q."""
        return self._invert(q, upper=False)

    def isf(self, q: ArrayLike) -> Values:
        """Return the least x with P(Z > x) ≤ q."""
        return self._invert(q, upper=True)

    def median(self) -> Values:
        """Return the value with half the probability at or below it."""
        return self.ppf(0.5)

    @quiet
    def mode(self) -> Values:
        """Return the most probable value."""
        return result(np.array(self._mode()), self.shape)

    @quiet
    def interval(self, level: float = 0.95) -> tuple[Values, Values]:
        """Return the ends of the interval that holds probability `level`, with equal tails."""
        return self._pair(self._interval(checked_level(level)))

    @quiet
    def hdi(self, level: float = 0.95) -> tuple[Values, Values]:
        """Return the ends of the shortest interval that holds probability `level`."""
        return self._pair(peaks.shortest_interval(self, checked_level(level)))

    @quiet
    def mean(self) -> Values:
        """Return E Z."""
        return result(np.array(self._mean()), self.shape)

    @quiet
    def var(self) -> Values:
        """Return Var Z."""
        return result(np.array(self._var()), self.shape)

    @quiet
    def std(self) -> Values:
        """Return the standard deviation."""
        return result(np.sqrt(self._var()), self.shape)

    @quiet
    def support(self) -> tuple[Values, Values]:
        """Return the least and the greatest possible value."""
        low, high = self._support()
        return self._pair((np.array(low), np.array(high)))

    @quiet
    def rvs(self, size: int | None = None, rng: Seed = None) -> Values:
        """Return random draws, of shape `(size, rows)`. `rng` is a seed or a NumPy Generator."""
        law, copies = self._distinct()
        draws = law._rvs(1 if size is None else checked_size(size, "size"), generator(rng))[..., copies]
        return result(draws[0], self.shape) if size is None else result(draws, (len(draws), *self.shape))

    @quiet
    def crps(self, y: ArrayLike) -> Values:
        """Return the continuous ranked probability score of outcomes `y`: in their units, and lower is better."""
        outcomes, shape = self._argument(y, "y")
        return result(self._crps(outcomes), shape)

    @quiet
    def expect(self, f: Callable[[Any], Any]) -> Values:
        """Return E f(Z), by summation or quadrature. `f` is given arrays, with the rows on the last axis."""
        return result(expectation.expect(self, f).reshape(self.shape), self.shape)

    @quiet
    def transform(self, f: Callable[[Any], Any]) -> Distribution:
        """Return the law of f(Z), for a monotone `f` and a continuous Z."""
        from foretell.distributions.transformed import transform

        return transform(self, f).labelled(self._frames, self.key)

    def best_quantity(self, *, cost_under: ArrayLike, cost_over: ArrayLike) -> Values:
        """Return the amount with least expected cost, given the cost of each unit too few and too many."""
        from foretell.distributions.decisions import best_quantity

        return best_quantity(self, cost_under, cost_over)

    def labelled(self, frames: FrameMaker | None = None, key: tuple[str, ArrayLike] | None = None) -> Self:
        """Return a copy whose `to_frame` builds its table with `frames`, and starts with the column `key`."""
        named = self.key if key is None else (key[0], np.asarray(key[1]))
        return self._with(_frames=frames or self._frames, key=named)

    def to_frame(self, level: float = 0.95) -> Any:
        """Return a table with each row's `mean`, `sd`, `lower`, `median` and `upper`."""
        return (self._frames or display.polars_frame)(display.columns(self, level))

    def plot(self, ax: Any = None) -> Any:
        """Draw the law with its interval, or a forest of many rows. Returns the Matplotlib Axes."""
        from foretell.plots.laws import plot_distribution

        return plot_distribution(self, ax=ax)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("this distribution is a single law, so it has no rows")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: Any) -> Self:
        if isinstance(index, int | np.integer) and not -len(self) <= index < len(self):
            raise IndexError(f"there is no row {index}; there are {len(self):,}, numbered from 0")
        positions = np.asarray((range if type(index) is int else np.arange)(len(self))[index])
        if positions.ndim > 1:
            raise IndexError("pick rows with a number, a slice, a mask or a flat list of positions")
        rows = self._take(np.atleast_1d(positions))
        source, earlier = self._origin or (self, None)
        picked: Any = rows if positions.ndim else rows._only_row()
        return picked._with(
            _frames=self._frames,
            key=self.key and (self.key[0], self.key[1][np.atleast_1d(positions)]),
            _stepped=self._stepped,
            _summed=None,
            _origin=(source, positions if earlier is None else earlier[positions]),
        )

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    # What a subclass supplies. Each x lies in the support and broadcasts against `shape`; q is inside (0, 1).

    def _logp(self, x: Floats) -> Floats:
        raise NotImplementedError

    def _mean(self) -> Floats:
        raise NotImplementedError

    def _var(self) -> Floats:
        raise NotImplementedError

    def _support(self) -> tuple[Floats, Floats]:
        raise NotImplementedError

    def _take(self, index: Ints) -> Distribution:
        """Return the rows at `index`, which may repeat."""
        raise NotImplementedError

    # Of each pair of tails, plain and log, a subclass supplies at least one.

    def _cdf(self, x: Floats) -> Floats:
        return np.exp(self._logcdf(x))

    def _logcdf(self, x: Floats) -> Floats:
        return np.log(self._cdf(x))

    def _sf(self, x: Floats) -> Floats:
        return np.exp(self._logsf(x))

    def _logsf(self, x: Floats) -> Floats:
        return np.log(self._sf(x))

    # Generic routes, which a subclass overrides where it knows a faster one.

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return search.quantile(self, q, upper)

    def _quantile_guess(self, q: Floats, upper: bool) -> tuple[Floats, Floats]:
        """Return a start for the search, and the law's scale near it (about one standard deviation)."""
        return search.normal_guess(self, q, upper)

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        tail = np.asarray((1 - level) / 2)
        return self._quantile(tail, False), self._quantile(tail, True)

    def _mode(self) -> Floats:
        return peaks.mode(self)

    def _crps(self, y: Floats) -> Floats:
        from foretell.distributions.crps import crps

        return crps(self, y)

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self.ppf(rng.random((size, *self.shape)))

    def _expect(self, f: Integrand, rows: Ints) -> Floats:
        """Return E f(Z, problem) for each problem, whose row is in `rows`. Being a user's, `f` may be rough."""
        return expectation.careful_average(self, f, rows)

    def _joint(self, other: Distribution) -> JointSampler | None:
        """Return the sampler of the model that this law shares with `other`, or None if they are independent."""
        return None

    def _given(self, other: Distribution) -> Conditional | None:
        """Return this law given `other`, row by row, where the two are dependent and that has a closed form."""
        return None

    def _only_row(self) -> Distribution:
        """Return a distribution of one row as a single law, of shape ()."""
        from foretell.distributions.views import OnlyRow

        return OnlyRow(self)

    # The shared handling of arguments.

    def _with(self, **attributes: Any) -> Self:
        twin = copy.copy(self)
        vars(twin).update(attributes)
        return twin

    def _distinct(self) -> tuple[Self, Any]:
        """Return the rows without those that were picked again, and the index that brings the repeats back."""
        if self._origin is not None and self.shape:
            _, first, copies = np.unique(self._origin[1], return_index=True, return_inverse=True)
            if first.size < copies.size:
                return self[first], copies
        return self, slice(None)

    def _require_density(self) -> None:
        if self._stepped and not self.discrete:
            raise InputError("this comparison of counts takes only separate values, so it has no density; use cdf")

    def _argument(self, values: ArrayLike, name: str) -> tuple[Floats, tuple[int, ...]]:
        array = numbers(values, name)
        return array, common_shape(**{name: array.shape, "rows": self.shape})

    def _pair(self, ends: tuple[Floats, Floats]) -> tuple[Values, Values]:
        return result(ends[0], self.shape), result(ends[1], self.shape)

    @quiet
    def _log_density(self, values: ArrayLike) -> Values:
        x, shape = self._argument(values, "x")
        low, high = self._support()
        inside = (x >= low) & (x <= high) & np.isfinite(x)
        if self.discrete:
            inside &= x == np.floor(x)
        if inside.all():
            return result(self._logp(x), shape)
        found = self._logp(np.where(inside, x, np.clip(1.0, low, high)))
        return result(_patched(found, inside, x, -np.inf), shape)

    @quiet
    def _tail(self, formula: Callable[[Floats], Floats], values: ArrayLike, before: float, after: float) -> Values:
        x, shape = self._argument(values, "x")
        if self.discrete:
            x = np.floor(x)
        low, high = self._support()
        inside = (x >= low) & (x < high) & (x > -np.inf)
        if inside.all():
            found = formula(x)
        else:
            safe = np.where(inside, x, np.where(np.isfinite(low), low, np.minimum(high - 1, 0.0)))
            found = _patched(formula(safe), inside, x, np.where(x >= high, after, before))
        return result(np.minimum(found, max(before, after)), shape)

    @quiet
    def _invert(self, values: ArrayLike, upper: bool) -> Values:
        q, shape = self._argument(values, "q")
        inside = (q > 0) & (q < 1)
        if inside.all():
            return result(self._quantile(q, upper), shape)
        refuse((q < 0) | (q > 1), q, "q", "a probability lies between 0 and 1")
        low, high = self._support()
        found = self._quantile(np.where(inside, q, 0.5), upper)
        return result(_patched(found, inside, q, np.where((q == 0) == upper, high, low)), shape)


def _patched(found: Floats, inside: Any, argument: Floats, outside: ArrayLike) -> Floats:
    """Fill in the answers outside a formula's range, but keep a missing row or argument missing."""
    return np.where(np.isnan(argument), np.nan, np.where(inside | np.isnan(found), found, outside))


@quiet
def _exp(log_value: Values) -> Values:
    return result(np.exp(log_value), np.shape(log_value))
