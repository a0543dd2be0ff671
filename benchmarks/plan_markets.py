"""The three markets of the planning benchmarks, each with advertisers for training and others for testing."""

from typing import Literal

import numpy as np
import polars as pl
from harness import data_folder

from bidwright.logs import read_log
from bidwright.practice import Hourly, Population, Synthetic

Part = Literal["train", "test"]

MARKETS = ("published", "peak anywhere", "hourly")
CAMPAIGNS = {"train": (1458, 2259, 2261, 3358), "test": (2821, 2997, 3476)}
PRIOR_CLICKS = 10


def market(name: str, part: Part) -> Population:
    """Synthetic advertisers are told apart by the seed that they are drawn from."""
    return hourly(part) if name == "hourly" else Synthetic(peak_anywhere=name == "peak anywhere")


def hourly(part: Part, auctions: str = "2997.test.theta.txt") -> Hourly:
    """The two parts share no auction, no Avito region and no campaign's daily levels."""
    half = int(part == "test")
    log = read_log(data_folder() / "scored" / auctions).frame
    log = log.slice(half * (len(log) // 2), len(log) // 2)
    regions = pl.read_csv(data_folder() / "traffic/avito-hour-of-week.csv").sort("region_id", "dow", "hour")
    weeks = [week["traffic_share"] for week in regions.partition_by("region_id") if len(week) == 168]
    prices, values = zip(*map(daily_levels, CAMPAIGNS[part]), strict=True)
    return Hourly(*map(np.array, (log["price"], log["pctr"], weeks[half::2], prices, values)))


def daily_levels(campaign: int) -> tuple[np.ndarray, np.ndarray]:
    """A campaign's mean price and click rate by hour, over its overall ones. Thin hours are drawn to 1."""
    files = sorted(data_folder().glob("traffic/ipinyou-5min-*.csv"))
    table = pl.concat(pl.read_csv(file, try_parse_dates=True) for file in files).filter(campaign=campaign)
    hour, shown = table["datetime"].dt.hour(), table["total_bids_cur"]
    impressions, cost, clicks = (
        np.bincount(hour, amount, 24)
        for amount in (shown, shown * table["cur_avg_bid_price"], table["click"])
    )
    prior = PRIOR_CLICKS * impressions.sum() / clicks.sum()
    price, rate = (
        (total / total.sum() * impressions.sum() + prior) / (impressions + prior) for total in (cost, clicks)
    )
    return price, rate
