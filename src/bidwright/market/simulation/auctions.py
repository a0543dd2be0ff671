"""Auctions as they stand before any user responds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bidwright.market.simulation.browsing import Browsing
from bidwright.market.simulation.campaigns import DESIGNS
from bidwright.market.simulation.draws import Ints, pick
from bidwright.market.simulation.settings import Run
from bidwright.market.simulation.traffic import arrivals
from bidwright.market.simulation.world import World

CHUNK = 2**17
"""Rows made at a time. Changing it changes what a seed draws."""


@dataclass(frozen=True)
class Auctions:
    """One entry per auction. The others are indexes into the world's tables, or a CPM."""

    time_ms: Ints
    user: Ints
    profile: Ints
    slot: Ints
    topic: Ints
    campaign: Ints
    creative: Ints
    price: Ints

    def __len__(self) -> int:
        return len(self.time_ms)


def draw_auctions(rng: np.random.Generator, world: World, run: Run, population: int) -> Iterator[Auctions]:
    inventory = world.inventory
    browsing = Browsing(inventory, population)
    for time_ms in arrivals(rng, run.auctions, run.start, run.days, CHUNK):
        user, slot = browsing.visits(rng, time_ms)
        profile = world.users.profile(user)
        campaign = pick(rng, world.campaigns.share, len(time_ms))
        design = rng.integers(DESIGNS, size=len(time_ms))
        user_appeal = world.users.appeal[profile]
        yield Auctions(
            time_ms=time_ms,
            user=user,
            profile=profile,
            slot=slot,
            topic=inventory.topic[slot],
            campaign=campaign,
            creative=world.campaigns.creative(campaign, inventory.size[slot], design),
            price=world.rivals.prices(rng, inventory, time_ms, slot, user_appeal, run.settings.drift),
        )
