"""Conversions with delayed feedback (Chapelle 2014).

A click converts sooner or later with probability p(x), after a random delay. So a click that has not
converted when the log ends may yet do so, and is no plain failure.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, logit

from bidwright.arrays import Floats
from bidwright.clicks.delay import Delay
from bidwright.clicks.logistic import Logistic
from bidwright.clicks.sampling import labelled, row_weights
from bidwright.features.encoder import Encoder
from bidwright.features.inputs import Inputs, LogInputs
from bidwright.learning.examples import Examples
from bidwright.logs.log import AuctionLog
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
        return LogInputs(log, self.encoder).map(self._chances, np.arange(start, len(log)))

    def predict_requests(self, requests: Sequence[Mapping[str, Any]]) -> Floats:
        return self._chances(Inputs(self.encoder.encode_requests(requests)))

    def predict_observed(self, log: AuctionLog, rows: NDArray[np.int64]) -> Floats:
        """For clicked `rows`, the probability of a conversion before `log` ends."""
        inputs = LogInputs(log, self.encoder).of(rows)
        if self.delay is None or not _has_delays(log):
            return self._chances(inputs)
        elapsed_s = _seconds_from_click(log, rows, pl.lit(_end(log)))
        return self._chances(inputs) * -np.expm1(self.delay.log_survival(inputs, elapsed_s))

    def _chances(self, inputs: Inputs) -> Floats:
        return expit(self.base_logit + self.chance.scores(inputs))


def fit_conversion_model(
    log: AuctionLog, *, seed: int = 0, previous: ConversionModel | None = None
) -> ConversionModel | None:
    """Fit to the clicks of `log`, from `previous` if given. Returns `previous` if none of them converted."""
    if not (log.has("click") and log.has("conversion")):
        return previous
    rows = np.flatnonzero(log.frame["click"].to_numpy() & labelled(log))
    if len(rows) > _MAX_CLICKS:
        rows = np.random.default_rng(seed).choice(rows, _MAX_CLICKS, replace=False)
    converted = log.frame["conversion"].gather(rows).to_numpy()
    if not converted.any():
        return previous
    waits_s = None
    if _has_delays(log):
        # A conversion of unknown time is taken to have had the longest delay that it could.
        waits_s = _seconds_from_click(log, rows, pl.col("conversion_time").fill_null(_end(log)))
    weights = row_weights(log, rows)
    clicks = _Clicks(converted, weights / weights.mean(), waits_s)
    if previous is None:
        start = _untrained(Encoder.fit(log.take(rows)), clicks)
    else:
        start = msgspec.structs.replace(previous, encoder=previous.encoder.extended(log.take(rows)))
    return _fit(start, LogInputs(log, start.encoder).of(rows), clicks)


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


def _has_delays(log: AuctionLog) -> bool:
    return log.has("time") and log.has("conversion_time") and log.frame["conversion_time"].count() > 0


def _end(log: AuctionLog) -> Any:
    """The latest moment up to which conversions are known to have been recorded."""
    return log.frame.select(pl.max_horizontal("time", "conversion_time").max()).item()


def _seconds_from_click(log: AuctionLog, rows: NDArray[np.int64], until: pl.Expr) -> Floats:
    clicked = pl.coalesce(*filter(log.has, ("click_time", "time")))
    seconds = log.frame[rows].select((until - clicked).dt.total_microseconds() / 1e6).to_series()
    return seconds.clip(0).to_numpy()
