"""The synthetic market of Duan et al. (2025)."""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats, Integers
from bidwright.money import NANOS_PER_UNIT
from bidwright.practice.cohort import Draw

AUCTIONS = 6000
_MEDIAN_PRICE, _PRICE_DEVIATION = 0.1, 0.1


@final
@dataclass(frozen=True)
class Synthetic:
    """Price is LogNormal(ln 0.1, 0.1), and value is price times Lomax(3 + f3 cos(x - f2)).

    x runs from 0 to 2π through a round. Each advertiser has its own f2 and f3, uniform on (0, 1), a whole
    budget from 100 to 199, and stages whose lengths are in proportion to LogNormal(0, 0.5).
    """

    stages: int = 6
    peak_anywhere: bool = False
    """Whether f2 is uniform on (0, 2π). As published, every advertiser's best time is just after midday."""

    def cohort(self, size: int, rng: np.random.Generator) -> _Cohort:
        phase, swing = rng.random((2, size, 1))
        angle = np.linspace(0, 2 * np.pi, AUCTIONS) - phase * (2 * np.pi if self.peak_anywhere else 1)
        lengths = rng.lognormal(0, 0.5, (size, self.stages))
        counts = (AUCTIONS * lengths / lengths.sum(axis=1, keepdims=True)).astype(np.int64)
        counts[:, -1] += AUCTIONS - counts.sum(axis=1)
        shape = 3 + swing.astype(np.float32) * np.cos(angle.astype(np.float32))
        return _Cohort(rng.integers(100, 200, size).astype(np.float64), counts, shape.ravel())


@final
@dataclass(frozen=True)
class _Cohort:
    budgets: Floats
    _counts: Integers
    _lomax_shape: NDArray[np.float32]

    def traffic(self, round_number: int) -> Floats:
        return self._counts.astype(np.float64)

    def draw(self, round_number: int, rng: np.random.Generator) -> Draw:
        """In single precision and by inversion, which NumPy does three times as fast as its own samplers."""
        shape = self._lomax_shape
        radius, turn = rng.random((2, len(shape) // 2), np.float32)
        radius, turn = _PRICE_DEVIATION * np.sqrt(-2 * np.log(1 - radius)), 2 * np.pi * turn  # Box-Muller
        price = _MEDIAN_PRICE * np.exp(np.concatenate([radius * np.cos(turn), radius * np.sin(turn)]))
        value = price * (np.exp(-np.log(1 - rng.random(len(shape), np.float32)) / shape) - 1)
        nanos = (price * NANOS_PER_UNIT).astype(np.int64)
        return Draw(nanos, value.astype(np.float64), price / (shape - 1), self._counts)
