"""The ads whose campaigns want a request."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from bidwright.serve.ads.ad import Ad
from bidwright.serve.ads.sets import AdSet, Index, ads_that, host_of, with_parents
from bidwright.serve.config import Targeting

_DEVICES = {1: ("phone", "tablet"), 2: ("desktop",), 3: ("tv",), 4: ("phone",), 5: ("tablet",), 7: ("tv",)}
"""By OpenRTB's device type."""
_REMEMBERED = 2**16


class Targets:
    """Each method answers for one condition, and remembers its answers."""

    def __init__(self, ads: Sequence[Ad]) -> None:
        def index(listed: Callable[[Targeting], Sequence[str]], tidy: Callable[[str], str]) -> Index[str]:
            return Index(ads, lambda ad: map(tidy, listed(ad.campaign.targeting)))

        self.by_exchange = lru_cache(index(lambda wanted: wanted.exchanges, str).admitting)
        self._countries = index(lambda wanted: wanted.countries, str.lower)
        self._regions = index(lambda wanted: wanted.regions, str.lower)
        self._cities = index(lambda wanted: wanted.cities, str.lower)
        self._sites = index(lambda wanted: wanted.sites, host_of)
        self._apps = index(lambda wanted: wanted.apps, str.lower)
        self._blocked_sites = index(lambda wanted: wanted.blocked_sites, host_of)
        self._blocked_apps = index(lambda wanted: wanted.blocked_apps, str.lower)
        self._devices = index(lambda wanted: wanted.devices, str)
        self._systems = index(lambda wanted: wanted.systems, str.lower)
        self._segments = index(lambda wanted: wanted.segments, str)
        self._assigned = Index(ads, lambda ad: [ad.campaign_id] * ad.campaign.targeting.assigned)
        self._anywhere = ads_that(
            ads, lambda ad: not (ad.campaign.targeting.sites or ad.campaign.targeting.apps)
        )
        self.has_audiences = bool(self._segments.listing or self._assigned.listing)
        self.by_place = lru_cache(_REMEMBERED)(self._by_place)
        self.by_publisher = lru_cache(_REMEMBERED)(self._by_publisher)
        self.by_device = lru_cache(_REMEMBERED)(self._by_device)

    def by_audience(self, segments: Sequence[str], assigned_to: str) -> AdSet:
        ads = self._assigned.listing_none | self._assigned.listing.get(assigned_to, 0)
        return ads & self._segments.admitting(*segments) if self._segments.listing else ads

    def _by_place(self, country: str, region: str, city: str) -> AdSet:
        return (
            self._countries.admitting(country.lower())
            & self._regions.admitting(region.lower())
            & self._cities.admitting(city.lower())
        )

    def _by_publisher(self, name: str, is_app: bool) -> AdSet:
        """A campaign that lists sites or apps is shown nowhere else."""
        names = [name.lower()] if is_app else with_parents(name)
        listed, blocked = (self._apps, self._blocked_apps) if is_app else (self._sites, self._blocked_sites)
        return (self._anywhere | listed.listing_any(names)) & ~blocked.listing_any(names)

    def _by_device(self, device_type: int, system: str) -> AdSet:
        kinds = _DEVICES.get(device_type, ("other",))
        return self._devices.admitting(*kinds) & self._systems.admitting(system.lower())
