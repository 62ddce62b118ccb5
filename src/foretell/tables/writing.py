"""Write a table as CSV, TSV, Parquet or a workbook, whole or not at all."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from foretell.errors import InputError
from foretell.storage.atomic import replacing
from foretell.tables.files import matching_paths
from foretell.tables.memory import library_of
from foretell.tables.opening import open_table
from foretell.tables.worksheet import write_worksheet

type Frame = pl.DataFrame | pl.LazyFrame
type Place = str | os.PathLike[str]

_BATCH_ROWS = 100_000


def write_table(table: Any, path: Place) -> None:
    """Write in the format that the suffix names, or CSV to standard output for "-". A lazy frame is streamed."""
    frame = _as_polars(table)
    if path == "-":
        sys.stdout.flush()
        _write_text(frame, sys.stdout.buffer, ",")
        return
    write = _writer(path)
    with replacing(path) as scratch:
        write(frame, scratch)


def refuse_overwrite(output: Place | None, inputs: Iterable[Place | None]) -> None:
    """Refuse an output that is one of the inputs under any name, or that a glob among them matches."""
    if output is None or output == "-" or not (target := Path(output).expanduser()).is_file():
        return
    for pattern in filter(None, inputs):
        if pattern != "-" and any(path.exists() and path.samefile(target) for path in matching_paths(pattern)):
            raise InputError(f"the output {output} would overwrite the input {pattern}; choose another name")


def check_format(path: Place) -> None:
    """Refuse an output of an unknown format, before any work is done for it."""
    _writer(path)


def _writer(path: Place) -> Callable[[Frame, Path], None]:
    match suffix := Path(path).suffix.lower():
        case ".csv" | ".txt" | "":
            return partial(_write_delimited, separator=",")
        case ".tsv" | ".tab":
            return partial(_write_delimited, separator="\t")
        case ".parquet" | ".pq":
            return _write_parquet
        case ".xlsx":
            return _write_workbook
    raise InputError(f"cannot write a table as {suffix}; end the name {path} in .csv, .tsv, .parquet or .xlsx")


def _as_polars(table: Any) -> Frame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table
    if library_of(table) == "pyarrow":
        return pl.DataFrame(table)
    return open_table(table).collect().for_output()


def _batches(frame: Frame) -> Iterator[pl.DataFrame]:
    if isinstance(frame, pl.DataFrame):
        return frame.iter_slices(_BATCH_ROWS)
    return iter(frame.collect_batches(chunk_size=_BATCH_ROWS))


def _write_parquet(frame: Frame, path: Path) -> None:
    # Batches are pulled from Python, where Ctrl-C is heard between them.
    from polars.io.plugins import register_io_source

    register_io_source(lambda *_: _batches(frame), schema=frame.collect_schema()).sink_parquet(path)


def _flat(series: pl.Series) -> pl.Series:
    """Give a column a type that a cell can hold. NaN becomes an empty cell."""
    dtype = series.dtype
    if dtype.is_float():
        return series.fill_nan(None)
    if dtype in (pl.Categorical, pl.Enum, pl.Time):
        return series.cast(pl.String)
    if dtype.is_nested() or dtype in (pl.Duration, pl.Binary, pl.Object):
        return pl.Series(series.name, [item if item is None else str(item) for item in series.to_list()], pl.String)
    return series


def _defused(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. A signed number or a dash cannot run."""
    if cells.dtype != pl.String:
        return cells
    would_run = cells.str.contains(r"^\s*[=+\-@]") & ~cells.str.contains(
        r"^\s*[+-]([0-9.,' ]*([eE][+-]?[0-9]+)?%?|-+)$"
    )
    return cells.zip_with(~would_run.fill_null(False), "'" + cells) if would_run.any() else cells


def _write_text(frame: Frame, file: IO[bytes], separator: str) -> None:
    header = _defused(pl.Series(frame.collect_schema().names(), dtype=pl.String))
    write = partial(pl.DataFrame.write_csv, include_header=False, separator=separator, datetime_format="%F %T%.f")
    # The header waits for the first batch, so that a refusal there leaves nothing in a pipe.
    waiting = write(pl.DataFrame([header.to_list()], orient="row"))
    for batch in _batches(frame):
        file.write(f"{waiting}{write(pl.DataFrame([_defused(_flat(series)) for series in batch]))}".encode())
        waiting = ""
    file.write(f"{waiting}".encode())
    file.flush()


def _write_delimited(frame: Frame, path: Path, separator: str) -> None:
    with path.open("wb") as file:
        _write_text(frame, file, separator)


def _write_workbook(frame: Frame, path: Path) -> None:
    write_worksheet(frame.collect_schema(), (pl.DataFrame(list(map(_flat, batch))) for batch in _batches(frame)), path)
