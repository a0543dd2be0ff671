"""Days on which something goes wrong, made from a log of an ordinary day."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from bidwright.arrays import Floats

_HOUR = pl.col("time").dt.hour()
_NUMBER = pl.int_range(pl.len())


@dataclass(frozen=True)
class Stress:
    change: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame.clone
    notice_delay: float = 0
    impressions: int | None = None
    """If set, the budget is the mean price of so many."""


def lay_over(
    auctions: pl.DataFrame, traffic: Floats, start: datetime, slot_s: float, seed: int = 0
) -> pl.DataFrame:
    """Give these auctions, in their order, times that follow the `traffic` of consecutive slots."""
    arrived = np.cumulative_sum(traffic, include_initial=True)
    places = np.sort(np.random.default_rng(seed).uniform(0, arrived[-1], len(auctions)))
    seconds = np.interp(places, arrived, slot_s * np.arange(len(arrived)))
    return auctions.with_columns(time=start + pl.duration(microseconds=pl.lit(1e6 * seconds).cast(pl.Int64)))


def _burst(day: pl.DataFrame) -> pl.DataFrame:
    """Ten times the traffic from 14:00 to 15:00, of the same kind as that hour's own."""
    hour = day.filter(_HOUR == 14)
    extra = (hour.with_columns(pl.col("time").shuffle(seed)) for seed in range(9))
    return pl.concat([day, *extra]).sort("time", maintain_order=True)


STRESSES = {
    "an ordinary day": Stress(),
    "a tenfold burst": Stress(_burst),
    "an hour's outage": Stress(lambda day: day.filter(_HOUR != 14)),
    "prices double at noon": Stress(lambda day: day.with_columns(pl.col("price") * (1 + (_HOUR >= 12)))),
    "half the traffic": Stress(lambda day: day.filter(_NUMBER % 2 == 0)),
    "notices 5 minutes late": Stress(notice_delay=300),
    "a budget of 5 impressions": Stress(impressions=5),
}
