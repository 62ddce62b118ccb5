"""Excel and OpenDocument workbooks."""

import polars as pl

from foretell.errors import InputError
from foretell.tables.layout import LINE, table_from_grid
from foretell.tables.names import candidates, listing
from foretell.tables.reading import Conventions
from foretell.tables.table import Table


def read_workbook(content: bytes, sheet: str | int | None, conventions: Conventions, what: str) -> Table:
    """Read the sheet with this name or this number from 1, or else the first that has any cells."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        name = _choose(book.sheet_names, sheet, what)
        text, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars() for kind in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise InputError(f"cannot read {what} as a workbook: {str(error).splitlines()[0]}; save it again") from None
    grid = pl.DataFrame(list(map(_in_full, text, numbers, strict=True))).with_row_index(LINE, offset=1)
    return table_from_grid(grid, conventions, what)


def _choose(names: list[str], sheet: str | int | None, what: str) -> str:
    if sheet is None:
        return names[0]
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if not (name := next(iter(candidates(str(sheet), names)), None) or numbered.get(str(sheet))):
        raise InputError(f"{what} has no sheet {sheet!r}; choose one of {listing(names)}")
    return name


def _in_full(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The reader rounds a number when it makes text of it; put back the digits that were lost."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~is_rounded, numbers.cast(pl.String))
