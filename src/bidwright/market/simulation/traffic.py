"""When auctions run."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from bidwright.market.simulation.draws import Floats, Ints, shares

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

# iPinYou's day, smoothed, and without the burst that its own bidder made as budgets renewed at midnight.
_BY_HOUR = np.ravel(
    [
        [4.6, 2.5, 1.4, 1.0, 0.7, 0.7, 1.0, 2.0, 2.9, 3.8, 5.2, 5.5],
        [5.6, 5.9, 5.8, 5.8, 5.8, 5.7, 5.6, 4.9, 4.8, 5.0, 5.8, 5.3],
    ]
)
_BY_WEEKDAY = np.array([1.08, 1.12, 1.05, 1.02, 0.98, 0.88, 0.87])
_DAILY_NOISE = 0.06
_HOURLY_NOISE = 0.10
_STEPS_AN_HOUR = 12


def midnight_ms(day: date) -> int:
    """Milliseconds from 1970 to the start of `day`, in UTC."""
    return (day - date(1970, 1, 1)).days * DAY_MS


def arrivals(rng: np.random.Generator, auctions: int, start: date, days: int, chunk: int) -> Iterator[Ints]:
    """Yield exactly `auctions` rising times, in milliseconds from 1970, `chunk` at a time.

    The times are sorted uniforms, mapped through the share of traffic that has come by each moment. No sort
    is needed: the k-th smallest of n uniforms is Beta(k, n - k + 1), and the gaps below it are exponentials
    scaled to fit.
    """
    arrived = np.concatenate([[0.0], np.cumsum(_traffic_by_step(rng, start, days))])
    moments_ms = np.linspace(0, days * DAY_MS - 1, len(arrived))
    reached = 0.0
    for left in range(auctions, 0, -chunk):
        rows = min(chunk, left)
        span = (1 - reached) * rng.beta(rows, left - rows + 1)
        gaps = np.cumsum(rng.standard_exponential(rows))
        uniforms = reached + span * (gaps / gaps[-1])
        reached = uniforms[-1]
        yield midnight_ms(start) + np.interp(uniforms, arrived, moments_ms).astype(np.int64)


def _traffic_by_step(rng: np.random.Generator, start: date, days: int) -> Floats:
    by_day = _BY_WEEKDAY[(start.weekday() + np.arange(days)) % 7] * rng.lognormal(0, _DAILY_NOISE, days)
    by_hour = np.outer(by_day, _BY_HOUR).ravel() * rng.lognormal(0, _HOURLY_NOISE, days * 24)
    step_middles = (np.arange(days * 24 * _STEPS_AN_HOUR) + 0.5) / _STEPS_AN_HOUR
    return shares(np.interp(step_middles, np.arange(days * 24) + 0.5, by_hour))
