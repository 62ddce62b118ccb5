"""Comma-, semicolon-, tab- and bar-separated text."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from foretell.errors import InputError
from foretell.tables import layout
from foretell.tables.base import Source
from foretell.tables.layout import LINE, TOP_ROWS
from foretell.tables.reading import Conventions
from foretell.tables.table import Table

_SEPARATORS = "\t;|,"  # a comma is the likeliest to be part of a cell, so it loses ties
_TOP_BYTES = 1024**2
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True, slots=True)
class _Dialect:
    separator: str
    header: list[str]
    skipped_lines: int  # above the header
    header_lines: int

    def options(self) -> dict[str, Any]:
        schema = {str(number): pl.String for number in range(len(self.header))}
        return {"has_header": False, "separator": self.separator, "schema": schema, "raise_if_empty": False}


def _decode(content: bytes, what: str) -> str:
    from charset_normalizer import from_bytes

    best = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    if best is None or "\0" in (text := str(best)):
        raise InputError(f"{what} is not a text table, a Parquet file or a workbook; save it as UTF-8 CSV")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _records(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows split into the same number of cells, if a row that could be the header does."""
    rows = [row for row in islice(_records(text, separator), TOP_ROWS) if len(row) > 1]
    width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))
    first: list[str] = next((row for row in rows if len(row) >= width - 1), [])
    # One column of numbers with decimal commas splits regularly too, but its header does not.
    return count if any(re.search(r"[^\W\d]", cell) for cell in first) else 0


def _separator(text: str) -> str:
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    scores = {separator: _regularity(text, separator) for separator in _SEPARATORS if separator in text}
    best = max(scores, key=scores.__getitem__, default="\t")
    lines = sum(1 for row in islice(_records(text, best), TOP_ROWS) if row)
    return best if 4 * scores.get(best, 0) >= lines else "\t"


def _grid(text: str, separator: str, what: str) -> pl.DataFrame:
    records = _records(text, separator)
    rows, lines, line = [], [], 1
    for row in records:
        if row and not (row[0].startswith("#") and len(row) == 1):
            rows.append(row)
            lines.append(line)
        line = records.line_num + 1
    if not rows:
        raise InputError(f"{what} is empty; give a table with a header row")
    _refuse_long_rows(rows, lines, what)
    columns = {
        str(at): pl.Series([(row[at] or None) if at < len(row) else None for row in rows], dtype=pl.String)
        for at in range(max(map(len, rows)))
    }
    return pl.DataFrame({LINE: lines} | columns)


def _refuse_long_rows(rows: list[list[str]], lines: list[int], what: str) -> None:
    at = layout.find_header(rows[:TOP_ROWS], what)
    width = len(rows[at])
    for row, line in zip(rows[at:], lines[at:], strict=True):
        if len(row) > width and any(map(str.strip, row[width:])):
            raise InputError(
                f"line {line} of {what} has {len(row)} cells but the header has {width}; "
                "put quotes around a cell that contains the separator, or add the missing name"
            )


def read_delimited(content: bytes, conventions: Conventions, what: str) -> Table:
    text = _decode(content, what)
    try:
        separator = _separator(text[:_TOP_BYTES])
        return layout.table_from_grid(_grid(text, separator, what), conventions, what, separator)
    except csv.Error as error:
        raise InputError(f"cannot read {what}: {error}; look for a quote that is never closed") from None


def scan_delimited(path: Path, conventions: Conventions) -> Source | None:
    return None
