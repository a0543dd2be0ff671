import gymnasium
import numpy as np
import polars as pl
import pytest
from gymnasium.utils.env_checker import check_env

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.rl.environment import ENVIRONMENT_ID, MarketEnv


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    pctr = rng.beta(2, 20, 3000)
    price, floor, click = rng.integers(1, 200, 3000), rng.choice([0, 40], 3000), rng.random(3000) < pctr
    return pl.DataFrame({"price": price, "floor": floor, "pctr": pctr, "click": click})


def play(env, action=0.0, seed=0):
    env.reset(seed=seed)
    total, ended = 0.0, False
    while not ended:
        observation, reward, ended, _, info = env.step([action])
        assert observation in env.observation_space
        total += reward
    return total, info


@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_has_nothing_to_say(log, tmp_path):
    log.write_csv(tmp_path / "log.csv")

    check_env(MarketEnv(log, budget_share="1/8", episode=1000))
    check_env(gymnasium.make(ENVIRONMENT_ID, log=tmp_path / "log.csv", budget=20).unwrapped)
    check_env(MarketEnv.simulated(2000, days=1, budget_share=0.25, episode=500))


@pytest.mark.parametrize("auction", ["first", "second"])
def test_an_agent_that_does_nothing_gets_what_the_linear_strategy_does(log, auction):
    total, info = play(MarketEnv(log, budget_share="1/8", multiplier=800, auction=auction))

    strategy = "linear:b0=800,mean_value=1"
    (linear,) = backtest(log, budget_share="1/8", strategies=strategy, auction=auction).strategies
    assert (info["spend"], info["impressions"], info["clicks"]) == (
        linear.spend,
        linear.impressions,
        linear.clicks,
    )
    assert total == pytest.approx(linear.share_of_optimum)


@pytest.mark.parametrize("episode", [1, 7, 3000])
@pytest.mark.parametrize("action", [-1, 1, np.inf])
def test_no_action_overspends_or_beats_the_optimum(log, episode, action):
    total, info = play(MarketEnv(log, budget=0.3, episode=episode), action)

    assert 0 <= total <= 1
    assert info["spend"] <= 0.3


def test_an_action_doubles_or_halves_the_multiplier(log):
    env = MarketEnv(log, budget=50, multiplier=100)
    env.reset()

    assert [env.step([action])[4]["multiplier"] for action in (1, 5, -1)] == pytest.approx([200, 400, 200])


def test_the_seed_picks_the_stretch(log):
    env = MarketEnv(log, budget=5, episode=500, multiplier=500)

    assert play(env, seed=1) == play(env, seed=1) != play(env, seed=2)


def test_steps_outside_an_episode_and_bad_actions_are_refused(log):
    env = MarketEnv(log, budget=5)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0])
    play(env)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0])
    env.reset()
    with pytest.raises(InputError, match="one number"):
        env.step([np.nan])


@pytest.mark.parametrize(
    ("dropped", "terms", "message"),
    [
        ([], {}, "one of `budget` and `budget_share`"),
        ([], {"budget": 1, "episode": 3001}, "from 1 to 3,000"),
        ([], {"budget": 1, "multiplier": -1}, "`multiplier` must be a number above 0"),
        (["pctr"], {"budget": 1}, "no `pctr`"),
        (["price"], {"budget": 1}, "no `price`"),
    ],
)
def test_mistakes_are_named(log, dropped, terms, message):
    with pytest.raises(InputError, match=message):
        MarketEnv(log.drop(dropped), **terms)
