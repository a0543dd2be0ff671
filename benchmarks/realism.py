"""Print the simulator's statistics beside those of the real iPinYou samples, as a Markdown table.

    BIDWRIGHT_DATA=/path/to/data python benchmarks/realism.py

Counts of distinct values depend on how many rows are looked at, so the simulated week is thinned to the
size of the real sample before they are taken.
"""

import bz2
import os
import sys
from pathlib import Path

import numpy as np
import polars as pl

from bidwright.market.simulation import MarketSettings, simulate

AUCTIONS = 3_000_000  # About campaign 1458's week.
DAYS = 7
WORLDS = 10
SAMPLE_ROWS = 42_000
REAL_IMPRESSIONS_A_ROW = 291.4

RAW_COLUMNS = {
    0: "auction_id",
    1: "time",
    3: "user",
    9: "domain",
    12: "slotid",
    17: "floor",
    20: "price",
    23: "usertag",
}

Statistics = dict[str, tuple[float, str]]
"""By label, a figure and its format."""


def read_raw(data: Path, kind: str) -> pl.DataFrame:
    """One kind of raw file alone. `read_log` would drop the events whose impressions were not sampled."""
    paths = sorted((data / "season2-raw").glob(f"{kind}.*"))
    text = b"".join(bz2.decompress(path.read_bytes()) for path in paths)
    table = pl.read_csv(
        text,
        separator="\t",
        has_header=False,
        quote_char=None,
        infer_schema=False,
        null_values="null",
        encoding="utf8-lossy",
    )
    return table.select(pl.nth(index).alias(name) for index, name in RAW_COLUMNS.items()).with_columns(
        pl.col("time").str.to_datetime("%Y%m%d%H%M%S%3f"), pl.col("floor", "price").cast(int, strict=False)
    )


def hourly_shares(log: pl.DataFrame) -> np.ndarray:
    return np.bincount(log["time"].dt.hour(), minlength=24) / log.height


def traffic(log: pl.DataFrame) -> Statistics:
    hourly = hourly_shares(log)
    return {
        f"Traffic from {first:02}:00 to {stop:02}:00": (hourly[first:stop].sum(), ".1%")
        for first, stop in [(0, 1), (1, 7), (7, 12), (12, 18), (18, 24)]
    }


def prices(log: pl.DataFrame) -> Statistics:
    price, hour = log["price"], log["time"].dt.hour()
    above_floor = price.filter(price > log["floor"])
    daily = log.group_by(pl.col("time").dt.date()).agg(pl.mean("price"))["price"]
    busy = log.filter(pl.len().over("slotid") > 10)
    log_price = pl.col("price").log1p()
    return {
        "Mean price": (price.mean(), ".0f"),
        **{f"Price, {q}th percentile": (price.quantile(q / 100), ".0f") for q in (5, 25, 50, 75, 95)},
        "Mean floor": (log["floor"].mean(), ".0f"),
        "Price equals the floor": ((price == log["floor"]).mean(), ".1%"),
        "Price under the floor": ((price < log["floor"]).mean(), ".1%"),
        "Price is a multiple of 10": ((price % 10 == 0).mean(), ".1%"),
        "The same, among prices above the floor": ((above_floor % 10 == 0).mean(), ".1%"),
        "Entropy of the price, in nats": (price.unique_counts().entropy(), ".2f"),
        "Deviation of ln(1 + price) within a slot": (
            busy.select((log_price - log_price.mean().over("slotid")).std()).item(),
            ".2f",
        ),
        "Price from 02:00 to 06:00, over the mean": (
            price.filter(hour.is_between(2, 5)).mean() / price.mean(),
            ".2f",
        ),
        "Deviation of the daily mean price": (daily.std() / daily.mean(), ".1%"),
    }


def concentration(sample: pl.DataFrame) -> Statistics:
    figures = {}
    for column, noun in [("slotid", "slots"), ("domain", "domains")]:
        counts = sample[column].drop_nulls().unique_counts().sort(descending=True)
        figures[f"Distinct {noun} in {SAMPLE_ROWS:,} rows"] = (len(counts), ",.0f")
        for top in (10, 100):
            figures[f"Traffic of the top {top} {noun}"] = (counts.head(top).sum() / counts.sum(), ".0%")
    tags = sample["usertag"].cast(pl.String).str.split(",").list.len()
    return figures | {
        "Rows with no tags": (tags.is_null().mean(), ".0%"),
        "Tags a row": (tags.fill_null(0).mean(), ".1f"),
    }


def returning(log: pl.DataFrame, impressions_a_row: float) -> Statistics:
    """Thinning a log by w leaves 1 / w of the other impressions of each row's user."""
    others = log.select((pl.len().over("user") - 1).mean()).item()
    return {"Other impressions of a row's user in the week": (others * impressions_a_row, ",.1f")}


def ranking(click: pl.Series, price: pl.Series, pctr: pl.Series) -> Statistics:
    clicks = click.sum()
    auc = (pctr.rank().filter(click == 1).mean() - (clicks + 1) / 2) / (len(click) - clicks)
    return {
        "AUC of pCTR": (auc, ".2f"),
        "Deviation of ln pCTR": (pctr.filter(pctr > 0).log().std(), ".2f"),
        "Rank correlation of price and pCTR": (np.corrcoef(price.rank(), pctr.rank())[0, 1], ".2f"),
    }


def rates(impressions: float, clicks: int, conversions: int, daily_ctr: pl.Series) -> Statistics:
    return {
        "CTR": (clicks / impressions, ".3%"),
        "Deviation of the daily CTR": (daily_ctr.std() / daily_ctr.mean(), ".0%"),
        "Conversions a click": (conversions / clicks, ".1%"),
    }


def delays(name: str, waits: pl.Series) -> Statistics:
    seconds = waits.dt.total_milliseconds() / 1000
    return {
        f"{name}, {q}th percentile, in seconds": (seconds.quantile(q / 100), ",.0f") for q in (25, 50, 90)
    }


def real(data: Path) -> Statistics:
    shown = read_raw(data, "imp")
    clicks, conversions = (
        read_raw(data, kind).sort("time").unique("auction_id", keep="first") for kind in ("clk", "conv")
    )
    click, price, pctr = np.loadtxt(data / "scored" / "1458.train.txt", usecols=(0, 1, 2), unpack=True)
    daily_ctr = (
        pl.read_csv(data / "traffic" / "ipinyou-5min-train.csv", try_parse_dates=True)
        .filter(campaign=1458)
        .group_by(pl.col("datetime").dt.date())
        .agg(ctr=pl.sum("click") / pl.sum("total_bids_cur"))["ctr"]
    )

    def waits(causes: pl.DataFrame, events: pl.DataFrame) -> pl.Series:
        pairs = causes.join(events, on="auction_id")
        return pairs["time_right"] - pairs["time"]

    return (
        traffic(shown)
        | prices(shown)
        | concentration(shown)
        | returning(shown, REAL_IMPRESSIONS_A_ROW)
        | rates(shown.height * REAL_IMPRESSIONS_A_ROW, clicks.height, conversions.height, daily_ctr)
        | ranking(pl.Series(click), pl.Series(price), pl.Series(pctr))
        | delays("Click delay", waits(shown, clicks))
        | delays("Conversion delay", waits(clicks, conversions))
    )


def simulated(world: int) -> Statistics:
    log = simulate(AUCTIONS, DAYS, settings=MarketSettings(world=world))
    sample = log.sample(SAMPLE_ROWS, seed=0)
    daily_ctr = log.group_by(pl.col("time").dt.date()).agg(pl.mean("click"))["click"]
    return (
        traffic(log)
        | prices(sample)
        | concentration(sample)
        | returning(log, 1)
        | rates(log.height, log["click"].sum(), log["conversion"].sum(), daily_ctr)
        | ranking(log["click"], log["price"], log["true_pctr"])
        | delays("Click delay", log["click_time"] - log["time"])
        | delays("Conversion delay", log["conversion_time"] - log["click_time"])
    )


def main() -> None:
    if "BIDWRIGHT_DATA" not in os.environ:
        sys.exit("Set BIDWRIGHT_DATA to the folder of real auction logs.")
    worlds = [simulated(world) for world in range(WORLDS)]
    print(
        f"| | Real | Simulated, default world | Simulated, worlds 0 to {WORLDS - 1} |\n|---|---:|---:|---:|"
    )
    for label, (figure, form) in real(Path(os.environ["BIDWRIGHT_DATA"])).items():
        ours = [world[label][0] for world in worlds]
        print(f"| {label} | {figure:{form}} | {ours[0]:{form}} | {min(ours):{form}} to {max(ours):{form}} |")


if __name__ == "__main__":
    main()
