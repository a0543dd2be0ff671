"""The environment that a policy trains in: periods of every length and budget, drawn from past auctions."""

import numpy as np

from bidwright.arrays import Floats
from bidwright.budget.outlook import PastRows
from bidwright.errors import InputError
from bidwright.market.market import NO_KNOWN_PRICE, Market
from bidwright.money import MAX_AMOUNT, NANOS_PER_CPM, NANOS_PER_UNIT, cpm_to_nanos
from bidwright.rl.hindsight import Grades, best_value
from bidwright.rl.observation import STEPS
from bidwright.rl.replays import Periods, Replays

MIN_AUCTIONS = 500
_LONGEST_PERIOD = 60_000
_TINY_BUDGETS = 0.15
"""The share of budgets that are cut to a thirty-second, down to one impression's price."""
_NEWCOMERS = 0.4
"""The share of periods that get a new bidder. In the others one carries on, as it does from slot to slot."""


class Practice:
    """The reward of a step is the value that it bought, less the fall in what hindsight could still buy.

    A period's rewards add up to value less the optimum, so the best policy is unchanged. But the luck of the
    auctions cancels, and a step is charged for its mistake at once rather than when the money runs out.
    """

    steps = STEPS

    def __init__(self, past: PastRows, replays: int) -> None:
        known = np.isfinite(past.price)
        usable = np.count_nonzero(known & (past.price > 0) & (past.value > 0))
        if usable < MIN_AUCTIONS:
            raise InputError(
                f"A policy needs {MIN_AUCTIONS} training auctions with a price and a pCTR above 0, and there "
                f"are {usable}. Train on a longer log."
            )
        price = np.where(known, cpm_to_nanos(np.where(known, past.price, 0)), NO_KNOWN_PRICE)
        # A short log is repeated, since its policy may have to pace periods that are longer than it.
        rows = np.arange(max(len(price), _LONGEST_PERIOD)) % len(price)
        market = Market.of(pctr=past.pctr[rows], value=past.value[rows], price_nanos=price[rows])
        self._rows, self._count = len(rows), replays
        self._grades, self._replays = Grades.of(market), Replays(market, replays)
        self._periods: Periods | None = None

    def reset(self, rng: np.random.Generator) -> Floats:
        count = self._count
        lengths = _log_uniform(rng, MIN_AUCTIONS, _LONGEST_PERIOD, count)
        starts = rng.integers(self._rows, size=count)
        shares = np.where(rng.random(count) < _TINY_BUDGETS, 1 / 32, 1) * _log_uniform(rng, 1 / 128, 1, count)
        money = np.maximum(shares, 1 / lengths) * self._grades.mean_cost_nanos  # per auction
        multipliers = self._first_multipliers(money, rng)
        if last := self._periods:
            stays = rng.random(count) > _NEWCOMERS
            multipliers[stays] = np.nan
            starts = np.where(stays, last.starts + last.lengths, starts)
            lengths = np.where(stays, last.lengths * rng.lognormal(0, 0.2, count), lengths)
            money = np.where(stays, last.budget_nanos / last.lengths * rng.lognormal(0, 0.15, count), money)
        whole = lengths.clip(MIN_AUCTIONS, _LONGEST_PERIOD).astype(np.int64)
        budgets = (money * whole).clip(1, MAX_AMOUNT * NANOS_PER_UNIT).astype(np.int64)
        periods = Periods(starts % (self._rows - whole + 1), whole, budgets, rng.lognormal(0, 0.08, count))

        self._periods, self._ahead = periods, self._grades.ahead(periods.edges)
        self._attainable = self._optimum = best_value(self._ahead[0], budgets)
        # A period with few wins loses a larger share to chance, and would drown out the others.
        weight = (budgets / self._grades.mean_cost_nanos).clip(1, 3000) ** 0.75
        self._scale = np.divide(weight, self._optimum, np.zeros(count), where=self._optimum > 0)
        return self._replays.open(periods, multipliers)

    def _first_multipliers(self, money: Floats, rng: np.random.Generator) -> Floats:
        """As tuning gives them, as tuning on another market does, or as a bidder with no history guesses."""
        right, guess = self._grades.nanos_per_value(money), money / self._grades.market.auctions.value.mean()
        kinds = rng.choice(3, len(money), p=[0.45, 0.3, 0.25])
        errors = rng.lognormal(0, np.choose(kinds, [0.3, 1.5, 0.5]))
        return np.asarray(np.choose(kinds, [right, right, guess]) * errors / NANOS_PER_CPM)

    def step(self, actions: Floats) -> tuple[Floats, Floats]:
        observations, accounts = self._replays.step(actions[:, 0]), self._replays.accounts
        left = accounts["budget"] - accounts["spent"]
        before = self._attainable
        self._attainable = accounts["value"] + best_value(self._ahead[self._replays.steps_taken], left)
        return observations, self._scale * (self._attainable - before)

    @property
    def share_of_optimum(self) -> float:
        """The mean over the periods just played."""
        counted = self._optimum > 0
        return float((self._attainable[counted] / self._optimum[counted]).sum() / max(int(counted.sum()), 1))


def _log_uniform(rng: np.random.Generator, low: float, high: float, count: int) -> Floats:
    return np.exp(rng.uniform(np.log(low), np.log(high), count))
