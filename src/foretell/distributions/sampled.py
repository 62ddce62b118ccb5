"""Laws that have no formula and are read off draws, with a fixed seed so that every run agrees."""

from collections.abc import Callable, Iterator

import numpy as np

from foretell.arrays import Floats, Ints
from foretell.distributions.base import Distribution
from foretell.distributions.tabulated import from_sample
from foretell.threads import slices

# Given rows, returns a function from a size and a generator to draws of those rows.
type RowSampler = Callable[[Ints], Callable[[int, np.random.Generator], Floats]]

_SEED = 20_010_101
# A probability from this many draws has a standard error of at most 0.001; from the fewer, 0.002.
_DRAWS, _FEWER_DRAWS = 1 << 18, 1 << 16
_ROWS = 32
_KEPT = 8192
_CELLS = 1 << 22


def draw_blocks(sampler: RowSampler, rows: int, width: int = 1) -> Iterator[Floats]:
    """Yield the draws of a few rows at a time. `width` is how many values go into one draw of one row."""
    draws = _DRAWS if rows * width <= 8 * _ROWS else _FEWER_DRAWS
    for part in slices(rows, _ROWS):
        index, rng = np.arange(part.start, part.stop), np.random.default_rng(_SEED)
        draw, batches = sampler(index), slices(draws, _CELLS // (width * index.size))
        yield np.concatenate([draw(batch.stop - batch.start, rng) for batch in batches])


def sampled_law(sampler: RowSampler, rows: int, discrete: bool, width: int = 1) -> Distribution:
    """Return the law of each row. Evenly spaced order statistics stand in for all the draws."""
    kept = []
    for draws in draw_blocks(sampler, rows, width):
        step = len(draws) // _KEPT
        kept.append(np.sort(draws, axis=0)[step // 2 :: step] + np.where(np.isnan(draws[0]), np.nan, 0.0))
    return from_sample(np.hstack(kept), discrete=discrete)
