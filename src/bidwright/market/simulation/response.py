"""How a request bears on clicks and conversions, and how long they take to come."""

import numpy as np

from bidwright.market.simulation.auctions import Auctions
from bidwright.market.simulation.draws import RANK, Floats, Ints
from bidwright.market.simulation.traffic import HOUR_MS, SECOND_MS
from bidwright.market.simulation.world import World

# The standard deviation that each cause adds to a click's log-odds.
_SLOT = 0.8
_PROFILE = 0.7
_HIDDEN = 0.3
_CAMPAIGN = 0.15
_CREATIVE = 0.15
_INTERACTION = 0.3
_MARKET_DRIFT = 0.06
_TOPIC_DRIFT = 0.15
_CAMPAIGN_DRIFT = 0.12
# People click less in office hours, and most late in the evening.
_BY_HOUR = np.interp(np.arange(24), [0, 4, 9, 14, 23], [0.1, -0.05, -0.25, -0.05, 0.25])

_LATE_CONVERSION_SHARE = 0.5


def click_log_odds(world: World, auctions: Auctions, drift: float) -> Floats:
    """All of a click's log-odds but the intercept and the user's history."""
    campaigns, campaign, time_ms = world.campaigns, auctions.campaign, auctions.time_ms
    site = world.inventory.vector.take(auctions.slot, axis=0)
    user = world.users.vector.take(auctions.profile, axis=0)
    interactions = (
        _dot(site, campaigns.site_vector.take(campaign, axis=0))
        + _dot(user, campaigns.user_vector.take(campaign, axis=0))
        + _dot(site, user) / RANK**0.5
    )
    log_odds: Floats = (
        _SLOT * world.inventory.appeal[auctions.slot]
        + _PROFILE * world.users.appeal[auctions.profile]
        + _HIDDEN * world.users.hidden_appeal(auctions.user)
        + _CAMPAIGN * campaigns.appeal[campaign]
        + _CREATIVE * campaigns.creative_appeal[auctions.creative]
        + _INTERACTION * interactions
        + _BY_HOUR[time_ms // HOUR_MS % 24]
        + world.market_drift.log_factor(time_ms, 0, _MARKET_DRIFT * drift)
        + world.topic_drift.log_factor(time_ms, auctions.topic, _TOPIC_DRIFT * drift)
        + world.campaign_drift.log_factor(time_ms, campaign, _CAMPAIGN_DRIFT * drift)
    )
    return log_odds


def conversion_log_odds(world: World, auctions: Auctions) -> Floats:
    """The log-odds that a click converts, less the intercept."""
    return 0.5 * world.campaigns.intent[auctions.campaign] + 0.7 * world.users.intent[auctions.profile]


def click_delays_ms(rng: np.random.Generator, count: int) -> Ints:
    return _delays_ms(rng, np.full(count, 25 * SECOND_MS), 2.5)


def conversion_delays_ms(rng: np.random.Generator, count: int) -> Ints:
    """Time from the click. Some users convert on the spot, as in iPinYou; the rest come back much later."""
    late = rng.random(count) < _LATE_CONVERSION_SHARE
    return _delays_ms(rng, np.where(late, 24 * HOUR_MS, 10 * SECOND_MS), 1.2)


def _delays_ms(rng: np.random.Generator, median_ms: Ints, deviation: float) -> Ints:
    """Log-normal, and never 0: an event comes strictly after its cause."""
    return (median_ms * np.exp(deviation * rng.standard_normal(len(median_ms)))).astype(np.int64) + 1


def _dot(left: Floats, right: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", left, right)
    return products
