"""The hours of the week in which a campaign may bid."""

import re
from collections.abc import Sequence

import numpy as np

from bidwright.arrays import Flags
from bidwright.errors import InputError

ALWAYS = np.ones(168, np.bool_)

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FORM = re.compile(
    r"(?P<days>[a-z][a-z,\s-]*?)?\s*(?:(?P<start>\d\d?)(?::00)?\s*-\s*(?P<end>\d\d?)(?::00)?)?"
)


def parse_dayparts(dayparts: Sequence[str]) -> Flags:
    """A flag for each hour of the week, from parts like `mon-fri 9-17`, `sat,sun` or `22-2`.

    Hours are whole, and the last is not included. A part that passes midnight runs into the next day.
    """
    if not dayparts:
        return ALWAYS
    open_hours = np.zeros(168, np.bool_)
    for daypart in dayparts:
        try:
            open_hours[_hours(daypart)] = True
        except ValueError:
            raise InputError(
                f"--daypart {daypart} is not understood. Give days, whole hours or both: mon-fri 9-17, "
                "sat,sun or 22-2."
            ) from None
    return open_hours


def _hours(daypart: str) -> list[int]:
    form = _FORM.fullmatch(daypart.strip().lower().replace("\N{EN DASH}", "-"))
    if not form or not form[0]:
        raise ValueError(daypart)
    start, end = int(form["start"] or 0), int(form["end"] or 24)
    if start > 23 or end > 24 or start == end:
        raise ValueError(daypart)
    days = []
    for span in (form["days"] or "mon-sun").split(","):
        first, *rest = map(_day, span.split("-", 1))
        days += [first + later for later in range((rest[0] - first) % 7 + 1 if rest else 1)]
    return [(24 * day + hour) % 168 for day in days for hour in range(start, end + 24 * (end < start))]


def _day(name: str) -> int:
    [day] = (number for number, full in enumerate(_DAYS) if full.startswith(name.strip()))
    return day
