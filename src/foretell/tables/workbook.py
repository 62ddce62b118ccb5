"""Excel and OpenDocument workbooks."""

import io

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
            text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if text.width and (sheet is not None or text.visible == "visible"):
                numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
                return _table(text.to_polars(), numbers.to_polars(), conventions, what)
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


def _table(text: pl.DataFrame, numbers: pl.DataFrame, conventions: Conventions, what: str) -> Table:
    grid = pl.DataFrame([_in_full(*pair, conventions.decimal or ".") for pair in zip(text, numbers, strict=True)])
    header = find_header(grid.head(TOP_ROWS).rows(), what)
    return table_from_grid(grid.with_row_index(LINE, offset=1).slice(header), conventions, what)


def _choose(names: list[str], sheet: str | int | None, what: str) -> list[str]:
    if sheet is None:
        return names
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if not (name := next(iter(candidates(str(sheet), names)), None) or numbered.get(str(sheet))):
        raise InputError(f"{what} has no sheet {sheet!r}; choose one of {listing(names)}")
    return [name]


def _in_full(text: pl.Series, numbers: pl.Series, decimal: str) -> pl.Series:
    """The reader rounds a number when it makes text of it; put back the lost digits, with the user's decimal mark."""
    rounded = text.cast(pl.Float64, strict=False)
    full = text.zip_with((rounded == numbers).fill_null(True), numbers.cast(pl.String))
    return full.zip_with(rounded.is_null(), full.str.replace(".", decimal, literal=True))
