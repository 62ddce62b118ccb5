"""Files as people save them give what a clean file gives, or a message that names the cause and the row."""

import datetime as dt
import io
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from foretell.errors import InputError
from foretell.formula.design import learn_design
from foretell.tables import delimited, files
from foretell.tables.source import open_table

CLEAN = (
    "id,town,day,price,ok\n007,Zürich,2024-01-05,1234.5,yes\n012,Bern,2024-02-17,-0.25,no\n103,Bern,2024-03-01,,yes\n"
)
DAYS = [(dt.date(2024, *day) - dt.date(1970, 1, 1)).days for day in [(1, 5), (2, 17), (3, 1)]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def assert_is_clean(table):
    assert table.values("id").tolist() == ["007", "012", "103"]
    assert table.values("town").tolist() == ["Zürich", "Bern", "Bern"]
    assert table.values("ok").tolist() == ["yes", "no", "yes"]
    np.testing.assert_array_equal(table.numbers("day"), DAYS)
    np.testing.assert_array_equal(table.numbers("price"), [1234.5, -0.25, np.nan])


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "continental thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "spaced thousands": CLEAN.replace("1234", "1\u202f234").replace("-0.", "−0."),
    "accounts": CLEAN.replace("1234.5", "$1234.50").replace("-0.25", "($0.25)"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "decomposed": CLEAN.replace("ü", "u\u0308"),
    "title": "Prices, by town\nExported 2024\n\n" + CLEAN,
    "padded title": "Prices,,,,\n,,,,\n" + CLEAN,
    "comments": "# made by a script\n" + CLEAN + "# the end\n",
    "notes": CLEAN + "\nSource: the town halls\nAll rights reserved\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "row names": "".join(f"{number or ''},{line}" for number, line in enumerate(CLEAN.splitlines(True))),
    "spaces": CLEAN.replace(",", " ,  "),
    "header case": CLEAN.replace("town", "TOWN").replace("price", " Price"),
    "answer case": CLEAN.replace("yes", "YES", 1),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ["NA", "n/a", "#N/A", "NULL", "-", ".", "?"]},
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(saved, name):
    assert_is_clean(open_table(saved(VARIANTS[name])).collect())


@pytest.mark.parametrize(
    "name", ["clean", "decimal commas", "byte-order mark", "Windows", "title", "empty rows", "spaces"]
)
@pytest.mark.parametrize("large_bytes", [10, 10**6])
def test_a_large_variant_reads_as_the_clean_file(saved, monkeypatch, name, large_bytes):
    monkeypatch.setattr(files, "LARGE_BYTES", large_bytes)
    monkeypatch.setattr(delimited, "TOP_BYTES", len(VARIANTS[name]) - 5)
    source = open_table(saved(VARIANTS[name]))
    assert source.lazy == (large_bytes == 10 and name != "Windows")
    assert_is_clean(source.collect())


@pytest.mark.parametrize(
    "layout", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", "%A, %B %d, %Y", "%FT00:00:00Z"]
)
def test_spellings_of_dates(saved, layout):
    days = [dt.date(1970, 1, 1) + dt.timedelta(day) for day in DAYS]
    table = open_table(saved("day;n\n" + "".join(f"{day:{layout}};1\n" for day in days))).collect()
    np.testing.assert_array_equal(table.numbers("day"), DAYS)


def test_times_of_day_are_fractions_of_a_day(saved):
    table = open_table(saved("at\n1970-01-02 06:00\n1/13/1970 12:00 AM\n1970-01-01T20:00:00+02:00\n")).collect()
    np.testing.assert_allclose(table.numbers("at"), [1.25, 12, 0.75])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("y,x\n1,01/02/2024\n2,03/04/2024\n", r"'01/02/2024' in row 1 \(line 2 of data.csv\).*day or the month first"),
        ("y,x\n1,13/02/2024\n2,02/13/2024\n3,14/02/2024", r"'02/13/2024' in row 2.*not a date"),
        ("y;x\n1;1,234\n2;5\n", r"'1,234' in row 1.*decimal mark or a thousands"),
        ("y;x\n1;1.234\n2;5\n", r"'1.234' in row 1.*decimal mark or a thousands"),
        ("y,x\n1,2\n2,3O\n3,4\n", r"'3O' in row 2.*not a number"),
        ("y,x\n1,$2\n2,€3\n", r"'€3' in row 2.*currency"),
        ("y,x\n1,2%\n2,3\n", r"row 2.*others end in %"),
        ("y,x\n1,2\n2,3²\n3,4\n", r"row 2.*not a number"),
        ("y,x\n1,North\n2,South\n\n3,north\n", r"'north' in row 3 \(line 5 of data.csv\) beside 'North'"),
        ("y,x\n1,a\n2,b\n3,Total\n", r"row 3 .*totals row.*'Total'"),
        ("y,x\n1,a\n2,b\n3,b\n4,a\n10,\n", r"row 5 .*totals row.*sum of the rows above"),
        ("y,x\n1,2\n3,4,5\n6,7\n", r"line 3 .* 3 cells but the header has 2"),
        ('y,x\n1,a\n2,"b\n3,c\n', r"line 3 .*never closed"),
        ("y,x,x\n1,2,3\n", r"'x' twice"),
        ("y,x\n1,inf\n2,3\n", r"inf in row 1"),
        ("y,x\n", "no rows"),
        ("\n\n", "empty"),
        (b"\x89PNG\0\0\0", "not text"),
        (b"PK\x03\x04 and no more", "as a workbook"),
        (b"PAR1 and no more", "cannot read"),
    ],
)
def test_an_ambiguous_or_broken_file_names_the_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        learn_design("y ~ x", saved(content))


def test_options_settle_an_ambiguous_file(saved):
    path = saved("day;price\n01/02/1970;1,234\n")
    european, american = open_table(path, day_first=True, decimal=","), open_table(path, day_first=False, decimal=".")
    assert [european.collect().numbers(name)[0] for name in ("day", "price")] == [31, 1.234]
    assert [american.collect().numbers(name)[0] for name in ("day", "price")] == [1, 1234]


def test_other_columns_settle_the_decimal_mark(saved):
    assert open_table(saved("a;b\n1.234;0,5\n")).collect().numbers("a") == [1234]


def test_an_unused_column_may_be_ambiguous(saved):
    assert learn_design("y ~ 1", saved("y,day,side\n1,01/02/2024,North\n2,?,north\n")).names == ("Intercept",)


def test_asking_for_categories_waives_the_doubts(saved):
    path = saved("y,kids,gene\n1,1,AA\n2,2,Aa\n3,3+,aa\n")
    assert learn_design("y ~ 0 + C(kids) + C(gene)", path).names[2:] == (
        "C(kids)[3+]",
        "C(gene)[T.Aa]",
        "C(gene)[T.aa]",
    )


def test_none_and_total_can_be_categories(saved):
    table = open_table(saved("pain,n\nNone,1\nTotal,2\nNA,3\nTotal,4\n")).collect()
    assert table.values("pain").tolist() == ["None", "Total", None, "Total"]


@pytest.mark.parametrize(
    "content", ["x\n1,5e0\n\n2,25\n", "Doses\n\nx;y\n1,5;\n2,25;\n3,5;1\n4;2", "x,y\n1.5,\n2.25,\n"]
)
def test_narrow_and_sparse_files(saved, content):
    np.testing.assert_array_equal(open_table(saved(content)).collect().numbers("x")[:2], [1.5, 2.25])


def test_an_empty_cell_keeps_its_row_in_a_file_of_one_column(saved):
    np.testing.assert_array_equal(open_table(saved('x\n1\n""\n3\n')).collect().numbers("x"), [1, np.nan, 3])


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_is_clean(open_table("-").collect())


def test_globs_and_folders(saved, tmp_path):
    saved("x,y\n1.5,a\n", "1.csv"), saved("Y;X\nb;2,5\n", "2.csv")
    table = open_table(tmp_path / "*.csv").collect()
    assert (table.numbers("x").tolist(), table.place(1)) == ([1.5, 2.5], "row 1 (line 2 of 2.csv)")
    for number in range(2):
        pl.DataFrame({"x": [number]}).write_parquet(tmp_path / f"[{number}].parquet")
    assert open_table(tmp_path).collect().numbers("x").tolist() == [0, 1]
    with pytest.raises(InputError, match="there is no file"):
        open_table(tmp_path / "*.tsv")


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover")
        sheet = book.add_worksheet("Prices")
        sheet.write("B2", "Prices by town")
        sheet.write_row("B4", ["id", "town", "day", "price", "ok"])
        sheet.write_row("B5", ["007", "Zürich", dt.date(2024, 1, 5), 1234.5, "yes"])
        sheet.write_row("B7", ["012", "Bern ", dt.date(2024, 2, 17), "-0.25", "no"])
        sheet.write_row("B8", [103, "Bern", "1 March 2024", "n/a", "Yes"])
        other = book.add_worksheet("Digits")
        other.write_column("A1", ["x", 1 / 3, 1.234, 1e-12, 2.5e20])
        other.write_column("B1", ["flag", True, False, True, True])
    return tmp_path / "book.xlsx"


def test_a_workbook_reads_as_the_clean_file(workbook):
    table = open_table(workbook).collect()
    assert_is_clean(table)
    assert table.place(1) == "row 2 (line 7 of book.xlsx)"


@pytest.mark.parametrize("options", [{"sheet": "digits"}, {"sheet": 3, "decimal": ","}])
def test_a_workbook_keeps_its_digits(workbook, options):
    table = open_table(workbook, **options).collect()
    np.testing.assert_allclose(table.numbers("x"), [1 / 3, 1.234, 1e-12, 2.5e20], rtol=1e-15)
    assert table.numbers("flag").tolist() == [1, 0, 1, 1]


def test_an_unknown_sheet_lists_the_others(workbook):
    with pytest.raises(InputError, match="'Cover', 'Prices', 'Digits'"):
        open_table(workbook, sheet="Sales")


def test_any_bytes_give_a_table_or_an_input_error(saved):
    rng, refused = np.random.default_rng(0), 0
    pieces = [*b',;\t"\n\r .-/0129\xff\xc3']
    for _ in range(250):
        content = bytearray(CLEAN.encode())
        for at in rng.integers(len(content), size=rng.integers(1, 12)):
            content[at] = rng.choice(pieces)
        try:
            source = open_table(saved(bytes(content[: rng.integers(2 * len(content))])))
            assert source.with_columns(lambda table: {"n": 1}, ["n"]).height == source.height
            learn_design("price ~ . + (1 | id)", source).block(source.collect())
        except InputError:
            refused += 1
    assert 0 < refused < 250


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "label", ["é", "€5", "a – b", "Größe", "5 °C", "£ ± ½", "São João", "“Åre”", "µ²", "Œuvre – été", "ñ"]
)
def test_accents_survive_either_encoding(saved, encoding, label):
    assert open_table(saved(f"g,y\n{label},1\nb,2\nc,3".encode(encoding))).collect().values("g")[0] == label


@pytest.mark.parametrize(
    ("rare", "others", "expected"),
    [("0,5", "1", 0.5), ("n/a", "1.5", np.nan), ("13/01/1970", "01/02/1970", 12), ("2.5", "-", 2.5)],
)
def test_one_cell_in_a_long_column_can_settle_it(saved, rare, others, expected):
    column = [others] * 5000
    column[2222] = rare
    table = open_table(saved("x;n\n" + "".join(f"{cell};1\n" for cell in column))).collect()
    assert table.is_numeric("x")
    np.testing.assert_equal(table.numbers("x")[2222], expected)


def test_group_labels_that_are_one_number_are_refused(saved):
    assert learn_design("y ~ (1 | plot)", saved("y,plot\n1,3\n2,3.0\n3,1.5\n")).factors[0].levels.tolist() == [1.5, 3]
    with pytest.raises(InputError, match=r"'1.10' in row 2.*beside '1.1'"):
        learn_design("y ~ (1 | plot)", saved("y,plot\n1,1.1\n2,1.10\n"))


def test_a_large_windows_file_may_have_its_first_accent_far_down(saved, monkeypatch):
    monkeypatch.setattr(files, "LARGE_BYTES", 10)
    rows = "Bern,1\n" * 200_000
    source = open_table(saved(f"town,y\n{rows}Zürich,2\n{rows}".encode("cp1252")))
    assert source.collect().values("town")[200_000] == "Zürich"


def test_a_decimal_comma_applies_to_the_text_cells_of_a_workbook_alone(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column("A1", ["x", "2.500", "1.234", 1.234, "3,5", 0.0])
    table = open_table(tmp_path / "book.xlsx", decimal=",").collect()
    assert table.numbers("x").tolist() == [2500, 1234, 1.234, 3.5, 0]
