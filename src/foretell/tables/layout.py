"""Find the table in a grid of text cells: skip titles, empty rows and notes, and name the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import polars as pl

from foretell.errors import InputError
from foretell.tables.column import Column
from foretell.tables.numerals import Mark, evident_mark, parse_numerals
from foretell.tables.reading import INVISIBLE, Conventions, choose_reading
from foretell.tables.table import Table, row_number
from foretell.tables.text_column import TextColumn
from foretell.tables.totals_row import refuse_bare_totals, refuse_labelled_totals

LINE = "\0line"
TOP_ROWS = 200
_MOST_NOTES = 10
_NOT_A_VALUE = re.compile(r"[^\W\d]|^(19|20)[0-9]{2}$|^[#%]$")

type Row = Sequence[str | None]


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def find_header(rows: Sequence[Row], what: str) -> int:
    """Return the index of the first row that is as full as most rows are, or that lacks only some of its names."""
    counts = [len(_filled(row)) for row in rows]
    if not any(counts):
        raise InputError(f"{what} is empty; give a table with a header row")
    filled = sorted(count for count in counts if count)
    full = next(at for at, count in enumerate(counts) if count >= filled[3 * len(filled) // 4])
    above = [at for at in range(full) if counts[at]]
    if not above or _is_all_names(rows, full):
        return full
    # The first full row is data, so the header has gaps: above row names, say, or above a column of remarks.
    named = [at for at in above if _is_all_names(rows, at)]
    return max(reversed(named), key=counts.__getitem__, default=full)


def _is_all_names(rows: Sequence[Row], at: int) -> bool:
    """Whether a row could be a header: its cells are words or years, and no later row repeats one."""
    cells = [(column, cell.strip()) for column, cell in enumerate(rows[at]) if cell and cell.strip()]
    later = {(column, cell.strip()) for row in rows[at + 1 : at + 20] for column, cell in enumerate(row) if cell}
    return all(_NOT_A_VALUE.search(cell[1]) and cell not in later for cell in cells)


def name_columns(header: Row, what: str) -> list[str]:
    names = [" ".join((cell or "").strip(INVISIBLE).split()) or f"column_{at}" for at, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header of {what} has {repeated[0]!r} twice; give each column its own name, in one row")
    return names


def is_filled_row() -> pl.Expr:
    return pl.any_horizontal(pl.exclude(LINE).str.contains(r"\S")).fill_null(False)


def file_conventions(conventions: Conventions, sample: pl.DataFrame, separator: str) -> Conventions:
    """Settle a column such as 1,234 by the file's other columns, or else by its separator."""
    return replace(conventions, from_file=True, usual_mark=_UsualMark(sample, separator))


@dataclass(frozen=True, eq=False)
class _UsualMark:
    sample: pl.DataFrame
    separator: str

    @cached_property
    def _marks(self) -> set[Mark | None]:
        return {_evident_mark(column.str.strip_chars().drop_nulls()) for column in self.sample} - {None}

    def __call__(self, seen: str) -> Mark | None:
        if seen == "." and self.separator == ",":
            return "."
        if self._marks:
            return next(iter(self._marks)) if len(self._marks) == 1 else None
        return "." if self.separator == "," or (seen == "." and self.separator != ";") else None


def _evident_mark(cells: pl.Series) -> Mark | None:
    mark = evident_mark(cells)
    return mark if mark and 2 * parse_numerals(cells, mark).count() > len(cells) else None


def table_from_grid(
    grid: pl.DataFrame, conventions: Conventions, what: str, separator: str = ",", hint: str = ""
) -> Table:
    """`grid` holds the header and the rows below it as text, and their line numbers in the column LINE."""
    # In a file of one column, a cell that was left empty on purpose is all there is to its row.
    body = _without_notes(grid.filter(is_filled_row())).slice(1) if grid.width > 2 else grid.slice(1)
    header = grid.drop(LINE).row(0)
    used = [
        column.alias(name)
        for cell, name, column in zip(header, name_columns(header, what), body.drop(LINE), strict=True)
        if _filled([cell]) or column.str.contains(r"\S").any()
    ]
    frame, lines = pl.DataFrame(used), body[LINE]
    conventions = file_conventions(conventions, frame.head(10_000), separator)
    place = partial(_place, lines, what)
    table = Table(frame.columns, frame.height, partial(_column, frame, conventions), place, hint)
    refuse_labelled_totals(frame, place)
    refuse_bare_totals(table, frame)
    return table


def _column(frame: pl.DataFrame, conventions: Conventions, name: str) -> Column:
    return TextColumn(frame[name], choose_reading(frame[name], conventions))


def _place(lines: pl.Series, what: str, position: int) -> str:
    return f"{row_number(position)} (line {lines[position]} of {what})"


def _without_notes(grid: pl.DataFrame) -> pl.DataFrame:
    """Drop the last rows if they are prose in the first column alone, set off from the table by an empty row."""
    tail = grid.tail(_MOST_NOTES + 1)
    lines, rows, count = tail[LINE].to_list(), tail.drop(LINE).rows(), 0
    for at in range(len(rows) - 1, 0, -1):
        if _filled(rows[at][1:]) or not re.search(r"[^\W\d].* \S", rows[at][0] or ""):
            break
        if lines[at] > lines[at - 1] + 1:
            count = len(rows) - at
    return grid.head(grid.height - count)
