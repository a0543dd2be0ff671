"""The price distributions of a batch of requests, and what a bidder asks of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bidwright.arrays import Floats, Integers
from bidwright.compiled import kernel
from bidwright.errors import InputError
from bidwright.market.market import Ties, check_ties
from bidwright.money import NANOS_PER_CPM
from bidwright.prices.grid import Grid, RequestGrids
from bidwright.prices.observations import Observations


@dataclass(frozen=True)
class Distributions:
    """A distribution for each request. Amounts are CPM, and may be given as one number or one a request.

    The price is what a bid must match: the higher of the best rival bid and the floor. Only
    `log_likelihood` is of the price as it is logged, which on some exchanges can lie under the floor.
    """

    probabilities: NDArray[np.float32]
    """Shape (requests, levels). Each row sums to 1."""
    grid: Grid
    floor_nanos: Floats

    def __len__(self) -> int:
        return len(self.probabilities)

    @cached_property
    def prices(self) -> Floats:
        """Shape (requests, levels): the CPM that a bid must match to beat the whole of each level.

        It never falls along a row. It is the request's floor for the levels up to the floor, and infinite
        for the last, which lies past the data.
        """
        prices = np.maximum(self.grid.to_cpm(np.append(self.grid.edges, np.inf)), self._floors[:, None])
        rows = np.flatnonzero(self._grids.floor_levels >= 0)
        prices[rows, self._grids.floor_levels[rows]] = self.grid.to_cpm(self._grids.floors[rows])
        return prices

    def win_probability(self, bids: ArrayLike, ties: Ties = "win") -> Floats:
        beaten = self._beaten_nanos(bids, ties)
        chances = 1 - self._at_least(np.floor(beaten / self.grid.tick_nanos) + 1)
        return np.where(beaten >= self.floor_nanos, chances.clip(0, 1), 0)

    def expected_cost(self, bids: ArrayLike, ties: Ties = "win", *, first_price: ArrayLike = False) -> Floats:
        """The mean CPM paid for each bid, counting a loss as 0."""
        beaten = self._beaten_nanos(bids, ties)
        second = self._mean_under(np.floor(beaten / self.grid.tick_nanos) + 1) * (beaten >= self.floor_nanos)
        if not np.any(first_price):
            return second
        return np.where(first_price, self.win_probability(bids, ties) * np.asarray(bids), second)

    def mean(self) -> Floats:
        """The expected price."""
        return np.maximum(self._mean_under(np.full(len(self), np.inf)), self._floors)

    def quantiles(self, q: ArrayLike) -> Floats:
        """Shape (requests,) for one share, and (requests, shares) for several."""
        shares = np.asarray(q, np.float64)
        if not np.all((shares >= 0) & (shares <= 1)):
            raise InputError(f"Quantiles must lie from 0 to 1, and {shares} do not.")
        prices = [self._as_price(self._tick_with(np.full(len(self), 1 - share))) for share in shares.ravel()]
        return np.stack(prices, axis=-1).reshape(len(self), *shares.shape)

    def sample(
        self, rng: np.random.Generator, above: ArrayLike | None = None, at_most: ArrayLike | None = None
    ) -> Floats:
        """A price for each request, given that it is strictly `above` one CPM and `at_most` another.

        NaN sets no bound. A bound under the floor says nothing of rivals, and no price is under the floor.
        """
        low = self._nanos(np.nan if above is None else above)
        high = self._nanos(np.nan if at_most is None else at_most)
        start, stop = self._grids.span(
            np.where(low >= self.floor_nanos, low + 1, 0), np.where(np.isnan(high), np.inf, high)
        )
        chances = rng.uniform(size=len(self))
        beyond = chances * self._at_least(start) + (1 - chances) * self._at_least(stop)
        prices = self.grid.to_cpm(self._tick_with(beyond).clip(start, stop - 1))
        return np.maximum(np.fmin(prices, high / NANOS_PER_CPM), self._floors)

    def log_likelihood(self, seen: Observations) -> Floats:
        """ln of the probability of what each row showed. For an exact price, that is of its very tick."""
        start, stop = self._grids.span(seen.low, seen.high)
        (first, under), (last, through) = self._grids.locate(start), self._grids.locate(stop)
        # Within a level, a difference of two survival probabilities would lose every digit.
        within = self._of(self.probabilities, first) * (through - under)
        chances = np.where(first == last, within, self._at_least(start) - self._at_least(stop))
        logs: Floats = np.log(chances.clip(np.finfo(np.float64).tiny, 1))
        return logs

    def chance_under(self, prices: ArrayLike) -> Floats:
        """The probability that the logged price is under each CPM, whatever the floor."""
        return 1 - self._at_least(np.ceil(self._nanos(prices) / self.grid.tick_nanos))

    @cached_property
    def _grids(self) -> RequestGrids:
        return self.grid.with_floors(self.floor_nanos)

    @cached_property
    def _floors(self) -> Floats:
        return self.floor_nanos / NANOS_PER_CPM

    @cached_property
    def _survival(self) -> Floats:
        """The probability of each level or a higher one."""
        return _sums_from_the_top(self.probabilities)

    def _cost_under(self, levels: Integers) -> Floats:
        """What the levels under each of these add to the mean price."""
        grids, edges = self._grids, self.grid.edges
        usual = self.grid.to_cpm((np.append(-1, edges[:-1]) + 1 + edges) / 2)
        costs = _costs_under(self.probabilities, usual, self._floors, levels)
        # A floor moves the bounds of the level that holds it, and of the next.
        for moved in (grids.floor_levels, grids.floor_levels + 1):
            counts = (grids.floor_levels >= 0) & (moved < levels)
            moved = np.where(counts, moved, 0)
            own = self.grid.to_cpm((grids.upper(moved - 1) + 1 + grids.upper(moved)) / 2)
            excess = np.maximum(own, self._floors) - np.maximum(usual[moved], self._floors)
            costs += counts * excess * self._of(self.probabilities, moved)
        return costs

    def _at_least(self, ticks: Floats) -> Floats:
        levels, under = self._grids.locate(ticks.clip(min=0))
        chances = self._of(self._survival, levels) - under * self._of(self.probabilities, levels)
        return chances / self._survival[:, 0]

    def _tick_with(self, beyond: Floats) -> Floats:
        """The lowest tick that leaves no more than this probability above it."""
        beyond = beyond * self._survival[:, 0]
        levels = np.count_nonzero(self._survival[:, 1:] > beyond[:, None], axis=1)
        under = (self._of(self._survival, levels) - beyond) / self._of(self.probabilities, levels)
        return self._grids.tick_at(levels, under.clip(0, 1))

    def _mean_under(self, ticks: Floats) -> Floats:
        """The mean of the price times whether it is under each tick."""
        ticks = ticks.clip(min=0)
        levels, under = self._grids.locate(ticks)
        first, index = self._grids.upper(levels - 1) + 1, self.grid.tail_index
        in_tail = first * index / (index - 1) * (1 - (1 - under) ** (1 - 1 / index))
        part = np.where(levels == len(self.grid) - 1, in_tail, under * (first + ticks - 1) / 2)
        part = np.maximum(self.grid.to_cpm(part), under * self._floors)
        return self._cost_under(levels) + part * self._of(self.probabilities, levels)

    def _beaten_nanos(self, bids: ArrayLike, ties: Ties) -> Floats:
        """The highest price that each bid wins at. NaN is no bid."""
        check_ties(ties)
        return np.fmax(self._nanos(bids) - (ties == "lose"), -1)

    def _as_price(self, ticks: Floats) -> Floats:
        return np.maximum(self.grid.to_cpm(ticks), self._floors)

    def _nanos(self, cpm: ArrayLike) -> Floats:
        return np.broadcast_to(np.rint(np.asarray(cpm, np.float64) * NANOS_PER_CPM), len(self))

    def _of(self, table: NDArray[np.floating], levels: Integers) -> Floats:
        return table[np.arange(len(self)), levels].astype(np.float64)


@kernel
def _sums_from_the_top(probabilities: NDArray[np.float32]) -> Floats:
    """That way round, the tail keeps its digits."""
    sums = np.empty(probabilities.shape)
    for row in range(len(sums)):
        total = 0.0
        for level in range(sums.shape[1] - 1, -1, -1):
            total += probabilities[row, level]
            sums[row, level] = total
    return sums


@kernel
def _costs_under(
    probabilities: NDArray[np.float32], prices: Floats, floors: Floats, stops: Integers
) -> Floats:
    costs = np.empty(len(stops))
    for row in range(len(stops)):
        total = 0.0
        for level in range(stops[row]):
            total += max(prices[level], floors[row]) * probabilities[row, level]
        costs[row] = total
    return costs
