"""Puts a price model to work in a backtest: for first-price bids, and where the log shows no price."""

from functools import partial

import numpy as np
import polars as pl

from bidwright.arrays import Floats
from bidwright.backtest.scored import ESTIMATED, known_to_lose, values
from bidwright.bidding.shading.win_curves import POINTS, WinCurves, win_curves
from bidwright.logs import AuctionLog, ShardedLog
from bidwright.market.logged_prices import is_uncertain
from bidwright.money import NANOS_PER_CPM
from bidwright.prices import PriceModel

_VALUE_CLASSES = 8
_ROWS_FOR_CLASSES = 2000


def forecast_win_curves(model: PriceModel, log: ShardedLog) -> WinCurves:
    curves = log.derive(partial(_win_curves, model), doing="Forecasting prices").array(pl.col("curves"))
    return curves.reshape(len(log), POINTS, 2)


def with_estimated_prices(model: PriceModel, log: ShardedLog, seed: int) -> ShardedLog:
    """Where the log only bounds a price, draw one from the model within those bounds, as `min_to_win`."""
    earlier = np.cumsum([0, *(shard.count(is_uncertain(log)) for shard in log.shards())]).tolist()
    return log.beside(log.derive(partial(_estimates, model, seed), earlier, doing="Estimating prices"))


def _win_curves(model: PriceModel, log: AuctionLog) -> pl.DataFrame:
    curves = np.empty((len(log), POINTS, 2), np.float32)
    for place, distributions in model.chunks(log):
        curves[place] = win_curves(distributions.prices, distributions.probabilities)
    return pl.DataFrame({"curves": curves.reshape(len(log), 2 * POINTS)})


def _estimates(model: PriceModel, seed: int, log: AuctionLog, earlier_draws: int) -> pl.DataFrame:
    rows = np.flatnonzero(log.where(is_uncertain(log)))
    lost_with = known_to_lose(log)[rows]
    paid = log.frame["price"].gather(rows).to_numpy()
    # Where ties lose, a bid may have lost to a price equal to itself.
    above = np.where(np.isnan(paid), (lost_with - (model.ties == "lose")) / NANOS_PER_CPM, np.nan)
    # Each price takes one random number, so every shard can find its own place in the one stream.
    rng, drawn = np.random.Generator(np.random.PCG64(seed).advance(earlier_draws)), np.empty(len(rows))
    for place, distributions in model.chunks(log, rows):
        drawn[place] = distributions.sample(rng, above[place], paid[place])
    known = (
        log.frame["min_to_win"]
        if log.has("min_to_win")
        else pl.repeat(None, len(log), dtype=pl.Float64, eager=True)
    )
    columns = {
        "min_to_win": known.clone().scatter(rows, drawn),
        ESTIMATED: pl.repeat(False, len(log), eager=True).scatter(rows, True),
    }
    return pl.DataFrame(columns)


def forecast_by_value(model: PriceModel, scored: AuctionLog, bids: Floats) -> tuple[Floats, Floats]:
    """As `Training.forecasts`, from auctions spread evenly over the ranks of value."""
    value = values(scored)
    rows = np.argsort(value)[np.linspace(0, len(value) - 1, _ROWS_FOR_CLASSES).astype(np.int64)]
    distributions = model.distributions(scored, rows)
    chances = np.column_stack([distributions.win_probability(bid) for bid in bids])
    by_class = chances.reshape(_VALUE_CLASSES, -1, len(bids)).mean(axis=1)
    return value[rows].reshape(_VALUE_CLASSES, -1).mean(axis=1), by_class
