"""Find the table in a grid of text cells: skip titles and empty rows, name the columns, refuse a totals row."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from foretell.errors import InputError
from foretell.tables.column import Column
from foretell.tables.names import unused
from foretell.tables.numerals import Mark, evident_mark, parse_numerals
from foretell.tables.reading import Conventions, choose_reading
from foretell.tables.table import Table
from foretell.tables.text_column import TextColumn

LINE = "\0line"
TOP_ROWS = 200
_TOTAL = r"(?i)^\s*((grand|sub)[ -]?)?(totals?|sum|summe|gesamt)\s*(:|\(.*\))?\s*$"

type Row = Sequence[str | None]


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def find_header(rows: Sequence[Row], what: str) -> int:
    """Return the index of the first row that is about as full as the rows after it."""
    counts = [len(_filled(row)) for row in rows]
    if not any(counts):
        raise InputError(f"{what} is empty; give a table with a header row")
    filled = sorted(count for count in counts if count)
    usual = filled[3 * len(filled) // 4]
    # One name may be missing, above the row names that R and pandas write.
    header = next(
        at for at, count in enumerate(counts) if count >= max(usual - 1, min(usual, 2)) or _is_indexed(rows[at])
    )
    if counts[header] < usual and not _is_indexed(rows[header]):
        fuller = next(at for at, count in enumerate(counts) if count >= usual)
        if not any(character.isdigit() for cell in _filled(rows[fuller]) for character in cell[:1]):
            return fuller
    return header


def _is_indexed(row: Row) -> bool:
    return len(row) > 1 and not _filled(row[:1]) and len(_filled(row)) == len(row) - 1


def name_columns(header: Row) -> list[str]:
    names = [" ".join((cell or "").split()) or f"column_{number}" for number, cell in enumerate(header, 1)]
    return unused(names, ())


def is_filled_row() -> pl.Expr:
    return pl.any_horizontal(pl.exclude(LINE).str.contains(r"\S")).fill_null(False)


def file_conventions(conventions: Conventions, sample: pl.DataFrame, separator: str) -> Conventions:
    """Settle a column such as 1,234 by the file's other columns, or else by its separator."""

    @cache
    def usual_mark(seen: str) -> Mark | None:
        if seen == "." and separator == ",":
            return "."
        marks = {_evident_mark(column.str.strip_chars().drop_nulls()) for column in sample} - {None}
        if len(marks) == 1:
            return marks.pop()
        return "." if not marks and (separator == "," or (seen == "." and separator != ";")) else None

    return replace(conventions, from_file=True, usual_mark=usual_mark)


def _evident_mark(cells: pl.Series) -> Mark | None:
    mark = evident_mark(cells)
    return mark if mark and 2 * parse_numerals(cells, mark).count() > len(cells) else None


def table_from_grid(grid: pl.DataFrame, conventions: Conventions, what: str, separator: str = ",") -> Table:
    """`grid` holds every cell as text, and each row's line number in the column LINE."""
    at = find_header(grid.drop(LINE).head(TOP_ROWS).rows(), what)
    body = grid.slice(at + 1).filter(is_filled_row())
    lines, cells = body[LINE].to_numpy(), body.drop(LINE)
    kept = [
        (cell, column) for cell, column in zip(grid.drop(LINE).row(at), cells, strict=True) if _is_used(cell, column)
    ]
    header = [cell for cell, _ in kept]
    frame = pl.DataFrame(dict(zip(name_columns(header), (column for _, column in kept), strict=True)))
    judge = partial(choose_reading, conventions=file_conventions(conventions, frame.head(10_000), separator))

    def load(name: str) -> Column:
        return TextColumn(frame[name], judge(frame[name]))

    def place(position: int) -> str:
        return f"row {position + 1} (line {lines[position]} of {what})"

    refuse_repeated_names(header, what)
    table = Table(frame.columns, frame.height, load, place)
    refuse_labelled_totals(frame, place)
    _refuse_bare_totals(table, frame)
    return table


def _is_used(name: str | None, column: pl.Series) -> bool:
    return bool(_filled([name])) or bool(column.str.contains(r"\S").any())


def refuse_repeated_names(header: Row, what: str) -> None:
    names = _filled(header)
    if len(set(names)) < len(names):
        repeated = next(name for at, name in enumerate(names) if name in names[:at])
        raise InputError(
            f"the header of {what} has {repeated!r} twice; give each column its own name in one header row"
        )


def _totals_error(place: str, evidence: str) -> InputError:
    return InputError(f"{place} looks like a totals row, not an observation: {evidence}; delete the row")


def refuse_labelled_totals(frame: pl.DataFrame, place: Callable[[int], str]) -> None:
    """A label such as Total marks a totals row if it is the only one of its kind and among the last rows."""
    tail = frame.tail(3)
    is_total = pl.Series([cell for row in tail.rows() for cell in row], dtype=pl.String).str.contains(_TOTAL)
    for row, column in (divmod(at, frame.width) for at in is_total.arg_true()):
        cells, label = frame.to_series(column), tail[row, column]
        if frame.height > 2 and ((cells == label).sum() == 1 or None in tail.row(row)):
            raise _totals_error(place(frame.height - tail.height + row), f"column {cells.name!r} says {label!r}")


def _refuse_bare_totals(table: Table, frame: pl.DataFrame) -> None:
    """A last row with an empty cell is one too if each of its numbers is the sum of those above."""
    last = frame.row(-1, named=True) if frame.height > 4 else {}
    names = [name for name, cell in last.items() if _filled([cell])]
    if 0 < len(names) < len(last) and all(_ends_in_its_sum(table.column(name)) for name in names):
        raise _totals_error(table.place(len(table) - 1), f"its {names[0]!r} is the sum of the rows above")


def _ends_in_its_sum(column: Column) -> bool:
    if not column.is_numeric or column.number_flaw:
        return False
    values = np.nan_to_num(column.numbers(slice(None)).astype(float), posinf=0, neginf=0)
    return bool(np.count_nonzero(values[:-1]) > 2 and values[-1] and np.isclose(values[:-1].sum(), values[-1], atol=0))
