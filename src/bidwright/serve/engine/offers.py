"""Finds what each request offers, and the ads that may take each offer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import and_
from typing import Any

import msgspec

from bidwright.features.history import UserHistory
from bidwright.money import MAX_CPM
from bidwright.serve.ads.ad import Ad
from bidwright.serve.ads.sets import EVERY_AD, AdSet, host_of
from bidwright.serve.config import Exchange
from bidwright.serve.config.settings import LONGEST_EXPIRY_S
from bidwright.serve.engine.encoding import Row
from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.ledger import UserState
from bidwright.serve.openrtb.privacy import may_identify
from bidwright.serve.openrtb.request import BidRequest, Deal, Geo, Impression

OF_REQUEST = (
    *("paused", "flight", "daypart", "exchange", "seat", "currency", "place", "site_or_app", "device"),
    *("audience", "category", "advertiser", "language"),
)
CONDITIONS = (*OF_REQUEST, "format", "secure", "deal", "floor", "frequency_cap")
"""Why an ad may be no candidate, in the order that they are checked."""

_FIRST_PRICE, _FIXED_PRICE = 1, 3
_MAX_SEGMENTS = 200
_NOWHERE = Geo()
_host_of = lru_cache(2**16)(host_of)


@dataclass(slots=True)
class Call:
    """One request on its way through the engine."""

    request: BidRequest
    exchange_id: str
    exchange: Exchange
    body: bytes
    deadline: float = float("inf")
    """By `time.monotonic`."""
    currency: str = ""
    user: str = ""
    """A keyed hash of the user's id; empty if there is none, or it may not be used."""
    state: UserState | None = None
    history: UserHistory | None = None
    reason: str = ""
    """Why it got no bid."""
    reply: bytes | None = None


@dataclass(slots=True)
class Offer:
    """An impression in its open auction, or in one of its deals."""

    call: Call
    impression: Impression
    deal: Deal | None
    floor: float
    """CPM, in the budgets' currency."""
    first_price: bool
    fixed_price: bool
    expiry_s: int
    row: Row
    ads: Sequence[int]
    """One for each campaign that may bid."""
    opens: bool
    """Whether it is its impression's first."""


Trace = Callable[[Impression, Deal | None, Sequence[AdSet]], None]
"""Is shown the ads that pass each of `CONDITIONS`, for each offer."""


class OfferFinder:
    def __init__(
        self, lineup: Lineup, user_key: Callable[[str], str], user_state: Callable[[str], UserState]
    ) -> None:
        self._lineup, self._user_key, self._user_state = lineup, user_key, user_state
        self._turn = 0

    def find(self, call: Call, now: float, offers: list[Offer], trace: Trace | None = None) -> None:
        """Add the offers that have a candidate. If there is none, `call.reason` says why."""
        request, lineup = call.request, self._lineup
        device, user, identified = request.device, request.user, may_identify(request)
        user_id = (user.buyeruid or user.id or device.ifa) if identified else ""
        segments = (
            [each.id for data in user.data for each in data.segment][:_MAX_SEGMENTS] if identified else []
        )
        geo, site, app = device.geo or user.geo or _NOWHERE, request.site, request.app
        publisher = _host_of(site.domain or site.page) if site else app.bundle if app else ""
        call.currency = self._currency(request, call.exchange)
        calendar, targets, restrictions, seat = (
            lineup.calendar,
            lineup.targets,
            lineup.restrictions,
            call.exchange.seat,
        )
        of_request = (
            calendar.unpaused,
            calendar.in_flight,
            calendar.in_daypart,
            targets.by_exchange(call.exchange_id),
            0 if (request.wseat and seat not in request.wseat) or seat in request.bseat else EVERY_AD,
            EVERY_AD if call.currency else 0,
            targets.by_place(geo.country, geo.region, geo.city),
            targets.by_publisher(publisher, site is None and app is not None),
            targets.by_device(device.devicetype, device.os),
            targets.by_audience(segments, lineup.audiences.get(user_id, "") if user_id else ""),
            restrictions.by_category(request),
            restrictions.by_advertiser(request),
            restrictions.by_language(request),
        )
        wanted = reduce(and_, of_request)
        if not wanted and trace is None:
            call.reason = first_failure(of_request)
            return
        where = (call.exchange_id, publisher, geo.country, geo.region, geo.city, device.devicetype, device.os)
        shared = (*where, device.ua, device.language, ",".join(segments))
        whole: Any = msgspec.json.decode(call.body) if lineup.columns.are_custom else None

        for number, impression in enumerate(request.imp):
            fitting, secure = (
                restrictions.by_format(impression),
                restrictions.secure if impression.secure else EVERY_AD,
            )
            left, opens = wanted & fitting & secure, True
            for deal in (*impression.pmp.deals, None) if impression.pmp else (None,):
                admitted, floor = self._terms(impression, deal, seat)
                ads = left & admitted if floor <= MAX_CPM else 0
                if ads and user_id and call.state is None:
                    self._recognise(call, user_id)
                uncapped = (
                    self._uncapped(ads, call.state, now) if call.state and ads & lineup.capped else EVERY_AD
                )
                if not ads & uncapped or trace is not None:
                    passed = (*of_request, fitting, secure, admitted, -(floor <= MAX_CPM), uncapped)
                    call.reason = first_failure(passed)
                    if trace is not None:
                        trace(impression, deal, passed)
                if ads := ads & uncapped:
                    media = impression.banner or impression.video
                    row = (
                        *shared,
                        impression.tagid,
                        media.pos if media else 0,
                        impression.instl,
                        deal.id if deal else "",
                        floor,
                    )
                    if whole is not None:
                        row = lineup.columns.with_custom(row, whole, number, identified)
                    chosen, taken = self._one_each(ads)
                    offers.append(_offer(call, impression, deal, floor, row, chosen, opens))
                    left, opens = left & ~taken, False

    def _currency(self, request: BidRequest, exchange: Exchange) -> str:
        """The budgets' own if it is allowed, or else the first with a rate."""
        allowed = [name.upper() for name in request.cur] if request.cur else (exchange.currency,)
        if self._lineup.config.currency in allowed:
            return self._lineup.config.currency
        return next((name for name in allowed if name in self._lineup.rates), "")

    def _terms(self, impression: Impression, deal: Deal | None, seat: str) -> tuple[AdSet, float]:
        """The ads that are admitted, and the floor: infinite if its currency has no rate."""
        restrictions, terms = self._lineup.restrictions, deal or impression
        if deal is not None:
            admitted = restrictions.by_deal(deal, seat)
        else:
            admitted = (
                0 if impression.pmp and impression.pmp.private_auction else restrictions.in_open_auctions
            )
        if terms.bidfloor <= 0:
            return admitted, 0.0
        return admitted, terms.bidfloor * self._lineup.rates.get(
            terms.bidfloorcur.upper() or "USD", float("inf")
        )

    def _recognise(self, call: Call, user_id: str) -> None:
        call.user = self._user_key(user_id)
        call.state = self._user_state(call.user)
        if self._lineup.uses_histories:
            call.history = call.state.history

    def _uncapped(self, ads: AdSet, state: UserState, now: float) -> AdSet:
        lineup, capped = self._lineup, 0
        for numbers in lineup.by_campaign(ads & lineup.capped).numbers:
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


def _offer(
    call: Call,
    impression: Impression,
    deal: Deal | None,
    floor: float,
    row: Row,
    ads: Sequence[int],
    opens: bool,
) -> Offer:
    exchange, request = call.exchange, call.request
    kind = deal.at if deal else 0
    if kind in (_FIRST_PRICE, 2, _FIXED_PRICE):
        first_price = kind == _FIRST_PRICE
    else:
        first_price = exchange.auction == "first" if exchange.auction else request.at == _FIRST_PRICE
    expiry_s = exchange.app_expiry_s if request.app else exchange.expiry_s
    if impression.exp > expiry_s:
        expiry_s = int(min(impression.exp, LONGEST_EXPIRY_S))
    return Offer(
        call,
        impression,
        deal,
        floor,
        first_price,
        kind == _FIXED_PRICE and floor > 0,
        expiry_s,
        row,
        ads,
        opens,
    )


def first_failure(passed: Sequence[AdSet]) -> str:
    """The condition that ruled out the last ad."""
    left = EVERY_AD
    for name, ads in zip(CONDITIONS, passed, strict=False):
        if not (left := left & ads):
            return name
    return ""
