"""How far spend is running above or below its long-run curve, and how long that will last.

Real markets drift on every time scale, from a burst of one site's traffic to the hours of the day. The log
of (actual spend / expected spend) is modelled as a sum of mean-reverting parts, each four times slower than
the last, and tracked by a Kalman filter. Each part's variance is learned as well, so that a steady market is
not chased. Only the parts that will outlast the auctions left move the forecast much. An error that no part
can account for is taken as a lasting change, such as new targeting or a new rival.
"""

import math
from typing import Any

import numpy as np

from bidwright.compiled import kernel

_LIFETIMES = np.append(128.0 * 4.0 ** np.arange(6), 1e15)
"""In auctions. The last part never reverts: it holds lasting changes, and the curve's own error."""
_PARTS = len(_LIFETIMES)
_FIRST_LASTING_VARIANCE = 0.5
_FIRST_VARIANCE, _LEAST_VARIANCE, _MOST_VARIANCE = 0.01, 1e-4, 1.0
_LEARNING_RATE = 0.2
_LARGEST_SURPRISE = 9.0
"""Three standard deviations, squared. Beyond it, the market is taken to have changed."""

DRIFT = np.dtype(
    [
        ("part", "f8", _PARTS),
        ("covariance", "f8", (_PARTS, _PARTS)),
        ("variance", "f8", _PARTS),
        ("error", "f8", _PARTS),  # the filter's recent errors, summed over each part's time scale
        ("error_variance", "f8", _PARTS),  # what the square of that sum should be
    ]
)
Drift = Any
"""A record of type `DRIFT`."""


def reset(drift: Drift, lasting_variance: float = _FIRST_LASTING_VARIANCE) -> None:
    drift["variance"] = _FIRST_VARIANCE
    drift["covariance"] = _FIRST_VARIANCE * np.eye(_PARTS)
    drift["covariance"][..., -1, -1] = lasting_variance


@kernel
def observe(drift: Drift, auctions: int, spent: float, expected: float, lump: float) -> None:
    """Take in a tick. Spend comes in lumps, so its variance is `lump` times its mean."""
    kept = np.exp(-auctions / _LIFETIMES)
    pull = np.zeros(_PARTS)
    for i in range(_PARTS):
        drift.part[i] *= kept[i]
        for j in range(_PARTS):
            drift.covariance[i, j] *= kept[i] * kept[j]
        drift.covariance[i, i] += drift.variance[i] * (1 - kept[i] ** 2)
        for j in range(_PARTS):
            pull[i] += drift.covariance[i, j]
    expected *= level_now(drift)
    doubt, noise = pull.sum(), lump / expected
    total = doubt + noise
    # The update of a gamma prior by a Poisson count. It equals Kalman's for a small error, and unlike
    # Kalman's it cannot overshoot on a large one.
    error = math.log((noise + doubt * spent / expected) / total) / doubt
    unexplained = 0.0
    for i in range(_PARTS):
        drift.part[i] += pull[i] * error
        for j in range(_PARTS):
            drift.covariance[i, j] -= pull[i] * pull[j] / total
        # Errors that keep their sign over a part's time scale mean that its variance is too small.
        memory = kept[i] * (1 - pull[i] / total)
        drift.error[i] = memory * drift.error[i] + error
        drift.error_variance[i] = memory**2 * drift.error_variance[i] + 1 / total
        surprise = drift.error[i] ** 2 / drift.error_variance[i]
        step = _LEARNING_RATE * (1 - memory) * (min(surprise, _LARGEST_SURPRISE) - 1)
        drift.variance[i] = min(max(drift.variance[i] * (1 + step), _LEAST_VARIANCE), _MOST_VARIANCE)
        unexplained = max(unexplained, (surprise - _LARGEST_SURPRISE) / drift.error_variance[i])
    if unexplained > 0:  # It is the squared size of the change: let the lasting part move that far.
        drift.covariance[-1, -1] += min(unexplained, _MOST_VARIANCE)
        drift.error[:] = 0


@kernel
def level_now(drift: Drift) -> float:
    """Spend as a multiple of the long-run curve's."""
    return math.exp(drift.part.sum())


@kernel
def level_ahead(drift: Drift, auctions: float) -> float:
    """The same, averaged over so many auctions to come."""
    total = 0.0
    for i in range(_PARTS):
        lifetimes = auctions / _LIFETIMES[i]
        total -= drift.part[i] * math.expm1(-lifetimes) / lifetimes
    return math.exp(total)
