"""The stretch of time that a budget covers."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.errors import InputError

MAX_DAYS = 3660
HOUR_S = 3600
QUARTER_HOUR_S = 900
"""Every time zone is a whole number of these from UTC."""

Moment = str | date | datetime


@dataclass(frozen=True)
class Flight:
    """From `start` up to but not including `end`, both in seconds since 1970."""

    start: float
    end: float
    zone: ZoneInfo

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise InputError(f"The flight runs from {self}, so it is empty. Check --start and --end.")
        if self.end - self.start > MAX_DAYS * 86_400:
            raise InputError(
                f"The flight runs from {self}, more than {MAX_DAYS:,} days. "
                "Look for a wrong time in the log, or give --start and --end."
            )

    @classmethod
    def around(
        cls, first: float, last: float, timezone: str, start: Moment | None = None, end: Moment | None = None
    ) -> Flight:
        """The whole calendar days from the time `first` to the time `last`, unless `start` or `end` is given.

        An `end` that is a date includes that day.
        """
        zone = ZoneInfo(timezone)
        opens = seconds_of(start or datetime.fromtimestamp(first, zone).date(), "--start", zone)
        closes = seconds_of(end or datetime.fromtimestamp(last, zone).date(), "--end", zone, ending=True)
        return cls(opens, closes, zone)

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.zone)

    def midnights(self) -> list[float]:
        """The times at which a new day begins inside the flight. A day may last 23 or 25 hours."""
        first, last = self.local(self.start).date(), self.local(self.end).date()
        days = (first + timedelta(days=day + 1) for day in range((last - first).days))
        return [midnight for day in days if (midnight := _seconds(day, self.zone)) < self.end]

    def hours(self) -> tuple[Floats, Integers]:
        """Cut the flight at each full hour: the edges, and each piece's hour of the week from Monday."""
        return self._hours

    @cached_property
    def _hours(self) -> tuple[Floats, Integers]:
        on_the_hour = self.local(self.start).replace(minute=0, second=0, microsecond=0).timestamp()
        edges = np.concatenate([[self.start], np.arange(on_the_hour + HOUR_S, self.end, HOUR_S), [self.end]])
        return edges, np.array([24 * edge.weekday() + edge.hour for edge in map(self.local, edges[:-1])])

    def moment(self, moment: Moment, option: str) -> float:
        """A time inside the flight, as seconds since 1970. A date means its start."""
        seconds = seconds_of(moment, option, self.zone)
        if not self.start <= seconds < self.end:
            raise InputError(f"{option} {moment} is outside the flight, which runs from {self}.")
        return seconds

    def __str__(self) -> str:
        return f"{self.local(self.start):%Y-%m-%d %H:%M} to {self.local(self.end):%Y-%m-%d %H:%M} {self.zone}"


def seconds_of(moment: Moment, option: str, zone: ZoneInfo, *, ending: bool = False) -> float:
    """Since 1970. A date means its start, or with `ending` its end."""
    parsed = _parse(moment, option)
    if ending and not isinstance(parsed, datetime):
        parsed = min(parsed, date.max - timedelta(days=2)) + timedelta(days=1)
    return _seconds(parsed, zone)


def _parse(moment: Moment, option: str) -> date:
    if not isinstance(moment, str):
        return moment
    for kind in (date, datetime):
        with suppress(ValueError):
            return kind.fromisoformat(moment.strip())
    raise InputError(f"{option} {moment} is not a time. Write it as 2013-06-12 or 2013-06-12T14:30.")


def _seconds(moment: date, zone: ZoneInfo) -> float:
    exact = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return exact.replace(tzinfo=exact.tzinfo or zone).timestamp()
