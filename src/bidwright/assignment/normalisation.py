"""Raw scores to values that compare across campaigns: v = 4 + the z-score, clipped to [-3, 3]."""

from dataclasses import dataclass

import numpy as np

from bidwright.arrays import Floats
from bidwright.assignment.blocks import Column
from bidwright.compiled import inlined, kernel

MIDDLE, REACH = 4.0, 3.0
STEPS = 2.0**32
"""Values and prices are whole multiples of 1 / STEPS. Their sums are then exact, and so are their ties."""


@dataclass(frozen=True)
class Normalisation:
    means: Floats
    scales: Floats
    """One over each campaign's standard deviation; 0 if it values all users alike."""

    def values(self, campaign: int, column: Column, out: Floats | None = None) -> Floats:
        """NaN where the user is not eligible."""
        out = np.empty(len(column)) if out is None else out
        _normalise(column, self.means[campaign], self.scales[campaign], out)
        return out


def on_grid(numbers: Floats) -> Floats:
    return np.rint(numbers * STEPS) / STEPS


@inlined
def value_of(score: float, mean: float, scale: float) -> float:
    z = (score - mean) * scale
    z = REACH if z > REACH else z  # Unlike min and max, these keep a NaN.
    z = -REACH if z < -REACH else z
    value: float = MIDDLE + np.rint(z * STEPS) / STEPS
    return value


@kernel
def _normalise(column: Column, mean: float, scale: float, values: Floats) -> None:
    for row in range(len(column)):
        values[row] = value_of(column[row], mean, scale)
