"""Prices the offers of many requests together, so that each model runs once for all of them."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from time import monotonic
from typing import Any

import numpy as np

from bidwright.arrays import Integers
from bidwright.bidding.shading.win_curves import NO_WIN_CURVES, WinCurves
from bidwright.clicks import Scored
from bidwright.prices.distributions import Distributions
from bidwright.serve.engine.calls import Offer
from bidwright.serve.engine.contest import BID, CANDIDATE, OFFER, choose, place
from bidwright.serve.engine.desk import Funds
from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.engine.scoring import Scorer, curves_of

_LONGEST_WAIT_S = 300
"""A strategy hears of results in order, so one long-lived bid must not hold up all later ones."""


class Batch:
    """A candidate is one ad in one offer."""

    def __init__(self, lineup: Lineup, offers: Sequence[Offer], now: float, *, counts: bool = True) -> None:
        self._lineup, self.offers, self._now = lineup, offers, now
        impressions = accumulate((offer.opens for offer in offers), initial=-1)
        next(impressions)
        self._terms = np.array(
            [
                (
                    number,
                    each.floor,
                    min(each.expiry_s, _LONGEST_WAIT_S),
                    each.first_price,
                    each.fixed_price,
                    counts and not each.call.request.test,
                    False,
                )
                for number, each in zip(impressions, offers, strict=True)
            ],
            OFFER,
        )
        sizes = [len(offer.ads) for offer in offers]
        ads = np.fromiter(chain.from_iterable([offer.ads for offer in offers]), np.int64, sum(sizes))
        self.candidates: Any = np.zeros(len(ads), CANDIDATE)
        self.candidates["offer"], self.candidates["ad"] = np.arange(len(offers)).repeat(sizes), ads
        self.candidates["slot"], self.candidates["curve"] = lineup.slot_of_ad.take(ads), -1
        self._scored: dict[Scorer, tuple[Integers, Scored]] = {}

    def decide(self, funds: Funds, *, hurry: bool) -> Integers:
        """Give each candidate its verdict, and return those whose bid is to be sent."""
        pacers, terms, candidates, now = self._lineup.pacers, self._terms, self.candidates, self._now
        self._appraise()
        pacers.ready(funds, terms, candidates, now, hurry=hurry)
        clock = monotonic()
        terms["late"] = [offer.call.deadline < clock for offer in self.offers]
        chosen = choose(pacers.desks.all, funds, terms, candidates, now)
        place(pacers.desks.all, funds, terms, candidates, chosen, self._curves(chosen), pacers.win_rates, now)
        sent: Integers = chosen[candidates["verdict"].take(chosen) == BID]
        return sent

    def scored(self, places: Integers) -> Iterator[tuple[Scorer, Integers, Scored]]:
        """For each scorer, its candidates among `places` and what its click model made of them."""
        for scorer, own in self._by_scorer(places):
            among, scored = self._scored[scorer]
            yield scorer, own, scored.take(among.searchsorted(own))

    def prices(self, places: Integers) -> Iterator[tuple[Integers, Distributions]]:
        """For those of these candidates that have a price model."""
        for scorer, own in self._by_scorer(places):
            chosen = self.candidates.take(own)
            rows = [self.offers[number].row for number in chosen["offer"].tolist()]
            floors = self._terms["floor"].take(chosen["offer"])
            if (prices := scorer.prices(rows, chosen["ad"], floors, chosen["pctr"], self._now)) is not None:
                yield own, prices

    def _appraise(self) -> None:
        candidates = self.candidates
        for scorer, own in self._by_scorer(np.arange(len(candidates))):
            offers, of_row = self.offers, candidates["offer"].take(own)
            if len(own) < len(candidates):
                numbers, of_row = np.unique(of_row, return_inverse=True)
                offers = [offers[number] for number in numbers.tolist()]
            rows, users = [offer.row for offer in offers], [offer.call.history for offer in offers]
            scored, pctr, value = scorer.appraise(rows, users, of_row, candidates["ad"].take(own), self._now)
            candidates["pctr"][own], candidates["value"][own], self._scored[scorer] = (
                pctr,
                value,
                (own, scored),
            )

    def _curves(self, chosen: Integers) -> WinCurves:
        candidates = self.candidates
        first_price = self._terms["first_price"].take(candidates["offer"].take(chosen))
        shaded = chosen[first_price & self._lineup.pacers.shades.take(candidates["slot"].take(chosen))]
        curves = NO_WIN_CURVES
        for own, prices in self.prices(shaded):
            candidates["curve"][own] = len(curves) + np.arange(len(own))
            curves = np.concatenate([curves, curves_of(prices)])
        return curves

    def _by_scorer(self, places: Integers) -> Iterator[tuple[Scorer, Integers]]:
        scorers = self._lineup.scorers
        if len(scorers) > 1:
            numbers = self._lineup.scorer_of_slot.take(self.candidates["slot"].take(places))
            yield from ((scorers[number], places[numbers == number]) for number in np.unique(numbers))
        elif len(places):
            yield scorers[0], places
