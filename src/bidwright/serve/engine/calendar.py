"""Which campaigns are running at the moment, and what day it is for each."""

from collections.abc import Sequence
from datetime import datetime

from bidwright.budget.flight import QUARTER_HOUR_S
from bidwright.money import cpm_to_nanos
from bidwright.serve.ads.sets import AdSet, Index
from bidwright.serve.config import Config
from bidwright.serve.engine.pacer import Pacer
from bidwright.serve.ledger import Budget


class Calendar:
    def __init__(self, config: Config, ads_by_slot: Index[int], pacers: Sequence[Pacer]) -> None:
        self._campaigns, self._pacers = list(config.campaigns.items()), pacers
        self._max_bids = cpm_to_nanos([campaign.max_bid for campaign in config.campaigns.values()]).tolist()
        self._slots = ads_by_slot
        self._holds = (0.0, 0.0)
        self.unpaused = self._slots.where(lambda slot: not self._campaigns[slot][1].paused)
        self.in_flight: AdSet = 0
        self.in_daypart: AdSet = 0
        self.budgets: list[Budget] = []

    def turn_to(self, now: float) -> bool:
        """Say whether `budgets` changed."""
        if self._holds[0] <= now < self._holds[1]:
            return False
        flights = [pacer.commission.flight for pacer in self._pacers]
        quarter = now // QUARTER_HOUR_S * QUARTER_HOUR_S
        edges = [
            quarter,
            quarter + QUARTER_HOUR_S,
            *(edge for each in flights for edge in (each.start, each.end)),
        ]
        self._holds = max(edge for edge in edges if edge <= now), min(edge for edge in edges if edge > now)

        clocks = {zone: datetime.fromtimestamp(now, zone) for zone in {flight.zone for flight in flights}}
        local = [clocks[flight.zone] for flight in flights]
        self.in_flight = self._slots.where(lambda slot: flights[slot].start <= now < flights[slot].end)
        self.in_daypart = self._slots.where(
            lambda slot: bool(
                self._pacers[slot].terms.dayparts[24 * local[slot].weekday() + local[slot].hour]
            )
        )
        before, self.budgets = (
            self.budgets,
            [
                Budget(name, clock.toordinal(), pacer.terms.total, pacer.terms.daily, max_bid)
                for (name, _), clock, pacer, max_bid in zip(
                    self._campaigns, local, self._pacers, self._max_bids, strict=True
                )
            ],
        )
        return self.budgets != before
