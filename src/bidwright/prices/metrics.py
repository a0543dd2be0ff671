"""How good predicted price distributions are."""

from datetime import datetime
from functools import partial, reduce
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from bidwright.arrays import Flags, Floats
from bidwright.clicks.metrics import Band, auc_of
from bidwright.clicks.tally import EXACT_ROWS, Tally, ranking_bits
from bidwright.intervals import Z_95
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import AnyLog, Matches, ShardedLog, median, sharded, sorted_by
from bidwright.money import NANOS_PER_CPM, cpm_to_nanos
from bidwright.prices.censoring import usual_bids
from bidwright.prices.kaplan_meier import kaplan_meier, to_probabilities
from bidwright.prices.model import PriceModel
from bidwright.prices.observations import PRICE_ROLES, Observations, dearest_win, is_informative, won
from bidwright.prices.outcomes import Outcomes

_BANDS = 10
_MIN_LOST_SHARE = 0.05
_BID, _WINS = " bid", " wins"
"""The columns of the contest that win probabilities are judged on: a bid in nanos or none, and its result."""

Interval = tuple[float, float]


class PriceCurves(msgspec.Struct, frozen=True):
    """All but `predicted` are from at most a million evenly spaced rows."""

    prices: list[float]
    """The top of each closed level."""
    predicted: list[float]
    """The mean probability of each level."""
    actual: list[float]
    """Its share of the rows: by Kaplan-Meier, if some prices are hidden."""
    win_bands: list[Band]
    """Win rates, for rows of similar predicted win probability."""
    price_bands: list[Band]
    """Mean prices, for rows of similar expected price. Empty if some prices are hidden."""


class PriceScores(msgspec.Struct, frozen=True, kw_only=True):
    """Means use the rows' weights, and intervals are 95%."""

    model: str
    rows: int
    exact_rows: int
    """Those that show their market price."""
    anlp: float | None
    """The mean of -ln P(price) over those."""
    anlp_interval: Interval | None
    censored_log_loss: float
    """The mean of -ln P(what the row showed) over all rows."""
    c_index: float | None
    """The AUC of the win probability against winning, at each row's bid."""
    c_index_interval: Interval | None
    win_calibration: float | None
    """Predicted wins over actual wins: 1 is right."""
    bids_drawn: bool
    """Whether bids were drawn as `censor` draws them, since the log lost next to no auction."""
    data_end: float
    curves: PriceCurves


class _Findings(NamedTuple):
    """Of some rows. Those of two runs of rows add up."""

    surprises: Floats
    exact_surprises: Floats
    """Like `surprises`, the `_moments` of -ln P(what the row showed)."""
    predicted: Floats
    contest: Tally
    plotted: pl.DataFrame

    def plus(self, other: _Findings) -> _Findings:
        return _Findings(
            self.surprises + other.surprises,
            self.exact_surprises + other.exact_surprises,
            self.predicted + other.predicted,
            self.contest.plus(other.contest),
            pl.concat([self.plotted, other.plotted]),
        )


def score_prices(model: PriceModel, log: AnyLog, after: datetime | None = None) -> PriceScores | None:
    """Score the rows that show something of their price, and are later than `after`. None if none is."""
    log = sharded(log).select(*PRICE_ROLES, "time", *model.encoder.columns)
    dearest = dearest_win(log)
    counted = partial(_is_counted, model, dearest, after)
    if not (count := len(Matches(log.select(*PRICE_ROLES, "time"), counted))):
        return None
    if count < len(log):
        log = log.derive(partial(_counted_rows, model, dearest, after))
    contest, drawn = _contest(log.select(*PRICE_ROLES).derive(partial(_bidding, model, dearest)))
    log = log.beside(contest)
    task = partial(_findings, model, dearest, count, model.ties == "win" and not drawn)
    found = reduce(_Findings.plus, log.map(task, log.shard_edges.tolist(), doing="Scoring prices", threads=2))

    exact_rows, wins = int(found.exact_surprises[0]), found.contest.hits.sum()
    anlp, anlp_error = _mean_with_error(found.exact_surprises)
    c_index, c_index_error = (
        auc_of(found.contest) if wins and found.contest.misses.any() else (np.nan, np.nan)
    )
    return PriceScores(
        model=model.name,
        rows=count,
        exact_rows=exact_rows,
        anlp=anlp if exact_rows else None,
        anlp_interval=_interval(anlp, anlp_error),
        censored_log_loss=_mean_with_error(found.surprises)[0],
        c_index=None if np.isnan(c_index) else c_index,
        c_index_interval=_interval(c_index, Z_95 * c_index_error),
        win_calibration=float(found.contest.expected.sum() / wins) if wins else None,
        bids_drawn=drawn,
        data_end=model.data_end,
        curves=_curves(model, found, all_exact=exact_rows == count),
    )


def mean_with_error(values: Floats, weights: Floats) -> tuple[float, float]:
    """A weighted mean, and half the width of its 95% interval. NaN where there are too few values."""
    return _mean_with_error(_moments(values, weights))


def _moments(values: Floats, weights: Floats) -> Floats:
    weighted = weights * values
    terms = (weights, weighted, weights**2, weights * weighted, weighted**2)
    return np.array([len(values), *map(np.sum, terms)])


def _mean_with_error(moments: Floats) -> tuple[float, float]:
    count, weight, total, squared_weights, products, squares = moments.tolist()
    if not count:
        return np.nan, np.nan
    mean = total / weight
    error = Z_95 * max(squares - 2 * mean * products + mean**2 * squared_weights, 0) ** 0.5 / weight
    return mean, error if count > 1 else np.nan


def _is_counted(model: PriceModel, dearest: float, after: datetime | None, shard: AuctionLog) -> Flags:
    telling = is_informative(model.ties, dearest, shard)
    return telling & (shard.frame["time"] > after).to_numpy() if after else telling


def _counted_rows(
    model: PriceModel, dearest: float, after: datetime | None, shard: AuctionLog
) -> pl.DataFrame:
    return shard.frame.filter(_is_counted(model, dearest, after, shard))


def _bidding(model: PriceModel, dearest: float, shard: AuctionLog) -> pl.DataFrame:
    seen = Observations.of(shard, model.ties, dearest)
    columns = {_BID: seen.bid, _WINS: won(shard), "exact": seen.exact, "price": seen.low / NANOS_PER_CPM}
    outbids = seen.bid >= seen.low + (model.ties == "lose")
    return pl.DataFrame({**columns, "outbids": outbids}, nan_to_null=True)


def _contest(bidding: ShardedLog) -> tuple[ShardedLog, bool]:
    """The log's own bids and results if it lost enough auctions, or else drawn ones; and which."""
    rows = len(bidding)
    if bidding.count(pl.col("exact")) < rows:
        return bidding.select(_BID, _WINS), False
    if bidding.count(pl.col(_WINS)) == rows:
        # An experiment's log, such as a yzbx file, gives every price beside a bid that may have lost to it.
        bidding = bidding.with_columns(**{_WINS: pl.col("outbids")})
    if bidding.count(~pl.col(_WINS) & pl.col(_BID).is_not_null()) / rows >= _MIN_LOST_SHARE:
        return bidding.select(_BID, _WINS), False

    prices, rng = bidding.select("price"), np.random.default_rng(0)
    middle, whole = median(sorted_by(prices, "price")), not prices.count(pl.col("price") % 1 != 0)
    drawn = []
    for shard in prices.shards():  # In turn, since they share one stream of random numbers.
        bids = usual_bids(rng, len(shard), middle, whole=whole)
        wins = bids > shard.load().frame["price"].to_numpy()
        drawn.append(shard.holding(pl.DataFrame({_BID: cpm_to_nanos(bids).astype(np.float64), _WINS: wins})))
    return ShardedLog.joined(drawn), True


def _findings(
    model: PriceModel, dearest: float, rows: int, ties_win: bool, shard: AuctionLog, first: int
) -> _Findings:
    """Of the shard that starts at row `first` of so many `rows`."""
    seen = Observations.of(shard, model.ties, dearest)
    bids, wins = shard.frame[_BID].to_numpy(), shard.frame[_WINS].to_numpy().astype(np.float64)
    beaten = (np.nan_to_num(bids) + ties_win) / NANOS_PER_CPM
    surprises, chances, means = np.empty((3, len(shard)))
    predicted = np.zeros(len(model.grid))
    for place, distributions in model.chunks(shard):
        surprises[place] = -distributions.log_likelihood(seen.take(place))
        chances[place], means[place] = distributions.chance_under(beaten[place]), distributions.mean()
        predicted += seen.weights[place].astype(np.float32) @ distributions.probabilities

    bid, step = ~np.isnan(bids), -(-rows // EXACT_ROWS)
    plotted = {**seen._asdict(), "has_bid": bid, "chance": chances, "wins": wins, "mean": means}
    return _Findings(
        _moments(surprises, seen.weights),
        _moments(surprises[seen.exact], seen.weights[seen.exact]),
        predicted,
        Tally.of(chances[bid], wins[bid], seen.weights[bid], ranking_bits(rows)),
        pl.DataFrame({name: column[-first % step :: step].copy() for name, column in plotted.items()}),
    )


def _curves(model: PriceModel, found: _Findings, *, all_exact: bool) -> PriceCurves:
    seen = Observations(*(found.plotted[name].to_numpy() for name in Observations._fields))
    actual = to_probabilities(kaplan_meier(Outcomes.of(seen, model.grid), model.grid))
    to_match = np.maximum(seen.low, seen.floor) / NANOS_PER_CPM
    contest = found.plotted.filter("has_bid").select("chance", "wins", "weights")
    return PriceCurves(
        model.grid.to_cpm(model.grid.edges).tolist(),
        (found.predicted[:-1] / found.surprises[1]).tolist(),
        actual[:-1].tolist(),
        _bands(*(column.to_numpy() for column in contest)),
        _bands(found.plotted["mean"].to_numpy(), to_match, seen.weights) if all_exact else [],
    )


def _bands(predicted: Floats, actual: Floats, weights: Floats) -> list[Band]:
    bands = []
    for rows in filter(len, np.array_split(np.argsort(predicted, kind="stable"), _BANDS)):
        mean, error = mean_with_error(actual[rows], weights[rows])
        forecast, _ = mean_with_error(predicted[rows], weights[rows])
        bands.append(Band(forecast, mean, float(np.nan_to_num(error))))
    return bands


def _interval(value: float, error: float) -> Interval | None:
    return (value - error, value + error) if np.isfinite(error) else None
