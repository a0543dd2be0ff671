"""Slow changes in the market."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bidwright.market.simulation.draws import Floats, Ints
from bidwright.market.simulation.traffic import HOUR_MS

_WAVES = 6
_SHORTEST_DAYS = 2
_LONGEST_DAYS = 20


@dataclass(frozen=True)
class Drift:
    """One wandering curve per group, each a sum of waves with mean 0 and deviation 1.

    Unlike a random walk, waves are a function of the date alone. So any two logs of a world agree on what
    a day was like, and no day is far from the long-run level.
    """

    radians_an_hour: Floats
    """Shape (groups, waves), as is `phase`."""
    phase: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator, groups: int) -> Self:
        period_hours = 24 * _SHORTEST_DAYS * (_LONGEST_DAYS / _SHORTEST_DAYS) ** rng.random((groups, _WAVES))
        return cls(2 * np.pi / period_hours, rng.uniform(0, 2 * np.pi, (groups, _WAVES)))

    def log_factor(self, time_ms: Ints, group: Ints | int, deviation: float) -> Floats:
        """The logarithm of a factor whose long-run mean is 1, for each of the rising times."""
        hour = time_ms // HOUR_MS
        hours = np.arange(hour[0], hour[-1] + 1)
        curves = np.zeros((len(hours), len(self.phase)))
        for speed, phase in zip(self.radians_an_hour.T, self.phase.T, strict=True):
            curves += np.sin(np.outer(hours, speed) + phase)
        table = deviation * np.sqrt(2 / _WAVES) * curves - deviation**2 / 2
        return np.asarray(table[hour - hour[0], group])
