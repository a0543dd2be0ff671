"""The price levels that a distribution is spread over, chosen from the data."""

from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.money import NANOS_PER_CPM
from bidwright.prices.observations import Observations

NO_FLOOR = -100
"""The floor level of a request that has no floor, or whose floor is past the grid."""

_MAX_SINGLE_TICKS = 400
_HEADROOM = 1.05
_SPIKES, _QUANTILES, _GEOMETRIC, _TAIL_LEVELS = 60, 100, 100, 20
_MIN_SPIKE_SHARE = 0.001
_TAIL_STEP = 1.1
_TAIL_INDEX_RANGE = (2.0, 8.0)


class Grid(msgspec.Struct, frozen=True, dict=True):
    """Prices are counted in ticks, the smallest step between those of the training log.

    Level l holds the ticks above `edges[l - 1]` up to `edges[l]`, all equally likely. The last level is
    open, and has a Pareto tail.
    """

    tick_nanos: int
    edges: Floats
    tail_index: float

    @classmethod
    def fit(cls, seen: Observations) -> Self:
        """A level for each tick if that takes few enough; or else one for each spike, and bins between."""
        prices = seen.high[seen.exact] if seen.exact.any() else seen.bid[seen.bounded]
        tick = int(np.gcd(np.gcd.reduce(prices.astype(np.int64)), NANOS_PER_CPM))
        tick = 10 ** (len(str(tick)) - len(str(tick).rstrip("0")))
        ticks = prices / tick
        top = np.ceil(max(ticks.max(), 1) * _HEADROOM)
        if np.quantile(ticks, 0.99) <= _MAX_SINGLE_TICKS:
            edges = np.arange(min(top, _MAX_SINGLE_TICKS) + 1)
        else:
            edges = _bins_and_spikes(ticks, top)
        if (end := np.ceil(seen.end * NANOS_PER_CPM / tick)) > edges[-1]:
            steps = min(int(np.log(end / edges[-1]) / np.log(_TAIL_STEP)) + 1, _TAIL_LEVELS)
            edges = np.union1d(edges, np.rint(np.geomspace(edges[-1], end, steps + 1)))
        return cls(tick, edges, _tail_index(seen))

    def __len__(self) -> int:
        """How many levels there are, with the open one."""
        return len(self.edges) + 1

    @cached_property
    def log_bounds(self) -> Floats:
        """The logarithms of where the closed levels start and stop, on a continuous scale of ticks."""
        lowest = max(self.edges[1] / 2, 0.5)
        bounds: Floats = np.log(np.concatenate([[lowest / 2, lowest], self.edges[1:] + 0.5]))
        return bounds

    def to_cpm(self, ticks: Floats) -> Floats:
        return ticks * self.tick_nanos / NANOS_PER_CPM

    def with_floors(self, floor_nanos: Floats) -> RequestGrids:
        floors = np.ceil(floor_nanos / self.tick_nanos)
        levels = np.searchsorted(self.edges, floors)
        return RequestGrids(
            self, floors, np.where((floors > 0) & (levels < len(self.edges)), levels, NO_FLOOR)
        )


class RequestGrids(NamedTuple):
    """The grid as each request sees it: the level that holds its floor is narrowed to the floor alone."""

    grid: Grid
    floors: Floats
    """In ticks."""
    floor_levels: Integers

    def upper(self, levels: Integers) -> Floats:
        """The highest tick of a level for each request."""
        floors, at = self.floors, self.floor_levels
        edges = np.concatenate([self.grid.edges, [np.inf, -1]])[levels]
        return np.where(levels == at, floors, np.where(levels == at - 1, floors - 1, edges))

    def locate(self, ticks: Floats) -> tuple[Integers, Floats]:
        """The level that holds each tick, and the share of that level's probability that lies under it."""
        levels = np.searchsorted(self.grid.edges, ticks)
        levels += (levels == self.floor_levels) * np.sign(ticks - self.floors).astype(np.int64)
        first, last = self.upper(levels - 1) + 1, self.upper(levels)
        with np.errstate(divide="ignore", invalid="ignore"):
            in_tail = 1 - (first / ticks) ** self.grid.tail_index
            return levels, np.where(np.isinf(last), in_tail, (ticks - first) / (last + 1 - first))

    def tick_at(self, levels: Integers, shares: Floats) -> Floats:
        """The inverse of `locate`."""
        first, last = self.upper(levels - 1) + 1, self.upper(levels)
        in_tail = first * np.maximum(1 - shares, 1e-12) ** (-1 / self.grid.tail_index)
        with np.errstate(invalid="ignore"):
            within = np.minimum(first + shares * (last + 1 - first), last)
        return np.floor(np.where(np.isinf(last), in_tail, within))

    def span(self, low_nanos: Floats, high_nanos: Floats) -> tuple[Floats, Floats]:
        """The first tick in each range, and the one after the last. A range between ticks gets the next."""
        start = np.ceil(low_nanos / self.grid.tick_nanos)
        return start, np.maximum(np.floor(high_nanos / self.grid.tick_nanos), start) + 1


def _bins_and_spikes(ticks: Floats, top: float) -> Floats:
    values, counts = np.unique(ticks, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_SPIKES]
    spikes = values[commonest[counts[commonest] >= max(3, _MIN_SPIKE_SHARE * len(ticks))]]
    quantiles = np.quantile(ticks, np.linspace(0, 1, min(_QUANTILES, len(ticks) // 10 + 2))[1:-1])
    geometric = np.geomspace(max(np.quantile(ticks[ticks > 0], 0.01) / 4, 1), top, _GEOMETRIC)
    return np.unique(np.rint(np.concatenate([[0], spikes, spikes - 1, quantiles, geometric])).clip(min=0))


def _tail_index(seen: Observations) -> float:
    """Hill's estimate over the dearer rows, counting lost ones as censored."""
    reached = seen.low[seen.low > 0]
    threshold = np.quantile(reached, 0.8) / 2 if len(reached) else np.inf
    beyond = seen.low > threshold
    index = (seen.exact[beyond].sum() + 3) / (np.log(seen.low[beyond] / threshold).sum() + 1)
    return float(np.clip(index, *_TAIL_INDEX_RANGE))
