"""A log that is read in many pieces must come out as it does in one."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from bidwright.cli import app
from bidwright.errors import InputError
from bidwright.logs import ReadOptions, Workspace, convert, inspect_log, open_log, read_log
from bidwright.logs.bid_log import open_bid_log
from bidwright.market.simulation import MarketSettings, simulate
from tests.sharding import assert_alike, tiny_shards


@pytest.fixture(scope="module")
def frame():
    return simulate(1500, 2, settings=MarketSettings(ctr=0.1, logging_bid=70, campaigns=2))


def assert_read_alike(source, rows, block_bytes=None):
    whole = read_log(source)
    with tiny_shards(rows, block_bytes), Workspace() as workspace:
        log = open_log(source, workspace)
        assert len(log.shards()) > 1
        assert_frame_equal(log.load().frame, whole.frame)
        assert log.outline.notes == whole.notes


@pytest.mark.parametrize("kind", ["parquet", "csv.gz", "jsonl", "folder", "frame", "query"])
def test_every_source_is_cut_into_shards(frame, tmp_path, kind):
    source, frame = tmp_path / f"log.{kind}", frame.drop("won")
    if kind == "parquet":
        frame.write_parquet(source, row_group_size=700)
    elif kind == "csv.gz":
        frame.write_csv(source, compression="gzip")
    elif kind == "jsonl":
        frame.write_ndjson(source)
    elif kind == "folder":
        (source / "day=2").mkdir(parents=True)
        frame[:700].drop("city").write_csv(source / "day=1.csv")
        frame[700:].write_parquet(source / "day=2/part.parquet")
    else:
        source = frame if kind == "frame" else frame.lazy().sort("user", "auction_id")
    assert_read_alike(source, 400)


@pytest.mark.parametrize(
    "text",
    [
        "time,price\n01/02/2024 10:00,1\n02/02/2024 10:00,1\n03/02/2024 10:00,1\n13/02/2024 10:00,1\n",
        'city,price\na,1.234\nb,2.345\nc,3\nd,"1.234,5"\n',
        'city,price\na,"1,234"\nb,7\nc,3\nd,0.5\n',
        "price;bid;size;share\n1,5;9;1,2;1\n2;9;3,4;2\n3;9;5;3\n4;9;1,2,3;0,5\n",
        'price,city\n1,a\n\n\n2,"b\nc"\n,d\n,e',
    ],
)
def test_a_convention_that_only_the_last_row_shows_holds_for_all(write, text):
    assert_read_alike(write(text), 1, block_bytes=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("price,click\n1,0\n\n2,0\n3,0\n4,7\n", r"row 4 \(line 6\): `click` is 7"),
        ("time,price\n13/02/2024,1\n01/02/2024,1\n02/14/2024,1\n", r"row 3 .* month first"),
        ("time,price\n1710338700,1\n1710338701,1\n1710338700000,1\n", r"row 3 .* like the others"),
        ('city,price\na,1\nb,"1,5"\nc,5 EUR\n', r"row 3 .* not a number"),
        ("user,price\n1,1\n2,1\n9.22337E+18,1\n", r"row 3 .* spreadsheet"),
    ],
)
def test_a_fault_in_a_later_piece_is_placed_in_its_file(write, text, message):
    with pytest.raises(InputError, match=message), tiny_shards(1, block_bytes=1):
        read_log(write(text))


def test_raw_files_are_joined_on_disk(data):
    files = sorted((data / "season2-raw").glob("*.2013060[67].*"))
    assert len({file.name.split(".")[0] for file in files}) > 2
    assert_read_alike(files, len(read_log(files)) // 6)


def test_inspection_is_the_same(frame):
    odd = pl.concat([frame, frame[:9]]).with_columns(
        price=pl.when(pl.col("price") > 90).then(9000).otherwise("price"), leak=pl.col("click")
    )
    odd = odd.drop("region", "city", "adexchange", "slotid", "slotheight", "slotvisibility", "slotformat")
    whole = inspect_log(odd)
    assert len(whole.warnings) >= 3
    with tiny_shards(500):
        assert_alike(inspect_log(odd), whole)


def test_a_converted_log_reads_as_the_raw_one_did_with_no_options(frame, tmp_path):
    raw, out = tmp_path / "raw.csv.gz", tmp_path / "log.parquet"
    untidy = frame.reverse().rename({"price": "Paid"}).with_columns(pl.col("time").dt.replace_time_zone(None))
    untidy.drop("click_time", "conversion_time").write_csv(raw, compression="gzip")
    expected = read_log(raw, ReadOptions({"price": "Paid"}, timezone="Asia/Shanghai"))
    arguments = [str(raw), "--out", str(out), "--column", "price=Paid", "--timezone", "Asia/Shanghai"]
    with tiny_shards(400):
        printed = CliRunner().invoke(app, ["convert", *arguments, "--json"], catch_exceptions=False).stdout
        assert json.loads(printed)["rows"] == 1500
        assert_frame_equal(read_log(out).frame, expected.frame)
        convert(out, tmp_path / "sorted.parquet", sort=True)
    assert_frame_equal(read_log(tmp_path / "sorted.parquet").frame, expected.in_time_order().frame)


def test_conversion_never_writes_over_the_log(frame, tmp_path):
    frame.write_parquet(tmp_path / "log.parquet")
    with pytest.raises(InputError, match="one of the inputs"):
        convert(tmp_path, tmp_path / "log.parquet")
    with pytest.raises(InputError, match=r"\.parquet"):
        convert(tmp_path, tmp_path / "log.csv")


def test_a_live_bidders_folder_is_read_as_one_log_wherever_it_is_found(tmp_path):
    open_bid_log(folder := tmp_path / "east")
    bids = pl.DataFrame(
        {"auction_id": list("abc"), "time": [1.7e9, 1.7e9 + 1, 1.7e9 + 2], "bid": 9.0, "city": "x"}
    )
    bids[:2].write_parquet(folder / "bids-1.parquet")
    bids[2:].write_ndjson(folder / "bids-2.jsonl")
    notices = {"auction_id": ["a", "c", "c"], "kind": ["bill", "bill", "click"], "time": 1.7e9 + 5}
    notices |= {"price": [4.0, 5.0, None], "min_to_win": None, "flag": ""}
    pl.DataFrame(notices).write_ndjson(folder / "notices-1.jsonl")

    for source in (folder, tmp_path, str(tmp_path / "e*")):
        log = read_log(source)
        assert log.frame.select("price", "click").rows() == [(4, False), (None, False), (5, True)]
        assert log.features == ("city",)
    assert_read_alike(folder, 1)
