"""Finds what each request offers, and the ads that may take each offer."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import and_

from bidwright.money import MAX_CPM
from bidwright.serve.ads.ad import Ad
from bidwright.serve.ads.sets import EVERY_AD, AdSet, host_of
from bidwright.serve.engine.calls import Call, Offer, Row
from bidwright.serve.engine.columns import read_whole
from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.ledger import LONGEST_EXPIRY_S, UserState
from bidwright.serve.openrtb.privacy import may_identify
from bidwright.serve.openrtb.request import Deal, Geo, Impression, Texts

_OF_SENDER = ("paused", "flight", "daypart", "exchange", "seat", "currency")
_OF_REQUEST = ("place", "site_or_app", "device", "audience", "category", "advertiser", "language")
CONDITIONS = (*_OF_SENDER, *_OF_REQUEST, "format", "secure", "deal", "floor", "frequency_cap")
"""Why an ad may be no candidate, in the order that they are checked."""

_FIRST_PRICE, _SECOND_PRICE, _FIXED_PRICE = 1, 2, 3
_MAX_SEGMENTS = 200
_NOWHERE = Geo()
_host_of = lru_cache(2**16)(host_of)

Trace = Callable[[Impression, Sequence[AdSet]], None]
"""Is shown the ads that pass each of `CONDITIONS`, for each offer."""


class OfferFinder:
    def __init__(
        self, lineup: Lineup, user_key: Callable[[str], str], user_state: Callable[[str], UserState]
    ) -> None:
        self._lineup, self._user_key, self._user_state = lineup, user_key, user_state
        self._currency_among = lru_cache(64)(self._currency)
        self._turn = 0

    def find(self, call: Call, now: float, offers: list[Offer], trace: Trace | None = None) -> None:
        """Add the offers that have a candidate. If there is none, `call.reason` says why."""
        request, lineup, restrictions = call.request, self._lineup, self._lineup.restrictions
        user_id, segments, publisher, of_request = self._read(call)
        if not (wanted := reduce(and_, of_request)) and trace is None:
            call.reason = first_failure(of_request)
            return
        whole = read_whole(call.body) if lineup.columns.are_custom else None
        for number, impression in enumerate(request.imp):
            fitting = restrictions.by_format(impression)
            secure = restrictions.secure if impression.secure else EVERY_AD
            left, opens = wanted & fitting & secure, True
            if not left and trace is None:
                call.reason = "secure" if wanted & fitting else "format"
                continue
            # A campaign takes the first deal that admits it, or else the open auction.
            for deal in (*impression.pmp.deals, None) if impression.pmp else (None,):
                admitted, floor = self._terms(impression, deal, call.exchange.seat)
                payable = EVERY_AD if floor <= MAX_CPM else 0
                ads = left & admitted & payable
                ads &= (uncapped := self._uncapped(call, user_id, ads, now) if ads and user_id else EVERY_AD)
                if not ads or trace is not None:
                    passed = (*of_request, fitting, secure, admitted, payable, uncapped)
                    call.reason = first_failure(passed)
                    if trace is not None:
                        trace(impression, passed)
                if ads:
                    row = _row_of(call, publisher, segments, impression, deal, floor)
                    if whole is not None:
                        row = lineup.columns.with_custom(row, whole, number, may_identify(request))
                    chosen, taken = self._one_each(ads)
                    offers.append(_with_rules(Offer(call, impression, deal, floor, row, chosen, opens)))
                    left, opens = left & ~taken, False

    def _read(self, call: Call) -> tuple[str, list[str], str, tuple[AdSet, ...]]:
        """What all impressions share: the user's id and segments, the publisher, and some conditions."""
        request, lineup, seat = call.request, self._lineup, call.exchange.seat
        device, user, site, app = request.device, request.user, request.site, request.app
        user_id, segments = "", []
        if may_identify(request):
            user_id = user.buyeruid or user.id or device.ifa
            segments = [each.id for data in user.data for each in data.segment]
            del segments[_MAX_SEGMENTS:]
        geo = device.geo or user.geo or _NOWHERE
        publisher = _host_of(site.domain or site.page) if site else app.bundle if app else ""
        call.currency = self._currency_among(request.cur or (call.exchange.currency,))
        calendar, targets, restrictions = lineup.calendar, lineup.targets, lineup.restrictions
        passed = (
            calendar.unpaused,
            calendar.in_flight,
            calendar.in_daypart,
            targets.by_exchange(call.exchange_id),
            0 if (request.wseat and seat not in request.wseat) or seat in request.bseat else EVERY_AD,
            EVERY_AD if call.currency else 0,
            targets.by_place(geo.country, geo.region, geo.city),
            targets.by_publisher(publisher, site is None and app is not None),
            targets.by_device(device.devicetype, device.os),
            self._by_audience(user_id, segments) if targets.has_audiences else EVERY_AD,
            restrictions.by_category(request) if request.bcat or request.acat else EVERY_AD,
            restrictions.by_advertiser(request) if request.badv or request.bapp else EVERY_AD,
            restrictions.by_language(request) if request.wlang else EVERY_AD,
        )
        return user_id, segments, publisher, passed

    def _by_audience(self, user_id: str, segments: list[str]) -> AdSet:
        lineup = self._lineup
        return lineup.targets.by_audience(segments, lineup.audiences.get(user_id, "") if user_id else "")

    def _currency(self, allowed: Texts) -> str:
        """The budgets' own if it is allowed, or else the first with a rate."""
        names, own = [name.upper() for name in allowed], self._lineup.config.currency
        return own if own in names else next((name for name in names if name in self._lineup.rates), "")

    def _terms(self, impression: Impression, deal: Deal | None, seat: str) -> tuple[AdSet, float]:
        """The ads that are admitted, and the floor: infinite if its currency has no rate."""
        restrictions, terms = self._lineup.restrictions, deal or impression
        if deal is not None:
            admitted = restrictions.by_deal(deal, seat)
        else:
            is_private = impression.pmp and impression.pmp.private_auction
            admitted = 0 if is_private else restrictions.in_open_auctions
        if terms.bidfloor <= 0:
            return admitted, 0.0
        rate = self._lineup.rates.get(terms.bidfloorcur.upper() or "USD", math.inf)
        return admitted, terms.bidfloor * rate

    def _uncapped(self, call: Call, user_id: str, ads: AdSet, now: float) -> AdSet:
        """Also looks the user up, which is worth doing only once an ad is left."""
        lineup, capped = self._lineup, 0
        if (state := call.state) is None:
            call.user = self._user_key(user_id)
            call.state = state = self._user_state(call.user)
            call.history = state.history if state.history.counts[0] else None
            call.near_cap = lineup.lowest_cap < math.inf and state.most_impressions() >= lineup.lowest_cap
        if call.near_cap:
            for numbers in lineup.by_campaign(ads).numbers:
                if is_capped(lineup.ads[numbers[0]], state, now):
                    capped |= sum(1 << number for number in numbers)
        return ~capped

    def _one_each(self, ads: AdSet) -> tuple[Sequence[int], AdSet]:
        """A campaign's creatives take turns. Also returns all ads of these campaigns."""
        numbers, only, of_campaigns = self._lineup.by_campaign(ads)
        if only:
            return only, of_campaigns
        self._turn += 1
        return [own[self._turn % len(own)] for own in numbers], of_campaigns


def is_capped(ad: Ad, state: UserState, now: float) -> bool:
    for cap in ad.campaign.frequency_caps:
        if state.impressions(ad.campaign_id, now - 3600 * cap.hours) >= cap.impressions:
            return True
    return False


def first_failure(passed: Sequence[AdSet]) -> str:
    """The condition that ruled out the last ad."""
    left = EVERY_AD
    for place, ads in enumerate(passed):
        if not (left := left & ads):
            return CONDITIONS[place]
    return ""


def _row_of(
    call: Call, publisher: str, segments: list[str], impression: Impression, deal: Deal | None, floor: float
) -> Row:
    """In the order of `REQUEST_COLUMNS`."""
    device, media = call.request.device, impression.banner or impression.video
    geo = device.geo or call.request.user.geo or _NOWHERE
    where = call.exchange_id, publisher, geo.country, geo.region, geo.city
    who = device.devicetype, device.os, device.ua, device.language, ",".join(segments)
    what = impression.tagid, media.pos if media else 0, impression.instl, deal.id if deal else "", floor
    return where + who + what


def _with_rules(offer: Offer) -> Offer:
    """A deal's auction type overrides the config's, which overrides the request's."""
    exchange, request, kind = offer.call.exchange, offer.call.request, offer.deal.at if offer.deal else 0
    if kind in (_FIRST_PRICE, _SECOND_PRICE, _FIXED_PRICE):
        offer.first_price, offer.fixed_price = kind == _FIRST_PRICE, kind == _FIXED_PRICE and offer.floor > 0
    else:
        offer.first_price = exchange.auction == "first" if exchange.auction else request.at == _FIRST_PRICE
    offer.expiry_s = exchange.app_expiry_s if request.app else exchange.expiry_s
    if offer.impression.exp > offer.expiry_s:
        offer.expiry_s = int(min(offer.impression.exp, LONGEST_EXPIRY_S))
    return offer
