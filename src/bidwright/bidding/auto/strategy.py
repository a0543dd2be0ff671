"""`auto`: learn what each multiplier spends, and at every auction take the one that fits the money left."""

import math
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding.auto import drift, spend_curve
from bidwright.bidding.auto.spend_curve import BINS_PER_DOUBLING, position_of
from bidwright.bidding.bidder import Auction, Bidder, Feedback, Progress, Tick
from bidwright.bidding.pacer import is_first_auction
from bidwright.bidding.strategy import Briefing, Strategy
from bidwright.budget.outlook import PastRows
from bidwright.compiled import kernel

_LONGEST_TICK = 512
_MEMORY = 30_000
"""In auctions."""
_NOISE = 3.0
"""Wins come in clusters, which makes a tick's spend about this much noisier than independent wins would."""
_RECALLED_AUCTIONS, _RECALLED_TARGETS = 5000, 4
_RECALLED_WINS = 200
"""Where wins are rare, the past counts as more auctions, so that a few new wins do not outweigh it."""
_RECALLED_VARIANCE = 0.05
"""Of the log of spend, against a curve from the past, unless other campaigns take an unknown part of it."""
_LUMPS_OF_SLACK = 2
_SAME_BID = 1e-3
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2

_STATE = np.dtype(
    [
        ("curve", spend_curve.SPEND_CURVE),
        ("drift", drift.DRIFT),
        ("level", "f8"),  # spend over the rest of the period, as a multiple of the curve's
        ("paid", "f8"),
        ("paid_squared", "f8"),
        ("lump", "f8"),  # the price of the impression that a unit of money typically goes to
        ("cap", "f8"),  # the cost cap, as summed CPM per unit of value
        ("slack", "f8"),  # what the cap would allow on top of the spend so far
        ("ceiling", "f8"),  # the highest multiplier that keeps to the cap
    ]
)


@final
@dataclass(frozen=True)
class Auto(Strategy):
    """Bids k times value, with the k that is expected to spend the money left on the auctions left."""

    paces_itself = True

    def start(self, briefing: Briefing) -> Bidder:
        state = np.zeros(1, _STATE)
        state["level"] = 1
        state["cap"] = state["ceiling"] = 1000 * briefing.cost_cap
        drift.reset(state["drift"])
        if (past := briefing.past) and past.has_pctr and not past.has_first_price:
            target = 1000 * briefing.budget / past.auctions_per_period
            _recall(state[0], past.rows(), target, shares_auctions=briefing.shares_auctions)
        auctions = (
            min(2 * math.isqrt(briefing.auctions), _LONGEST_TICK) if briefing.auctions else _LONGEST_TICK
        )
        return Bidder(_bid, state.view(np.float64), _learn, Tick(auctions, warm_up=True), shades=True)


def _recall(state: Any, past: PastRows, target: float, *, shares_auctions: bool) -> None:
    """Start from the curve of past auctions, as far as a few times the `target` spend on each."""
    rows = past.best_first()
    if not len(rows):
        return
    rows = rows[
        : np.searchsorted(past.price[rows].cumsum(), _RECALLED_TARGETS * target * len(past.price)) + 1
    ]
    prices = past.price[rows]
    state["lump"] = lump = float(prices @ prices / prices.sum())
    worth = max(_RECALLED_AUCTIONS, _RECALLED_WINS * lump / target if target else 0)
    spend_curve.fill_from_past(
        state["curve"], prices, past.value[rows], len(past.price), min(worth, len(past.price))
    )
    if not shares_auctions:
        drift.reset(state["drift"], _RECALLED_VARIANCE)


@kernel
def _bid(auction: Auction, progress: Progress, params: Floats) -> float:
    state: Any = params.view(_STATE)[0]
    money = 1000 * progress.budget_left
    if auction.value <= 0 or money <= 0:
        return 0.0
    if state.curve.highest == 0:  # Nothing is known yet: bid what would be affordable even if it always won.
        return money / progress.auctions_left
    # Running out costs more than having money over, so plan as if one more typical win were to come.
    caution = 1 + state.lump / (money + state.lump)
    per_money = 1 / (max(progress.auctions_left - 1, 0.01) * state.level * caution)
    bid = auction.value * spend_curve.multiplier_for(state.curve, money * per_money)
    if bid > 0.01 * money:
        # A win would use a real part of the money, whose last units are worth more than its first.
        bid = auction.value * spend_curve.multiplier_for(
            state.curve, (money - min(bid, money) / 2) * per_money
        )
    return float(min(bid, auction.value * state.ceiling))


@kernel
def _learn(feedback: Feedback, progress: Progress, params: Floats) -> None:
    state: Any = params.view(_STATE)[0]
    curve = state.curve
    value, first_price, wanted = feedback.auctions.value, feedback.auctions.first_price, feedback.wanted
    if curve.highest == 0:
        if wanted.max() == 0 or is_first_auction(feedback):
            return
        spend_curve.open_at(curve, position_of(wanted.sum() / value.sum()))

    spent = expected = bought = multiplier = 0.0
    position, losses, lost_positions, lost_bids = float(curve.recent), 0, 0.0, 0.0
    for i in range(len(value)):
        if wanted[i] > 0:
            if abs(wanted[i] - multiplier * value[i]) > _SAME_BID * wanted[i]:  # A logarithm costs more.
                multiplier = wanted[i] / value[i]
                position = position_of(multiplier)
        elif value[i] > 0:
            continue  # The money was gone, so this auction tells nothing. A worthless one tells a cost of 0.
        expected += spend_curve.record_bid(curve, position)
        paid = feedback.paid[i]
        if paid > 0:
            ratio = (
                _likely_ratio(min(position, curve.highest), feedback.first + i)
                if first_price[i]
                else position_of(paid / value[i])
            )
            spend_curve.record_win(curve, ratio, paid, value[i])
            spent += paid
            bought += value[i]
            state.paid_squared += paid * paid
        elif wanted[i] > 0 and not feedback.won[i]:
            losses += 1
            lost_positions += position
            lost_bids += feedback.bid[i]

    decay = math.exp(-len(value) / _MEMORY)
    state.paid = (state.paid + spent) * decay
    state.paid_squared *= decay
    if state.paid > 0:
        state.lump = state.paid_squared / state.paid
    to_come = progress.auctions_left - 1 or progress.auctions_seen + 1.0  # or the next period, if as long
    if expected > 0:
        drift.observe(state.drift, len(value), spent, expected, _NOISE * state.lump)
        state.level = drift.level_ahead(state.drift, to_come)
    if losses:
        target = 1000 * progress.budget_left / progress.auctions_left
        spend_curve.reach_further(curve, lost_positions / losses, lost_bids / losses, target)
    spend_curve.refresh(curve, drift.level_now(state.drift), decay)
    if state.cap < np.inf:
        state.slack += state.cap * bought - spent
        # The market cuts any bid that could break the cap, so keep room for a few dear wins. Bids at the cap
        # itself make that room.
        spare = (state.slack - _LUMPS_OF_SLACK * state.lump) / (to_come * state.level)
        state.ceiling = spend_curve.multiplier_within(curve, state.cap, spare) if spare > 0 else state.cap


@kernel
def _likely_ratio(position: float, number: int) -> float:
    """A first-price win does not show how much lower the bid could have been.

    Spread such wins evenly under a curve that grows as k², since a higher bid both wins more and pays more.
    The curve is then right at the multipliers in use, which is where it is read.
    """
    quantile = 1 - (number * _GOLDEN_RATIO) % 1
    return position + math.log2(quantile) / 2 * BINS_PER_DOUBLING
