"""How many auctions are still to come, forecast from those that came before."""

from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.budget.dayparts import ALWAYS
from bidwright.budget.flight import Flight
from bidwright.budget.usual_day import FIRST_GUESS, usual_day

_HOUR = 3600.0
_LEVEL_KEPT_PER_HOUR = 0.5 ** (1 / 12)
"""Traffic above or below the daily profile is remembered with a half-life of 12 hours."""
_PRIOR_AUCTIONS = 10.0
"""History counts as this many auctions against those seen, and so does not move for a stray few."""
_DAYS_OF_HISTORY, _DAYS_OF_GUESS = 2.0, 0.1
"""What the first profile is worth against days of the flight: one from history, or else a guess."""
_PLAUSIBLE = 1.5
"""An hour that is further than this factor from its forecast is a burst or an outage, unless it lasts."""


class TrafficHistory(NamedTuple):
    hourly: Floats
    """Mean auctions in each hour of the day."""
    weekday: Floats
    """Each day's traffic as a multiple of the mean, from Monday."""

    @classmethod
    def of(cls, times: Floats, timezone: str, weights: Floats | None = None) -> Self:
        """An hour or weekday that the times do not cover gets the mean of the others."""
        edges, hour = Flight(times.min(), times.max() + 1, ZoneInfo(timezone)).hours()
        auctions = np.bincount(hour[np.searchsorted(edges, times, "right") - 1], weights, 168).reshape(7, 24)
        hours = np.bincount(hour, np.diff(edges) / _HOUR, 168).reshape(7, 24)
        # A sliver of an hour says little, so the rest of it is filled in at the overall rate.
        missing = np.maximum(1 - hours.sum(axis=0), 0)
        hourly = (auctions.sum(axis=0) + missing * auctions.sum() / hours.sum()) / (
            hours.sum(axis=0) + missing
        )
        # One day's excess may be chance, so each weekday also counts half a day of the mean.
        half_day = hourly.sum() / 2
        return cls(hourly, (auctions.sum(axis=1) + half_day) / (hours @ hourly + half_day))


class TrafficForecast:
    """A daily profile, relearned every hour, times the level at which traffic has lately run against it.

    Feed it every auction's time, in order, in batches of any size. Each forecast uses only the auctions up
    to its own, so a replay and a live bidder get the same numbers.
    """

    def __init__(
        self, flight: Flight, history: TrafficHistory | None = None, dayparts: Flags = ALWAYS
    ) -> None:
        self._edges, hour_of_week = flight.hours()
        self._hour = hour_of_week % 24
        self._has_history = history is not None
        self._weight = dayparts[hour_of_week] * (history.weekday[hour_of_week // 24] if history else 1.0)
        self._prior = np.maximum(history.hourly, history.hourly.mean() / 100) if history else FIRST_GUESS
        self._profile = self._prior
        self._counts, self._watched = np.zeros(24), np.zeros(24)
        self._lately_seen, self._lately_watched = 0.0, np.zeros(24)
        self._odd_hours = 0  # In a row: positive for too many auctions, negative for too few.
        self._slot = -1
        self._watching_since = 0.0
        self._in_slot = 0

    def expected(self, edges: Floats) -> Floats:
        """The auctions to expect between each of these times and the next, from all that has been fed."""
        if self._slot >= 0:
            self._advance_to(edges[0])
        level = self._ratio(self._lately_seen, self._lately_expected) if self._lately_seen else 1.0
        return np.diff(np.interp(edges, self._edges, self._running_total())) * level

    def auctions_left(self, times: Floats, until: float) -> Floats:
        """For each of these auctions, how many to expect from it up to the time `until`, itself included."""
        left = np.empty(len(times))
        start = 0
        while start < len(times):
            self._advance_to(times[start])
            stop = int(np.searchsorted(times, self._edges[self._slot + 1]))
            left[start:stop] = self._within_slot(times[start:stop], until)
            start = stop
        return left

    def _within_slot(self, times: Floats, until: float) -> Floats:
        """The rest of this hour goes by the hour so far. Later ones go by what of that is plausible."""
        per_second = self._profile[self._hour[self._slot]] * self._weight[self._slot] / _HOUR
        expected = per_second * (times - self._watching_since)
        seen = np.arange(self._in_slot + 1.0, self._in_slot + len(times) + 1)
        self._in_slot += len(times)
        level = self._ratio(
            self._lately_seen + self._plausible(seen, expected), self._lately_expected + expected
        )
        this_hour = (seen + 10 * _PRIOR_AUCTIONS) / (expected + 10 * _PRIOR_AUCTIONS / level)
        hour_ends = min(until, self._edges[self._slot + 1])
        [later] = np.diff(np.interp([hour_ends, until], self._edges, self._running_total()))
        return np.asarray(1 + this_hour * per_second * np.maximum(hour_ends - times, 0) + level * later)

    @property
    def _lately_expected(self) -> float:
        return float(self._profile @ self._lately_watched)

    def _running_total(self) -> Floats:
        hourly = self._profile[self._hour] * self._weight * np.diff(self._edges) / _HOUR
        return np.cumulative_sum(hourly, include_initial=True)

    def _ratio(self, seen: Floats | float, expected: Floats | float) -> Floats:
        # One more second keeps the first ratio finite. With no history it guesses an auction a second.
        ratio = np.divide(seen, expected + self._prior.mean() / _HOUR)
        evidence = np.maximum(seen, expected)
        return np.asarray(ratio ** (evidence / (evidence + _PRIOR_AUCTIONS)) if self._has_history else ratio)

    def _plausible(self, seen: Floats | float, expected: Floats | float) -> Floats:
        """`seen`, brought within a factor of the forecast that squares with every odd hour in a row."""
        if not self._has_history or self._lately_watched.sum() < 0.5:
            return np.asarray(seen)
        forecast = expected * self._ratio(self._lately_seen, self._lately_expected)
        below, above = (_PLAUSIBLE ** (2 ** np.clip(sign * self._odd_hours, 0, 5)) for sign in (-1, 1))
        noise = 3 * np.sqrt(forecast + 1)
        return np.clip(seen, forecast / below - noise, forecast * above + noise)

    def _advance_to(self, time: float) -> None:
        slot = int(np.searchsorted(self._edges, time, "right")) - 1
        if self._slot < 0:  # The quiet before the first auction may only mean that logging had not begun.
            self._slot, self._watching_since = slot, time
        while self._slot < slot:
            if self._weight[self._slot]:
                self._learn_from_slot()
            self._slot += 1
            self._watching_since, self._in_slot = self._edges[self._slot], 0

    def _learn_from_slot(self) -> None:
        hour = self._hour[self._slot]
        watched = self._weight[self._slot] * (self._edges[self._slot + 1] - self._watching_since) / _HOUR
        seen = float(self._plausible(self._in_slot, self._profile[hour] * watched))
        odd = int(np.sign(self._in_slot - seen))
        self._odd_hours = self._odd_hours + odd if odd * self._odd_hours > 0 else odd
        self._counts[hour] += seen
        self._watched[hour] += watched
        self._lately_seen = _LEVEL_KEPT_PER_HOUR * self._lately_seen + seen
        self._lately_watched *= _LEVEL_KEPT_PER_HOUR
        self._lately_watched[hour] += watched
        if not self._has_history:
            self._prior = usual_day(self._counts, self._watched)
        scale = self._ratio(self._counts.sum(), self._prior @ self._watched)
        prior_days = _DAYS_OF_HISTORY if self._has_history else _DAYS_OF_GUESS
        self._profile = (prior_days * scale * self._prior + self._counts) / (prior_days + self._watched)
