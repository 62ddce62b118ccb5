"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Callable
from functools import partial

import polars as pl

from foretell.errors import InputError
from foretell.tables.layout import LINE, TOP_ROWS, find_header, table_from_grid
from foretell.tables.names import candidates, listing
from foretell.tables.reading import Conventions
from foretell.tables.table import Table

MAX_UNPACKED_BYTES = 2 * 1024**3


def read_workbook(content: bytes, sheet: str | int | None, conventions: Conventions, what: str) -> Table:
    """Read the sheet with this name or this number from 1, or else the first visible one that has any cells."""
    import fastexcel

    _refuse_oversized(content, what)
    try:
        book = fastexcel.read_excel(content)
        for name in _choose(book.sheet_names, sheet, what):
            load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
            text = load(dtypes="string")
            if text.width and (sheet is not None or text.visible == "visible"):
                grid = _by_column(_in_full, text.to_polars(), load(dtypes="float").to_polars())
                if conventions.decimal == ",":
                    grid = _by_column(_with_commas, grid, load(dtypes="boolean").to_polars())
                hint = _other_sheets(name, book.sheet_names, what) if sheet is None else ""
                return _table(grid, conventions, what, hint)
    except fastexcel.FastExcelError as error:
        raise InputError(f"cannot read {what} as a workbook: {str(error).splitlines()[0]}; save it again") from None
    raise InputError(f"{what if sheet is None else f'sheet {sheet!r} of {what}'} is empty; give a table with a header")


def _refuse_oversized(content: bytes, what: str) -> None:
    import zipfile

    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return  # The old binary format is no archive, and the reader itself reports a broken one.
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{what} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit; save it as CSV or Parquet")


def _other_sheets(name: str, names: list[str], what: str) -> str:
    """The end of a message about a sheet that nobody chose, and that may hold only notes."""
    if not (others := [other for other in names if other != name]):
        return ""
    return (
        f". That is the sheet {name!r} of {what}, which also has {listing(others)}; choose one with --sheet "
        "(--new-sheet or --previous-sheet for those files; in Python, open_table(..., sheet=...))"
    )


def _table(grid: pl.DataFrame, conventions: Conventions, what: str, hint: str) -> Table:
    try:
        header = find_header(grid.head(TOP_ROWS).rows(), what)
        return table_from_grid(grid.with_row_index(LINE, offset=1).slice(header), conventions, what, hint=hint)
    except InputError as error:
        raise InputError(f"{error}{hint}") from None


def _choose(names: list[str], sheet: str | int | None, what: str) -> list[str]:
    if sheet is None:
        return names
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if not (name := next(iter(candidates(str(sheet), names)), None) or numbered.get(str(sheet))):
        raise InputError(f"{what} has no sheet {sheet!r}; choose one of {listing(names)}")
    return [name]


def _by_column(mend: Callable[..., pl.Series], text: pl.DataFrame, typed: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(list(map(mend, text, typed, strict=True)))


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The reader rounds a number when it makes text of it; put back the lost digits."""
    return text.zip_with((text.cast(pl.Float64, strict=False) == numbers).fill_null(True), numbers.cast(pl.String))


def _with_commas(text: pl.Series, truths: pl.Series) -> pl.Series:
    """Spell number cells with a decimal comma, and leave text such as 2.500 alone. Text has no truth value."""
    return text.zip_with(truths.is_null(), text.str.replace(".", ",", literal=True))
