"""What is for sale: sites, their ad slots, and the exchanges that sell them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from bidwright.market.simulation.draws import RANK, Floats, Ints, labels, pick, shares, standardised, zipf

TOPICS = 8
"""Kinds of site. A log never names them: they show only in what users go on to click."""

# Width, height and share of slots.
SIZES = np.array(
    [
        [300, 250, 26],
        [1000, 90, 24],
        [728, 90, 16],
        [336, 280, 11],
        [160, 600, 6],
        [250, 250, 5],
        [950, 90, 5],
        [960, 90, 2],
        [200, 200, 2],
        [468, 60, 2],
        [120, 600, 1],
    ]
)

# As in iPinYou, exchange 1 has no floors, 2 mostly a token one, and on 3 the big portals set high ones.
EXCHANGES = 3
OPEN, TOKEN, PORTAL = range(EXCHANGES)
_PORTAL_FLOORS = {10: 3, 20: 17, 30: 4, 50: 26, 70: 34, 80: 16}
"""The share of portal traffic under each floor."""
_TOKEN_FLOOR = 5
_OWN_FLOOR_SHARE = 0.22

# Visibility is 0 for unknown, 1 for the first screen and 2 for lower down. Format is 0 for unknown,
# 1 for fixed and 5 for a pop-up. Each row holds one exchange's shares.
_VISIBILITY_SHARES = np.array([[45, 25, 30], [10, 20, 70], [100, 0, 0]])
_FORMATS = np.array([0, 1, 5])
_FORMAT_SHARES = np.array([[0, 98, 2], [100, 0, 0], [100, 0, 0]])
_APPEAL_BY_VISIBILITY = np.array([0.0, 0.5, -0.3])
_APPEAL_BY_FORMAT = np.array([0.0, 0.1, 2.0])

_DOMAINS = 8000
_SLOTS = 20_000
_TICKETS = 2**21


@dataclass(frozen=True)
class Inventory:
    """Arrays with one entry per slot, but for `tickets`."""

    features: pl.DataFrame
    share: Floats
    exchange: Ints
    topic: Ints
    size: Ints
    floor: Ints
    appeal: Floats
    """The slot's effect on clicks, with mean 0 and deviation 1 over traffic."""
    vector: Floats
    """Shape (slots, RANK): the site's side of its interactions with users and campaigns."""
    tickets: Ints
    """Slots, each repeated in proportion to its traffic, so that one look-up draws a slot."""
    site_tickets: Ints
    """Shape (slots, 2): the range of `tickets` that the slot's site holds."""
    topic_tickets: Ints
    """The same for all sites of its kind."""

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        site_topic = rng.integers(TOPICS, size=_DOMAINS)
        site, share = _slots_of_sites(rng, site_topic)
        topic = site_topic[site]
        # Dealt by size, the largest to the portals, so that every world splits its traffic about evenly.
        exchange = np.array([PORTAL, OPEN, TOKEN])[site % EXCHANGES]
        size = pick(rng, SIZES[:, 2], _SLOTS)
        visibility = _pick_by_exchange(rng, _VISIBILITY_SHARES, exchange)
        form = _pick_by_exchange(rng, _FORMAT_SHARES, exchange)
        raw_appeal = (
            _APPEAL_BY_VISIBILITY[visibility]
            + _APPEAL_BY_FORMAT[form]
            + rng.normal(0, 0.3, len(SIZES))[size]
            + rng.normal(0, 0.45, _DOMAINS)[site]
            + rng.normal(0, 0.35, _SLOTS)
        )
        appeal = standardised(raw_appeal, share)
        vector = rng.normal(size=(TOPICS, RANK))[topic] + rng.normal(size=(_DOMAINS, RANK))[site]
        features = {
            "adexchange": labels(exchange + 1),
            "domain": labels([f"site{number}.example" for number in rng.permutation(_DOMAINS)]).gather(site),
            "slotid": labels([f"slot{number}" for number in rng.permutation(_SLOTS)]),
            "slotwidth": SIZES[size, 0].astype(np.int16),
            "slotheight": SIZES[size, 1].astype(np.int16),
            "slotvisibility": labels(visibility),
            "slotformat": labels(_FORMATS[form]),
        }
        tickets = np.repeat(np.arange(_SLOTS, dtype=np.uint16), np.ceil(share * _TICKETS).astype(np.int64))
        return cls(
            features=pl.DataFrame(features),
            share=share,
            exchange=exchange,
            topic=topic,
            size=size,
            floor=_floors(rng, exchange, appeal, share),
            appeal=appeal,
            vector=standardised(vector, share).astype(np.float32),
            tickets=tickets,
            site_tickets=_ranges(topic * _DOMAINS + site, tickets),
            topic_tickets=_ranges(topic, tickets),
        )


def _slots_of_sites(rng: np.random.Generator, site_topic: Ints) -> tuple[Ints, Floats]:
    """Each slot's site and share of traffic, ordered by topic and then by site. Site 0 is the largest."""
    site_share = zipf(_DOMAINS, 1.45, offset=4)
    site = np.concatenate([np.arange(_DOMAINS), pick(rng, site_share**0.4, _SLOTS - _DOMAINS)])
    site = site[np.lexsort((site, site_topic[site]))]
    prominence = rng.lognormal(0, 4, _SLOTS)
    return site, shares(site_share[site] * prominence / np.bincount(site, prominence)[site])


def _pick_by_exchange(rng: np.random.Generator, weights: Ints, exchange: Ints) -> Ints:
    return np.choose(exchange, [pick(rng, row, _SLOTS) for row in weights])


def _floors(rng: np.random.Generator, exchange: Ints, appeal: Floats, share: Floats) -> Ints:
    # Portals rank their slots by a rough idea of their worth, and ask more for the better ones.
    ranked = np.argsort(appeal + rng.normal(0, 3, _SLOTS))
    traffic = shares((share * (exchange == PORTAL))[ranked])
    bounds = np.cumsum(shares(list(_PORTAL_FLOORS.values())))[:-1]
    portal = np.empty(_SLOTS, dtype=np.int64)
    portal[ranked] = np.array(list(_PORTAL_FLOORS))[bounds.searchsorted(np.cumsum(traffic) - traffic / 2)]
    own = np.rint(rng.lognormal(np.log(40), 0.9, _SLOTS)).clip(1, 180).astype(np.int64)
    token = np.where(rng.random(_SLOTS) < _OWN_FLOOR_SHARE, own, _TOKEN_FLOOR)
    return np.select([exchange == PORTAL, exchange == TOKEN], [portal, token]).astype(np.int16)


def _ranges(rising_key: Ints, tickets: Ints) -> Ints:
    """For each slot, where the tickets of the slots with the same key begin and end."""
    keys = rising_key[tickets]
    return np.column_stack([keys.searchsorted(rising_key, "left"), keys.searchsorted(rising_key, "right")])
