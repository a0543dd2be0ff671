"""What advertisers know before the day opens: the day before's traffic, and a log of it to be tuned on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from bidwright.arena.advertisers import Competitor
from bidwright.arena.day import Day, flight_on, pctrs
from bidwright.arena.deviation import price_of_top_slot
from bidwright.arena.play import Entrant, play, usual_block
from bidwright.arena.rules import Rules
from bidwright.arena.settlement import Standings
from bidwright.backtest import scored
from bidwright.backtest.training import PastAuctions
from bidwright.bidding import Auto, Bidder, Briefing, Training
from bidwright.budget import TrafficHistory
from bidwright.errors import InputError
from bidwright.logs import AuctionLog
from bidwright.money import NANOS_PER_CPM, Nanos, to_currency
from bidwright.progress import track

SAMPLE = 50_000
"""The day before is played with at most this many auctions, and as much money for each."""
_MAX_PARAMETER_BYTES = 2 << 30


@dataclass(frozen=True)
class DayBefore:
    sample: Day
    when: date
    auctions: int
    """How many the sample stands for."""
    rules: Rules
    competitors: Sequence[Competitor]

    @property
    def traffic(self) -> TrafficHistory:
        times = self.sample.time
        return TrafficHistory.of(times, "UTC", np.full(len(times), self.auctions / len(times)))

    def entrants(self, seed: int) -> list[Entrant]:
        """Start every competitor's strategy. Only those that need training get it."""
        entrants, size = [], 0
        needed = [each.strategy.strategy.needs_training for each in self.competitors]
        standings = self._standings() if any(needed) else None
        for advertiser, (name, budget, (_, strategy)) in enumerate(track(self.competitors, "Tuning")):
            try:
                past = self._training(standings, advertiser) if standings and needed[advertiser] else None
                bidder = strategy.start(Briefing(to_currency(budget), past=past, seed=seed))
            except InputError as error:
                raise InputError(f"Advertiser {name}: {error}") from error
            size += bidder.params.nbytes if isinstance(bidder, Bidder) else 0
            if size > _MAX_PARAMETER_BYTES:
                raise InputError(
                    f"The strategies' tables take over {_MAX_PARAMETER_BYTES >> 30} GB by advertiser {name}. "
                    "Give rlb and ss-mdp to fewer advertisers."
                )
            entrants.append(Entrant(bidder, budget))
        return entrants

    def _standings(self) -> Standings:
        """With every advertiser on `auto`."""
        count = len(self.sample.time)
        budgets = [Nanos(max(each.budget * count // self.auctions, 1)) for each in self.competitors]
        entrants = [Entrant(Auto().start(Briefing(to_currency(budget))), budget) for budget in budgets]
        traffic = TrafficHistory.of(self.sample.time, "UTC")
        return play(
            self.sample, flight_on(self.when), traffic, self.rules, entrants, usual_block(count)
        ).standings

    def _training(self, standings: Standings, advertiser: int) -> Training:
        columns = {
            "time": pl.Series((self.sample.time * 1e6).astype(np.int64)).cast(pl.Datetime("us", "UTC")),
            "price": price_of_top_slot(self.rules, standings, advertiser) / NANOS_PER_CPM,
            "pctr": pctrs(self.sample, advertiser, 0, len(self.sample.time)),
        }
        log = AuctionLog(pl.DataFrame(columns).with_columns(won=True), name="The day before")
        rules = scored.Rules("first" if self.rules.first_price else "second")
        return PastAuctions.from_log(log, log).training(
            rules, self.competitors[advertiser].budget, self.auctions
        )
