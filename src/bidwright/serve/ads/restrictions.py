"""The ads that a request allows."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec

from bidwright.serve.ads.ad import Ad
from bidwright.serve.ads.fit import Shape
from bidwright.serve.ads.markup import is_secure
from bidwright.serve.ads.sets import AdSet, Index, ads_that, host_of, with_parents
from bidwright.serve.openrtb.native import parse_native
from bidwright.serve.openrtb.request import BidRequest, Deal, Impression, Media, Native, Texts

_REMEMBERED = 1024
_TAXONOMY = 1
"""IAB's Content Category Taxonomy 1.0, in which campaigns name their categories."""


class Restrictions:
    def __init__(self, ads: Sequence[Ad], public_url: str) -> None:
        self._shapes = {
            media: Index([ad for ad in ads if ad.media == media], lambda ad: [Shape.of(ad)])
            for media in ("banner", "video", "audio", "native")
        }
        self._categories = Index(ads, lambda ad: ad.campaign.categories)
        self._domains = Index(ads, lambda ad: with_parents(ad.campaign.domain))
        self._bundles = Index(ads, lambda ad: [ad.campaign.bundle.lower()] * bool(ad.campaign.bundle))
        self._languages = Index(ads, lambda ad: [ad.creative.language.lower()] * bool(ad.creative.language))
        self._deals = Index(ads, lambda ad: ad.campaign.deals)
        self.secure = ads_that(ads, is_secure) if public_url.startswith("https:") else 0
        self.in_open_auctions = ads_that(ads, lambda ad: ad.campaign.open_auction)
        self._fitting = lru_cache(8 * _REMEMBERED)(self._fit)
        self._fitting_native = lru_cache(_REMEMBERED)(self._fit_native)
        self._by_categories = lru_cache(_REMEMBERED)(self._allowed_categories)
        self._of_domains = lru_cache(_REMEMBERED)(self._ads_of_domains)

    def by_category(self, request: BidRequest) -> AdSet:
        # In another taxonomy, there is no telling whether an ad is blocked.
        return self._by_categories(request.bcat, request.acat) if request.cattax in (0, _TAXONOMY) else 0

    def by_advertiser(self, request: BidRequest) -> AdSet:
        return ~(self._of_domains(request.badv) | self._bundles.listing_any(map(str.lower, request.bapp)))

    def by_language(self, request: BidRequest) -> AdSet:
        return self._languages.admitting(*map(str.lower, request.wlang))

    def by_format(self, impression: Impression) -> AdSet:
        ads = self._fitting("banner", impression.banner) if impression.banner else 0
        if impression.video:
            ads |= self._fitting("video", impression.video)
        if impression.audio:
            ads |= self._fitting("audio", impression.audio)
        return ads | self._fitting_native(impression.native) if impression.native else ads

    def by_deal(self, deal: Deal, seat: str) -> AdSet:
        if not (ads := self._deals.listing.get(deal.id, 0)) or (deal.wseat and seat not in deal.wseat):
            return 0
        return ads & self._of_domains(deal.wadomain) if deal.wadomain else ads

    def _fit(self, name: str, media: Media) -> AdSet:
        return self._shapes[name].where(lambda shape: shape.fits(media))

    def _fit_native(self, native: Native) -> AdSet:
        """Requests that differ only in what is not read share one answer."""
        read = msgspec.json.encode(parse_native(native.request)).decode()
        return self._fitting("native", msgspec.structs.replace(native, request=read))

    def _allowed_categories(self, blocked: Texts, allowed: Texts) -> AdSet:
        def is_in(category: str, listed: set[str]) -> bool:
            return category in listed or category.partition("-")[0] in listed

        banned, wanted = ({name.strip().upper() for name in names} for names in (blocked, allowed))
        refused = self._categories.where(
            lambda category: is_in(category, banned) or bool(wanted and not is_in(category, wanted))
        )
        return ~(refused | self._categories.listing_none if wanted else refused)

    def _ads_of_domains(self, domains: Texts) -> AdSet:
        return self._domains.listing_any(map(host_of, domains))
