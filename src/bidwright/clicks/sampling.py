"""Which rows of a log a click model learns from, and which it is validated on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.errors import InputError
from bidwright.learning.provenance import time_order
from bidwright.logs.log import AuctionLog

VALIDATION_SHARE = 0.2

# Keeping r non-clicks for each click raises the variance of an estimate by only 1 / r.
_NON_CLICKS_A_CLICK = 20
_MIN_NON_CLICKS, _MAX_NON_CLICKS = 50_000, 400_000
_MAX_CLICKS = 200_000
_MAX_CELLS = 20_000_000
"""Rows times columns in each class, which bounds the memory that a very wide log takes."""


@dataclass(frozen=True)
class Sample:
    rows: NDArray[np.int64]
    """Positions in the log, from the earliest to the latest."""
    labels: Floats
    weights: Floats
    """How many impressions each row stands for, relative to the mean click."""
    validates: NDArray[np.bool_]
    held_out: NDArray[np.int64]
    """Every row of the log that lies in the validation period, sampled or not."""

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


def draw_sample(log: AuctionLog, rng: np.random.Generator) -> Sample:
    """The clicks of `log` and enough of its other impressions."""
    clicked = log.require("click", "training a click model").to_numpy()
    order = time_order(log)
    clicked, counted = clicked[order], labelled(log)[order]
    clicks, others = np.flatnonzero(counted & clicked), np.flatnonzero(counted & ~clicked)
    if not len(clicks):
        raise InputError(
            f"{log.name} has no clicks to learn from. Train on a longer log, or supply a `pctr` column."
        )
    if not len(others):
        raise InputError(f"Every impression in {log.name} was clicked. Add the impressions that were not.")

    later = _validation_period(clicked, clicks, others, timed=log.has("time"))
    wanted = int(np.clip(_NON_CLICKS_A_CLICK * len(clicks), _MIN_NON_CLICKS, _MAX_NON_CLICKS))
    room = _MAX_CELLS // (len(log.features) + 1)
    kept_clicks = _at_most(min(_MAX_CLICKS, room), clicks, rng)
    kept_others = _at_most(min(wanted, room), others, rng)
    kept = np.sort(np.concatenate([kept_clicks, kept_others]))
    labels = clicked[kept]
    weights = np.where(labels, len(clicks) / len(kept_clicks), len(others) / len(kept_others))
    weights *= row_weights(log, order[kept])
    weights /= weights[labels].mean()
    return Sample(order[kept], labels.astype(np.float64), weights, later[kept], order[later])


def labelled(log: AuctionLog) -> NDArray[np.bool_]:
    """Which rows say something about clicks: those that were won, and have some weight."""
    counted = np.ones(len(log), dtype=np.bool_)
    if log.has("won"):
        counted &= log.frame["won"].to_numpy()
    if log.has("weight"):
        counted &= (log.frame["weight"] > 0).to_numpy()
    return counted


def row_weights(log: AuctionLog, rows: NDArray[np.int64]) -> Floats:
    return log.frame["weight"].gather(rows).to_numpy() if log.has("weight") else np.ones(len(rows))


def _validation_period(
    clicked: NDArray[np.bool_], clicks: NDArray[np.int64], others: NDArray[np.int64], *, timed: bool
) -> NDArray[np.bool_]:
    """The latest fifth of the impressions, as a mask over rows in time order."""

    def start(rows: NDArray[np.int64]) -> int:
        count = int(len(rows) * VALIDATION_SHARE)
        return int(rows[-count]) if count else len(clicked)

    later = np.zeros(len(clicked), dtype=np.bool_)
    cut = start(others)
    # Without times, a change in the click rate may be no more than the way that the file was put together.
    tolerance = 3 if timed else 1.25
    if 1 / tolerance <= np.mean(clicks >= cut) / VALIDATION_SHARE <= tolerance:
        later[cut:] = True
    else:
        # The clicks are a handful, or were filed apart from the rest: take the latest fifth of each.
        later[cut:] = ~clicked[cut:]
        later[clicks[clicks >= start(clicks)]] = True
    return later


def _at_most(count: int, rows: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
    return rows if len(rows) <= count else rows[rng.random(len(rows), dtype=np.float32) < count / len(rows)]
