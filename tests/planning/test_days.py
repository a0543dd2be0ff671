from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from bidwright.backtest import backtest
from bidwright.budget import Flight, Terms, TrafficForecast, TrafficHistory
from bidwright.budget.day_plans import Totals
from bidwright.budget.dayparts import parse_dayparts
from bidwright.budget.schedule import Schedule
from bidwright.errors import InputError
from bidwright.money import to_nanos
from bidwright.planning.days import planner_for_hours
from tests.planning.made_up import history

MONDAY = datetime(2025, 1, 6, tzinfo=UTC)
LIKES_EVENINGS = history(np.full((3, 24), 10.0), value=np.where(np.arange(24) >= 18, 20.0, 10.0))


@pytest.fixture(scope="module")
def days():
    """Five days whose evenings are worth three times as much."""
    rng = np.random.default_rng(0)
    times = pl.datetime_range(MONDAY, MONDAY + timedelta(days=5), "15s", closed="left", eager=True)
    pctr = rng.lognormal(-6, 0.5, len(times)) * np.where(times.dt.hour() >= 18, 3, 1)
    return pl.DataFrame({"time": times, "price": rng.uniform(20, 80, len(times)), "pctr": pctr})


def allowances(terms, first=MONDAY, days=1, timezone="UTC", resume_at=None):
    """What each hour is allowed, in currency, if all before it spent theirs."""
    flight = Flight.around(first.timestamp(), first.timestamp() + 86_400 * (days - 1), timezone)
    traffic = TrafficForecast(flight, TrafficHistory(np.full(24, 100.0), np.ones(7)), terms.dayparts)
    schedule, spent, allowed = Schedule(flight, terms, traffic, None), 0, []
    start = 0 if resume_at is None else schedule.resume(resume_at.timestamp(), 0)
    for stretch in range(start, len(schedule.edges) - 1):
        allowed.append(schedule.open(stretch, Totals(spent, spent / 1e9, 100 * stretch)).budget)
        spent += allowed[-1]
    return np.array(allowed) / 1e9


def test_a_backtest_moves_a_value_blind_bidders_money_to_the_best_hours(days):
    def value(planner):
        return backtest(days, daily_budget=40, strategies=["fixed:bid=100"], planner=planner)["fixed"].value

    assert value("bayes:bidder=value-blind") > 1.4 * value("traffic") > 1.4 * 1.3 * value(None)


@pytest.mark.parametrize("planner", ["bayes", "bayes:follow=reference"])
@pytest.mark.parametrize("budget", [{"daily_budget": 40}, {"budget": 200}], ids=["daily", "total"])
def test_it_does_no_harm_on_top_of_auto(days, planner, budget):
    planned, free = (
        backtest(days, strategies=["auto"], planner=each, **budget)["auto"] for each in (planner, None)
    )

    assert planned.value > 0.995 * free.value
    assert 198 < planned.spend <= 200


def test_a_reference_is_followed_at_less_cost_than_a_cap(days):
    capped, guided = (
        backtest(days, daily_budget=40, strategies=["auto"], planner=f"equal:follow={how}")["auto"]
        for how in ("cap", "reference")
    )

    assert capped.value < guided.value
    assert guided.spend == pytest.approx(200, rel=0.01)


def test_earlier_rounds_plan_the_very_first_day():
    allowed = allowances(Terms(daily=to_nanos(240), planner=planner_for_hours("bayes", LIKES_EVENINGS)))

    assert allowed.sum() == pytest.approx(240)
    assert allowed[18:].min() > 2 * allowed[:18].max()


def test_with_one_budget_for_the_flight_each_day_keeps_its_share():
    allowed = allowances(
        Terms(total=to_nanos(720), planner=planner_for_hours("bayes", LIKES_EVENINGS)), days=3
    )

    assert allowed.reshape(3, 24).sum(axis=1) == pytest.approx([240] * 3)


def test_a_bidder_that_starts_in_mid_flight_follows_the_rest_of_the_days_plan():
    terms = Terms(daily=to_nanos(240), planner=planner_for_hours("bayes", LIKES_EVENINGS))

    rest = allowances(terms, days=2, resume_at=MONDAY + timedelta(hours=36.5))

    assert rest.sum() == pytest.approx(240)
    assert len(rest) == 12
    assert rest[6:].min() > 2 * rest[:6].max() > 0


def test_closed_hours_get_nothing_and_a_long_day_gets_one_budget():
    terms = Terms(
        daily=to_nanos(240),
        dayparts=parse_dayparts(["1-5"]),
        planner=planner_for_hours("equal", LIKES_EVENINGS),
    )

    allowed = allowances(terms, datetime(2025, 10, 26, 12, tzinfo=UTC), timezone="Europe/Berlin")

    assert allowed == pytest.approx([0] + [48] * 5 + [0] * 19)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"planner": "best"}, "no planner `best`. Choose from bayes"),
        ({"planner": "bayes:speed=2"}, "KEY=VALUE for bidder, follow, and not `speed=2`"),
        ({"planner": "bayes:follow=loosely"}, "`follow` must be one of cap, reference"),
        ({"planner": "abplanner"}, "needs a policy.*train-planner"),
        ({"planner": "bayes", "pacing": "even"}, "planner and even pacing"),
        ({"planner": "bayes", "earlier": history(np.ones((1, 6)))}, "has 6 stages. Give it 24"),
    ],
)
def test_terms_that_could_not_be_planned_are_refused_at_once(terms, words):
    name, earlier, pacing = terms["planner"], terms.get("earlier"), terms.get("pacing", "value")
    with pytest.raises(InputError, match=words):
        Terms(daily=to_nanos(1), planner=planner_for_hours(name, earlier), pacing=pacing)
