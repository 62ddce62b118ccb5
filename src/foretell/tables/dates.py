"""Dates as people type them: 2024-01-31, 31/01/2024, 1/31/24 9:30 PM, 31 Jan 2024, January 31st, 2024."""

import polars as pl

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: str(number) for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_NAME = r"(?<month>[a-z]{3,9})\.?"
_YEAR = r"(?<year>[0-9]{4}|[0-9]{2})"
_TIME = (
    r"(?:(?:t|,? (?:at )?)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?)?"
)
_UNAMBIGUOUS = (
    rf"(?<year>[0-9]{{4}})[-/.](?<month>[0-9]{{1,2}}|[a-z]{{3}})[-/.]{_DAY}",
    r"(?<year>[12][0-9]{3})[-/](?<month>[0-9]{2})(?<day>)",
    rf"{_DAY}\.?[-/ ]?{_NAME}[-/, ]*{_YEAR}",
    rf"{_NAME}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    rf"{_NAME}[-/, ]+(?<year>[0-9]{{4}})(?<day>)",
    # Nobody puts the month first between dots. Short forms must be padded, or 1.2.10 would be a date.
    rf"{_DAY}\. ?(?<month>[0-9]{{1,2}})\. ?(?<year>[0-9]{{4}})",
    r"(?<day>[0-9]{2})\.(?<month>[0-9]{2})\.(?<year>[0-9]{2})",
)
_DAY_FIRST = rf"{_DAY}[-/](?<month>[0-9]{{1,2}})[-/]{_YEAR}"
_MONTH_FIRST = rf"(?<month>[0-9]{{1,2}})[-/]{_DAY}[-/]{_YEAR}"
# Every spelling above passes this test, which spares other text the full parse.
DATE_LIKE = (
    r"[0-9][-/.] ?[0-9]+[-/.] ?[0-9]|^[0-9]{4}[-/][0-9]{2}$|(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec).*[0-9]"
)


def parse_dates(cells: pl.Series, day_first: bool) -> pl.Series:
    """Read dates, or moments in UTC if any has a time of day. Other cells become null.

    >>> [str(day) for day in parse_dates(pl.Series(["1/2/24", "March 3rd, 2024", "soon"]), day_first=True)]
    ['2024-02-01', '2024-03-03', 'None']
    """
    distinct = cells.drop_nulls().unique()
    text = distinct.str.to_lowercase().str.replace_all(r"\s+", " ")
    moments = pl.Series([None], dtype=pl.Datetime("us")).new_from_index(0, len(text))
    for shape in (*_UNAMBIGUOUS, _DAY_FIRST if day_first else _MONTH_FIRST):
        pattern = f"^{_WEEKDAY}{shape}{_TIME}$"
        if moments.has_nulls() and text.str.contains(pattern).any():
            moments = moments.fill_null(text.str.extract_groups(pattern).struct.unnest().select(_moment()).to_series())
    if (moments == moments.dt.truncate("1d")).all():
        moments = moments.dt.date()
    return moments.gather(cells.cast(pl.Enum(distinct)).to_physical())


def _moment() -> pl.Expr:
    def field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    year = pl.col("year").cast(pl.Int32)
    year = pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    parts = year, pl.col("month").replace(_MONTH_NUMBERS), pl.col("day").replace("", "1")
    date = pl.concat_str(parts, separator="-").str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    hour = pl.when(pl.col("half").is_null()).then(field("hour")).otherwise(field("hour") % 12)
    hour += pl.when(pl.col("half") == "pm").then(12).otherwise(0)
    zone = pl.when(pl.col("sign") == "-").then(-1).otherwise(1) * (60 * field("zone") + field("zone_minute"))
    seconds = 60 * (60 * hour + field("minute") - zone) + field("second")
    is_on_clock = (field("hour") <= 24) & (field("minute") < 60) & (field("second") < 61)
    return pl.when(is_on_clock).then(date + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64)))
