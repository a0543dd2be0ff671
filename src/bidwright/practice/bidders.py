"""The low-level bidders that planners are compared on."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding import Auction, Auto, Bidder, Briefing, Progress, Strategy
from bidwright.bidding.bidder import is_compiled
from bidwright.budget.outlook import PastRows
from bidwright.compiled import kernel
from bidwright.errors import InputError
from bidwright.market.ticks import WHOLE_PERIOD
from bidwright.money import NANOS_PER_CPM
from bidwright.practice.cohort import Cohort, Draw, Population

_KP, _INTEGRAL_AUCTIONS, _DERIVATIVE_AUCTIONS = 0.1, 1e7, 100
_BID, _TARGET, _KI, _KD, _ERROR, _ERRORS = range(6)
_DUAL_STEPS = 200
_PRACTICE_ADVERTISERS = 30


class LowLevel(NamedTuple):
    start: Callable[[Cohort, np.random.Generator], list[Bidder]]
    """One for each advertiser. They must be compiled, and differ only in their parameters."""
    sees_value: bool = True


def from_strategy(strategy: Strategy) -> LowLevel:
    """Any compiled strategy that needs no training. It starts knowing nothing, and learns round by round."""

    def start(cohort: Cohort, rng: np.random.Generator) -> list[Bidder]:
        auctions = round(cohort.traffic(0).sum(axis=1).mean())
        bidders = [strategy.start(Briefing(budget, auctions)) for budget in cohort.budgets]
        if not is_compiled(bidders[0]):
            raise InputError("Planners practise only with a strategy whose rule and controller are compiled.")
        return cast(list[Bidder], bidders)

    return LowLevel(start)


def uscb(population: Population, seed: int = 0) -> LowLevel:
    """In the style of He et al. (2021): `rl`, which scales its bids by a policy trained in this market."""
    from bidwright.rl import Rl
    from bidwright.rl.course import Course
    from bidwright.rl.training import learn

    rng = np.random.default_rng(seed)
    past = _as_past(population.cohort(_PRACTICE_ADVERTISERS, rng).draw(0, rng), slice(None))
    return from_strategy(Rl(learn(past, Course(seed=seed))))


def _start_pid(cohort: Cohort, rng: np.random.Generator) -> list[Bidder]:
    return [Bidder(_pid_bid, np.zeros(_ERRORS + 1), tick=WHOLE_PERIOD) for _ in cohort.budgets]


@kernel
def _pid_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    """The bid starts at B / T, and moves by Kp e + Ki Σe + Kd Δe, where e = B / T - mean spend so far."""
    seen = progress.auctions_seen
    if seen == 0:
        length = progress.auctions_left
        params[_BID] = params[_TARGET] = 1000 * progress.budget / length
        params[_KI], params[_KD] = _KP * length / _INTEGRAL_AUCTIONS, _KP * _DERIVATIVE_AUCTIONS / length
        params[_ERRORS] = 0
        return float(params[_BID])
    error = params[_TARGET] - (progress.budget - progress.budget_left) * (1000 / seen)
    bid, ki, kd = params[_BID], params[_KI], params[_KD]
    if seen > 1:  # Grouped so that little waits for the last auction's result.
        bid = (bid + ki * params[_ERRORS] - kd * params[_ERROR]) + (_KP + ki + kd) * error
    params[_BID], params[_ERROR] = bid, error
    params[_ERRORS] += error
    return float(bid)


def _start_linear_programmes(cohort: Cohort, rng: np.random.Generator) -> list[Bidder]:
    """Each solves max Σ v x under Σ p x ≤ B on a logged round of its own, for every B."""
    draw, bidders = cohort.draw(-1, rng), []
    edges = draw.edges[:: draw.counts.shape[1]]
    for rows in map(slice, edges[:-1], edges[1:], strict=True):
        past = _as_past(draw, rows)
        best = past.best_first()
        spend = past.price[best].cumsum() / len(past.price)
        steps = spend[-1] * np.linspace(0, 1, _DUAL_STEPS + 1) ** 2
        multipliers = np.interp(steps, spend, past.price[best] / past.value[best])
        bidders.append(Bidder(_dual_bid, np.append(multipliers, spend[-1]), tick=WHOLE_PERIOD))
    return bidders


@kernel
def _dual_bid(auction: Auction, progress: Progress, params: Floats) -> float:
    """Value over the programme's dual price, at the money that is left for each auction to come."""
    share = 1000 * progress.budget_left / (progress.auctions_left * params[-1])
    place = _DUAL_STEPS * np.sqrt(min(share, 0.999))
    step = int(place)
    return float(auction.value * (params[step] + (place - step) * (params[step + 1] - params[step])))


def _as_past(draw: Draw, rows: slice) -> PastRows:
    value = draw.value[rows]
    no_time = np.zeros(len(value), np.int64)
    return PastRows(value, value, draw.price_nanos[rows] / NANOS_PER_CPM, no_time.astype(np.float64), no_time)


PID = LowLevel(_start_pid, sees_value=False)
"""The published controller. It is not the `pid` strategy, which bids in proportion to value."""
LINEAR_PROGRAMME = LowLevel(_start_linear_programmes)
AUTO = from_strategy(Auto())
