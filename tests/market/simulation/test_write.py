import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bidwright.errors import InputError
from bidwright.logs import read_log
from bidwright.market.simulation import MarketSettings, generate, simulate, write_simulation
from bidwright.market.simulation.auctions import CHUNK

EVERY_COLUMN = MarketSettings(ctr=0.05, conversion_rate=0.3, value=True, logging_bid=70, auction="first")
FEATURES = {
    *("region", "city", "adexchange", "domain", "slotid", "slotwidth", "slotheight"),
    *("slotvisibility", "slotformat", "creative", "useragent", "usertag"),
}


@pytest.mark.parametrize("settings", [MarketSettings(), EVERY_COLUMN])
@pytest.mark.parametrize(
    "suffix", ["parquet", "csv", "tsv", "jsonl", "ndjson", "csv.gz", "tsv.gz", "jsonl.gz"]
)
def test_every_format_reads_back_as_the_frame(tmp_path, suffix, settings):
    out = tmp_path / f"log.{suffix}"
    write_simulation(out, 1500, 2, settings=settings)
    log, made = read_log(out), simulate(1500, 2, settings=settings)
    assert set(log.features) == FEATURES
    # The reader marks a lost auction as not clicked, where the file leaves the cell empty.
    expected = made.with_columns(pl.col("click", "conversion").fill_null(0))
    assert_frame_equal(log.frame[made.columns].cast(made.schema), expected)


def test_chunks_join_up_in_the_file_and_in_the_summary(tmp_path):
    out = tmp_path / "new" / "log.parquet"
    summary = write_simulation(out, 300_000, 3, seed=5, settings=EVERY_COLUMN)
    made = simulate(300_000, 3, seed=5, settings=EVERY_COLUMN)
    assert_frame_equal(pl.read_parquet(out), made, check_exact=True)
    assert (summary.auctions, summary.impressions) == (300_000, made["won"].sum())
    assert (summary.clicks, summary.conversions) == (made["click"].sum(), made["conversion"].sum())
    assert summary.cost == made["price"].sum() / 1000
    assert (summary.first_day, summary.last_day) == (made["time"][0].date(), made["time"][-1].date())


@pytest.mark.parametrize("suffix", ["csv.gz", "jsonl.gz"])
def test_compressed_chunks_read_as_one_file(tmp_path, suffix):
    out = tmp_path / f"log.{suffix}"
    write_simulation(out, CHUNK + 5, 1)
    assert read_log(out).frame["auction_id"].to_list() == simulate(CHUNK + 5, 1)["auction_id"].to_list()


def test_a_failure_midway_leaves_the_old_file(tmp_path, monkeypatch):
    def fail_after_one_chunk(*arguments):
        yield next(draw_auctions(*arguments))
        raise RuntimeError("midway")

    draw_auctions = generate.draw_auctions
    monkeypatch.setattr(generate, "draw_auctions", fail_after_one_chunk)
    out = tmp_path / "log.csv"
    out.write_text("old")
    with pytest.raises(RuntimeError, match="midway"):
        write_simulation(out, 200_000, 1)
    assert out.read_text() == "old"
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize("name", ["log.xlsx", "log", "log.parquet.gz"])
def test_an_unknown_format_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"\.parquet, \.csv"):
        write_simulation(tmp_path / name, 10, 1)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        write_simulation(tmp_path, 10, 1)
