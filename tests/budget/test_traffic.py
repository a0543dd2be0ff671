import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bidwright.budget import Flight, TrafficForecast, TrafficHistory

DAY = 86_400


def traffic(days, per_day=24_000, seed=0):
    """Times with nine times as much traffic at noon as at midnight."""
    rng = np.random.default_rng(seed)
    times = np.sort(rng.uniform(0, days * DAY, round(1.8 * days * per_day)))
    return times[rng.uniform(0, 1.8, len(times)) < 1 - 0.8 * np.cos(times / DAY * 2 * np.pi)]


def errors(times, history=None):
    flight = Flight.around(times[0], times[-1], "UTC")
    return (
        TrafficForecast(flight, history).auctions_left(times, flight.end) / np.arange(len(times), 0, -1) - 1
    )


@pytest.mark.parametrize("scale", [1, 0.01, 3])
def test_history_gives_the_shape_of_the_day_even_at_another_scale(scale):
    history = TrafficHistory.of(past := traffic(3, seed=1), "UTC", np.full(len(past), scale))

    assert np.abs(errors(traffic(1), history)[1500:-1500]).max() < 0.1


def test_without_history_the_first_day_teaches_the_shape():
    times = traffic(4)

    assert np.abs(errors(times)[times > DAY][:-1500]).max() < 0.1


def test_a_log_that_starts_late_is_not_taken_for_a_quiet_one():
    times = np.linspace(0.6 * DAY, DAY - 1, 20_000)

    assert np.abs(errors(times)[100:-100]).max() < 0.25


@given(cut=st.integers(1, 599), history=st.booleans())
def test_forecasts_depend_neither_on_later_auctions_nor_on_batching(cut, history):
    times = traffic(2, per_day=400)[:600]
    flight = Flight.around(0, DAY, "Asia/Kolkata", end="1970-01-04")
    whole, parts = (
        TrafficForecast(flight, TrafficHistory(np.arange(1.0, 25), np.ones(7)) if history else None)
        for _ in range(2)
    )

    in_parts = [parts.auctions_left(part, flight.end) for part in (times[:cut], times[cut:])]

    assert np.concatenate(in_parts) == pytest.approx(whole.auctions_left(times, flight.end), rel=1e-12)


def test_without_history_the_first_morning_beats_a_flat_forecast_on_average_over_time_zones():
    misses = []
    for hours_ahead in range(0, 24, 2):
        times = np.sort((traffic(1) + hours_ahead * 3600) % DAY)
        morning = (times > DAY / 24) & (times < DAY / 2)
        if_flat = np.arange(len(times)) / times * (DAY - times) / np.arange(len(times), 0, -1)
        misses.append([np.abs(np.log(ratio[morning])).mean() for ratio in (errors(times) + 1, if_flat)])

    forecast, flat = np.mean(misses, axis=0)
    assert forecast < 0.8 * flat


@pytest.mark.parametrize("times_usual", [0, 10])
def test_one_odd_hour_does_not_move_the_forecast_for_the_rest_of_the_day(times_usual):
    usual = traffic(1)
    odd = (usual >= 9 * 3600) & (usual < 10 * 3600)
    times = np.sort(np.append(usual[~odd], np.repeat(usual[odd], times_usual)))

    after = errors(times, TrafficHistory.of(traffic(3, seed=1), "UTC"))[times > 10 * 3600]

    assert np.abs(after[:-1500]).max() < 0.2


def test_history_knows_a_quiet_weekday():
    weeks = traffic(21, per_day=3000)
    thursday = weeks // DAY % 7 == 0
    history = TrafficHistory.of(weeks[~thursday | (np.arange(len(weeks)) % 4 == 0)], "UTC")
    flight = Flight.around(0, DAY, "UTC")

    quiet, busy = TrafficForecast(flight, history).expected(np.array([0, DAY, 2 * DAY]))

    assert quiet < 0.45 * busy
