import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright import InputError
from bidwright.bidding import Briefing, Linear
from bidwright.budget.outlook import PastRows
from bidwright.cli import app
from bidwright.learning import saving
from bidwright.market.market import Market
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.replay import replay
from bidwright.money import cpm_to_nanos
from bidwright.rl import Policy, train_policy
from bidwright.rl.hindsight import Grades, best_value
from bidwright.rl.observation import STEPS
from bidwright.rl.practice import Practice
from bidwright.rl.replays import Periods, Replays


def market_of(log):
    return Market.of(pctr=log["pctr"], price_nanos=cpm_to_nanos(log["price"]))


def test_training_improves_the_policy(policy):
    assert policy.learning_curve[0] < 0.8
    assert np.mean(policy.learning_curve[-5:]) > 0.9


def test_overlapping_replays_each_match_a_replay_of_their_own(past):
    periods = Periods(
        np.array([0, 300, 300]), np.array([1000, 2000, 7]), 10 ** np.array([9, 11, 8]), np.ones(3)
    )
    multipliers = np.array([9e4, 4e4, 2e5])
    replays = Replays(market_of(past), 3)
    replays.open(periods, multipliers)
    for _ in range(STEPS):
        replays.step(np.zeros(3))

    for start, length, budget, k, account in zip(*periods[:3], multipliers, replays.accounts, strict=True):
        market = market_of(past.slice(start, length))
        won = replay(market, Linear(b0=k, mean_value=1).start(Briefing(1)), budget).won
        assert account["spent"] == market.price_nanos[won].sum() > 0
        assert account["value"] == pytest.approx(market.auctions.value[won].sum())


@pytest.mark.parametrize("budget", [10**9, 10**10, 10**13])
def test_graded_hindsight_is_just_under_the_exact_optimum(past, budget):
    ahead = Grades.of(market_of(past)).ahead(np.array([[0, 1000, 4000]]))

    exact = hindsight_optimum(market_of(past.slice(1000, 3000)), budget).value

    assert 0.995 < best_value(ahead[1], np.array([budget]))[0] / exact < 1 + 1e-9


def test_practice_copes_with_free_worthless_and_unpriced_auctions(past):
    price, pctr = past["price"].to_numpy().copy(), past["pctr"].to_numpy().copy()
    price[::7], price[1::5], pctr[1000:3500] = 0, np.inf, 0
    practice, rng = Practice(PastRows(pctr, pctr, price, None, None), 64), np.random.default_rng(0)

    for _ in range(3):
        practice.reset(rng)
        observations, rewards = zip(
            *(practice.step(rng.normal(size=(64, 1))) for _ in range(STEPS)), strict=True
        )

        assert np.abs(observations).max() <= 4
        assert np.isfinite(rewards).all()
        assert np.sum(rewards) < 0 < practice.share_of_optimum < 1


def test_the_command_saves_what_the_function_trains_beside_other_models(policy, past, tmp_path):
    past.write_parquet(tmp_path / "log.parquet")
    saving.save("a click model", tmp_path / "models")
    arguments = [tmp_path / "log.parquet", "--out", tmp_path / "models", "--iterations", 30, "--json"]

    done = CliRunner().invoke(app, ["train-policy", *map(str, arguments)])

    assert json.loads(done.stdout) == {"iterations": 30, "learning_curve": policy.learning_curve}
    assert (Policy.load(tmp_path / "models").weights == policy.weights).all()
    assert saving.load(str, tmp_path / "models") == "a click model"


def test_a_policy_that_saw_other_features_is_refused(policy, tmp_path):
    Policy(policy.weights, policy.features[::-1], []).save(tmp_path)

    with pytest.raises(InputError, match="another version"):
        Policy.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.head(100), "needs 500 training auctions"),
        (lambda log: log.drop("price"), "no `price` column"),
        (lambda log: log.drop("pctr", "click"), "no `pctr`, and no `click`"),
        (lambda log: log.with_columns(pctr=pl.lit(0.0)), "no `pctr` above 0"),
    ],
)
def test_logs_that_cannot_teach_are_refused(past, change, message):
    with pytest.raises(InputError, match=message):
        train_policy(change(past))


def test_a_bad_destination_is_refused_before_the_log_is_read(tmp_path):
    (tmp_path / "taken").touch()

    with pytest.raises(InputError, match="is a file"):
        train_policy("no-such-log.csv", tmp_path / "taken")
