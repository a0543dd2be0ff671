"""Everything about a market that stays the same from one log to the next."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bidwright.market.simulation.campaigns import Campaigns
from bidwright.market.simulation.draws import shares
from bidwright.market.simulation.drift import Drift
from bidwright.market.simulation.inventory import TOPICS, Inventory
from bidwright.market.simulation.prices import Rivals
from bidwright.market.simulation.users import Users


@dataclass(frozen=True)
class World:
    inventory: Inventory
    users: Users
    rivals: Rivals
    campaigns: Campaigns
    market_drift: Drift
    topic_drift: Drift
    campaign_drift: Drift


@lru_cache(maxsize=4)
def draw_world(seed: int, campaigns: int) -> World:
    """The number of campaigns changes nothing but the campaigns."""
    sites, people, rivals, drift, advertisers = np.random.default_rng(seed).spawn(5)
    inventory = Inventory.draw(sites)
    return World(
        inventory=inventory,
        users=Users.draw(people),
        rivals=Rivals.draw(rivals, inventory),
        campaigns=Campaigns.draw(
            advertisers, campaigns, shares(np.bincount(inventory.topic, inventory.share))
        ),
        market_drift=Drift.draw(drift, 1),
        topic_drift=Drift.draw(drift, TOPICS),
        campaign_drift=Drift.draw(drift, campaigns),
    )
