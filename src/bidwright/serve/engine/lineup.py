"""Everything that is made from one version of a config."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bidwright.bidding.catalog import find_strategy
from bidwright.bidding.shading.win_rates import WinRates
from bidwright.clicks.tracking import Tracker
from bidwright.errors import InputError
from bidwright.serve.ads.ad import ads_of
from bidwright.serve.ads.markup import markup_of
from bidwright.serve.ads.restrictions import Restrictions
from bidwright.serve.ads.sets import AdSet, Index, numbers_in
from bidwright.serve.ads.targeting import Targets
from bidwright.serve.config import Config
from bidwright.serve.config.keys import google_keys
from bidwright.serve.engine.calendar import Calendar
from bidwright.serve.engine.columns import Columns
from bidwright.serve.engine.flights import SEASON_S, Commission, planner_of
from bidwright.serve.engine.library import Library
from bidwright.serve.engine.pacer import Pacer
from bidwright.serve.engine.pacers import Pacers
from bidwright.serve.engine.scoring import Scorer
from bidwright.serve.openrtb.request import Media

_REMEMBERED = 2**14


class ByCampaign(NamedTuple):
    numbers: tuple[tuple[int, ...], ...]
    """A set's ads, for each campaign that has any in it."""
    only: tuple[int, ...] | None
    """The same ads, if each campaign has just one."""
    of_campaigns: AdSet
    """All ads of those campaigns."""


class Lineup:
    """Making one is slow and changes nothing in the `previous`, so a thread can do it while that one bids."""

    def __init__(self, config: Config, now: float, previous: Lineup | None = None) -> None:
        self.config, self.good_until = config, (now // SEASON_S + 1) * SEASON_S
        self.library: Library = Library(previous.library if previous else None)
        self.ads = ads_of(config)
        self._slot_of, self.ads_by_slot = [ad.slot for ad in self.ads], Index(self.ads, lambda ad: [ad.slot])
        self.slot_of_ad, self.public_url = np.array(self._slot_of), config.server.public_url
        self.slots = {name: slot for slot, name in enumerate(config.campaigns)}
        self.targets, self.restrictions = Targets(self.ads), Restrictions(self.ads, self.public_url)
        caps = [cap.impressions for each in config.campaigns.values() for cap in each.frequency_caps]
        self.lowest_cap = min(caps, default=math.inf)
        self.audiences = self.library.audiences(config.audiences)
        self.columns = Columns(config.features)
        self.rates = config.rates | {config.currency: 1.0}
        self.keys = {name: google_keys(name, exchange) for name, exchange in config.exchanges.items()}
        self.landings: dict[tuple[str, str], str] = (previous.landings if previous else {}) | {
            (ad.campaign_id, ad.creative_id): ad.landing for ad in self.ads
        }

        folders = list(dict.fromkeys(campaign.model for campaign in config.campaigns.values()))
        self.scorers = [self._scorer(folder) for folder in folders]
        self.scorer_of_slot = np.array([folders.index(each.model) for each in config.campaigns.values()])

        self._earlier = dict(zip(previous.slots, previous.pacers.all, strict=True)) if previous else {}
        pacers = [self._pacer(name, now) for name in config.campaigns]
        self.pacers: Pacers = Pacers(
            pacers, list(self.slots), previous.pacers.win_rates if previous else WinRates.blank()
        )
        self.calendar = Calendar(config, self.ads_by_slot, pacers)
        self.library.close()
        self.by_campaign = lru_cache(_REMEMBERED)(self._by_campaign)
        self.markup = lru_cache(_REMEMBERED)(self._markup)

    def take_over(self) -> None:
        """Call this at the moment of replacing the previous one, whose pacers have been running meanwhile."""
        for (name, campaign), pacer in zip(self.config.campaigns.items(), self.pacers.all, strict=True):
            if (old := self._earlier.get(name)) and old is not pacer:
                pacer.take_over(old, find_strategy(campaign.strategy).strategy.paces_itself)
        self.pacers.gather_desks()
        self._earlier = {}

    def _scorer(self, folder: str | None) -> Scorer:
        campaigns = {name: each for name, each in self.config.campaigns.items() if each.model == folder}
        with _blaming(next(iter(campaigns))):
            models = self.library.models(folder)
            converts = any(campaign.goal == "conversion" for campaign in campaigns.values())
            scorer = Scorer(models, self.columns, self.ads, converts)
        if (how := self.config.learn) != "off":
            key = (
                "tracker",
                how,
                folder,
                self.library.stamps.get(folder or ""),
                () if scorer.click else tuple(self.slots),
            )
            scorer.tracker = self.library.keep(key, lambda: Tracker(scorer.posterior(), how, seed=0))
        return scorer

    def _pacer(self, name: str, now: float) -> Pacer:
        campaign, old = self.config.campaigns[name], self._earlier.get(name)
        with _blaming(name):
            commission, past = Commission.of(campaign, now), self.library.past(campaign)
            shares_auctions = len(self.config.campaigns) > 1
            # A strategy that has begun finds out for itself when another campaign takes its auctions.
            if (
                old
                and old.commission == commission
                and (old.has_begun or old.shares_auctions == shares_auctions)
            ):
                return old
            planner = planner_of(name, campaign, self.config.server.log)
            return Pacer(campaign, commission, past, now, planner, shares_auctions=shares_auctions)

    def _by_campaign(self, ads: AdSet) -> ByCampaign:
        groups = groupby(numbers_in(ads), self._slot_of.__getitem__)
        numbers = tuple([tuple(own) for _, own in groups])
        only = tuple([own[0] for own in numbers]) if len(numbers) == ads.bit_count() else None
        return ByCampaign(
            numbers, only, self.ads_by_slot.listing_any(self._slot_of[own[0]] for own in numbers)
        )

    def _markup(self, ad: int, media: Media | None, bills: bool) -> str:
        return markup_of(self.ads[ad], media, bills=bills)


@contextmanager
def _blaming(campaign: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Campaign `{campaign}`: {error}") from error
