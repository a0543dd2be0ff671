"""What the other bidders offer, which sets the market price."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bidwright.market.simulation.draws import Floats, Ints, standardised
from bidwright.market.simulation.drift import Drift
from bidwright.market.simulation.inventory import EXCHANGES, Inventory
from bidwright.market.simulation.settings import MAX_PRICE
from bidwright.market.simulation.traffic import HOUR_MS

# The best rival bid is log-logistic. Each array has one entry per exchange.
_MEDIAN = np.array([84.0, 55.0, 50.0])
_SLOT_DEVIATION = np.array([0.45, 0.5, 0.1])
_SCALE = np.array([0.36, 0.5, 0.16])
_FLOOR_MARKUP = np.array([0.0, 0.0, 0.98])
"""Where this is set, rivals take their cue from the floor: their median bid is this multiple of it."""

_SLOT_VALUE_ELASTICITY = 0.10
_USER_VALUE_ELASTICITY = 0.08
_DRIFT = 0.07
# Rivals' budgets renew at midnight, and few of them bid in the small hours.
_LOG_BY_HOUR = np.log(np.interp(np.arange(24), [0, 1, 4, 7, 18, 23], [1.2, 0.92, 0.8, 1.0, 1.03, 0.97]))

_STANDING_SHARE = 0.14
_ROUND_SHARE = 0.07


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
        cue = _FLOOR_MARKUP[exchange] * inventory.floor
        log_median = (
            np.log(np.where(cue > 0, cue, _MEDIAN[exchange]))
            + _SLOT_DEVIATION[exchange] * standardised(rng.normal(size=slots), inventory.share)
            + _SLOT_VALUE_ELASTICITY * inventory.appeal
        )
        scale = _SCALE[exchange] * rng.lognormal(0, 0.25, slots)
        return cls(log_median, scale, _log_logistic(rng, log_median, scale), Drift.draw(rng, EXCHANGES))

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
        log_median = (
            self.log_median[slot]
            + _USER_VALUE_ELASTICITY * user_appeal
            + _LOG_BY_HOUR[time_ms // HOUR_MS % 24]
            + self.drift.log_factor(time_ms, inventory.exchange[slot], _DRIFT * drift)
        )
        bid = _log_logistic(rng, log_median, self.scale[slot])
        habit = rng.random(len(slot))
        bid = np.where(habit < _STANDING_SHARE, self.standing_bid[slot], bid)
        bid = np.where(habit > 1 - _ROUND_SHARE, bid.round(-1), bid)
        return np.maximum(np.rint(bid).astype(np.int16), inventory.floor[slot])


def _log_logistic(rng: np.random.Generator, log_median: Floats, scale: Floats) -> Floats:
    """Draws given that they lie under MAX_PRICE. Clipping would leave a spike there that real logs lack."""
    under_max = 1 / (1 + np.exp((log_median - np.log(MAX_PRICE)) / scale))
    quantile = rng.random(len(scale)) * under_max
    return np.multiply(np.exp(log_median), (quantile / (1 - quantile)) ** scale)
