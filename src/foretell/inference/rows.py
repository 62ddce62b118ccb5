"""Training rows, as something to sum over: held in memory, or read again block by block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from foretell.codes import evenly
from foretell.errors import InputError
from foretell.formula.block import Block
from foretell.inference.batches import join
from foretell.inference.setup import Setup
from foretell.tables.source import Source
from foretell.tables.table import Table
from foretell.threads import parallel_map, slices

# A design matrix with more entries than this is never built whole.
_HELD_CELLS = 1_000_000
_SAMPLE_ROWS = 30_000


class Rows(ABC):
    """The rows, after `Setup.training`."""

    @property
    @abstractmethod
    def count(self) -> int:
        """About how many there are."""

    @property
    @abstractmethod
    def whole(self) -> Block:
        """All the rows in one block."""

    @property
    @abstractmethod
    def sample(self) -> Block:
        """All the rows if they are few; else an even sample, weighted to stand for them all."""

    @property
    def is_sampled(self) -> bool:
        """Whether the sample is so much smaller that a fit should start from it."""
        return 2.5 * len(self.sample) < self.count

    @property
    @abstractmethod
    def dropped(self) -> int:
        """How many rows were left out for a missing value."""

    @abstractmethod
    def reduce[T](self, function: Callable[[Block], T]) -> T:
        """Add up `function` of each block. No block is empty."""


def _block_rows(stored: int, columns: int, groups: int) -> int:
    """Enough rows to repay the calls and the sums of products for every group, and few enough to stay in the cache."""
    return max(min((1 << 19) // max(stored, 1), 1 << 15), 2048, 4 * groups, columns**2 // max(4 * stored, 1))


def _sample_stride(count: int, stored: int, columns: int) -> int:
    """A sample takes one row in this many. Wide rows are dear, so it has fewer of those."""
    return -(-count // max(min(_SAMPLE_ROWS, _HELD_CELLS // max(stored, 1)), 20 * columns))


def _total(parts: Iterable[Any]) -> Any:
    result = None
    for part in parts:
        if part is not None:
            result = part if result is None else result + part
    return result


def _sum_in_parallel[T](function: Callable[[T], Any], items: list[T]) -> Any:
    # Runs of items are added up as they go, so that few large sums are alive at once.
    runs = slices(len(items), -(-len(items) // 16))
    return _total(parallel_map(lambda run: _total(map(function, items[run])), runs))


@dataclass(frozen=True)
class HeldRows(Rows):
    """Rows in memory."""

    block: Block

    @property
    def count(self) -> int:
        return len(self.block)

    @property
    def whole(self) -> Block:
        return self.block

    @cached_property
    def sample(self) -> Block:
        stride = _sample_stride(self.count, self.block.entries.stored, self.block.entries.width)
        return self.block if stride <= 3 else _every(self.block, stride)

    @property
    def dropped(self) -> int:
        return self.block.dropped

    @cached_property
    def _blocks(self) -> list[Block]:
        groups = 1 if self.block.by is None else int(self.block.by.max()) + 1
        size = _block_rows(self.block.entries.stored, self.block.entries.width, groups)
        return [self.block.take(run) for run in slices(self.count, size)]

    def reduce[T](self, function: Callable[[Block], T]) -> T:
        return function(self.block) if len(self._blocks) == 1 else _sum_in_parallel(function, self._blocks)


@dataclass
class StreamedRows(Rows):
    """Rows that are turned into arrays anew on each pass, where they live. The first pass also counts and samples."""

    setup: Setup
    source: Source
    _sample: list[Block] | None = None
    _dropped: int = 0

    @cached_property
    def count(self) -> int:
        return self.source.height

    @cached_property
    def whole(self) -> Block:
        return load(self.setup, self.source)

    @cached_property
    def sample(self) -> Block:
        if self._sample is None:
            self.reduce(len)
        return replace(join(self._sample or []), dropped=0)

    @property
    def dropped(self) -> int:
        return self._dropped

    def reduce[T](self, function: Callable[[Block], T]) -> T:
        stride = _sample_stride(self.count, self.setup.stored, self.setup.layout.columns) if self._sample is None else 0
        found = _total(self.source.map(partial(_pass, self.setup, function, stride), self.setup.design.columns))
        if self._sample is None:
            self._sample, self._dropped = found.sample, found.dropped
        return found.value


@dataclass(frozen=True, slots=True)
class _Pass:
    value: Any
    sample: list[Block]
    dropped: int

    def __add__(self, other: _Pass) -> _Pass:
        return _Pass(_total([self.value, other.value]), self.sample + other.sample, self.dropped + other.dropped)


def _pass(setup: Setup, function: Callable[[Block], Any], stride: int, table: Table) -> _Pass:
    def visit(build: Callable[[], Block]) -> _Pass:
        block = setup.training(build(), table)
        if not len(block):
            return _Pass(None, [], block.dropped)
        sample = [_every(block, stride)] if stride else []
        return _Pass(function(block), sample, block.dropped)

    size = _block_rows(setup.stored, setup.layout.columns, setup.groups)
    return _sum_in_parallel(visit, list(setup.design.blocks(table, size)))


def _every(block: Block, stride: int) -> Block:
    if stride == 1:
        return block
    count = -(-len(block) // stride)
    kept = block.take(np.sort((evenly(count) * len(block)).astype(np.intp)))
    return replace(kept, weights=len(block) / count * (np.ones(count) if kept.weights is None else kept.weights))


def load(setup: Setup, source: Source) -> Block:
    """All the usable rows of `source`."""
    table = source.collect(setup.design.columns)
    return setup.training(setup.design.block(table), table)


def training_rows(setup: Setup, source: Source) -> Rows:
    """Hold the rows if they are few or a hierarchy needs them together, whatever kind of source they come from."""
    if setup.design.factors or source.height * max(setup.stored, 4) <= _HELD_CELLS:
        return HeldRows(load(setup, source))
    return StreamedRows(setup, source)


def no_rows(setup: Setup) -> InputError:
    """The error for data in which every row lacks a value."""
    columns = ", ".join(map(repr, setup.design.columns))
    return InputError(f"no row has a value in every one of {columns}; fill in the missing values or drop a column")
