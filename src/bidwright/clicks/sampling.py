"""Which rows of a log a click model learns from, and which it is validated on."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Flags, Floats, Integers
from bidwright.errors import InputError
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import ROW, AnyLog, Matches, ShardedLog, in_time_order

VALIDATION_SHARE = 0.2

# Keeping r non-clicks for each click raises the variance of an estimate by only 1 / r.
_NON_CLICKS_A_CLICK = 20
_MIN_NON_CLICKS, _MAX_NON_CLICKS = 50_000, 400_000
_MAX_CLICKS = 200_000
_MAX_CELLS = 20_000_000
"""Rows times columns in each class, which bounds the memory that a very wide log takes."""
_DRAWS_AT_ONCE = 1 << 22


class Period(NamedTuple):
    """Where validation starts, among the rows in time order: for clicks, and for the other rows."""

    clicks_from: int
    others_from: int

    @property
    def holds(self) -> pl.Expr:
        return pl.col(ROW) >= pl.when("click").then(self.clicks_from).otherwise(self.others_from)


class HeldOut:
    """Every row of a log that lies in its validation period, sampled or not."""

    def __init__(self, log: ShardedLog, period: Period) -> None:
        self._order = _in_order(log)
        self._later = Matches(self._order, period.holds)

    def __len__(self) -> int:
        return len(self._later)

    def every(self, step: int) -> Integers:
        """Positions in the log, from the earliest to the latest."""
        return (
            self._order.select(ROW).take(self._later.at(np.arange(0, len(self), step))).frame[ROW].to_numpy()
        )


class Sample(NamedTuple):
    rows: NDArray[np.int64]
    """Positions in the log, from the earliest to the latest."""
    labels: Floats
    weights: Floats
    """How many impressions each row stands for, relative to the mean click."""
    validates: NDArray[np.bool_]
    period: Period

    @property
    def base_logit(self) -> float:
        """The logit of the log's click rate."""
        return float(np.log(self.weights[self.labels == 1].sum() / self.weights[self.labels == 0].sum()))

    def balanced(self) -> tuple[Floats, float]:
        """Weights that average 1 in each class, and the shift in the logit that this causes.

        A non-click that stands for 300 others carries the information of one, and with its full weight
        it would swamp a gradient. Rescaling a class moves every logit by a known constant instead.
        """
        scale = self.weights[self.labels == 0].mean()
        return np.where(self.labels == 1, self.weights, self.weights / scale), float(np.log(scale))


def draw_sample(log: ShardedLog, rng: np.random.Generator) -> Sample:
    """The clicks of `log` and enough of its other impressions."""
    log.require("click", "training a click model")
    order = _in_order(log)
    clicks, others = (Matches(order, is_labelled(log) & side) for side in (pl.col("click"), ~pl.col("click")))
    if not len(clicks):
        raise InputError(
            f"{log.name} has no clicks to learn from. Train on a longer log, or supply a `pctr` column."
        )
    if not len(others):
        raise InputError(f"Every impression in {log.name} was clicked. Add the impressions that were not.")

    period = _validation_period(clicks, others, len(log), timed=log.has("time"))
    wanted = int(np.clip(_NON_CLICKS_A_CLICK * len(clicks), _MIN_NON_CLICKS, _MAX_NON_CLICKS))
    room = _MAX_CELLS // (len(log.outline.features) + 1)
    kept_clicks = _at_most(min(_MAX_CLICKS, room), clicks, rng)
    kept_others = _at_most(min(wanted, room), others, rng)
    places = np.sort(np.concatenate([kept_clicks, kept_others]))
    kept = order.drop("time").take(places)
    labels = kept.frame["click"].to_numpy()
    weights = np.where(labels, len(clicks) / len(kept_clicks), len(others) / len(kept_others))
    weights *= row_weights(kept, np.arange(len(kept)))
    weights /= weights[labels].mean()
    later = kept.frame.with_columns(pl.Series(ROW, places)).select(period.holds).to_series().to_numpy()
    return Sample(kept.frame[ROW].to_numpy(), labels.astype(np.float64), weights, later, period)


def is_labelled(log: AnyLog) -> pl.Expr:
    """Which rows say something about clicks: those that were won, and have some weight."""
    conditions = {"won": pl.col("won"), "weight": pl.col("weight") > 0}
    return pl.all_horizontal(True, *(condition for role, condition in conditions.items() if log.has(role)))


def labelled(log: AuctionLog) -> Flags:
    return log.where(is_labelled(log))


def row_weights(log: AuctionLog, rows: NDArray[np.int64]) -> Floats:
    return log.frame["weight"].gather(rows).to_numpy() if log.has("weight") else np.ones(len(rows))


def _in_order(log: ShardedLog) -> ShardedLog:
    """The labels in time order, with each row's position in the log as `ROW`."""
    return in_time_order(log.select("time", "click", "won", "weight").numbered())


def _validation_period(clicks: Matches, others: Matches, rows: int, *, timed: bool) -> Period:
    """The latest fifth of the impressions."""

    def start(side: Matches) -> int:
        count = int(len(side) * VALIDATION_SHARE)
        return int(side.at(np.array([len(side) - count]))[0]) if count else rows

    cut = start(others)
    later_share = (len(clicks) - clicks.before(cut)) / len(clicks)
    # Without times, a change in the click rate may be no more than the way that the file was put together.
    tolerance = 3 if timed else 1.25
    if 1 / tolerance <= later_share / VALIDATION_SHARE <= tolerance:
        return Period(cut, cut)
    # The clicks are a handful, or were filed apart from the rest: take the latest fifth of each.
    return Period(start(clicks), cut)


def _at_most(count: int, side: Matches, rng: np.random.Generator) -> Integers:
    if len(side) <= count:
        return side.at(np.arange(len(side)))
    ranks = []
    for start in range(0, len(side), _DRAWS_AT_ONCE):
        draws = rng.random(min(_DRAWS_AT_ONCE, len(side) - start), dtype=np.float32)
        ranks.append(start + np.flatnonzero(draws < count / len(side)))
    return side.at(np.concatenate(ranks))
