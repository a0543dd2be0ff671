from datetime import UTC, datetime

import numpy as np
import pytest

from bidwright import InputError
from bidwright.budget import Flight


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def test_covers_the_whole_local_days_that_the_log_touches():
    flight = Flight.around(at(2025, 1, 6, 20), at(2025, 1, 7, 1), "Asia/Shanghai")

    assert (flight.start, flight.end) == (at(2025, 1, 6, 16), at(2025, 1, 7, 16))


def test_days_follow_the_clock_change():
    flight = Flight.around(at(2025, 3, 29, 12), at(2025, 3, 31, 12), "Europe/Berlin")

    assert (np.diff([flight.start, *flight.midnights(), flight.end]) / 3600).tolist() == [24, 23, 24]


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        ("2025-01-07", at(2025, 1, 8)),
        ("2025-01-07 09:30", at(2025, 1, 7, 9, 30)),
        ("2025-01-07T09:00+01:00", at(2025, 1, 7, 8)),
    ],
)
def test_an_end_date_includes_its_day_and_an_end_time_is_exact(end, expected):
    assert Flight.around(at(2025, 1, 6), at(2025, 1, 9), "UTC", end=end).end == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"start": "next week"}, "is not a time"),
        ({"start": "2025-02-01"}, "empty"),
        ({"end": "9999-12-31"}, "3,660 days"),
    ],
)
def test_an_impossible_flight_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        Flight.around(at(2025, 1, 6), at(2025, 1, 9), "UTC", **given)
