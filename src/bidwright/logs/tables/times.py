"""Cells to moments in time."""

import re
from datetime import date, datetime, time

import polars as pl

from bidwright.logs.tables.numbers import one_of_each_shape, to_numbers
from bidwright.logs.tables.table import Rows

TIME = pl.Datetime("us", "UTC")

_EXAMPLE = "Write times as 2024-01-31 13:45:00, or as seconds since 1970."
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.(\d{3}|\d{6}|\d{9}))?(Z|[-+][\d:]+)?")
_DIGITS = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H%M", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 17: "%Y%m%d%H%M%S%3f"}
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
_YEARS = (1990, 2099)
_EPOCH_SECONDS = (631_152_000, 4_102_444_800)
"""The same years. They span less than a factor of 1,000, so a number's size gives its unit."""


def to_times(rows: Rows, column: str, timezone: str) -> pl.Series:
    """The column in UTC. A time with no zone is in `timezone`; in a repeated hour it is the earlier one."""
    cells = rows.frame[column]
    if cells.null_count() == len(cells):
        return pl.Series(column, dtype=TIME).clear(len(cells))
    if cells.dtype in (pl.Datetime, pl.Date):
        times = cells.cast(pl.Datetime("us")) if cells.dtype == pl.Date else cells.dt.cast_time_unit("us")
    else:
        text = cells.cast(pl.String)
        first = _first(rows.telling_cells(column)) or _first(text)
        if _DIGITS.fullmatch(first):
            times = _from_digits(rows, column, text, first)
        elif (regular := from_regular_iso(text)) is not None:
            times = regular
        else:
            times = _from_any_spelling(rows, column, text, timezone)
    times = _in_utc(times, timezone)
    if times.null_count() > cells.null_count():
        problem = f"a time that clocks in {timezone} skipped. Pass the --timezone that it was written in."
        rows.refuse(column, times.is_null() & cells.is_not_null(), problem)
    limits = times.gather([times.arg_min() or 0, times.arg_max() or 0])
    if not limits.dt.year().is_between(*_YEARS).all():
        problem = f"which is not in the years {_YEARS[0]} to {_YEARS[1]}. Leave an unknown time empty."
        rows.refuse(column, ~times.dt.year().is_between(*_YEARS), problem)
    return times


def one_of_each_day(text: pl.Series) -> pl.Series:
    """The cells that show how times are written: the first, and one of each day if its order is in doubt."""
    text, first = text.drop_nulls(), _first(text)
    if _ISO.fullmatch(first) or first.isdigit():
        return text.head(1)
    if _DIGITS.fullmatch(first):
        return one_of_each_shape(text)
    return text.filter(_days_and_clocks(text)["day"].is_first_distinct())


def _days_and_clocks(text: pl.Series) -> pl.DataFrame:
    # Web servers put a colon before the clock, and Unix puts the year after it.
    pattern = r"^(?<day>.*?)(?:[T\s,:]+(?<clock>\d\d?:\d\d.*?)(?<year>\s\d{4})?)?$"
    parts = text.str.strip_chars().str.extract_groups(pattern).struct.unnest()
    return parts.select(pl.col("day") + pl.col("year").fill_null(""), "clock")


def _first(text: pl.Series) -> str:
    at = text.is_not_null().arg_max()
    return "" if at is None else (text[at] or "").strip()


def _in_utc(times: pl.Series, timezone: str) -> pl.Series:
    if getattr(times.dtype, "time_zone", None) is None and timezone != "UTC":
        times = times.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    return times.cast(TIME)


def from_regular_iso(text: pl.Series) -> pl.Series | None:
    """The times, if all are ISO 8601 like the first. They have a zone only if the text does."""
    if not (match := _ISO.fullmatch(_first(text))):
        return None
    between, fraction, offset = match.groups("")
    seconds = f"%Y-%m-%d{between}%H:%M:%S"
    patterns = [seconds + "%.f" + "%#z" * bool(offset)]
    if offset in ("", "Z", "+00:00", "+0000"):
        # Polars reads a pattern of fixed width several times faster.
        patterns.insert(0, seconds + f".%{len(fraction)}f" * bool(fraction) + offset)
    for pattern in patterns:
        times = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        if times.null_count() == text.null_count():
            return times.cast(TIME) if offset else times
    return None


def _from_digits(rows: Rows, column: str, text: pl.Series, first: str) -> pl.Series:
    """Dates such as iPinYou's 20130606124417888, or seconds, ms, µs or ns since 1970."""
    problem = f"which is not a date, or is not written like the others. {_EXAMPLE}"
    if len(first) in _COMPACT and re.fullmatch(r"20\d\d(0[1-9]|1[0-2])[0-3]\d+", first):
        # Polars wants minutes with an hour.
        digits = text + "00" if len(first) == 10 else text
        times = digits.str.to_datetime(_COMPACT[len(first)], time_unit="us", strict=False, cache=False)
        rows.refuse(column, times.is_null() & text.is_not_null(), problem)
        return times

    if "E" in first:
        problem = "a time that a spreadsheet has rounded. Export the column again with all its digits."
        rows.refuse(column, text.str.contains(r"^\d([.,]\d{1,8})?E\+\d+$"), problem)
    numbers = to_numbers(rows, column).fill_nan(None)
    low, high = _EPOCH_SECONDS
    size = float(first.replace(",", "."))
    per_second = next((unit for unit in (1, 10**3, 10**6, 10**9) if low <= size / unit < high), 1)
    rows.refuse(
        column,
        ~numbers.is_between(low * per_second, high * per_second),
        f"which is no date in seconds, ms, µs or ns since 1970 like the others. {_EXAMPLE} In a spreadsheet, "
        "format the column as dates.",
    )
    return (numbers * (1e6 / per_second)).round().cast(pl.Int64).cast(TIME)


def _from_any_spelling(rows: Rows, column: str, text: pl.Series, timezone: str) -> pl.Series:
    # Days are few, so each can go through dateutil, which is thorough but slow.
    parts = _days_and_clocks(text)
    days = parts["day"].replace_strict(_read_days(rows, column, parts["day"]), return_dtype=pl.String)
    clocks = parts["clock"].fill_null("00:00").str.to_uppercase().str.replace_all(r"\s|\.(M)\.?$", "$1")
    spelled = days + " " + clocks.str.replace(r"(UTC|GMT)$", "Z").str.replace(",", ".", literal=True)

    times = pl.Series(column, dtype=TIME).clear(len(text))
    readable = text.is_null()
    for clock in _CLOCKS:
        for offset in ("", "%#z"):
            if not readable.all():
                read = spelled.str.to_datetime(f"%Y-%m-%d {clock}{offset}", time_unit="us", strict=False)
                times, readable = times.fill_null(_in_utc(read, timezone)), readable | read.is_not_null()
    rows.refuse(column, ~readable, f"whose time of day or zone is not understood. {_EXAMPLE}")
    return times


def _read_days(rows: Rows, column: str, days: pl.Series) -> dict[str, str]:
    """Each spelling of a day in ISO form, under the one order of day and month that fits them all."""
    day_first: dict[str, date | None] = {}
    month_first: dict[str, date | None] = {}
    others = _days_and_clocks(rows.telling_cells(column))["day"]
    for day in pl.concat([days, others]).drop_nulls().unique(maintain_order=True):
        if any(readings := _readings(day)):
            day_first[day], month_first[day] = readings
        else:
            rows.refuse(column, days == day, f"which is not a whole date with a clear year. {_EXAMPLE}")

    fitting = [order for order in (day_first, month_first) if all(order.values())]
    if not fitting:
        odd = [day for day, reading in day_first.items() if reading is None]
        rows.refuse(column, days.is_in(odd), f"month first, while other rows are day first. {_EXAMPLE}")
        fitting = [day_first]  # The odd rows are in another piece, which will be refused.
    unclear = [day for day in day_first if fitting[0][day] != fitting[-1][day]]
    if unclear:
        problem = f"and no row shows whether the day or the month comes first. {_EXAMPLE}"
        rows.refuse(column, days.is_in(unclear), problem)
    if fitting[-1] is day_first:
        # 13/03/24 could also be year first, while 3/13/24 could not.
        problem = f"where the year could come first or last. {_EXAMPLE}"
        rows.refuse(column, ~days.str.contains(r"\d{4}"), problem)
    return {day: str(reading) for day, reading in fitting[0].items()}


def _readings(day: str) -> tuple[date | None, date | None]:
    """What the text means if days come before months, and if months come before days."""
    from dateutil import parser

    def read(*, dayfirst: bool) -> date | None:
        # dateutil fills a missing part from its default, so two defaults show whether one is missing.
        defaults = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001
        try:
            one, other = (parser.parse(day, default=default, dayfirst=dayfirst) for default in defaults)
        except ValueError, OverflowError:
            return None
        return one.date() if one == other and one.time() == time.min else None

    numbers = re.fullmatch(r"(\d\d?)\W+(\d\d?)\W+(\d+)", day)
    if not numbers:
        # A spreadsheet's 13-Mar-24 has its year last.
        reading = read(dayfirst=False) if re.search(r"\d{4}|^\d\d?-[A-Za-z]{3}-\d\d$", day) else None
        return reading, reading
    # dateutil swaps the two rather than fail, so each reading is held to the order that was asked for.
    by_day, by_month = read(dayfirst=True), read(dayfirst=False)
    leading = int(numbers[1])
    return (
        by_day if by_day and by_day.day == leading else None,
        by_month if by_month and by_month.month == leading else None,
    )
