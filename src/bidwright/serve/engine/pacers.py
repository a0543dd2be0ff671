"""All campaigns' pacers, and the limits on the time and memory that they take together."""

import logging
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from bidwright.bidding.batch import checked_bids
from bidwright.bidding.bidder import Auctions, BatchBidder
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.serve.engine.contest import in_need
from bidwright.serve.engine.desk import Desks, Funds
from bidwright.serve.engine.pacer import Pacer

MAX_AWAITED = 2**21
"""Room for auctions whose results are awaited. When it is used up, a campaign's oldest count as lost."""
_PAUSE_S = 0.001
"""Every campaign's hour ends at once. Those that do not fit in this much of a batch wait for the next."""

_log = logging.getLogger(__name__)


class Pacers:
    def __init__(self, pacers: Sequence[Pacer], names: Sequence[str], win_rates: WinRates) -> None:
        self.all, self._names, self.win_rates = pacers, names, win_rates
        self.desks = Desks(pacers[0].desk, len(pacers))
        self.gather_desks()
        self.shades = np.array([pacer.bidder.shades for pacer in pacers])
        self._in_numpy = {slot for slot, pacer in enumerate(pacers) if isinstance(pacer.bidder, BatchBidder)}
        self._room = MAX_AWAITED - sum(len(pacer.results.ring) for pacer in pacers)
        self._failed: set[int] = set()

    def gather_desks(self) -> None:
        for slot, pacer in enumerate(self.all):
            self.desks[slot] = pacer.desk

    def ready(self, funds: Funds, offers: Any, candidates: Any, now: float, *, hurry: bool) -> None:
        """Do what must be done in Python before the candidates are priced."""
        pause = perf_counter() + _PAUSE_S
        for slot in in_need(self.desks.all, candidates, now, len(offers)).tolist():
            pacer = self.all[slot]
            # A first lease shows that the ledger has read what the campaign has spent.
            if pacer.has_begun or funds.available[slot]:
                try:
                    pacer.attend(funds, slot, now, self.win_rates)
                    self._make_room(pacer, funds, slot, len(offers))
                except Exception:
                    self._blame(slot)
            if hurry and perf_counter() > pause:
                break
        if self._in_numpy:
            for slot in self._in_numpy.intersection(candidates["slot"].tolist()):
                self._ask_numpy_rule(slot, offers, candidates, now)

    def _make_room(self, pacer: Pacer, funds: Funds, slot: int, more: int) -> None:
        awaited, length = pacer.unreported, len(pacer.results.ring)
        if len(awaited) + more <= length:
            return
        if self._room < length:
            pacer.report(awaited.stop - len(awaited) * 7 // 8, funds, slot, self.win_rates)
        longer = 1 << (len(pacer.unreported) + more - 1).bit_length()
        if longer > length:
            pacer.resize(longer)
            self.desks[slot], self._room = pacer.desk, self._room - (longer - length)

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
