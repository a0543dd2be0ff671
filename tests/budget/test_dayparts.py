import numpy as np
import pytest

from bidwright import InputError
from bidwright.budget.dayparts import parse_dayparts


@pytest.mark.parametrize(
    ("dayparts", "hours"),
    [
        (["tue 9-11"], [33, 34]),
        (["Tuesday 09:00 - 11:00"], [33, 34]),
        (["sun 23-1"], [0, 167]),
        (["sun-mon 5-6", "wed, fri 0-1"], [5, 48, 96, 149]),
        (["sat"], range(120, 144)),
        (["3-4"], range(3, 168, 24)),
    ],
)
def test_hours_of_the_week(dayparts, hours):
    assert np.flatnonzero(parse_dayparts(dayparts)).tolist() == list(hours)


@pytest.mark.parametrize(
    "daypart", ["", "t", "mon 9", "9:30-17", "25-26", "9-9", "weekdays", "mon-", "mon-tue-wed"]
)
def test_a_daypart_that_is_not_clear_is_refused(daypart):
    with pytest.raises(InputError, match="mon-fri 9-17"):
        parse_dayparts([daypart])
