"""Many replays of one market, each taken a step further by one call of the compiled exchange."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.bidding.bidder import BidRule, Controller, Progress
from bidwright.bidding.linear import linear_bid
from bidwright.bidding.pacer import K
from bidwright.bidding.pointers import controller_pointer, rule_pointer
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.compiled import kernel
from bidwright.market.exchange import ACCOUNT, LINEAR, Account, Outcome, hold_ticks
from bidwright.market.market import Market
from bidwright.money import NANOS_PER_UNIT
from bidwright.rl.observation import FEATURES, MEMORY_SIZE, STEP_ENDS, act, close_period, observe, record

_FEATURES = len(FEATURES)


class Periods(NamedTuple):
    """A stretch of the market and a budget for each replay."""

    starts: Integers
    lengths: Integers
    budget_nanos: Integers
    forecast_errors: Floats
    """The bidder is told of this many auctions for each that is left."""

    @property
    def edges(self) -> Integers:
        """For each replay, the first auction of each step, and the one after the last."""
        seen = np.ceil(np.outer(self.lengths, np.append(0, STEP_ENDS)))
        return np.asarray(self.starts[:, None] + seen, np.int64)


class Replays:
    """Call `open`, then `step` once for each of `STEP_ENDS`. Notices must not be delayed in the market."""

    def __init__(self, market: Market, count: int) -> None:
        rows = len(market.price_nanos)
        self._market = market
        self._memories = np.zeros((count, MEMORY_SIZE))
        # One serves all replays, since a step's outcome is read before the next replay moves.
        self.outcome = Outcome(np.zeros(rows, np.int64), np.zeros(rows, np.bool_), np.empty(0))

    @property
    def multipliers(self) -> Floats:
        return self._memories[:, K]

    def open(self, periods: Periods, first_multipliers: Floats) -> Floats:
        """Where the first multiplier is NaN, the bidder of the period before carries on with all it knows."""
        for memory, multiplier in zip(self._memories, first_multipliers, strict=True):
            if np.isnan(multiplier):
                close_period(memory)
            else:
                memory[:], memory[K] = 0, multiplier
        self._periods, self._edges, self.steps_taken = periods, periods.edges, 0
        self.accounts = np.zeros(len(periods.starts), ACCOUNT)
        self.accounts["budget"], self.accounts["settled"] = periods.budget_nanos, periods.starts
        return self._observe()

    def step(self, actions: Floats) -> Floats:
        ticks = self._edges[:, [0, self.steps_taken, self.steps_taken + 1]].copy()
        _step_each(
            self._market,
            ticks,
            rule_pointer(linear_bid),
            controller_pointer(record),
            WinRates.blank(needed=False),
            self.outcome,
            self.accounts,
            self._memories,
            np.ascontiguousarray(actions, np.float64),
        )
        self.steps_taken += 1
        return self._observe()

    def _observe(self) -> Floats:
        seen = self._edges[:, self.steps_taken] - self._periods.starts
        to_come = (self._periods.lengths - seen) * self._periods.forecast_errors
        return _observe_each(self.accounts, seen, to_come, self._memories)


@kernel
def _step_each(
    market: Market,
    ticks: Integers,
    rule: Sequence[BidRule],
    controller: Sequence[Controller],
    win_rates: WinRates,
    outcome: Outcome,
    accounts: Account,
    memories: Floats,
    actions: Floats,
) -> None:
    for i in range(len(actions)):
        tick, account, memory = ticks[i : i + 1], accounts[i : i + 1], memories[i]
        act(actions[i], memory)
        hold_ticks(market, tick, rule, LINEAR, memory, controller, True, False, account, win_rates, outcome)


@kernel
def _observe_each(accounts: Account, seen: Integers, to_come: Floats, memories: Floats) -> Floats:
    observations = np.empty((len(accounts), _FEATURES))
    for i, account in enumerate(accounts):
        budget, left = account.budget / NANOS_PER_UNIT, (account.budget - account.spent) / NANOS_PER_UNIT
        observations[i] = observe(Progress(budget, left, seen[i] - 1, to_come[i] + 1), memories[i])
    return observations
