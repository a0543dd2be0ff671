import csv
import io
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.errors import InputError
from bidwright.logs.tables import open_tables, streams
from bidwright.logs.tables.delimited import DelimitedTable
from bidwright.logs.tables.dialect import Dialect

NAMES = ["a", "b", "c"]
cells = st.text('xy1 ,"\né', max_size=4) | st.text("xy1", max_size=2)
rows_of_three = st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1, max_size=12)
wanted_columns = st.sets(st.sampled_from(NAMES), min_size=1).map(sorted)


def read(rows, wanted, block_bytes, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    table = DelimitedTable(streams.Source(Path(__file__), text.getvalue().encode()), Dialect(NAMES, ","))
    with mock.patch.object(streams, "BLOCK_BYTES", block_bytes):
        return table.read(dict.fromkeys(wanted, pl.String))


@given(
    rows_of_three,
    wanted_columns,
    st.sampled_from([1, 9, 1000]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, wanted, block_bytes, line_end, quoting):
    found = read(rows, wanted, block_bytes, lineterminator=line_end, quoting=quoting)

    filled = [row for row in rows if any(map(str.strip, row))]
    expected = {name: [row[NAMES.index(name)].strip() or None for row in filled] for name in wanted}
    assert found.frame.to_dict(as_series=False) == expected


@given(rows_of_three, wanted_columns, st.sampled_from([1, 9, 1000]), st.data())
def test_a_short_or_long_row_is_always_noticed(rows, wanted, block_bytes, data):
    broken = data.draw(st.sampled_from([["1"], ["1", "2"], ["1", "2", "3", ""], ["1", "2", "3", "4"]]))
    at = data.draw(st.integers(0, len(rows)))
    line = 1 + sum(1 + "".join(row).count("\n") for row in rows[:at])

    with pytest.raises(InputError, match=f"line {line}: the row has {len(broken)} field"):
        read([*rows[:at], broken, *rows[at:]], wanted, block_bytes, lineterminator="\n")


@pytest.mark.parametrize("broken", ["1,2,3,", "1,2,3,4", "1,2", "1,2,3,4\n1,2"])
@pytest.mark.parametrize("wanted", [["a"], NAMES])
def test_a_broken_row_among_plain_numbers_is_noticed(write, broken, wanted):
    [table] = open_tables(write(f"a,b,c\n1,2,3\n{broken}\n1,2,3\n"), known=NAMES)
    with pytest.raises(InputError, match="line 3: the row has"):
        table.read(dict.fromkeys(wanted, pl.Float64))


def test_stray_quotes_do_not_swallow_the_rows_between_them(write):
    [table] = open_tables(write('a,b,c\n1,5" phone,2\n3,x,4\n5,7" tablet,6\n'), known=NAMES)
    assert table.read({"b": pl.String}).frame["b"].to_list() == ['5" phone', "x", '7" tablet']


def test_places_count_titles_blank_rows_and_line_breaks_in_cells(write):
    [table] = open_tables(write('Title\n\na,b\n1,"x\ny"\n\n2,z\n'), known=NAMES)
    assert table.read({"a": pl.Float64}).place(1).endswith("log.csv, row 2 (line 7)")


def test_a_table_with_unknown_names_is_sniffed(write):
    [table] = open_tables(write("Scores for March\n\nperson|shoes|hats\nann|0.5|1\nbob|0.25|2\n"))
    assert table.columns == ["person", "shoes", "hats"]
    assert table.read({"shoes": pl.Float64}).frame["shoes"].to_list() == [0.5, 0.25]


def test_an_overlong_line_is_refused(write, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="line of over 1 MB"):
        open_tables(write("x" * (2 << 20)))


@pytest.mark.parametrize(("cell", "text"), [('"x, y"', "x, y"), ('" x, y"', "x, y"), ('"x, "', "x,")])
def test_only_the_ends_of_quoted_text_are_trimmed(write, cell, text):
    [table] = open_tables(write(f"a,b\n1,{cell}\n"), known=NAMES)
    assert table.read({"b": pl.String}).frame["b"].to_list() == [text]
