import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.bidding import Briefing, Progress
from bidwright.bidding.catalog import find_strategy
from bidwright.market.market import Market
from bidwright.market.replay import replay
from bidwright.money import cpm_to_nanos, to_nanos
from bidwright.rl import Hybrid, Policy, Rl, strategy, training
from bidwright.rl.environment import MarketEnv
from bidwright.rl.observation import STEP_ENDS, STEPS, observe


def results(log, strategies, **terms):
    return [run.strategies[0] for run in backtest(log, strategies=strategies, **terms).runs]


def test_one_policy_spends_any_budget_well_in_a_market_that_it_never_saw(policy, day):
    for run in backtest(day, strategies=[Rl(policy), "auto"], budget_share=["1/32", "1/8", "1/2"]).runs:
        learned, auto = run.strategies
        assert learned.value > 0.96 * auto.value
        assert 0.98 < learned.budget_used <= 1


def test_a_free_win_does_not_keep_a_low_first_multiplier_from_rising(policy, day):
    log = day.with_columns(price=pl.when(pl.int_range(pl.len()) % 500 == 50).then(0).otherwise("price"))

    assert results(log, Rl(policy), budget_share="1/500")[0].budget_used > 0.9


def test_the_policy_is_what_buys_that(policy, day):
    idle = Policy(np.zeros_like(policy.weights), policy.features, [])

    assert results(day, Rl(idle), budget_share="1/8")[0].share_of_optimum < 0.7


def test_it_carries_on_from_episode_to_episode(policy, day):
    assert results(day, Rl(policy), budget_share="1/8", episode=1000)[0].share_of_optimum > 0.94


def test_hybrid_spends_hourly_budgets_and_is_oaa_with_the_policy(policy, folder, day):
    tomorrow = day.with_columns(pl.col("time") + pl.duration(days=1))
    strategies = [f"hybrid:policy={folder}", f"oaa:rule=rl,policy={folder}", Rl(policy)]

    hybrid, spelled_out, alone = backtest(
        tomorrow, train=day, budget_share="1/8", strategies=strategies
    ).strategies

    assert (hybrid.name, spelled_out.name) == ("hybrid", "oaa+rl")
    assert hybrid.value == spelled_out.value != alone.value
    assert hybrid.share_of_optimum > 0.95
    assert Hybrid(policy).needs_training


def test_another_currency_and_scale_of_value_change_nothing(policy, day):
    rescaled = day.with_columns(pl.col("price") * 1024, value=4096.0)

    (plain,), (other,) = (results(log, Rl(policy), budget_share="1/8") for log in (day, rescaled))

    assert other.impressions == pytest.approx(plain.impressions, rel=0.002)
    assert other.value == pytest.approx(4096 * plain.value, rel=0.002)


def test_hours_of_worthless_auctions_do_not_send_the_multiplier_away(policy, day):
    log = day.with_columns(pctr=pl.when(pl.col("time").dt.hour().is_between(3, 8)).then(0).otherwise("pctr"))

    assert results(log, Rl(policy), budget_share="1/32")[0].share_of_optimum > 0.93


def test_a_cap_on_the_cost_per_click_is_kept_and_used(policy, day):
    (free,) = results(day, Rl(policy), budget_share="1/2")
    cap = free.spend / free.value / 2

    (capped,) = results(day, Rl(policy), budget_share="1/2", max_cpc=cap)

    assert capped.spend / capped.value <= cap
    assert capped.share_of_optimum > 0.85


def test_replay_and_the_environment_take_the_same_decisions(policy, day):
    """Ticks of one auction let the replay stop wherever a step ends."""
    log = day.head(256 * 3)
    env = MarketEnv(log, budget=8, multiplier=30_000)
    observation, _ = env.reset(seed=0)
    expected = []
    for step in range(STEPS):
        observation, *_, info = env.step(policy(observation) if step else [0])
        expected.append(info["multiplier"])

    bidder = Rl(policy).start(Briefing(8, auctions=1))
    bidder.params[0] = 30_000
    # The environment opens its period before the first auction, and a replay only after the first tick.
    observe(Progress(8.0, 8.0, -1, len(log) + 1.0), bidder.params)
    bidder.params[[strategy._SEEN, strategy._BUDGET]] = -1, 8
    market = Market.of(pctr=log["pctr"], price_nanos=cpm_to_nanos(log["price"]))
    multipliers = replay(market, bidder, to_nanos(8)).bid_nanos / 1e6 / market.auctions.value

    starts = np.ceil(len(log) * np.append(0, STEP_ENDS)).astype(int)
    assert multipliers[starts[:30]] == pytest.approx(expected[:30], rel=1e-3)


def test_budgets_and_both_strategies_share_one_training(policy, past, day, monkeypatch):
    courses = []
    monkeypatch.setattr(training, "learn", lambda rows, course: courses.append(course) or policy)

    result = backtest(day, train=past, budget_share=["1/8", "1/2"], strategies=["rl:seed=7", "hybrid:seed=7"])

    assert [course.seed for course in courses] == [7]
    assert [each.name for each in result.strategies] == ["rl", "hybrid"]


def test_the_backtests_seed_reaches_training_unless_the_strategy_has_its_own(policy, past, day, monkeypatch):
    courses = []
    monkeypatch.setattr(training, "learn", lambda rows, course: courses.append(course) or policy)

    backtest(day, train=past, budget_share="1/8", strategies=["rl", "hybrid", "rl:seed=12"], seed=11)

    assert sorted(course.seed for course in courses) == [11, 12]


def test_bidding_with_a_saved_policy_does_not_import_jax(policy, folder):
    code = (
        "import sys, polars as pl; from bidwright.backtest import backtest;"
        "log = pl.DataFrame({'price': [10.0, 20.0], 'pctr': [0.1, 0.2]});"
        "backtest(log, budget=1, strategies=['auto', 'rl:policy=' + sys.argv[1]]);"
        "sys.exit('jax' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", code, folder], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rl:policy=nowhere", "nowhere holds no policy"),
        ("hybrid:iterations=0", "`iterations` is 0: it must be a whole number from 1"),
        ("rl:seed=0.5", "`seed` is 0.5: it must be a whole number"),
        ("rl:steps=3", "Its settings are: policy, iterations, seed"),
    ],
)
def test_bad_settings_are_refused_before_any_work(name, message):
    with pytest.raises(InputError, match=message):
        find_strategy(name)
