"""How many auctions are still to come, forecast from those that came before."""

from typing import Any

import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.budget.dayparts import ALWAYS
from bidwright.budget.flight import HOUR_S, Flight
from bidwright.budget.traffic_history import TrafficHistory
from bidwright.budget.traffic_level import BUSY_HOUR, brought_within, typical_totals
from bidwright.budget.usual_day import FIRST_GUESS, usual_day
from bidwright.compiled import kernel

_HOURS_REMEMBERED = 14 * 24
_HALF_LIVES = (3, 12)
"""In hours: of an hour's say in what is plausible, and of its weight in the level."""
_PRIOR_AUCTIONS = 10.0
"""History counts as this many auctions against those seen, and so does not move for a stray few."""
_DAYS_OF_HISTORY, _DAYS_OF_GUESS = 2.0, 0.1
"""What the first profile is worth against days of the flight: one from history, or else a guess."""
_PLAUSIBLE, _PLAUSIBLE_BY_GUESS = 1.5, 2.0
"""An hour that is further than this factor from its forecast is a burst or an outage, unless it lasts."""
_LEAST_TRUST, _TRUST_PER_ROUGHNESS = 0.03, 5.0
"""The hours that history's level is worth. The rougher past hours were, the less a new one says."""
_HISTORY_VOTE = 0.9
"""Under an hour's, so that a training log sampled at another rate is outvoted at once."""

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
        self._running = history.running.copy() if history else np.ones(24)
        self._days_watched = np.full(24, _DAYS_OF_HISTORY if history else _DAYS_OF_GUESS)
        self._trust = _LEAST_TRUST + _TRUST_PER_ROUGHNESS * history.roughness if history else 0.0
        self._plausible = _PLAUSIBLE if history else _PLAUSIBLE_BY_GUESS
        self._scale = 1.0
        self._past = np.empty((3, 0))  # Of hours in which traffic ran: time of day, auctions, share watched.
        self._slot = -1
        self.this_hour = np.zeros(1, THIS_HOUR)
        self._now = now = self.this_hour[0]
        now["has_history"] = history is not None
        now["lately_seen"] = now["lately_expected"] = self._trust * self._prior.mean()

    def expected(self, edges: Floats) -> Floats:
        """The auctions to expect between each of these times and the next, from all that has been fed."""
        if self._slot >= 0:
            self._advance_to(edges[0])
        level = float(self._now["level"]) if self._past.size else 1.0
        return np.diff(self.usual(edges)) * level

    def usual(self, times: Floats) -> Floats:
        """The auctions from the flight's start to each of these times, by the daily profile alone."""
        hourly = (self._profile * self._running)[self._hour] * self._weight * np.diff(self._edges) / HOUR_S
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
        self._now["ends"] = ends = min(until, hour_ends)
        edges = self._edges[self._slot : np.searchsorted(self._edges, until) + 1]
        slots = slice(self._slot, self._slot + len(edges) - 1)
        running = self._running[self._hour[slots]]
        running /= np.maximum.accumulate(running)  # Given that it runs now.
        # Money kept for an hour of the last day is lost if traffic has stopped by then. With value growing as
        # the root of spend, such an hour should get money by the square of its chance.
        running[edges[:-1] >= until - 24 * HOUR_S] **= 2
        hourly = self._profile[self._hour[slots]] * self._weight[slots] * running
        self._now["later"] = hourly @ np.diff(edges.clip(ends, until)) / HOUR_S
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
        now, self._slot = self._now, slot
        now["since"], now["seen"], now["one_second"] = since, 0, self._prior.mean() / HOUR_S
        if slot < len(self._hour):
            now["per_second"] = self._profile[self._hour[slot]] * self._weight[slot] / HOUR_S
        now["level"] = level = _ratio(self.this_hour, now["lately_seen"], now["lately_expected"])
        if now["has_history"] and self._past[2].sum() >= 0.5:
            now["lowest"], now["highest"] = level / _PLAUSIBLE, level * _PLAUSIBLE

    def _learn_from_slot(self) -> None:
        """An hour in which traffic had stopped says nothing of how it will run when it is back."""
        now, hour = self._now, self._hour[self._slot]
        watched = self._weight[self._slot] * (self._edges[self._slot + 1] - now["since"]) / HOUR_S
        _, earlier_seen, earlier_watched = self._past.sum(axis=1)
        ran = now["seen"] > 0 or earlier_seen < BUSY_HOUR * max(earlier_watched, 1)
        self._days_watched[hour] += watched
        self._running[hour] += (ran - self._running[hour]) * watched / self._days_watched[hour]
        if ran:
            self._past = np.column_stack(
                [self._past[:, 1 - _HOURS_REMEMBERED :], (hour, now["seen"], watched)]
            )
            self._relearn(self._past[0].astype(np.int64), *self._past[1:])

    def _relearn(self, hour: Integers, seen: Floats, watched: Floats) -> None:
        now, days = self._now, np.bincount(hour, watched, 24).astype(float)
        has_history = bool(now["has_history"])
        if not has_history:
            self._prior = usual_day(np.bincount(hour, seen, 24).astype(float), days)
            now["one_second"] = self._prior.mean() / HOUR_S
        # History goes in front, as one more hour that ran at its own level.
        mean = self._prior.mean()
        with_history = np.append(mean, seen)
        votes = np.append(has_history * (_HISTORY_VOTE + self._trust), watched)
        weights = np.append(self._trust, np.ones(len(seen)))

        by_prior = np.append(mean, self._prior[hour] * watched)
        scale = _ratio(
            self.this_hour, *typical_totals(with_history, by_prior, votes, weights, self._plausible)
        )
        if has_history:  # A burst that comes back every day is let in a little further each time.
            seen = brought_within(seen, self._profile[hour] * watched * scale / self._scale, self._plausible)
        prior_days = _DAYS_OF_HISTORY if has_history else _DAYS_OF_GUESS
        self._profile = (prior_days * scale * self._prior + np.bincount(hour, seen, 24)) / (prior_days + days)
        self._scale = scale

        by_profile = np.append(mean * scale, self._profile[hour] * watched)
        now["lately_seen"], now["lately_expected"] = typical_totals(
            with_history, by_profile, votes, weights, self._plausible, _HALF_LIVES
        )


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
