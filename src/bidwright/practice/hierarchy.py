"""A round of the hierarchy: each advertiser's bidder follows its plan, stage by stage.

What a stage leaves of a cap is lost. Under a reference the bidder keeps all that is left, and is told of so
many auctions to come that an even pace spends the stage's share of it.
"""

import functools
from collections.abc import Sequence

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.bidding.bidder import Bidder, BidRule, Controller
from bidwright.bidding.pointers import controller_pointer, rule_pointer
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.compiled import kernel
from bidwright.market.exchange import ACCOUNT, Account, Outcome, hold_ticks
from bidwright.market.market import Market, read_only
from bidwright.money import NANOS_PER_UNIT
from bidwright.planning.rounds import Following, Rounds
from bidwright.practice.cohort import Draw


class Stages:
    """A draw, ready to be bid on any number of times."""

    def __init__(self, draw: Draw) -> None:
        rows = len(draw.value)
        self.counts, self.edges, self._mean_value = draw.counts, draw.edges, draw.mean_value
        self.outcome = Outcome(np.empty(rows, np.int64), np.empty(rows, np.bool_), np.empty(0))
        """Of the last team to bid."""
        blank, value = _blank_market(rows.bit_length()), read_only(draw.value)
        auctions = blank.auctions._replace(value=value, pctr=value)
        self.market = blank._replace(auctions=auctions, price_nanos=read_only(draw.price_nanos))

    def mean_value_won(self) -> Floats:
        """What each advertiser of the last team would have got, had every value been its mean."""
        firsts = self.edges[: -1 : self.counts.shape[1]]
        return np.add.reduceat(self._mean_value * self.outcome.won, firsts).astype(np.float64)


@functools.cache
def _blank_market(bits: int) -> Market:
    """Floors, times and the like are the same in every draw, and take half as long to make as to bid on."""
    return Market.of(pctr=0.0, price_nanos=np.zeros(2**bits, np.int64))


class Team:
    """A cohort's bidders, which keep what they learn from round to round."""

    def __init__(self, bidders: list[Bidder], follow: Following = "cap") -> None:
        self._kind, self._follow = bidders[0], follow
        self._params = np.stack([bidder.params for bidder in bidders])

    def bid(self, stages: Stages, budgets: Floats, plans: Floats | None) -> Rounds:
        """Play one round. With no plan, a bidder has its budget for the whole of it."""
        kind, rows = self._kind, len(stages.market.price_nanos)
        plans = np.full(stages.counts.shape, np.nan) if plans is None else np.ascontiguousarray(plans)
        auctions_left = np.empty(rows)
        cost, value = _play(
            stages.market._replace(auctions_left=read_only(auctions_left)),
            auctions_left,
            stages.edges,
            budgets,
            plans,
            self._follow == "reference",
            rule_pointer(kind.rule),
            controller_pointer(kind.controller),
            kind.controller is not None,
            kind.tick.auctions,
            kind.tick.warm_up,
            self._params,
            np.zeros(len(budgets), ACCOUNT),
            WinRates.blank(needed=False),
            stages.outcome,
        )
        return Rounds._make(
            array[:, None] for array in (plans, cost, value, stages.counts.astype(np.float64))
        )


@kernel
def _play(
    market: Market,
    auctions_left: Floats,
    edges: Integers,
    budgets: Floats,
    plans: Floats,
    as_reference: bool,
    rule: Sequence[BidRule],
    controller: Sequence[Controller],
    reports: bool,
    tick_auctions: int,
    warm_up: bool,
    params: Floats,
    accounts: Account,
    win_rates: WinRates,
    outcome: Outcome,
) -> tuple[Floats, Floats]:
    count, stages = plans.shape
    cost, value, tick = np.zeros(plans.shape), np.zeros(plans.shape), np.empty((1, 3), np.int64)
    for i in range(count):
        own, account, first = accounts[i : i + 1], accounts[i], edges[i * stages]
        account.settled = first
        for stage in range(stages):
            start, stop, planned = edges[i * stages + stage], edges[i * stages + stage + 1], plans[i, stage]
            account.budget = int(budgets[i] * NANOS_PER_UNIT) - account.spent
            opened, horizon = start, float(stop - start)
            if np.isnan(planned):
                opened, horizon = first, float(edges[(i + 1) * stages] - start)
                account.budget += account.spent  # One period covers the round.
            elif as_reference and planned > 0:
                horizon *= plans[i, stage:].sum() / planned
            else:
                account.budget = min(account.budget, int(planned * NANOS_PER_UNIT))
            for row in range(stop - start):
                auctions_left[start + row] = horizon - row
            spent, account.value = account.spent, 0.0
            while start < stop:
                length = min(tick_auctions, 2 + (start - first) // 8) if warm_up else tick_auctions
                tick[0] = opened, start, start + min(length, stop - start)
                hold_ticks(
                    market, tick, rule, 0, params[i], controller, reports, False, own, win_rates, outcome
                )
                start = tick[0, 2]
            cost[i, stage], value[i, stage] = (account.spent - spent) / NANOS_PER_UNIT, account.value
    return cost, value
