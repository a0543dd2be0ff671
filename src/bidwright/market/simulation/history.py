"""Clicks, drawn one auction after another because each user remembers what came before.

A history adds to a click's log-odds, times the `history` setting:

    - FATIGUE ln(1 + impressions)               each fading with a half-life of 2 hours
    + BROWSING sum(affinity) / (1 + visits)     over earlier visits, each with a half-life of 12 hours
    + INTEREST fade                             of the latest click, with a half-life of 2 days;
                                                halved if that click was for another campaign
"""

import math

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Flags
from bidwright.compiled import kernel
from bidwright.market.simulation.auctions import Auctions
from bidwright.market.simulation.draws import Floats, Ints
from bidwright.market.simulation.inventory import TOPICS
from bidwright.market.simulation.traffic import DAY_MS, HOUR_MS

_FATIGUE = 0.45
_BROWSING = 1.0
_INTEREST = 1.2
_FATIGUE_HALF_LIFE_MS = 2 * HOUR_MS
_BROWSING_HALF_LIFE_MS = 12 * HOUR_MS
_INTEREST_HALF_LIFE_MS = 2 * DAY_MS

# 64 bytes a user. A click is pending from its impression until it happens; a time of 0 means none.
_MEMORY = np.dtype(
    [
        ("seen_ms", np.int64),
        ("clicked_ms", np.int64),
        ("pending_ms", np.int64),
        ("clicked_campaign", np.int16),
        ("pending_campaign", np.int16),
        ("impressions", np.float32),
        ("visits", np.float32, (TOPICS,)),
    ]
)


class Histories:
    """What every user remembers. All start with nothing."""

    def __init__(self, population: int, affinity: Floats, strength: float) -> None:
        self._memories = np.zeros(population, dtype=_MEMORY)
        self._affinity = affinity
        self._strength = float(strength)

    def respond(
        self, auctions: Auctions, log_odds: Floats, won: Flags, uniform: Floats, click_ms: Ints
    ) -> tuple[Floats, Flags]:
        """Each auction's click probability, and whether it is clicked, which would happen at `click_ms`."""
        return _respond(
            self._memories,
            self._affinity,
            self._strength,
            auctions.time_ms,
            auctions.user,
            auctions.topic,
            auctions.campaign,
            log_odds,
            won,
            uniform,
            click_ms,
        )


@kernel
def _respond(
    memories: NDArray[np.void],
    affinity: Floats,
    strength: float,
    time_ms: Ints,
    user: Ints,
    topic: Ints,
    campaign: Ints,
    log_odds: Floats,
    won: Flags,
    uniform: Floats,
    click_ms: Ints,
) -> tuple[Floats, Flags]:
    pctr = np.empty(len(user))
    clicked = np.zeros(len(user), dtype=np.bool_)
    for row in range(len(user)):
        memory = memories[user[row]]
        _advance(memory, time_ms[row])
        effect = _effect(memory, affinity[campaign[row]], campaign[row])
        pctr[row] = 1 / (1 + math.exp(-log_odds[row] - strength * effect))
        clicked[row] = won[row] and uniform[row] < pctr[row]

        # A bidder sees the visit even when it loses, but only an ad that was shown can tire the user.
        memory["visits"][topic[row]] += 1
        memory["impressions"] += won[row]
        # Of two clicks that are pending at once, seconds apart, the first stands for both.
        if clicked[row] and not 0 < memory["pending_ms"] < click_ms[row]:
            memory["pending_ms"] = click_ms[row]
            memory["pending_campaign"] = campaign[row]
    return pctr, clicked


@kernel
def _advance(memory: np.void, now_ms: int) -> None:
    elapsed_ms = now_ms - memory["seen_ms"]
    memory["seen_ms"] = now_ms
    memory["impressions"] *= np.exp2(-elapsed_ms / _FATIGUE_HALF_LIFE_MS)
    fade = np.exp2(-elapsed_ms / _BROWSING_HALF_LIFE_MS)
    for topic in range(TOPICS):
        memory["visits"][topic] *= fade
    if 0 < memory["pending_ms"] < now_ms:
        memory["clicked_ms"] = memory["pending_ms"]
        memory["clicked_campaign"] = memory["pending_campaign"]
        memory["pending_ms"] = 0


@kernel
def _effect(memory: np.void, affinity: Floats, campaign: int) -> float:
    visits = liking = 0.0
    for topic in range(TOPICS):
        visits += memory["visits"][topic]
        liking += memory["visits"][topic] * affinity[topic]
    effect = _BROWSING * liking / (1 + visits) - _FATIGUE * math.log(1 + memory["impressions"])
    if memory["clicked_ms"] > 0:
        fade = np.exp2((memory["clicked_ms"] - memory["seen_ms"]) / _INTEREST_HALF_LIFE_MS)
        effect += _INTEREST * fade * (1.0 if memory["clicked_campaign"] == campaign else 0.5)
    return effect
