"""How good predicted price distributions are."""

import msgspec
import numpy as np
import polars as pl

from bidwright.arrays import Flags, Floats, Integers
from bidwright.clicks.metrics import Z_95, Band, auc
from bidwright.logs.log import AuctionLog
from bidwright.money import NANOS_PER_CPM
from bidwright.prices.censoring import censor
from bidwright.prices.kaplan_meier import kaplan_meier, to_probabilities
from bidwright.prices.model import PriceModel
from bidwright.prices.observations import Observations, won
from bidwright.prices.outcomes import Outcomes

_BANDS = 10
_MIN_LOST_SHARE = 0.05

Interval = tuple[float, float]


class PriceCurves(msgspec.Struct, frozen=True):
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


def score_prices(model: PriceModel, log: AuctionLog, rows: Integers) -> PriceScores:
    """Score `rows`, each of which must show something of its price."""
    seen = Observations.of(log, model.ties).take(rows)
    bids, wins = seen.bid, won(log)[rows]
    if wins.all() and seen.exact.all():
        # An experiment's log, such as a yzbx file, gives every price beside a bid that may have lost to it.
        wins = bids >= seen.low + (model.ties == "lose")
    if drawn := bool(seen.exact.all() and np.mean(~wins & ~np.isnan(bids)) < _MIN_LOST_SHARE):
        bidder = censor(AuctionLog(pl.DataFrame({"price": seen.low / NANOS_PER_CPM, "won": True})))
        bids, wins = Observations.of(bidder, "lose").bid, won(bidder)
    beaten = (np.nan_to_num(bids) + (model.ties == "win" and not drawn)) / NANOS_PER_CPM

    surprises, chances, means = np.empty((3, len(rows)))
    predicted = np.zeros(len(model.grid))
    for place, distributions in model.chunks(log, rows):
        surprises[place] = -distributions.log_likelihood(seen.take(place))
        chances[place], means[place] = distributions.chance_under(beaten[place]), distributions.mean()
        predicted += (seen.weights[place] / seen.weights.sum()).astype(
            np.float32
        ) @ distributions.probabilities

    bid = ~np.isnan(bids)
    contest = chances[bid], wins[bid].astype(np.float64), seen.weights[bid]
    anlp, anlp_error = mean_with_error(surprises[seen.exact], seen.weights[seen.exact])
    c_index, c_index_error = auc(*contest) if _both(wins[bid]) else (np.nan, np.nan)
    actual = to_probabilities(kaplan_meier(Outcomes.of(seen, model.grid), model.grid))
    to_match = np.maximum(seen.low, seen.floor) / NANOS_PER_CPM
    return PriceScores(
        model=model.name,
        rows=len(rows),
        exact_rows=int(seen.exact.sum()),
        anlp=anlp if seen.exact.any() else None,
        anlp_interval=_interval(anlp, anlp_error),
        censored_log_loss=mean_with_error(surprises, seen.weights)[0],
        c_index=None if np.isnan(c_index) else c_index,
        c_index_interval=_interval(c_index, Z_95 * c_index_error),
        win_calibration=float(contest[0] @ contest[2] / (contest[1] @ contest[2]))
        if contest[1].any()
        else None,
        bids_drawn=drawn,
        data_end=model.data_end,
        curves=PriceCurves(
            model.grid.to_cpm(model.grid.edges).tolist(),
            predicted[:-1].tolist(),
            actual[:-1].tolist(),
            _bands(*contest),
            _bands(means, to_match, seen.weights) if seen.exact.all() else [],
        ),
    )


def mean_with_error(values: Floats, weights: Floats) -> tuple[float, float]:
    """A weighted mean, and half the width of its 95% interval. NaN where there are too few values."""
    if not len(values):
        return np.nan, np.nan
    mean = float(np.average(values, weights=weights))
    error = Z_95 * np.linalg.norm(weights * (values - mean)) / weights.sum()
    return mean, float(error) if len(values) > 1 else np.nan


def _bands(predicted: Floats, actual: Floats, weights: Floats) -> list[Band]:
    bands = []
    for rows in filter(len, np.array_split(np.argsort(predicted, kind="stable"), _BANDS)):
        mean, error = mean_with_error(actual[rows], weights[rows])
        forecast, _ = mean_with_error(predicted[rows], weights[rows])
        bands.append(Band(forecast, mean, float(np.nan_to_num(error))))
    return bands


def _interval(value: float, error: float) -> Interval | None:
    return (value - error, value + error) if np.isfinite(error) else None


def _both(flags: Flags) -> bool:
    return bool(flags.any() and not flags.all())
