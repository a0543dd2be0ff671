"""One log in every format and every untidy shape gives one result."""

import bz2
import gzip
import lzma
from datetime import UTC, datetime

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from xopen import xopen

from bidwright.errors import InputError
from bidwright.logs import ReadOptions, read, read_log
from bidwright.logs.tables import streams, workbook

CLEAN = """\
time,auction_id,price,click,pctr,city,size,usertag
2024-03-01 10:00:00,007,1234.5,1,0.0125,Köln,0.5,"1,2"
2024-03-13 23:59:59,008,70,0,0.25,null,2,3
"""
EXPECTED = pl.DataFrame(
    {
        "time": [datetime(2024, 3, 1, 10, tzinfo=UTC), datetime(2024, 3, 13, 23, 59, 59, tzinfo=UTC)],
        "auction_id": ["007", "008"],
        "won": [True, True],
        "price": [1234.5, 70],
        "click": [True, False],
        "pctr": [0.0125, 0.25],
        "city": ["Köln", None],
        "size": ["0.5", "2"],
        "usertag": ["1,2", "3"],
    }
)
HEADER, FIRST, SECOND = CLEAN.splitlines()
SEMICOLONS = """\
time;auction_id;price;click;pctr;city;size;usertag
01.03.2024 10:00:00;007;1.234,5;yes;0,0125;Köln;0,5;1,2
13.03.2024 23:59:59;008;70;no;0,25;;2;3
"""
TABS = EXPECTED.drop("won").write_csv(separator="\t")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("ö", "o\u0308"),
        CLEAN.replace(",", " , ").replace('"1 , 2"', '"1,2"'),
        f"{HEADER.upper().replace('_', ' ')}\n{FIRST}\n{SECOND}\n",
        f"\n{HEADER}\n\n{FIRST}\n   \n,,,,,,,\n{SECOND}\n\n",
        f"March report\n\n{CLEAN}",
        f"Campaign,Spring,,,,,,\nExported,today,,,,,,\n,,,,,,,\n{CLEAN}",
        f",{HEADER}\n0,{FIRST}\n1,{SECOND}\n",
        SEMICOLONS,
        f"sep=;\n{SEMICOLONS}",
        f"Bericht, März\n\n{SEMICOLONS}",
        TABS,
        TABS.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        CLEAN.replace("1234.5", '"$1,234.50"').replace("0.0125", "1.25%"),
        f"{CLEAN}Total,,1304.5,1,0.13,,,\n",
        f'{CLEAN}\n,Grand total,"1,304.50"\r\nAverage,,652.25,0.5,,,,\n,,,,,,,',
        f"{SEMICOLONS}Summe;;1.304,5;;;;;\n",
    ],
)
def test_text_as_people_save_it(write, text):
    assert_frame_equal(read_log(write(text)).frame, EXPECTED)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize(("name", "text"), [("log.tsv", TABS), ("log.jsonl", EXPECTED.write_ndjson())])
def test_compressed_files(tmp_path, suffix, name, text):
    path = tmp_path / f"{name}.{suffix}"
    with xopen(path, "wb", threads=0) as file:
        file.write(text.encode())
    assert_frame_equal(read_log(path).frame, EXPECTED)

    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{path.name} is cut short or damaged"):
        read_log(path)


def test_parquet_keeps_the_types_of_features(tmp_path):
    path = tmp_path / "log [1].parquet"
    EXPECTED.with_columns(size=pl.Series([0.5, 2]), usertag=pl.Series([[1, 2], [3]])).write_parquet(path)
    assert_frame_equal(read_log(path).frame, EXPECTED.with_columns(size=pl.Series([0.5, 2])))

    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        read_log(path)


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.clone, pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_frames(convert):
    assert_frame_equal(read_log(convert(EXPECTED)).frame, EXPECTED)


def test_a_gap_in_a_pandas_price_is_a_lost_auction_and_the_index_is_no_feature():
    frame = pl.DataFrame({"price": [5, 6, None, 7]}).to_pandas().iloc[[3, 0, 2]]
    assert read_log(frame).frame.rows() == [(True, 7), (True, 5), (False, None)]


def test_a_named_pandas_index_is_a_column():
    assert_frame_equal(read_log(EXPECTED.to_pandas().set_index("time")).frame, EXPECTED)


def test_a_log_is_returned_as_it_is():
    log = read_log(EXPECTED)
    assert read_log(log) is log


def test_a_json_key_may_first_appear_on_the_last_line(write):
    path = write(
        '{"won": 0, "n": 1}\n' * 500 + '{"won": 1, "price": 2.5, "n": 1.5, "tags": ["a", "b"]}\n', "a.jsonl"
    )
    assert read_log(path).frame.tail(2).rows() == [(False, None, "1", None), (True, 2.5, "1.5", "a,b")]


def test_a_json_key_may_change_its_type_in_a_later_block(write, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 10_000)
    path = write(
        '{"price": 1, "a": null}\n' * 1000 + '{"price": "2.5", "a": [1, 2], "b": {"c": 1}}\n', "a.jsonl"
    )
    assert read_log(path).frame.tail(2).rows() == [(True, 1, None, None), (True, 2.5, "1,2", '{"c": 1}')]


def test_a_json_array(write):
    assert_frame_equal(
        read_log(write(EXPECTED.write_json().replace(',"', ',\n"'), "log.json")).frame, EXPECTED
    )


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["March report"], [], EXPECTED.columns]:
        book.active.append(row)
    for time, *others in EXPECTED.rows():
        book.active.append([time.replace(tzinfo=None), *others])
    book.create_sheet("notes").append(["Made by hand"])
    book.save(tmp_path / "log.xlsx")
    assert_frame_equal(read_log(tmp_path / "log.xlsx").frame, EXPECTED)

    book.copy_worksheet(book.active)
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="tables on 2 sheets"):
        read_log(tmp_path / "log.xlsx")


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("log.csv", "", "is empty"),
        ("log.csv.gz", gzip.compress(b""), "is empty"),
        ("log.parquet", "", "is empty"),
        ("log.csv", HEADER + "\n", "no rows"),
        ("log.csv", CLEAN[:-15], "line 3: .* seems cut short"),
        ("log.csv.bz2", bz2.compress(CLEAN[:-15].encode()), "line 3: .* seems cut short"),
        ("log.csv", f"{HEADER}\n{FIRST[:-2]}", "line 2: quotes do not pair up"),
        ("log.csv", CLEAN.replace('"', ""), "line 2: .* Put quotes around"),
        ("log.csv", SEMICOLONS[:-9], "line 3: .* seems cut short"),
        (
            "log.jsonl.xz",
            lzma.compress(EXPECTED.write_ndjson()[:-9].encode()),
            "line 2: .* whole JSON object",
        ),
        ("log.csv", CLEAN.encode("latin-1"), "line 2: this is not UTF-8"),
        ("log.csv", b"price,city\n" + b"1,Bonn\n" * 5000 + b"1,K\xf6ln\n", "line 5002: this is not UTF-8"),
        ("log.csv", CLEAN.encode("utf-16")[:-1], "cut short"),
        ("log.txt", "price\tclick\n1.500\t0\n".encode("utf-16"), "decimals or thousands"),
        ("log.xls", b"\xd0\xcf\x11\xe0", "old .xls workbook"),
        ("log.csv", "campaign;price\na;1.500\nb;70\n", "decimals or thousands"),
        ("log.tsv", 'price\tua\n1\t"a\n2\tb\n3\tc"\n', "line 2: a quote opens here"),
        ("log.csv", "price,*\n1,a\n", "cannot be used"),
        ("log.jsonl", "{}\n", "no columns"),
        ("log.json", '[{"price": 1}, ', "not one whole JSON array"),
        ("log.jsonl", '{"a":' * 50_000 + "1" + "}" * 50_000, "levels deep"),
        ("log.jsonl", "".join(f'{{"id{n}":1}}\n' for n in range(50_000)), "different keys"),
        ("log.csv", "price," + ",".join(f"f{n}" for n in range(10_000)), "10,001 columns"),
        ("log.csv", "0,70,0.1\n1,20,0.2\n", "no header"),
        ("log.csv", "campaign,price\na,1\nTotal,1\n", "row of totals"),
        ("log.csv", "price,City,city\n1,a,b\n", "more than one column named `city`"),
        ("log.xlsx", b"PK\x03\x04 and no more", "not a whole .xlsx"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_broken_files_are_refused(write, name, contents, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_log(write(contents, name))


def test_formulas_that_were_never_worked_out_are_not_empty_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in [["price", "click"], ["=1+1", 0]]:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="formulas with no saved values"):
        read_log(tmp_path / "log.xlsx")


def test_a_workbook_past_the_limits_is_refused(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["price", *["x" * 100 + str(n) for n in range(1000)]])
    book.active["A1000000"] = 1
    book.save(path := tmp_path / "log.xlsx")
    with pytest.raises(InputError, match="spans over 50,000,000 cells"):
        read_log(path)
    monkeypatch.setattr(workbook, "MAX_WHOLE_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacks to over"):
        read_log(path)
    monkeypatch.setattr(streams, "MAX_WHOLE_BYTES", 1000)
    with pytest.raises(InputError, match="a form that is read whole"):
        read_log(path)


def test_five_hundred_features_under_a_title(write):
    frame = pl.DataFrame({"price": [1.5, 2.5], **{f"f{n}": [f"a{n}", f"b{n}"] for n in range(500)}})
    text = "Report" + ";" * 500 + "\n" + frame.write_csv(separator=";", decimal_comma=True)
    assert_frame_equal(read_log(write(text)).frame.drop("won"), frame)


def test_a_file_that_may_be_cut_in_its_last_value_is_noted(write):
    assert "ends without a line break" in read_log(write("click,price\n0,7")).notes[0]


def test_a_folder_is_read_in_natural_order_without_its_documents(write, tmp_path):
    write("CLICK,Pay Price,City\n0,10,c\n", "part-10.csv")
    write("price\tclick\n2\t1\n", "part-2.tsv")
    write("city,price,click\nz,30,0\n", "rest/more.csv")
    write("price,click\n", "spare.csv")
    for name in ("README", "notes.md", ".hidden.csv", "_SUCCESS", ".cache/old.csv"):
        write("not a log", name)

    log = read_log([tmp_path, tmp_path / "part-2.tsv"])
    assert log.frame.select("price", "city").rows() == [(2, None), (10, "c"), (30, "z")]
    assert "does not, so it is empty there" in log.notes[0]
    assert read_log(str(tmp_path / "part-*")).frame["price"].to_list() == [2, 10]


def test_files_of_different_formats_are_stacked(write, tmp_path):
    pl.DataFrame({"price": [1], "region": [7]}).write_parquet(tmp_path / "a.parquet")
    write("price,region\n2,7\n", "b.csv")
    assert read_log(tmp_path).frame["region"].to_list() == ["7", "7"]


@pytest.mark.parametrize(
    ("other", "cause"), [("click\n0\n", "has `won` but"), ("to do\nshop\n", "no column in common")]
)
def test_files_that_do_not_fit_together_are_refused(write, other, cause):
    with pytest.raises(InputError, match=cause):
        read_log([write("price,click\n1,0\n"), write(other, "other.csv")])


def test_missing_files_are_named(tmp_path):
    for source, cause in [
        (tmp_path / "no.csv", "does not exist"),
        (tmp_path / "*.csv", "No data files"),
        ([], "No file"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_log(source)


def test_a_large_log_holds_the_same_text_as_categories(write, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "COMPACT_FROM_BYTES", 1)
    write(CLEAN, "a.csv")
    write(SEMICOLONS, "b.csv")
    write(EXPECTED.write_ndjson(), "c.jsonl")
    EXPECTED.write_parquet(tmp_path / "d.parquet")

    compact = EXPECTED.with_columns(pl.col("city", "size", "usertag").cast(pl.Categorical))
    assert_frame_equal(read_log(tmp_path).frame, pl.concat([compact] * 4))


@pytest.mark.parametrize("last", ["2024-03-13 08:00:00", "2024-03-13T00:00:00Z", "13 Mar 2024 08:00"])
def test_a_large_log_reads_times_alike_in_every_block(write, monkeypatch, last):
    monkeypatch.setattr(read, "COMPACT_FROM_BYTES", 1)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 1)
    path = write(f"time,click_time\n2024-03-13 08:00:00,\n{last},2024-03-13 08:00:00\n")

    frame = read_log(path, ReadOptions(timezone="Asia/Shanghai")).frame
    midnight = datetime(2024, 3, 13, tzinfo=UTC)
    assert frame.rows() == [(midnight, False, None), (midnight, True, midnight)]
