"""Real auctions over a real traffic curve, on days when something goes wrong."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from bidwright.backtest import backtest
from bidwright.bidding.catalog import ALLOCATORS, USUAL_STRATEGIES
from bidwright.logs import read_log
from bidwright.market.stress import STRESSES, lay_over

MONDAY = datetime(2025, 1, 6, tzinfo=UTC)
STRATEGIES = [*USUAL_STRATEGIES, "pid", "lyapunov", *ALLOCATORS, "ua:rule=fixed,bid=1e6"]


@pytest.fixture(scope="module")
def history_and_day(data):
    auctions = read_log(data / "scored/1458.train.txt").frame.select("price", "pctr", "click")[-60_000:]
    traffic = pl.read_csv(data / "traffic/avito-hour-of-week.csv")["traffic_share"][:72].to_numpy()
    log = lay_over(auctions, traffic, MONDAY, 3600)
    return log.filter(pl.col("time").dt.day() < 8), log.filter(pl.col("time").dt.day() == 8)


@pytest.mark.parametrize("name", STRESSES)
def test_no_strategy_overspends_and_auto_still_buys_well(history_and_day, name):
    (history, day), stress = history_and_day, STRESSES[name]
    budget = round(day["price"].mean() / 1000 * (stress.impressions or len(day) / 8), 6)

    result = backtest(
        stress.change(day),
        train=history,
        budget=budget,
        strategies=STRATEGIES,
        notice_delay=stress.notice_delay,
    )

    assert max(strategy.spend for strategy in result.strategies) <= budget
    assert result["auto"].share_of_optimum > (0.6 if stress.impressions else 0.95)


def test_auctions_follow_the_curve_and_each_stress_changes_what_it_says():
    day = lay_over(pl.DataFrame({"price": np.ones(24_000)}), np.repeat([1.0, 3.0], 12), MONDAY, 3600)
    at_two = day.filter(pl.col("time").dt.hour() == 14).height

    changed = {name: stress.change(day) for name, stress in STRESSES.items()}

    assert at_two == pytest.approx(1500, rel=0.1)
    assert len(changed["a tenfold burst"]) == len(day) + 9 * at_two
    assert len(changed["an hour's outage"]) == len(day) - at_two
    assert len(changed["half the traffic"]) == 12_000
    assert changed["prices double at noon"]["price"].mean() == pytest.approx(1.75, abs=0.01)
