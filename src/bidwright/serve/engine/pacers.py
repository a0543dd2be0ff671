"""All campaigns' pacers, and the limits on the time and memory that they take together."""

import logging
import math
from collections.abc import Sequence
from itertools import count
from time import perf_counter
from typing import Any

import numpy as np

from bidwright.bidding.batch import checked_bids
from bidwright.bidding.bidder import Auctions, BatchBidder
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.serve.engine.contest import in_need
from bidwright.serve.engine.desk import Desks, Funds
from bidwright.serve.engine.pacer import Pacer, Seat

MAX_AWAITED = 2**21
"""Room for auctions whose results are awaited. When it is used up, a campaign's oldest count as lost."""
_PAUSE_S = 0.002
"""Every campaign's hour ends at once. Those that do not fit in this much of a batch go first in the next."""

_log = logging.getLogger(__name__)


class Pacers:
    def __init__(self, pacers: Sequence[Pacer], names: Sequence[str], win_rates: WinRates) -> None:
        self.all, self._names, self.win_rates = pacers, names, win_rates
        self.desks = Desks(pacers[0].desk, len(pacers))
        self.gather_desks()
        self.shades = np.array([pacer.bidder.shades for pacer in pacers])
        self._in_numpy = {slot for slot, pacer in enumerate(pacers) if isinstance(pacer.bidder, BatchBidder)}
        self._room = MAX_AWAITED - sum(len(pacer.results.ring) for pacer in pacers)
        self._attended, self._turns = [0] * len(pacers), count(1)
        self._failed: set[int] = set()

    def gather_desks(self) -> None:
        for slot, pacer in enumerate(self.all):
            self.desks[slot] = pacer.desk

    def ready(self, funds: Funds, offers: Any, candidates: Any, now: float, *, hurry: bool) -> None:
        """Do what must be done in Python before the candidates are priced."""
        needy = in_need(self.desks.all, candidates, now, len(offers)).tolist()
        pause = perf_counter() + _PAUSE_S if hurry else math.inf
        for slot in sorted(needy, key=self._attended.__getitem__):
            pacer, seat = self.all[slot], Seat(self.desks.all, funds, slot, self.win_rates)
            try:
                # A first lease shows that the ledger has read what the campaign has spent.
                if (pacer.has_begun or funds.available[slot]) and perf_counter() < pause:
                    self._attended[slot] = next(self._turns)
                    pacer.attend(seat, now)
                self._make_room(pacer, seat, now, len(offers))
            except Exception:
                self._blame(slot)
        if self._in_numpy:
            for slot in self._in_numpy.intersection(candidates["slot"].tolist()):
                self._ask_numpy_rule(slot, offers, candidates, now)

    def _make_room(self, pacer: Pacer, seat: Seat, now: float, more: int) -> None:
        awaited, length = pacer.unreported, len(pacer.results.ring)
        if len(awaited) + more <= length:
            return
        if self._room < length:
            pacer.report(seat, now, at_least=min(len(awaited), max(len(awaited) // 8, more)))
        longer = 1 << (len(pacer.unreported) + more - 1).bit_length()
        if longer > length:
            pacer.resize(longer)
            self.desks[seat.slot], self._room = pacer.desk, self._room - (longer - length)

    def _ask_numpy_rule(self, slot: int, offers: Any, candidates: Any, now: float) -> None:
        pacer, own = self.all[slot], np.flatnonzero(candidates["slot"] == slot)
        value, pctr, offered = candidates["value"][own], candidates["pctr"][own], candidates["offer"][own]
        times = np.full(len(own), now)
        auctions = Auctions(value, pctr, offers["floor"][offered], offers["first_price"][offered], times)
        try:
            if isinstance(pacer.bidder, BatchBidder):
                candidates["asked"][own] = checked_bids(pacer.bidder.bid, auctions, pacer.progress)
        except Exception:
            self._blame(slot)

    def _blame(self, slot: int) -> None:
        """One campaign's faulty strategy must not stop the others."""
        if slot not in self._failed:
            self._failed.add(slot)
            _log.exception("The strategy of campaign %s failed. This is not logged again.", self._names[slot])
