"""Observations in terms of price levels, as every price model is fitted to them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Flags, Floats, Integers
from bidwright.prices.grid import Grid
from bidwright.prices.observations import Observations


class Outcomes(NamedTuple):
    """Each price lies between two positions. Position 3.5 is half way through level 3."""

    start: Floats
    stop: Floats
    """No matter on a row that is not `bounded`."""
    bounded: Flags
    bid: Floats
    """Where the prices that a winning bid would have beaten stop; the same as `stop` if it is unknown."""
    floor_levels: Integers
    weights: Floats
    """With a mean of 1."""

    @classmethod
    def of(cls, seen: Observations, grid: Grid) -> Outcomes:
        grids, closed = grid.with_floors(seen.floor), len(grid) - 1
        ticks = (*grids.span(seen.low, seen.high), np.ceil(np.nan_to_num(seen.bid) / grid.tick_nanos))
        start, stop, bid = (np.minimum(np.add(*grids.locate(tick)), closed) for tick in ticks)
        start = np.where(seen.exact, np.floor(start), start)
        stop = np.where(seen.exact, start + 1, stop)
        bounded = seen.bounded & (start < closed)
        weights = seen.weights / seen.weights.mean()
        return cls(start, stop, bounded, np.maximum(bid, stop), grids.floor_levels, weights)

    def take(self, rows: NDArray[Any] | slice) -> Outcomes:
        return Outcomes(*(part[rows] for part in self))  # type: ignore[arg-type]
