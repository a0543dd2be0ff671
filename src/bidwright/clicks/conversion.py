"""Conversions with delayed feedback (Chapelle 2014).

A click converts sooner or later with probability p(x), after a delay that is exponential with rate λ(x).
So a click that has not converted after time e may yet do so, and is no plain failure.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit, logit

from bidwright.clicks.logistic import Logistic
from bidwright.clicks.sampling import labelled, row_weights
from bidwright.features.encoder import Encoder
from bidwright.features.inputs import Inputs, LogInputs, take_rows
from bidwright.learning.examples import Examples
from bidwright.learning.linear import Floats
from bidwright.logs.log import AuctionLog
from bidwright.progress import track

_MAX_CLICKS = 100_000
_MAX_ROUNDS = 40
_TOLERANCE = 0.002
_MIN_WAIT_S = 1.0
_POISSON_TRIALS = 1e6
"""A binomial with this many trials is a Poisson, so the logistic solver fits the delay's rate as well."""


class _Clicks(NamedTuple):
    converted: NDArray[np.bool_]
    weights: Floats
    waits_s: Floats | None
    """From each click to its conversion, or else to the end of the log. None if conversions have no times."""


class ConversionModel(msgspec.Struct, frozen=True):
    encoder: Encoder
    chance: Logistic
    base_logit: float
    speed: Logistic | None
    """ln λ less `base_log_rate`, per second. None if the log gave no delays."""
    base_log_rate: float

    def predict(self, log: AuctionLog, *, start: int = 0) -> Floats:
        """For rows `start:`, the probability that a click would convert, however long that takes."""
        return self._map(self._chances, log, np.arange(start, len(log)))

    def predict_requests(self, requests: Sequence[Mapping[str, Any]]) -> Floats:
        return self._chances(Inputs(self.encoder.encode_requests(requests)))

    def predict_observed(self, log: AuctionLog, rows: NDArray[np.int64]) -> Floats:
        """For clicked `rows`, the probability of a conversion before `log` ends."""
        chances = self._map(self._chances, log, rows)
        if self.speed is None or not _has_delays(log):
            return chances
        elapsed_s = _seconds_from_click(log, rows, pl.lit(_end(log)))
        return chances * -np.expm1(-self._map(self._rates, log, rows) * elapsed_s)

    def _chances(self, inputs: Inputs) -> Floats:
        return expit(self.base_logit + self.chance.scores(inputs))

    def _rates(self, inputs: Inputs) -> Floats:
        return np.exp(
            self.base_log_rate + (self.speed.scores(inputs) if self.speed else np.zeros(len(inputs.ids)))
        )

    def _map(self, function: Callable[[Inputs], Floats], log: AuctionLog, rows: NDArray[np.int64]) -> Floats:
        return LogInputs(log, self.encoder).map(function, rows)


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
        start = _untrained(Encoder.fit(take_rows(log, rows)), clicks)
    else:
        start = msgspec.structs.replace(previous, encoder=previous.encoder.extended(take_rows(log, rows)))
    return _fit(start, LogInputs(log, start.encoder).of(rows), clicks)


def _untrained(encoder: Encoder, clicks: _Clicks) -> ConversionModel:
    share = (clicks.weights[clicks.converted].sum() + 0.5) / (len(clicks.weights) + 1)
    blank = Logistic.untrained(encoder)
    if clicks.waits_s is None:
        return ConversionModel(encoder, blank, float(logit(share)), None, 0.0)
    log_rate = -float(np.log(clicks.waits_s[clicks.converted].mean()))
    return ConversionModel(encoder, blank, float(logit(share)), blank, log_rate)


def _fit(start: ConversionModel, inputs: Inputs, clicks: _Clicks) -> ConversionModel:
    """Expectation-maximisation, in which the unknown is whether each waiting click will ever convert."""
    model, encoder, converted = start, start.encoder, clicks.converted.astype(np.float64)
    eventually, offsets = converted, np.full(len(converted), start.base_logit)
    if start.speed is None or clicks.waits_s is None:
        chance = start.chance.fit(encoder, Examples(inputs, converted, clicks.weights, offsets))
        # With no delays to learn from, the earlier ones are kept, and only extended to the new ids.
        unweighted = Examples(inputs, converted, np.zeros(len(converted)), offsets)
        return msgspec.structs.replace(
            start, chance=chance, speed=start.speed and start.speed.fit(encoder, unweighted)
        )

    log_exposures = start.base_log_rate + np.log(clicks.waits_s / _POISSON_TRIALS)
    for _ in track(range(_MAX_ROUNDS), "Training conversions"):
        chance = start.chance.fit(
            encoder, Examples(inputs, eventually, clicks.weights, offsets), model.chance
        )
        trials = Examples(
            inputs, converted / _POISSON_TRIALS, clicks.weights * eventually * _POISSON_TRIALS, log_exposures
        )
        model = msgspec.structs.replace(
            start, chance=chance, speed=start.speed.fit(encoder, trials, model.speed)
        )
        # The odds of converting, times the chance exp(-λe) of a delay longer than the wait so far.
        still = expit(offsets + chance.scores(inputs) - model._rates(inputs) * clicks.waits_s)
        before, eventually = eventually.sum(), np.where(clicks.converted, 1.0, still)
        if abs(eventually.sum() - before) < _TOLERANCE * before:
            break
    return model


def _has_delays(log: AuctionLog) -> bool:
    return log.has("time") and log.has("conversion_time") and log.frame["conversion_time"].count() > 0


def _end(log: AuctionLog) -> Any:
    """The latest moment that the log knows of."""
    times = log.frame.select(pl.col(*filter(log.has, ("time", "click_time", "conversion_time"))).max())
    return times.max_horizontal().item()


def _seconds_from_click(log: AuctionLog, rows: NDArray[np.int64], until: pl.Expr) -> Floats:
    clicked = pl.coalesce(*filter(log.has, ("click_time", "time")))
    seconds = log.frame[rows].select((until - clicked).dt.total_microseconds() / 1e6).to_series()
    return seconds.clip(_MIN_WAIT_S).to_numpy()
