"""How many auctions are still to come, forecast from those that came before."""

from zoneinfo import ZoneInfo

import numpy as np

from bidwright.bidding.bidder import Floats, Integers
from bidwright.budget.flight import Flight
from bidwright.budget.usual_day import FIRST_GUESS, usual_day

_HOUR = 3600.0
_LEVEL_KEPT_PER_HOUR = 0.5 ** (1 / 12)
"""Traffic above or below the daily profile is remembered with a half-life of 12 hours."""
_PRIOR_AUCTIONS = 10.0
"""History counts as this many auctions against those seen, and so does not move for a stray few."""
_DAYS_OF_HISTORY, _DAYS_OF_GUESS = 2.0, 0.1
"""What the first profile is worth against days of the flight: one from history, or else a guess."""


def hourly_traffic(times: Floats, timezone: str, weights: Floats | None = None) -> Floats:
    """Mean auctions in each hour of the day. An hour that the times do not cover gets the others' mean."""
    edges, hour = _hours(times.min(), times.max() + 1, ZoneInfo(timezone))
    auctions = np.bincount(hour[np.searchsorted(edges, times, "right") - 1], weights, 24)
    hours = np.bincount(hour, np.diff(edges) / _HOUR, 24)
    overall = auctions.sum() / hours.sum()
    # A sliver of an hour says little, so the rest of it is filled in at the overall rate.
    missing = np.maximum(1 - hours, 0)
    return np.asarray((auctions + overall * missing) / (hours + missing))


class TrafficForecast:
    """A daily profile, relearned every hour, times the level at which traffic has lately run against it.

    Feed it every auction's time, in order, in batches of any size. Each forecast uses only the auctions up
    to its own, so a replay and a live bidder get the same numbers.
    """

    def __init__(self, flight: Flight, history: Floats | None = None) -> None:
        """`history` is the `hourly_traffic` of an earlier log."""
        self._edges, self._hour = _hours(flight.start, flight.end, flight.zone)
        self._has_history = history is not None
        self._prior = FIRST_GUESS if history is None else np.maximum(history, history.mean() / 100)
        self._profile = self._prior
        self._counts, self._hours_watched = np.zeros(24), np.zeros(24)
        self._slot = -1
        self._watching_since = 0.0
        self._in_slot = 0
        self._lately_seen, self._lately_watched = 0.0, np.zeros(24)

    def expected(self, until: float) -> float:
        """The auctions that the profile expects between the flight's start and `until`."""
        return self._expected_between(self._edges[0], until)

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
        so_far = self._profile[self._hour[self._slot]] * (times - self._watching_since) / _HOUR
        seen = self._lately_seen + self._in_slot + np.arange(1, len(times) + 1, dtype=np.float64)
        self._in_slot += len(times)
        level = self._ratio(seen, self._profile @ self._lately_watched + so_far)
        to_come: Floats = np.maximum(self._expected_between(self._watching_since, until) - so_far, 0)
        return 1 + level * to_come

    def _ratio(self, seen: Floats | float, expected: Floats | float) -> Floats:
        # One more second keeps the first ratio finite. With no history it guesses an auction a second.
        ratio = np.divide(seen, expected + self._prior.mean() / _HOUR)
        evidence = np.maximum(seen, expected)
        trust = evidence / (evidence + _PRIOR_AUCTIONS) if self._has_history else 1
        return np.asarray(ratio**trust)

    def _expected_between(self, start: float, end: float) -> float:
        return float(self._profile[self._hour] @ np.diff(np.clip(self._edges, start, end))) / _HOUR

    def _advance_to(self, time: float) -> None:
        slot = int(np.searchsorted(self._edges, time, "right")) - 1
        if self._slot < 0:  # The quiet before the first auction may only mean that logging had not begun.
            self._slot, self._watching_since = slot, time
        while self._slot < slot:
            self._close_slot()

    def _close_slot(self) -> None:
        hour = self._hour[self._slot]
        hours = (self._edges[self._slot + 1] - self._watching_since) / _HOUR
        self._counts[hour] += self._in_slot
        self._hours_watched[hour] += hours
        self._lately_seen = _LEVEL_KEPT_PER_HOUR * self._lately_seen + self._in_slot
        self._lately_watched *= _LEVEL_KEPT_PER_HOUR
        self._lately_watched[hour] += hours
        if not self._has_history:
            self._prior = usual_day(self._counts, self._hours_watched)
        scale = self._ratio(self._counts.sum(), self._prior @ self._hours_watched)
        prior_days = _DAYS_OF_HISTORY if self._has_history else _DAYS_OF_GUESS
        self._profile = (prior_days * scale * self._prior + self._counts) / (prior_days + self._hours_watched)
        self._slot += 1
        self._watching_since, self._in_slot = self._edges[self._slot], 0


def _hours(start: float, end: float, zone: ZoneInfo) -> tuple[Floats, Integers]:
    """Cut a stretch of time at each hour of the local clock: the edges, and each piece's hour of the day."""
    flight = Flight(start, end, zone)
    on_the_hour = flight.local(start).replace(minute=0, second=0, microsecond=0).timestamp()
    edges = np.concatenate([[start], np.arange(on_the_hour + _HOUR, end, _HOUR), [end]])
    return edges, np.array([flight.local(edge).hour for edge in edges[:-1]])
