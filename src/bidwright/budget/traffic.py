"""How many auctions are still to come, forecast from those that came before."""

from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np

from bidwright.arrays import Flags, Floats
from bidwright.budget.dayparts import ALWAYS
from bidwright.budget.flight import Flight
from bidwright.budget.usual_day import FIRST_GUESS, usual_day
from bidwright.compiled import kernel

_HOUR = 3600.0
_LEVEL_KEPT_PER_HOUR = 0.5 ** (1 / 12)
"""Traffic above or below the daily profile is remembered with a half-life of 12 hours."""
_PRIOR_AUCTIONS = 10.0
"""History counts as this many auctions against those seen, and so does not move for a stray few."""
_DAYS_OF_HISTORY, _DAYS_OF_GUESS = 2.0, 0.1
"""What the first profile is worth against days of the flight: one from history, or else a guess."""
_PLAUSIBLE = 1.5
"""An hour that is further than this factor from its forecast is a burst or an outage, unless it lasts."""

THIS_HOUR = np.dtype(
    [
        ("since", "f8"),  # when watching began
        ("ends", "f8"),  # with the hour, or with the time that is being forecast if that is sooner
        ("seen", "f8"),
        ("per_second", "f8"),  # by the profile
        ("later", "f8"),  # auctions after `ends`, by the profile
        ("lately_seen", "f8"),  # in earlier hours
        ("lately_expected", "f8"),
        ("one_second", "f8"),  # of the mean traffic
        ("has_history", "?"),
        ("level", "f8"),  # the multiple of the profile that was forecast
        ("lowest", "f8"),  # the plausible multiples; 0 if any is
        ("highest", "f8"),
    ],
    align=True,
)
"""All that a forecast needs within one hour, so that compiled code can make one at each auction."""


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
        self._weight = dayparts[hour_of_week] * (history.weekday[hour_of_week // 24] if history else 1.0)
        self._prior = np.maximum(history.hourly, history.hourly.mean() / 100) if history else FIRST_GUESS
        self._profile = self._prior
        self._counts, self._watched = np.zeros(24), np.zeros(24)
        self._lately_watched = np.zeros(24)
        self._odd_hours = 0  # In a row: positive for too many auctions, negative for too few.
        self._slot = -1
        self.this_hour = np.zeros(1, THIS_HOUR)
        self._now = self.this_hour.view(np.recarray)[0]
        self._now.has_history = history is not None

    def expected(self, edges: Floats) -> Floats:
        """The auctions to expect between each of these times and the next, from all that has been fed."""
        if self._slot >= 0:
            self._advance_to(edges[0])
        level = float(self._now.level) if self._now.lately_seen else 1.0
        return np.diff(self.usual(edges)) * level

    def usual(self, times: Floats) -> Floats:
        """The auctions from the flight's start to each of these times, by the daily profile alone."""
        hourly = self._profile[self._hour] * self._weight * np.diff(self._edges) / _HOUR
        return np.asarray(np.interp(times, self._edges, np.cumulative_sum(hourly, include_initial=True)))

    def auctions_left(self, times: Floats, until: float) -> Floats:
        """For each of these auctions, how many to expect from it up to the time `until`, itself included."""
        left = np.empty(len(times))
        start = 0
        while start < len(times):
            stop = int(np.searchsorted(times, self.look_ahead(times[start], until)))
            _count_auctions(self.this_hour, times[start:stop].copy(), left[start:stop])
            start = stop
        return left

    def look_ahead(self, time: float, until: float) -> float:
        """Ready `this_hour` for `count_auction`, and return the time at which this must be done again."""
        self._advance_to(time)
        hour_ends = float(self._edges[self._slot + 1])
        self._now.ends = ends = min(until, hour_ends)
        [self._now.later] = np.diff(self.usual(np.array([ends, until])))
        return hour_ends

    def _advance_to(self, time: float) -> None:
        slot = int(np.searchsorted(self._edges, time, "right")) - 1
        if self._slot < 0:  # The quiet before the first auction may only mean that logging had not begun.
            self._open_slot(slot, time)
        while self._slot < slot:
            if self._weight[self._slot]:
                self._learn_from_slot()
            self._open_slot(self._slot + 1, self._edges[self._slot + 1])

    def _open_slot(self, slot: int, since: float) -> None:
        """What is plausible widens with every odd hour in a row, squaring each time."""
        now, self._slot = self._now, slot
        now.since, now.seen, now.one_second = since, 0, self._prior.mean() / _HOUR
        now.lately_expected = self._profile @ self._lately_watched
        if slot < len(self._hour):
            now.per_second = self._profile[self._hour[slot]] * self._weight[slot] / _HOUR
        now.level = _ratio(self.this_hour, float(now.lately_seen), float(now.lately_expected))
        now.lowest = now.highest = 0
        if now.has_history and self._lately_watched.sum() >= 0.5:
            below, above = (_PLAUSIBLE ** (2 ** min(max(sign * self._odd_hours, 0), 5)) for sign in (-1, 1))
            now.lowest, now.highest = now.level / below, now.level * above

    def _learn_from_slot(self) -> None:
        now, hour = self._now, self._hour[self._slot]
        watched = self._weight[self._slot] * (self._edges[self._slot + 1] - now.since) / _HOUR
        seen = _plausible(self.this_hour, float(self._profile[hour] * watched))
        odd = int(np.sign(now.seen - seen))
        self._odd_hours = self._odd_hours + odd if odd * self._odd_hours > 0 else odd
        self._counts[hour] += seen
        self._watched[hour] += watched
        now.lately_seen = _LEVEL_KEPT_PER_HOUR * now.lately_seen + seen
        self._lately_watched *= _LEVEL_KEPT_PER_HOUR
        self._lately_watched[hour] += watched
        if not now.has_history:
            self._prior = usual_day(self._counts, self._watched)
            now.one_second = self._prior.mean() / _HOUR
        scale = _ratio(self.this_hour, float(self._counts.sum()), float(self._prior @ self._watched))
        prior_days = _DAYS_OF_HISTORY if now.has_history else _DAYS_OF_GUESS
        self._profile = (prior_days * scale * self._prior + self._counts) / (prior_days + self._watched)


@kernel
def count_auction(this_hour: Any, time: float) -> float:
    """Count an auction, and forecast those left, itself included.

    The rest of this hour goes by the hour so far. Later ones go by what of that is plausible.
    """
    now = this_hour[0]
    now.seen += 1
    expected = now.per_second * (time - now.since)
    level = _ratio(
        this_hour, now.lately_seen + _plausible(this_hour, expected), now.lately_expected + expected
    )
    level_now = (now.seen + 10 * _PRIOR_AUCTIONS) / (expected + 10 * _PRIOR_AUCTIONS / level)
    return float(1 + level_now * now.per_second * max(now.ends - time, 0.0) + level * now.later)


@kernel
def _count_auctions(this_hour: Any, times: Floats, left: Floats) -> None:
    for number, time in enumerate(times):
        left[number] = count_auction(this_hour, time)


@kernel
def _ratio(this_hour: Any, seen: float, expected: float) -> float:
    # One more second keeps the first ratio finite. With no history it guesses an auction a second.
    ratio, evidence = seen / (expected + this_hour[0].one_second), max(seen, expected)
    return float(ratio ** (evidence / (evidence + _PRIOR_AUCTIONS)) if this_hour[0].has_history else ratio)


@kernel
def _plausible(this_hour: Any, expected: float) -> float:
    """The auctions seen in this hour, brought within reach of the forecast."""
    now = this_hour[0]
    if now.highest == 0:
        return float(now.seen)
    noise = 3 * np.sqrt(expected * now.level + 1)
    return float(min(max(now.seen, expected * now.lowest - noise), expected * now.highest + noise))
