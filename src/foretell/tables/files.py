"""Open a path, a glob or standard input. Small files are loaded, and large ones are scanned."""

import glob
import os
import sys
from pathlib import Path

import polars as pl

from foretell.errors import InputError
from foretell.tables.base import Source
from foretell.tables.delimited import read_delimited, scan_delimited
from foretell.tables.lazy import LazySource, reporting
from foretell.tables.memory import MemorySource, open_polars
from foretell.tables.reading import Conventions
from foretell.tables.stacking import concat_sources
from foretell.tables.workbook import read_workbook

LARGE_BYTES = 64 * 1024**2

_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def matching_paths(pattern: str | os.PathLike[str]) -> list[Path]:
    """Return the files that a path, a folder of Parquet files or a glob names."""
    path = Path(pattern).expanduser()
    if path.is_dir():
        return sorted(path.rglob("*.parquet"))
    return [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207


def open_path(pattern: str | os.PathLike[str], sheet: str | int | None, conventions: Conventions) -> Source:
    if pattern == "-":
        return _open_bytes(sys.stdin.buffer.read(), "standard input", sheet, conventions)
    with reporting(str(pattern)[:200]):
        paths = matching_paths(pattern)
        if not paths:
            raise InputError(f"there is no file {str(pattern)[:200]!r}; check the path")
        if all(_signature(path) == _PARQUET for path in paths):
            return _open_parquet(paths, str(pattern), conventions)
        is_large = sum(path.stat().st_size for path in paths) > LARGE_BYTES
        sources = [_open_file(path, sheet, conventions, is_large) for path in paths]
    return sources[0] if len(sources) == 1 else concat_sources(sources)


def _signature(path: Path) -> bytes:
    if not path.is_file():
        return b""  # A pipe can be read only once.
    with path.open("rb") as file:
        return file.read(4)


def _open_parquet(paths: list[Path], what: str, conventions: Conventions) -> Source:
    query = pl.scan_parquet(paths, glob=False, hive_partitioning=Path(what).is_dir())
    source = LazySource(query, conventions, what)
    is_large = 8 * source.height * len(source.columns) > LARGE_BYTES
    return source if is_large else open_polars(query.collect(), conventions)


def _open_file(path: Path, sheet: str | int | None, conventions: Conventions, is_large: bool) -> Source:
    can_scan = is_large and path.is_file() and _signature(path) not in (_PARQUET, *_WORKBOOKS)
    scanned = scan_delimited(path, conventions) if can_scan else None
    return scanned or _open_bytes(path.read_bytes(), path.name, sheet, conventions)


def _open_bytes(content: bytes, what: str, sheet: str | int | None, conventions: Conventions) -> Source:
    with reporting(what):
        if content[:4] == _PARQUET:
            return open_polars(pl.read_parquet(content), conventions)
        if content[:4] in _WORKBOOKS:
            return MemorySource(read_workbook(content, sheet, conventions, what))
        return MemorySource(read_delimited(content, conventions, what))
