"""Sums of independent laws of one kind.

Normal and Poisson terms have a closed form. Other counts are convolved exactly, to about 1e-12 in any
probability. Continuous terms, and counts too spread out for that, are convolved on a fine grid. Where the
tails are too heavy for a grid, the sum is read off draws.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import add_by_code, members
from foretell.distributions.base import Distribution
from foretell.distributions.closed import ClosedForm
from foretell.distributions.convolution import Tables, batches, convolved, joined, trimmed
from foretell.distributions.lattice import Lattice
from foretell.distributions.normal import Normal
from foretell.distributions.poisson import Poisson
from foretell.distributions.sampled import sampled_law
from foretell.distributions.views import View
from foretell.errors import InputError
from foretell.threads import parallel_map

# Cells for all the terms together, and for one term: first for exact counts, then for a grid.
_EXACT_CELLS, _EXACT_TERM_CELLS = 1 << 27, 1 << 21
_GRID_CELLS, _GRID_TERM_CELLS, _FEWEST_TERM_CELLS = 1 << 21, 1 << 16, 64
_BATCHES_AT_ONCE = 32
_END_CELLS = 16
_MOST_SAMPLED_TERMS = 10_000


def independent_sum(terms: ClosedForm, codes: Ints, count: int) -> Distribution:
    """Return the law of the sum of the rows of `terms` that carry each code.

    >>> from foretell.distributions.binomial import Binomial
    >>> round(independent_sum(Binomial(1, [0.5, 0.1]), np.array([0, 0]), 1)[0].pmf(2), 12)
    0.05
    """
    if codes.size == count:
        return terms._take(np.argsort(codes))
    if isinstance(terms, Poisson):
        return Poisson(add_by_code(terms._mean(), codes, count))
    if isinstance(terms, Normal):
        return Normal(add_by_code(terms._mean(), codes, count), np.sqrt(add_by_code(terms._var(), codes, count)))
    return _Sum(_Terms(terms, codes, count), np.arange(count))


@dataclass(frozen=True)
class _Terms:
    """The terms of all the sums. Their table is built when first needed, and shared by every choice of rows."""

    laws: ClosedForm
    codes: Ints
    count: int

    def added(self, values: Floats) -> Floats:
        return add_by_code(values, self.codes, self.count)

    @cached_property
    def summary(self) -> Floats:
        """Each sum's mean, variance, least and greatest value."""
        return np.array([self.added(part) for part in (self.laws._mean(), self.laws._var(), *self.laws._support())])

    def sampler(self, rows: Ints) -> Callable[[int, np.random.Generator], Floats]:
        unique, back = np.unique(rows, return_inverse=True)
        chosen, place = members(self.codes, unique)
        laws = self.laws._take(chosen)
        return lambda size, rng: add_by_code(laws._rvs(size, rng), place, unique.size)[:, back]

    @cached_property
    def law(self) -> Distribution:
        size, sizes = self.codes.size, np.bincount(self.codes)
        tail = np.asarray(1e-15 if self.laws.discrete else 1e-7 / sizes[self.codes])
        low, high = (np.nan_to_num(self.laws._quantile(tail, upper)) for upper in (False, True))
        widths = high - low
        if self.laws.discrete and widths.sum() < _EXACT_CELLS and widths.max() < _EXACT_TERM_CELLS:
            lattice = self._lattice(low, widths + 1, np.ones(size), exact=True)
            return _Placed(lattice, np.arange(self.count), self.added(low) + lattice.first, np.ones(self.count), self)
        step = self.added(widths) / sizes / np.clip(_GRID_CELLS / size, _FEWEST_TERM_CELLS, _GRID_TERM_CELLS)
        step = np.maximum(np.ceil(step), 1) if self.laws.discrete else np.where(step > 0, step, 1.0)
        if self._too_coarse(step**2 * sizes / 12):
            return self._sampled(sizes)
        steps = step[self.codes]
        lattice = self._lattice(low, np.floor(widths / steps) + 1, steps, exact=False)
        # Rounding to the grid moved the mean a little, and added step² / 12 to each term's variance.
        step *= np.sqrt(np.maximum(1 - (sizes + 1) / 12 / lattice.variance, 0.5))
        return _Placed(lattice, np.arange(self.count), self.summary[0] - step * lattice.centre, step, self)

    def _too_coarse(self, rounding: Floats) -> bool:
        lower, upper = self.laws._interval(0.9)
        spread = self.added(((upper - lower) / 3.3) ** 2)
        return bool(np.isinf(self.summary[:2]).any() or (rounding > 0.02 * spread).any())

    def _sampled(self, sizes: Ints) -> Distribution:
        if self.codes.size > _MOST_SAMPLED_TERMS:
            raise InputError(
                f"the tails of these {self.codes.size:,} rows are too heavy to add up exactly, and draws are used "
                f"for at most {_MOST_SAMPLED_TERMS:,}; use mean() or rvs(), or start from a firmer prior"
            )
        return sampled_law(self.sampler, self.count, self.laws.discrete, int(sizes.max()))

    def _lattice(self, low: Floats, lengths: Floats, steps: Floats, exact: bool) -> Lattice:
        def tabulate(rows: Ints) -> Tables:
            laws, cells = self.laws._take(rows), np.arange(lengths[rows].max())[:, None]
            if exact:
                logs = np.log(laws._ratio(low[rows] + cells - 1))
                logs[0] = 0
                masses = np.exp(np.cumsum(logs, axis=0))
            elif laws.discrete:
                masses = _wide_cells(laws, low[rows] + steps[rows] * cells, steps[rows], lengths[rows] - cells)
            else:
                masses = np.diff(laws.cdf(low[rows] + steps[rows] * (cells + 1)), axis=0, prepend=0)
            # A missing term gets any table: its sum is blanked later.
            masses = np.where(cells < lengths[rows], np.nan_to_num(masses, nan=1.0), 0.0)
            return trimmed(masses.T, np.zeros(rows.size), self.codes[rows])

        work = batches(lengths)
        runs = [work[start : start + _BATCHES_AT_ONCE] for start in range(0, len(work), _BATCHES_AT_ONCE)]
        return Lattice(convolved(joined([convolved(joined(parallel_map(tabulate, run))) for run in runs])))


def _wide_cells(laws: ClosedForm, first: Floats, width: Floats, cells_left: Floats) -> Floats:
    """Return the probability of the `width` counts from each `first`, of shape (cells, rows).

    A cdf can be dear, so it is used only near the ends. Elsewhere the pmf is smooth, and Gauss's two points do.
    """
    inset = np.round((width - 1) / 2 - np.sqrt((width**2 - 1) / 12))
    masses = width * (laws.pmf(first + inset) + laws.pmf(first + width - 1 - inset)) / 2
    cell, row = np.nonzero((cells_left > 0) & ((cells_left <= _END_CELLS) | (first < first[0] + _END_CELLS * width)))
    below, above = laws._take(row).cdf(first[cell, row] - 1 + np.array([[0], [1]]) * width[row])
    masses[cell, row] = above - below
    return masses


class _Rows(Distribution):
    """Some of the sums. Their moments and draws come from the terms, and need no table."""

    def __init__(self, terms: _Terms, rows: Ints) -> None:
        self._terms, self._rows = terms, rows

    @property
    def shape(self) -> tuple[int, ...]:
        return self._rows.shape

    @property
    def discrete(self) -> bool:
        return self._terms.laws.discrete

    def _mean(self) -> Floats:
        return self._terms.summary[0, self._rows]

    def _var(self) -> Floats:
        return self._terms.summary[1, self._rows]

    def _support(self) -> tuple[Floats, Floats]:
        return self._terms.summary[2, self._rows], self._terms.summary[3, self._rows]

    def _rvs(self, size: int, rng: np.random.Generator) -> Floats:
        return self._terms.sampler(self._rows)(size, rng)


class _Placed(_Rows):
    """Tables of a lattice, with the first cell of each centred on `origin` and cells `step` apart."""

    def __init__(self, lattice: Lattice, rows: Ints, origin: Floats, step: Floats, terms: _Terms) -> None:
        super().__init__(terms, rows)
        self._lattice, self._placing = lattice, (origin, step)
        self._start, self._step = origin[rows] + 0 * self._mean(), step[rows]

    def _logp(self, x: Floats) -> Floats:
        return np.log(self._lattice.density((x - self._start) / self._step, self._rows) / self._step)

    def _cdf(self, x: Floats) -> Floats:
        return self._lattice.tail((x + self.discrete / 2 - self._start) / self._step, self._rows, upper=False)

    def _sf(self, x: Floats) -> Floats:
        return self._lattice.tail((x + self.discrete / 2 - self._start) / self._step, self._rows, upper=True)

    def _take(self, index: Ints) -> _Placed:
        return _Placed(self._lattice, self._rows[index], *self._placing, self._terms)


class _Sum(_Rows, View):
    """Sums whose table is built only when a probability is asked for."""

    @cached_property
    def marginal(self) -> Distribution:  # type: ignore[override]
        return self._terms.law._take(self._rows)

    def _take(self, index: Ints) -> _Sum:
        return _Sum(self._terms, self._rows[index])
