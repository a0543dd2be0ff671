"""Conversions with delayed feedback (Chapelle 2014).

A click converts sooner or later with probability p(x), after a random delay. So a click that has not
converted when the log ends may yet do so, and is no plain failure.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, logit

from bidwright.arrays import Floats
from bidwright.clicks.delay import Delay
from bidwright.clicks.logistic import Logistic
from bidwright.clicks.sampling import is_labelled, row_weights
from bidwright.features.encoder import Encoder
from bidwright.features.inputs import Inputs, LogInputs
from bidwright.learning.examples import Examples
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import AnyLog, Matches, sharded
from bidwright.parallel import Cluster, called
from bidwright.progress import track

_MAX_CLICKS = 100_000
_MAX_ROUNDS = 60
_TOLERANCE = 0.0005


class _Clicks(NamedTuple):
    converted: NDArray[np.bool_]
    weights: Floats
    waits_s: Floats | None
    """From each click to its conversion, or else to the end of the log. None if conversions have no times."""


class ConversionModel(msgspec.Struct, frozen=True):
    encoder: Encoder
    chance: Logistic
    base_logit: float
    delay: Delay | None
    """None if the log gave no delays."""

    def predict(self, log: AuctionLog, *, start: int = 0) -> Floats:
        """For rows `start:`, the probability that a click would convert, however long that takes."""
        return LogInputs(log, self.encoder).map(self.chances, np.arange(start, len(log)))

    def predict_requests(self, requests: Sequence[Mapping[str, Any]]) -> Floats:
        return self.chances(Inputs(self.encoder.encode_requests(requests)))

    def predict_observed(self, clicks: AuctionLog, end: datetime | None) -> Floats:
        """For clicked rows, the probability of a conversion by `end`, which is from `recorded_until`."""
        inputs = LogInputs(clicks, self.encoder).of(np.arange(len(clicks)))
        if self.delay is None or end is None:
            return self.chances(inputs)
        elapsed_s = _seconds_from_click(clicks, pl.lit(end))
        return self.chances(inputs) * -np.expm1(self.delay.log_survival(inputs, elapsed_s))

    def chances(self, inputs: Inputs) -> Floats:
        return expit(self.base_logit + self.chance.scores(inputs))


def fit_conversion_model(
    log: AnyLog, *, seed: int = 0, previous: ConversionModel | None = None, cluster: Cluster | None = None
) -> ConversionModel | None:
    """Fit to the clicks of `log`, from `previous` if given. Returns `previous` if none of them converted."""
    if not (log.has("click") and log.has("conversion")):
        return previous
    log = sharded(log)
    clicked = Matches(log, pl.col("click") & is_labelled(log))
    if len(clicked) > _MAX_CLICKS:
        ranks = np.random.default_rng(seed).choice(len(clicked), _MAX_CLICKS, replace=False)
    else:
        ranks = np.arange(len(clicked))
    sample, rows = log.take(clicked.at(ranks)), np.arange(len(ranks))
    converted = sample.frame["conversion"].to_numpy()
    if not converted.any():
        return previous
    waits_s = None
    if end := recorded_until(log):
        # A conversion of unknown time is taken to have had the longest delay that it could.
        waits_s = _seconds_from_click(sample, pl.col("conversion_time").fill_null(end))
    weights = row_weights(sample, rows)
    clicks = _Clicks(converted, weights / weights.mean(), waits_s)
    if previous is None:
        start = _untrained(Encoder.fit(sample), clicks)
    else:
        start = msgspec.structs.replace(previous, encoder=previous.encoder.extended(sample))
    return called(cluster, _fit, start, LogInputs(sample, start.encoder).of(rows), clicks)


def _untrained(encoder: Encoder, clicks: _Clicks) -> ConversionModel:
    share = (clicks.weights[clicks.converted].sum() + 0.5) / (len(clicks.weights) + 1)
    delay = None if clicks.waits_s is None else Delay.untrained(encoder, clicks.waits_s[clicks.converted])
    return ConversionModel(encoder, Logistic.untrained(encoder), float(logit(share)), delay)


def _fit(start: ConversionModel, inputs: Inputs, clicks: _Clicks) -> ConversionModel:
    """Expectation-maximisation, in which the unknown is whether each waiting click will ever convert."""
    eventually, offsets = clicks.converted.astype(np.float64), np.full(len(clicks.weights), start.base_logit)
    examples = Examples(inputs, eventually, clicks.weights, offsets)
    chance, delay = start.chance.fit(start.encoder, examples), start.delay
    if start.delay is None or clicks.waits_s is None:
        # Delays that this log cannot update are dropped, since they do not cover its new ids.
        return ConversionModel(start.encoder, chance, start.base_logit, None)

    for _ in track(range(_MAX_ROUNDS), "Training conversions"):
        delay = start.delay.fit(start.encoder, examples, clicks.converted, clicks.waits_s, guess=delay)
        # Bayes' rule: the odds of converting, times the chance of a delay longer than the wait so far.
        waiting = expit(offsets + chance.scores(inputs) + delay.log_survival(inputs, clicks.waits_s))
        before, examples = examples, examples._replace(labels=np.where(clicks.converted, 1.0, waiting))
        chance = start.chance.fit(start.encoder, examples, chance)
        if abs(examples.labels.sum() / before.labels.sum() - 1) < _TOLERANCE:
            break
    return ConversionModel(start.encoder, chance, start.base_logit, delay)


def recorded_until(log: AnyLog) -> datetime | None:
    """The latest moment up to which conversions are known to have been recorded. None if none is timed."""
    if not (log.has("time") and log.has("conversion_time")):
        return None
    latest = sharded(log).summary(auction=pl.col("time").max(), conversion=pl.col("conversion_time").max())
    auction, conversion = latest.max().row(0)
    return None if conversion is None else max(auction, conversion)


def _seconds_from_click(clicks: AuctionLog, until: pl.Expr) -> Floats:
    clicked = pl.coalesce(*filter(clicks.has, ("click_time", "time")))
    seconds = clicks.frame.select((until - clicked).dt.total_microseconds() / 1e6).to_series()
    return seconds.clip(0).to_numpy()
