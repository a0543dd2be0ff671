"""Takes one campaign's strategy through its flight, as `market.delivery` does in a replay."""

import math
from collections.abc import Sequence
from datetime import datetime, time
from typing import NamedTuple

import numpy as np

from bidwright.arrays import Floats
from bidwright.bidding.bidder import Bidder, Progress, is_compiled, tell
from bidwright.bidding.fixed import fixed_bid
from bidwright.bidding.pointers import controller_pointer, rule_pointer
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.budget import TrafficForecast
from bidwright.budget.day_plans import DayPlanner, Totals
from bidwright.budget.schedule import Schedule
from bidwright.market.ticks import tick_end
from bidwright.money import NANOS_PER_UNIT, cpm_to_nanos
from bidwright.serve.config import Campaign
from bidwright.serve.engine.desk import PACE, Desk, Funds, next_progress
from bidwright.serve.engine.flights import Commission, Past, start_bidder, terms_of
from bidwright.serve.engine.results import Results, take_results


class Seat(NamedTuple):
    """A pacer's place among all campaigns, during one batch."""

    desks: Sequence[Desk]
    funds: Funds
    slot: int
    win_rates: WinRates


class Pacer:
    def __init__(
        self,
        campaign: Campaign,
        commission: Commission,
        past: Past,
        now: float,
        planner: DayPlanner | None = None,
        *,
        shares_auctions: bool = False,
    ) -> None:
        self.commission, self.terms, self._since = commission, terms_of(campaign, planner), now
        self.shares_auctions = shares_auctions
        self.bidder = start_bidder(
            campaign, commission.flight, self.terms, past, shares_auctions=shares_auctions
        )
        if isinstance(self.bidder, Bidder) and is_compiled(self.bidder):
            controller_pointer(self.bidder.controller)  # Compiles it now, while no request waits.
        self.results = Results()
        self.progress = Progress(0.0, 0.0, 0, 1.0)
        """At the start of the tick, which is what a NumPy rule is given."""
        self._traffic = TrafficForecast(commission.flight, past[1], self.terms.dayparts)
        self._schedule = Schedule(commission.flight, self.terms, self._traffic, self.bidder.slots)
        self._stretch: int | None = None
        self._until = math.inf
        self._paces = np.zeros(1, PACE)
        self._pace = pace = self._paces[0]
        pace["max_bid"], pace["cap"] = cpm_to_nanos(campaign.max_bid), campaign.cost_cap * NANOS_PER_UNIT
        pace["shades"], pace["prepared"] = self.bidder.shades, not isinstance(self.bidder, Bidder)
        self.desk = self._desk()

    def take_over(self, old: Pacer, paces_itself: bool) -> None:
        """Keep what the campaign had learned before a reload, as far as it still holds."""
        ours, theirs = self.commission, old.commission
        if (ours.flight, ours.dayparts) == (theirs.flight, theirs.dayparts):
            self._traffic = old._traffic
            self._schedule = Schedule(ours.flight, self.terms, self._traffic, self.bidder.slots)
        if paces_itself and old.has_begun and ours.strategy_key == theirs.strategy_key:
            self.bidder, self.results = old.bidder, old.results
            self._pace["seen"], self._pace["reported"] = old._pace["seen"], old._pace["reported"]
        self.desk = self._desk()

    def attend(self, seat: Seat, now: float) -> None:
        """End the tick, open the stretch and look ahead, whichever is due before the next auction."""
        pace = self._pace
        new_stretch = now >= pace["stretch_ends"]
        new_tick = new_stretch or now >= pace["tick_ends"] or pace["seen"] >= pace["tick_stop"]
        if new_tick and self._stretch is not None:
            self.report(seat, now)
        if new_stretch:
            self._open_stretches(seat.funds, seat.slot, now)
        if new_stretch or now >= pace["hour_ends"]:
            pace["hour_ends"] = self._traffic.look_ahead(now, self._until)
        if new_tick:
            auctions, seconds, warm_up = self.bidder.tick
            ends = tick_end(pace["seen"], now, max(int(auctions), 1), float(seconds), warm_up)
            pace["tick_stop"], pace["tick_ends"] = ends
            if pace["prepared"]:
                self.progress = next_progress(seat.desks, seat.funds, seat.slot, now)

    @property
    def has_begun(self) -> bool:
        return self._stretch is not None

    @property
    def unreported(self) -> range:
        return range(self._pace["reported"], self._pace["seen"])

    def report(self, seat: Seat, now: float, at_least: int = 0) -> None:
        """Tell the strategy the results that are in. The oldest `at_least` count as in, come what may."""
        feedback, progress = take_results(seat.desks, seat.funds, seat.slot, now, at_least, seat.win_rates)
        if count := len(feedback.won):
            clicked = self.results.take_clicks(feedback.first + count)
            tell(self.bidder, feedback._replace(clicked=clicked), progress)

    def plan(self, edges: Floats, spent_before: int) -> Floats:
        """The nanos that the day from the first to the last of these times should have spent by each."""
        flight, (total, daily) = self.commission.flight, self.terms.budgets_at(edges[0])
        times = np.append(edges, flight.end).clip(flight.start, flight.end)
        by_value = self.terms.pacing == "value"
        passed = self._traffic.usual(times) if by_value else self._schedule.open_seconds(times)
        passed -= passed[0]
        if not passed[-2]:
            return np.zeros(len(edges))
        share = 1.0 if self.terms.pacing == "asap" else passed[-2] / passed[-1]
        shape = passed[:-1] / passed[-2]
        paced = shape if by_value else np.array([self.terms.paced_share(each) for each in shape])
        return np.asarray(min(daily, max(total - spent_before, 0) * share) * paced)

    def resize(self, length: int) -> None:
        self.results.resize(length, self.unreported.start, self.unreported.stop)
        self.desk = self._desk()

    def _open_stretches(self, funds: Funds, slot: int, now: float) -> None:
        pace, flight, edges = self._pace, self.commission.flight, self._schedule.edges
        before_today = int(funds.spent[slot] - funds.spent_today[slot])
        midnight = datetime.combine(flight.local(now).date(), time(), flight.zone).timestamp()
        if self._stretch is None:
            self._stretch = (
                self._schedule.resume(max(min(self._since, now), midnight, flight.start), before_today) - 1
            )
        while edges[self._stretch + 1] <= now:
            self._stretch += 1
            # Other workers may have spent today before this one saw the day's first auction.
            spent = before_today if edges[self._stretch] <= midnight else int(funds.spent[slot])
            totals = Totals(spent, float(funds.value[slot]), int(pace["seen"]))
            budget, self._until, pace["threshold"], period_left = self._schedule.open(self._stretch, totals)
            pace["budget"], pace["limit"], pace["is_final"] = budget, spent + budget, budget == period_left
        pace["opened"], pace["stretch_ends"] = pace["seen"], edges[self._stretch + 1]

    def _desk(self) -> Desk:
        bidder = self.bidder
        rule, params = (
            (bidder.rule, bidder.params) if isinstance(bidder, Bidder) else (fixed_bid, np.zeros(1))
        )
        return Desk(rule_pointer(rule), params, self._paces, self._traffic.this_hour, self.results.ring)
