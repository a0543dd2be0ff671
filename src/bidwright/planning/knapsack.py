"""The multiple-choice knapsack: one budget for each stage, from curves of any shape."""

import numpy as np

from bidwright.arrays import Floats
from bidwright.compiled import kernel

_UNITS_A_STAGE, _LEAST_UNITS = 10, 120


def choices(stages: int) -> Floats:
    """The shares of the budget that a stage may be given."""
    return np.linspace(0, 1, max(_UNITS_A_STAGE * stages, _LEAST_UNITS) + 1)


@kernel
def best_shares(returns: Floats) -> Floats:
    """`returns[a, s, i]` is what stage s brings with the i-th of `choices`. All the money is given out."""
    count, stages, options = returns.shape
    shares = np.empty((count, stages))
    for row in range(count):
        best = np.full((stages + 1, options), -np.inf)  # from each stage on, with so many units left
        best[stages, 0] = 0
        for stage in range(stages - 1, -1, -1):
            for units in range(options):
                here, later, gain = best[stage, units:], best[stage + 1], returns[row, stage, units]
                for rest in range(len(here)):
                    here[rest] = max(here[rest], gain + later[rest])
        left = options - 1
        for stage in range(stages):
            units = int(np.argmax(returns[row, stage, : left + 1] + best[stage + 1, left::-1]))
            shares[row, stage] = units / (options - 1)
            left -= units
    return shares
