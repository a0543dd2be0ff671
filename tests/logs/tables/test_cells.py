from datetime import UTC, date, datetime

import polars as pl
import pytest

from bidwright.errors import InputError
from bidwright.logs.tables import Rows, to_flags, to_ids, to_numbers, to_times
from bidwright.logs.tables.decimals import Decimals

MOMENT = datetime(2024, 3, 13, 14, 5, tzinfo=UTC)


def rows(cells, **details):
    return Rows(pl.DataFrame({"x": cells}), "f.csv", **details)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-13T14:05:00",
        "2024-03-13 14:05:00.000",
        "2024-03-13 14:05:00.0",
        "2024-03-13T14:05:00Z",
        "2024-03-13T14:05:00.000000+0000",
        "2024-03-13T22:05:00+08:00",
        "2024-03-13 09:05:00 -0500",
        "2024-03-13 16:05:00+02",
        "2024-03-13 14:05:00 UTC",
        "2024-03-13 14:05",
        "2024/03/13 14:05:00",
        "13/03/2024 14:05",
        "13.03.2024 14:05:00",
        "3/13/2024 2:05 PM",
        "3/13/24 2:05:00 pm",
        "13 Mar 2024 14:05",
        "Wed, 13 Mar 2024 14:05:00 GMT",
        "March 13, 2024, 2:05 PM",
        "13-Mar-24 2:05 p.m.",
        "Wed Mar 13 14:05:00 UTC 2024",
        "13/Mar/2024:15:05:00 +0100",
        "20240313140500000",
        "20240313140500",
        "202403131405",
        20240313140500000,
        "1710338700",
        "1710338700.0",
        1710338700,
        1710338700.0,
        1710338700_000,
        "1710338700000000",
        1710338700_000_000_000,
        MOMENT,
        MOMENT.replace(tzinfo=None),
    ],
)
def test_spellings_of_a_time(cell):
    times = to_times(rows([None, cell]), "x", "UTC")
    assert times.dtype == pl.Datetime("us", "UTC")
    assert times.to_list() == [None, MOMENT]


def test_the_zone_applies_only_to_times_written_without_one():
    for cells in (["2024-03-13 22:05:00", "2024-03-13T14:05:00Z"], ["20240313220500000"], [1710338700]):
        assert set(to_times(rows(cells), "x", "Asia/Shanghai")) == {MOMENT}
    assert to_times(rows([date(2024, 3, 13)]), "x", "Asia/Shanghai")[0] == datetime(
        2024, 3, 12, 16, tzinfo=UTC
    )


def test_fractions_of_a_second_are_kept():
    for cells in (["2024-03-13 14:05:00", "2024-03-13 14:05:00.25"], [1710338700, 1710338700.25]):
        times = to_times(Rows(pl.DataFrame({"x": cells}, strict=False), "f.csv"), "x", "UTC")
        assert times.dt.millisecond().to_list() == [0, 250]


@pytest.mark.parametrize(("telling", "month"), [("13/02/2024", 2), ("1/13/2024", 1)])
def test_one_row_settles_the_order_of_day_and_month(telling, month):
    assert to_times(rows(["01/02/2024", telling]), "x", "UTC")[0].month == month


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024 10:00", "03/02/2024 10:00"], "whether the day or the month comes first"),
        (["01/02/24"], "whether the day or the month comes first"),
        (["13/02/2024", "02/13/2024"], "row 2.*month first, while other rows are day first"),
        (["24-03-13 10:00:00"], "year could come first or last"),
        (["2024-03-13 10:00:00", "soon"], "row 2.*not a whole date"),
        (["2024-02-30 10:00:00"], "not a whole date"),
        (["10:00:00"], "not a whole date"),
        (["March 2024"], "not a whole date"),
        (["2024-03-13 10:00 EST"], "zone is not understood"),
        (["1.71034E+12"], "a spreadsheet has rounded"),
        (["45364.5"], "format the column as dates"),
        ([1710338700, 1710338700_000], "row 2.*like the others"),
        (["20240313140500000", "2024031314050"], "row 2"),
        (["1970-01-01 00:00:00"], "not in the years"),
        (["2024-03-10 02:30:00"], "clocks in America/New_York skipped"),
    ],
)
def test_unclear_times_are_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        to_times(rows(cells), "x", "America/New_York")


@pytest.mark.parametrize(
    ("cells", "decimals", "numbers"),
    [
        ([" 1.5 ", "1e3", "NA"], "USUAL", [1.5, 1000, None]),
        (["1,234.5", "1,000"], "USUAL", [1234.5, 1000]),
        (["1.234,5", "1.000", "1 234,5"], "USUAL", [1234.5, 1000, 1234.5]),
        (["0,125", "1,250"], "USUAL", [0.125, 1.25]),
        (["1.234"], "USUAL", [1.234]),
        (["1.234"], "COMMA", [1234]),
        (["1,234"], "COMMA", [1.234]),
        (pl.Series([0.1], dtype=pl.Float32), "USUAL", [0.1]),
        (["70", "1,234"], "POINT", [70, 1234]),
        (["1.234", "0.5"], "UNKNOWN", [1.234, 0.5]),
        (["$1,234.50", "-$5", "7"], "USUAL", [1234.5, -5, 7]),
        (["1.234,50 €", "5\u202f000 €"], "COMMA", [1234.5, 5000]),
        (["1.25%", "0.5", "7 %"], "USUAL", [0.0125, 0.5, 0.07]),
        (["0,07%"], "COMMA", [0.0007]),
        (["\uff11\uff12\uff0e\uff15"], "USUAL", [12.5]),
    ],
)
def test_spellings_of_numbers(cells, decimals, numbers):
    assert to_numbers(rows(cells, decimals=Decimals[decimals]), "x").to_list() == numbers


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["70", "1,234"], "row 2.*decimals or thousands"),
        (["1.5", "2.5", "3,5"], "row 3.*not a number written like the others"),
        (["5 CPM"], "no unit"),
        (["$5", "5 €"], "row 2.*like the others"),
        (["#DIV/0!"], "not a number"),
    ],
)
def test_unclear_numbers_are_refused(cells, cause):
    with pytest.raises(InputError, match=cause):
        to_numbers(rows(cells), "x")


def test_spellings_of_flags():
    cells = ["1", "TRUE", " yes", "WAHR", "Y", "1.0", "1,0", "0", "False", "no", None]
    assert to_flags(rows(cells), "x").to_list() == [True] * 7 + [False] * 3 + [None]


@pytest.mark.parametrize("cell", [2, -1, 0.5, float("nan"), "maybe", "257"])
def test_other_flags_are_refused(cell):
    with pytest.raises(InputError, match="must be 0 or 1"):
        to_flags(rows([cell]), "x")


def test_ids_are_text_and_floats_cannot_blur_them():
    assert to_ids(rows([7.0, float("nan")]), "x").to_list() == ["7", None]
    with pytest.raises(InputError, match="too long for a float"):
        to_ids(rows([2.0**60]), "x")
