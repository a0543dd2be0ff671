"""What the other bidders offer, which sets the market price."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bidwright.market.simulation.draws import Floats, Ints, standardised
from bidwright.market.simulation.drift import Drift
from bidwright.market.simulation.inventory import EXCHANGES, PORTAL, Inventory
from bidwright.market.simulation.settings import MAX_PRICE
from bidwright.market.simulation.traffic import HOUR_MS

# The best rival bid is log-logistic. Each array has one entry per exchange.
_MEDIAN = np.array([80.0, 54.0, np.nan])
"""On the portals, rivals take their cue from the floor instead."""
_SLOT_DEVIATION = np.array([0.55, 0.55, 0.03])
_SLOT_VALUE_ELASTICITY = np.array([0.2, 0.2, 0.03])
_SCALE = np.array([0.38, 0.58, 0.1])
_STANDING_SHARE = np.array([0.15, 0.12, 0.3])
"""How often the best bid is the slot's standing one."""

_PORTAL_MEDIAN_OVER_FLOOR = 0.97
_PORTAL_STANDING_OVER_FLOOR = 1.1
_USER_VALUE_ELASTICITY = 0.12
_DRIFT = 0.09
# Rivals' budgets renew at midnight, and few of them bid in the small hours.
_LOG_BY_HOUR = np.log(np.interp(np.arange(24), [0, 1, 4, 7, 18, 23], [1.28, 0.88, 0.72, 1.0, 1.03, 0.97]))

_ROUND_SHARE = 0.03


@dataclass(frozen=True)
class Rivals:
    """Arrays with one entry per slot."""

    log_median: Floats
    scale: Floats
    standing_bid: Floats
    """What one rival always offers for the slot."""
    drift: Drift

    @classmethod
    def draw(cls, rng: np.random.Generator, inventory: Inventory) -> Self:
        exchange, slots = inventory.exchange, len(inventory.exchange)
        portal = exchange == PORTAL
        log_median = (
            np.log(np.where(portal, _PORTAL_MEDIAN_OVER_FLOOR * inventory.floor, _MEDIAN[exchange]))
            + _SLOT_DEVIATION[exchange] * standardised(rng.normal(size=slots), inventory.share)
            + _SLOT_VALUE_ELASTICITY[exchange] * inventory.appeal
        )
        scale = _SCALE[exchange] * rng.lognormal(0, 0.25, slots)
        standing_bid = _log_logistic(rng, log_median, scale)
        standing_bid[portal] = _PORTAL_STANDING_OVER_FLOOR * inventory.floor[portal]
        return cls(log_median, scale, standing_bid, Drift.draw(rng, EXCHANGES))

    def prices(
        self,
        rng: np.random.Generator,
        inventory: Inventory,
        time_ms: Ints,
        slot: Ints,
        user_appeal: Floats,
        drift: float,
    ) -> Ints:
        """The least that wins each auction: the best rival bid, or the floor where that is higher.

        Rivals value the slot and the user's profile. They know nothing of our own history with the user.
        """
        exchange = inventory.exchange[slot]
        log_median = (
            self.log_median[slot]
            + _USER_VALUE_ELASTICITY * user_appeal
            + _LOG_BY_HOUR[time_ms // HOUR_MS % 24]
            + self.drift.log_factor(time_ms, exchange, _DRIFT * drift)
        )
        bid = _log_logistic(rng, log_median, self.scale[slot])
        habit = rng.random(len(slot))
        bid = np.where(habit < _STANDING_SHARE[exchange], self.standing_bid[slot], bid)
        bid = np.where(habit > 1 - _ROUND_SHARE, bid.round(-1), bid)
        return np.maximum(np.rint(bid).astype(np.int16), inventory.floor[slot])


def _log_logistic(rng: np.random.Generator, log_median: Floats, scale: Floats) -> Floats:
    """Draws given that they lie under MAX_PRICE. Clipping would leave a spike there that real logs lack."""
    under_max = 1 / (1 + np.exp((log_median - np.log(MAX_PRICE)) / scale))
    quantile = rng.random(len(scale)) * under_max
    bids: Floats = np.exp(log_median) * (quantile / (1 - quantile)) ** scale
    return bids
