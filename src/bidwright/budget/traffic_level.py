"""How traffic has run against a profile, in a way that a burst or an outage does not sway."""

import math

import numpy as np

from bidwright.arrays import Floats

BUSY_HOUR = 10.0
"""Where the mean hour has this many auctions, one with none means that traffic had stopped."""


def brought_within(seen: Floats, expected: Floats, factor: float) -> Floats:
    """Counts, cut to within a `factor` of those expected and the noise of counting."""
    noise = 3 * np.sqrt(expected + 1)
    return np.asarray(np.clip(seen, expected / factor - noise, expected * factor + noise))


def typical_totals(
    seen: Floats,
    expected: Floats,
    votes: Floats,
    weights: Floats,
    factor: float,
    half_lives: tuple[float, float] = (math.inf, math.inf),
) -> tuple[float, float]:
    """The weighted sums of these hours' auctions, seen and expected, with odd hours brought into line.

    The line is the median ratio, by `votes`. As it is drawn again after every hour, a burst is discounted
    even if it came first, and a change that lasts is believed once it has the votes. The `half_lives`, in
    hours, are those of the votes and of the weights.
    """
    age, evidence = np.arange(len(seen))[::-1], np.maximum(seen, expected)
    votes = votes * np.exp2(-age / half_lives[0]) * evidence / (evidence + BUSY_HOUR)
    ratios = (seen + 0.5) / expected
    # Quicker than `np.quantile`, and a live bidder comes here for every campaign at once.
    order = ratios.argsort()
    below = votes[order].cumsum()
    median = ratios[order[below.searchsorted(below[-1] / 2)]]
    weights = weights * np.exp2(-age / half_lives[1])
    return float(weights @ brought_within(seen, expected * median, factor)), float(weights @ expected)
