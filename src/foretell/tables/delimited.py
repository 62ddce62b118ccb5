"""Comma-, semicolon-, tab- and bar-separated text.

The standard library's forgiving parser reads small files and the top of large ones. Polars reads the rest of a large
one, if the two agree about the top.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from foretell.errors import InputError
from foretell.tables import layout
from foretell.tables.base import Source
from foretell.tables.layout import LINE, TOP_ROWS
from foretell.tables.lazy import LazySource
from foretell.tables.reading import Conventions
from foretell.tables.table import Table, row_number
from foretell.tables.totals_row import TAIL_ROWS, refuse_labelled_totals

TOP_BYTES = 256 * 1024

_SEPARATORS = "\t;|,"  # a comma is the likeliest to be part of a cell, so it loses ties
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_END = "\0"


def _decode(content: bytes, what: str) -> str:
    from charset_normalizer import from_bytes

    # With no sample of text to judge by, the first encoding that fits wins. Judging takes UTF-8's "€5" for "â‚¬5".
    best = from_bytes(content, cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False).best()
    if best is None or _END in (text := str(best)):
        raise InputError(f"{what} has bytes that are not text, nor is it Parquet or a workbook; save it as UTF-8 CSV")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _records(text: str, separator: str, what: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is neither blank nor a comment, after the number of the line where it starts."""
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                break
            if row and not (len(row) == 1 and row[0].startswith(("# ", "```"))):
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        pass  # The cell has outgrown the parser's limit.
    raise InputError(f"line {line} of {what} opens a quote that is never closed, or has a huge cell; fix the line")


def _top_records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    sample = text if len(text) <= TOP_BYTES else text[:TOP_BYTES].rpartition("\n")[0] or text
    with suppress(InputError):  # A wrong separator, or the end of the sample, can leave a quote open.
        yield from islice(_records(sample, separator, ""), TOP_ROWS)


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that split into the usual number of cells, if a row that could be the header does."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
    first: list[str] = next((row for row in rows if len(row) >= max(width - 1, 2)), [])
    # One column of numbers with decimal commas splits regularly too, but its header does not.
    return count / len(rows) if any(re.search(r"(?<![0-9])[^\W\d]", cell) for cell in first) else 0


def _separator(text: str) -> str:
    if declared := re.match(r'"?sep=([^"\n])"?\n', text):
        return declared[1]
    scores = {separator: _regularity([row for _, row in _top_records(text, separator)]) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] >= 0.25 else "\t"


def _grid(records: list[tuple[int, list[str]]], what: str) -> pl.DataFrame:
    """Return the header and the rows below it."""
    records = records[layout.find_header([row for _, row in records[:TOP_ROWS]], what) :]
    width = len(records[0][1])
    for line, row in records:
        if len(row) > width and any(map(str.strip, row[width:])):
            raise InputError(
                f"line {line} of {what} has {len(row)} cells but the header has {width}; "
                "put quotes around a cell that contains the separator, or add the missing name"
            )
    cells = {str(at): [(row[at] or None) if at < len(row) else None for _, row in records] for at in range(width)}
    return pl.DataFrame(cells, dict.fromkeys(cells, pl.String)).with_columns(pl.Series(LINE, [at for at, _ in records]))


def _scan(source: Path | bytes, separator: str, top: pl.DataFrame) -> pl.LazyFrame | None:
    """Return a query for the whole grid, unless Polars would read its `top` in another way."""
    expected, first_line = top.drop(LINE), top[LINE][0]
    query = pl.scan_csv(
        source, has_header=False, separator=separator, skip_lines=first_line - 1, schema=expected.schema, glob=False
    ).with_row_index(LINE, offset=first_line)
    query = query.filter(layout.is_filled_row())
    expected = expected.filter(layout.is_filled_row())
    stripped = pl.exclude(LINE).fill_null("").str.strip_chars()
    with suppress(pl.exceptions.PolarsError):
        if query.head(expected.height).select(stripped).collect().equals(expected.select(stripped)):
            return query
    return None


def read_delimited(content: bytes, conventions: Conventions, what: str) -> Table:
    text = _decode(content, what)
    separator, grid = _separator(text), None
    if len(text) > TOP_BYTES:
        query = _scan(text.encode(), separator, _grid(list(_top_records(text, separator)), what))
        with suppress(pl.exceptions.PolarsError):  # The other parser will cope, or name the line.
            grid = None if query is None else query.collect()
    if grid is None:
        grid = _grid(list(_records(text, separator, what)), what)
    return layout.table_from_grid(grid, conventions, what, separator)


def scan_delimited(path: Path, conventions: Conventions) -> Source | None:
    """Open a large file lazily, if it is UTF-8 and regular enough."""
    with path.open("rb") as file:
        content = file.read(TOP_BYTES).rpartition(b"\n")[0]
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if not text.strip() or any(sign in text for sign in ("\ufffd", "\r", _END)):
        return None
    separator = _separator(text)
    top = _grid(list(_top_records(text, separator)), path.name)
    if (grid := _scan(path, separator, top)) is None:
        return None
    names = layout.name_columns(top.drop(LINE).row(0), path.name)
    query = grid.drop(LINE).slice(1).rename(dict(zip(top.drop(LINE).columns, names, strict=True)))
    try:
        tail = query.tail(TAIL_ROWS).collect(engine="streaming")
    except pl.exceptions.PolarsError:
        return None  # Further down it is not, and the other parser will cope, or name the line.
    refuse_labelled_totals(pl.concat([query.head(TOP_ROWS).collect(), tail]), lambda _: f"the end of {path.name}")
    conventions = layout.file_conventions(conventions, top.drop(LINE).slice(1), separator)
    return LazySource(query, conventions, path.name, partial(_row_of, path.name))


def _row_of(what: str, position: int) -> str:
    return f"{row_number(position)} of {what}"
