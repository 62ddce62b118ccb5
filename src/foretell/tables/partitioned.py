"""A Dask DataFrame. Each partition is reduced where it lives, and only the results travel."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from operator import methodcaller
from typing import Any

import polars as pl

from foretell.errors import InputError
from foretell.tables.base import HEAD_ROWS, Extension, Frames, Source, added_columns
from foretell.tables.convert import from_pandas
from foretell.tables.memory import attach_to_pandas, pandas_table
from foretell.tables.names import find_all
from foretell.tables.progress import with_progress
from foretell.tables.reading import Conventions, Reading, choose_reading
from foretell.tables.table import Table, row_number
from foretell.threads import on_one_core

# Results wait in the client's memory, so only this many partitions are asked for at once.
_PARTITIONS_AT_ONCE = 256
_SAMPLE_CELLS = 1_000


def _table(frame: Any, readings: dict[str, Reading], number: int | None = None) -> Table:
    def place(position: int) -> str:
        return row_number(position) + ("" if number is None else f" of partition {number}")

    return pandas_table(frame, lambda name: lambda _: readings.get(name, Reading("text")), place)


@on_one_core()
def _reduce[T](function: Callable[[Table], T], readings: dict[str, Reading], frame: Any, number: int) -> T:
    return function(_table(frame, readings, number))


@on_one_core()
def _extend(frame: Any, add: Callable[[Table], Any], readings: dict[str, Reading], partition_info: Any = None) -> Any:
    return attach_to_pandas(frame, add(_table(frame, readings, partition_info and partition_info["number"])))


class DaskSource(Source):
    lazy = True
    frames = Frames("pandas")

    def __init__(self, frame: Any, conventions: Conventions) -> None:
        self._frame = frame.copy()
        self._conventions = conventions
        self._labels = {str(label): label for label in frame.columns}
        self._known: dict[str, Reading] = {}
        self.columns = tuple(self._labels)

    @cached_property
    def height(self) -> int:
        return len(self._frame)

    def _select(self, columns: Iterable[str] | None) -> tuple[Any, dict[str, Reading]]:
        """Return the columns, and how to read those that are text, so that all partitions read them alike."""
        names = self.columns if columns is None else list(find_all(columns, self.columns).values())
        frame = self._frame[[self._labels[name] for name in names]]
        for name, dtype in zip(names, frame.dtypes, strict=True):
            if name not in self._known and dtype.kind in "OU" and dtype.name != "category":
                sample = _leading(frame[self._labels[name]].dropna(), _SAMPLE_CELLS)
                with suppress(InputError):  # A column of an unusable type is refused only if it is used.
                    from_pandas(sample, name, partial(self._judge, name))
        return frame, dict(self._known)

    def _judge(self, name: str, cells: pl.Series) -> Reading:
        return self._known.setdefault(name, choose_reading(cells, self._conventions))

    def collect(self, columns: Iterable[str] | None = None) -> Table:
        frame, readings = self._select(columns)
        return _table(frame.compute(), readings)

    def head(self, columns: Iterable[str]) -> Table:
        frame, readings = self._select(columns)
        return _table(_leading(frame, HEAD_ROWS), readings)

    def map[T](self, function: Callable[[Table], T], columns: Iterable[str]) -> Iterator[T]:
        import dask

        frame, readings = self._select(columns)
        reduce = dask.delayed(partial(_reduce, function, readings), pure=False)
        tasks = [reduce(partition, number) for number, partition in enumerate(frame.to_delayed())]
        waves = (
            dask.compute(*tasks[at : at + _PARTITIONS_AT_ONCE]) for at in range(0, len(tasks), _PARTITIONS_AT_ONCE)
        )
        return (result for wave in with_progress(waves, "the Dask table", "partitions") for result in wave)

    def with_columns(self, function: Extension, names: Sequence[str]) -> Any:
        frame, readings = self._select(None)
        meta = attach_to_pandas(frame._meta, added_columns(function, names, _table(frame._meta, readings)))
        return frame.map_partitions(_extend, partial(added_columns, function, names), readings, meta=meta)


def _leading(frame: Any, count: int) -> Any:
    """Return the first `count` rows, from as few partitions as hold them."""
    heads, partitions = frame.map_partitions(methodcaller("head", count)), 1
    while len(rows := heads.partitions[:partitions].compute()) < count and partitions < frame.npartitions:
        partitions *= 8
    return rows.head(count)
