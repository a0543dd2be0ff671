"""What time it is for a bidder. No request can set it."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from bidwright.errors import InputError

MAX_SPEED = 3600


class Clock:
    """The machine's. Subclass it to run a bidder at other times."""

    speed = 1.0
    """Seconds that pass in each real one."""

    def now(self) -> float:
        """Seconds since 1970, to the microsecond that a log keeps."""
        return time.time_ns() // 1000 / 1e6

    def start(self) -> None:
        """Called at each batch of requests."""


class RehearsalClock(Clock):
    """Waits at today's midnight for the first request, and then runs fast."""

    def __init__(self, speed: float, timezone: str) -> None:
        if not 1 <= speed <= MAX_SPEED:
            raise InputError(
                f"--rehearse takes a speed from 1 to {MAX_SPEED:,}. At 480, a day lasts 3 minutes."
            )
        self.speed = speed
        self._midnight = datetime.now(ZoneInfo(timezone)).replace(hour=0, minute=0, second=0, microsecond=0)
        self._started: float | None = None

    def now(self) -> float:
        elapsed = 0.0 if self._started is None else time.monotonic() - self._started
        return round(self._midnight.timestamp() + self.speed * elapsed, 6)

    def start(self) -> None:
        self._started = self._started or time.monotonic()
