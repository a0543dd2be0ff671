"""A guess at the shape of a day's traffic, for a bidder that has no history to go by."""

import numpy as np

from bidwright.arrays import Floats

# People sleep at night: a trough at 04:00 with a fifth of the daytime traffic.
_HOURS_FROM_TROUGH = (np.arange(24) + 0.5 - 4 + 12) % 24 - 12
_USUAL = 1 - 0.8 * np.exp(-((_HOURS_FROM_TROUGH / 3.8) ** 4))

# The audience is most likely on the flight's clock. It may be in any other zone, or in all of them at once.
_LOG_SHAPES = np.log([*(np.roll(_USUAL, shift) for shift in range(24)), np.ones(24)])
_CHANCES = np.array([0.5, *[0.25 / 23] * 23, 0.25])
_HOURLY_VARIANCE = 0.3**2
"""Of the log of an hour's traffic around its shape, beside the noise of counting."""
_DEGREES_OF_FREEDOM = 4
"""Of the Student's t by which hours stray from their shape. Its long tails let a burst be set aside."""
_REWEIGHTINGS = 4


def usual_day(counts: Floats, hours_watched: Floats) -> Floats:
    """Auctions in each hour of the day, averaged over the shapes by how well each fits the hours so far."""
    precision = np.minimum(hours_watched, 1) / (_HOURLY_VARIANCE + 1 / (counts + 0.5))
    misfit = np.log((counts + 0.5) / np.maximum(hours_watched, 1e-9)) - _LOG_SHAPES
    weights = precision
    for _ in range(_REWEIGHTINGS):
        log_scale = np.vecdot(misfit, weights) / weights.sum(axis=-1)
        strayed = 1 + (misfit - log_scale[:, None]) ** 2 * precision / _DEGREES_OF_FREEDOM
        weights = precision / strayed
    surprise = np.log(strayed).sum(axis=1) * (_DEGREES_OF_FREEDOM + 1) / 2
    chances = _CHANCES * np.exp(surprise.min() - surprise)
    return np.asarray(np.exp(chances @ (log_scale[:, None] + _LOG_SHAPES) / chances.sum()))


FIRST_GUESS = np.exp(_CHANCES @ _LOG_SHAPES)
"""The same before any hour has been watched, with no meaningful scale."""
