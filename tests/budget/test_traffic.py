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


@pytest.mark.parametrize("history", [TrafficHistory.of(traffic(3, seed=1), "UTC"), None])
def test_a_burst_in_the_first_minutes_is_forgotten(history):
    usual = traffic(1)
    times = np.sort(np.append(usual, np.linspace(0, 300, len(usual) // 2)))

    after, without = (errors(each, history)[each > 4 * 3600][:-1500] for each in (times, usual))

    assert np.abs(np.log1p(after)).mean() < np.abs(np.log1p(without)).mean() + 0.3


@pytest.mark.parametrize("history", [TrafficHistory.of(traffic(3, seed=1), "UTC"), None])
def test_traffic_that_is_back_after_a_long_silence_is_expected_to_run_as_before(history):
    times = traffic(3)
    times = times[(times < 1.4 * DAY) | (times > 2.3 * DAY)]

    assert np.abs(errors(times, history)[times > 2.45 * DAY][:-1500]).max() < 0.2


def test_a_change_that_lasts_is_believed():
    times = traffic(2)
    times = np.sort(np.append(times, np.repeat(times[times > DAY / 2], 4)))

    after = errors(times, TrafficHistory.of(traffic(3, seed=1), "UTC"))[times > DAY]

    assert np.abs(after[:-1500]).max() < 0.3


def test_less_is_kept_for_hours_in_which_traffic_had_often_stopped():
    past = np.arange(0.0, 4 * DAY)
    past = past[(past // DAY % 2 == 1) | (past % DAY < DAY / 2)]
    flight = Flight.around(4 * DAY, 4 * DAY, "UTC")
    forecast = TrafficForecast(flight, TrafficHistory.of(past, "UTC")._replace(weekday=np.ones(7)))

    [expected] = forecast.expected(np.array([flight.start, flight.end]))
    [paced_for] = forecast.auctions_left(np.array([flight.start]), flight.end)

    assert expected == pytest.approx(43_200 * (1 + 1 / 2), rel=0.03)
    assert paced_for == pytest.approx(43_200 * (1 + 1 / 4), rel=0.03)
