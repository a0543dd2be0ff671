"""The pCTR that past auctions would be given, if they came on the day that is forecast."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl

from bidwright.arrays import Floats, Integers
from bidwright.clicks import ClickModel
from bidwright.logs.log import AuctionLog

_SAMPLE = 2000
"""Rows. The same ones are scored on every weekday, so few are enough."""


def moved_to(day: date, pctr: Floats, model: ClickModel, log: AuctionLog, rows: Integers) -> Floats:
    """A model that reads the weekday scores each at a level of its own, which it will use again."""
    local = pl.col("time").dt.convert_time_zone(log.timezone)
    sample = log.take(rows[:: max(len(rows) // _SAMPLE, 1)])

    def level(days_earlier: int) -> float:
        apart = pl.duration(days=(pl.lit(day) - local.dt.date()).dt.total_days() - days_earlier)
        moved = sample.frame.with_columns(pl.col("time") + apart)
        return float(model.predict(replace(sample, frame=moved)).mean())

    levels = np.array([level(days_earlier) for days_earlier in range(7)])
    weekdays = log.frame.select(local.gather(rows).dt.weekday()).to_series().to_numpy()
    return np.asarray(np.minimum(pctr * levels[0] / levels[(day.isoweekday() - weekdays) % 7], 1))
