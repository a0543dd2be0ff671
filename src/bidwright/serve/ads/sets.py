"""Sets of ads as the bits of an integer, so that a condition costs the same for 10 campaigns or 10,000."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

from bidwright.serve.ads.ad import Ad

AdSet = int
EVERY_AD: AdSet = -1


class Index[Key: Hashable]:
    """The ads that list each key."""

    def __init__(self, ads: Sequence[Ad], keys: Callable[[Ad], Iterable[Key]]) -> None:
        listing: defaultdict[Key, AdSet] = defaultdict(int)
        for ad in ads:
            for key in keys(ad):
                listing[key] |= 1 << ad.number
        self.listing = dict(listing)
        self.listing_none = ~reduce(or_, listing.values(), 0)

    def listing_any(self, keys: Iterable[Key]) -> AdSet:
        found = 0
        for key in keys:
            found |= self.listing.get(key, 0)
        return found

    def admitting(self, *keys: Key) -> AdSet:
        """Where an empty list admits anything."""
        return self.listing_none | self.listing_any(keys)

    def where(self, condition: Callable[[Key], bool]) -> AdSet:
        return self.listing_any(filter(condition, self.listing))


def ads_that(ads: Iterable[Ad], condition: Callable[[Ad], object]) -> AdSet:
    return sum(1 << ad.number for ad in ads if condition(ad))


def numbers_in(ads: AdSet) -> Iterator[int]:
    while ads:
        lowest = ads & -ads
        yield lowest.bit_length() - 1
        ads ^= lowest


def host_of(address: str) -> str:
    """Senders write a domain, or a page's address with or without its scheme."""
    host = address.strip().lower().split("//", 1)[-1].partition("/")[0].partition("?")[0].partition(":")[0]
    return host.removeprefix("www.")


def with_parents(domain: str) -> list[str]:
    """`a.b.c`, `b.c` and `c`."""
    labels = domain.split(".")[-16:]
    return [".".join(labels[first:]) for first in range(len(labels))]
