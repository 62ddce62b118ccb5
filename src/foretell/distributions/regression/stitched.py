"""Many rows as one distribution, built and evaluated a block at a time."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.codes import as_run, split_by
from foretell.distributions.base import Distribution
from foretell.distributions.density_average import density_average
from foretell.distributions.quadrature import Integrand
from foretell.threads import parallel_map, slices

type Part = tuple[Ints, Callable[[], Distribution]]

# Blocks are kept between calls while all of them together hold no more nodes than this.
_KEPT_NODES = 10_000_000


class Stitched(Distribution):
    """Each part gives the positions of some rows and builds their law. A row in no part is missing, so NaN."""

    shape: tuple[int, ...]
    discrete: bool

    def __init__(self, rows: int, discrete: bool, parts: Sequence[Part]) -> None:
        self.shape, self.discrete, self.parts = (rows,), discrete, [part for part in parts if len(part[0])]

    @staticmethod
    def blocks(positions: Ints, build: Callable[[Ints], Distribution], nodes: int, size: int) -> list[Part]:
        """Cut `positions` into parts of about `size` nodes in all, where each row has `nodes` of them."""
        runs = [positions[run] for run in slices(len(positions), size // nodes)]
        keep = len(positions) * nodes <= _KEPT_NODES
        return [(run, cache(partial(build, run)) if keep else partial(build, run)) for run in runs]

    def gather(self, function: Callable[[Any, Ints], Floats], leading: tuple[int, ...] = ()) -> Floats:
        """Join `function(law, positions)` of every part along the last axis."""
        return self._gathered(lambda law, rows: (function(law, rows),), (1, *leading))[0]

    def _gather_pair(self, function: Callable[[Any], tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        first, second = self._gathered(lambda law, _: function(law), (2,))
        return first, second

    def variance_parts(self) -> tuple[Floats, Floats]:
        """Var E[Y | θ] and E Var[Y | θ], where the parts know them."""
        return self._gather_pair(lambda law: law.variance_parts())

    def _gathered(self, function: Callable[[Distribution, Ints], Sequence[Floats]], leading: tuple[int, ...]) -> Floats:
        is_whole = sum(len(rows) for rows, _ in self.parts) == self.shape[0]
        result = np.empty((*leading, *self.shape)) if is_whole else np.full((*leading, *self.shape), np.nan)

        def fill(part: Part) -> None:
            place = as_run(part[0])
            for target, values in zip(result, function(part[1](), part[0]), strict=True):
                target[..., place] = values

        parallel_map(fill, self.parts)
        return result

    def _at(self, x: Floats, function: Callable[[Distribution, Floats], Floats]) -> Floats:
        shape = np.broadcast_shapes(x.shape, self.shape)
        if shape[-1] != self.shape[0]:
            return self._at(x[..., None], function)[..., 0]
        same = x.shape[-1:] in {(), (1,)}
        return self.gather(lambda law, rows: function(law, x if same else x[..., rows]), shape[:-1])

    def _logp(self, x: Floats) -> Floats:
        return self._at(x, lambda law, points: law._logp(points))

    def _cdf(self, x: Floats) -> Floats:
        return self._at(x, lambda law, points: law._cdf(points))

    def _sf(self, x: Floats) -> Floats:
        return self._at(x, lambda law, points: law._sf(points))

    def _logcdf(self, x: Floats) -> Floats:
        return self._at(x, lambda law, points: law._logcdf(points))

    def _logsf(self, x: Floats) -> Floats:
        return self._at(x, lambda law, points: law._logsf(points))

    def _crps(self, y: Floats) -> Floats:
        return self._at(y, lambda law, points: law._crps(points))

    def _quantile(self, q: Floats, upper: bool) -> Floats:
        return self._at(q, lambda law, levels: law._quantile(levels, upper))

    def _interval(self, level: float) -> tuple[Floats, Floats]:
        if self.shape == (1,) and self.parts:
            return self.parts[0][1]()._interval(level)
        return self._gather_pair(lambda law: law._interval(level))

    def _mean(self) -> Floats:
        return self.gather(lambda law, _: law._mean())

    def _var(self) -> Floats:
        return self.gather(lambda law, _: law._var())

    def _mode(self) -> Floats:
        return self.gather(lambda law, _: law._mode())

    def _expect(self, f: Integrand, rows: Ints) -> Floats:
        # Each quantile of a continuous row is a search.
        return super()._expect(f, rows) if self.discrete or not rows.size else density_average(self, f, rows)

    def _support(self) -> tuple[Floats, Floats]:
        return self._ends

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        return self._gather_pair(lambda law: law._support())

    @cached_property
    def _homes(self) -> tuple[Ints, Ints]:
        """Each row's part, or −1, and its place in that part."""
        part, place = np.full((2, *self.shape), -1)
        for number, (positions, _) in enumerate(self.parts):
            part[positions], place[positions] = number, np.arange(len(positions))
        return part, place

    def _take(self, index: Ints) -> Stitched:
        part, place = (array[index] for array in self._homes)
        parts: list[Part] = []
        for number, chosen in split_by(part):
            if number >= 0:
                positions, build = self.parts[number]
                for run in slices(len(chosen), max(len(positions), 256)):
                    parts.append((chosen[run], partial(_rows_of, build, place[chosen[run]])))
        return Stitched(len(index), self.discrete, parts)


def _rows_of(build: Callable[[], Distribution], index: Ints) -> Distribution:
    return build()._take(index)
