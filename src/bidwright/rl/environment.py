"""The market as a Gymnasium environment, in which an agent paces a budget by moving its bid multiplier.

>>> env = MarketEnv.simulated(20_000, days=1, budget_share="1/8")
>>> observation, info = env.reset(seed=0)
>>> observation, reward, terminated, truncated, info = env.step([0.5])
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bidwright.arguments import require_positive, require_whole
from bidwright.arrays import Floats
from bidwright.backtest.scored import Rules, cost_nanos, for_replay, market_of, refusal_to_replay, values
from bidwright.budget import Budget
from bidwright.errors import InputError
from bidwright.logs import LogSource, ReadOptions, read_log
from bidwright.market.market import AuctionType, Ties
from bidwright.market.optimum import hindsight_optimum
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.money import NANOS_PER_CPM, to_currency
from bidwright.rl.observation import FEATURES, LARGEST_FEATURE, STEPS
from bidwright.rl.replays import Periods, Replays

ENVIRONMENT_ID = "bidwright/Market-v0"
gymnasium.register(ENVIRONMENT_ID, f"{__name__}:MarketEnv")

Observation = NDArray[np.float32]


class MarketEnv(gymnasium.Env[Observation, ArrayLike]):
    """An episode is one budget over the whole log, or over `episode` auctions from a random start.

    The agent bids a multiplier times each auction's value, and an action `a` multiplies that by 2^a. It
    starts at `multiplier`, or else at one that could afford to win every auction. Rewards are the value
    bought, as shares of the episode's hindsight optimum.
    """

    def __init__(
        self,
        log: LogSource,
        *,
        budget: float | None = None,
        budget_share: float | str | Fraction | None = None,
        episode: int | None = None,
        multiplier: float | None = None,
        auction: AuctionType | None = None,
        ties: Ties = "win",
        reading: ReadOptions | None = None,
    ) -> None:
        if budget is not None and budget_share is None:
            money = Budget.of_amount(budget)
        elif budget is None and budget_share is not None:
            money = Budget.of_share(budget_share)
        else:
            raise InputError("Give one of `budget` and `budget_share`, such as budget_share='1/8'.")
        require_positive(multiplier=multiplier)
        auctions = read_log(log, reading or ReadOptions())
        if refusal := refusal_to_replay(auctions):
            raise InputError(refusal)
        if not auctions.has("pctr") or not values(auctions).any():
            raise InputError(f"{auctions.name} has no `pctr` above 0. `bidwright predict` makes that column.")
        auctions, rows = for_replay(auctions).in_time_order(), len(auctions)
        if episode is not None:
            require_whole("episode", episode, 1, rows)

        self._length = length = episode or rows
        self._market = market = market_of(auctions, Rules(auction, ties))
        self._budget = money.per_period(Fraction(cost_nanos(auctions) * length, rows))
        self._multiplier = multiplier or self._budget / NANOS_PER_CPM / length / market.auctions.value.mean()
        self._replays = Replays(market, 1)
        self._edges: list[int] = []

        self.action_space = gymnasium.spaces.Box(-1, 1, (1,), np.float32)
        self.observation_space = gymnasium.spaces.Box(-LARGEST_FEATURE, LARGEST_FEATURE, (len(FEATURES),))
        terms = {"budget": budget, "budget_share": budget_share, "episode": episode, "multiplier": multiplier}
        arguments = {"log": log, **terms, "auction": auction, "ties": ties, "reading": reading}
        self.spec = replace(gymnasium.spec(ENVIRONMENT_ID), kwargs=arguments)  # So that it can be made again.

    @classmethod
    def simulated(
        cls, auctions: int, days: int, *, seed: int = 0, settings: MarketSettings | None = None, **terms: Any
    ) -> Self:
        """A simulated log with its true click probabilities as `pctr`. `terms` go to the constructor."""
        frame = simulate(auctions, days, seed=seed, settings=settings or MarketSettings())
        return cls(frame.rename({"true_pctr": "pctr"}), **terms)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        starts = self.np_random.integers(len(self._market.price_nanos) - self._length + 1, size=1)
        periods = Periods(starts, np.array([self._length]), np.array([self._budget]), np.ones(1))
        self._edges = periods.edges[0].tolist()
        alone = self._market._replace(period_edges=np.append(starts, starts + self._length))
        self._optimum = hindsight_optimum(alone, self._budget).value
        self._impressions = self._clicks = 0
        return self._report(self._replays.open(periods, np.array([self._multiplier], np.float64)))

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        replays, actions = self._replays, np.asarray(action, np.float64).ravel()
        if not self._edges or replays.steps_taken == STEPS:
            raise gymnasium.error.ResetNeeded("Call `reset` to start an episode.")
        if len(actions) != 1 or math.isnan(actions[0]):
            raise InputError(f"An action is one number from -1 to 1, not {action!r}.")
        before = self._share_of_optimum
        observations = replays.step(actions)
        start, stop = self._edges[replays.steps_taken - 1 : replays.steps_taken + 1]
        won, clicked = replays.outcome.won, self._market.clicked
        self._impressions += int(won[start:stop].sum())
        self._clicks += int(won[clicked[(start <= clicked) & (clicked < stop)]].sum())
        observation, info = self._report(observations)
        return observation, self._share_of_optimum - before, replays.steps_taken == STEPS, False, info

    @property
    def _share_of_optimum(self) -> float:
        return float(self._replays.accounts["value"][0] / self._optimum) if self._optimum else 0.0

    def _report(self, observations: Floats) -> tuple[Observation, dict[str, Any]]:
        """The figures in `info` are totals for the episode so far."""
        account = self._replays.accounts[0]
        return observations[0].astype(np.float32), {
            "budget": to_currency(self._budget),
            "spend": to_currency(account["spent"]),
            "value": float(account["value"]),
            "impressions": self._impressions,
            "clicks": self._clicks,
            "multiplier": float(self._replays.multipliers[0]),
        }
