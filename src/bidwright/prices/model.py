"""A trained price model: a grid, hazards for all requests, and what adjusts them to each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Floats, Ids, Integers
from bidwright.compiled import kernel
from bidwright.features.encoder import Encoder
from bidwright.features.inputs import LogInputs
from bidwright.learning.provenance import Provenance, Trained
from bidwright.logs.log import AuctionLog
from bidwright.market.market import Ties
from bidwright.money import cpm_to_nanos
from bidwright.prices.counts import Counts, Odds
from bidwright.prices.distributions import Distributions
from bidwright.prices.grid import Grid
from bidwright.prices.kaplan_meier import to_probabilities
from bidwright.prices.network import HazardNetwork

_CHUNK_ROWS = 4096
_MAX_ODDS = 1e6
_HEDGE = 0.01
"""The share of each distribution that is the market's overall one, in case the request is misjudged."""


class PriceModel(msgspec.Struct, Trained, frozen=True, dict=True):
    name: str
    encoder: Encoder
    grid: Grid
    ties: Ties
    """The tie rule of the training log."""
    data_end: float
    """The highest CPM that the training log speaks of. What lies past it is extrapolated."""
    hazards: Floats
    """Of each closed level, over all requests."""
    network: HazardNetwork | None = None
    counts: tuple[Counts, ...] = ()
    provenance: tuple[Provenance, ...] = ()

    @property
    def mass_past_data(self) -> float:
        """The share of all auctions whose price is put in the open level."""
        return float(self._overall[-1])

    def distributions(self, log: AuctionLog, rows: Integers) -> Distributions:
        """Those of some rows of a log. Each takes a few kilobytes: for many rows, use `chunks`."""
        return self.encoded_distributions(self.inputs(log).of(rows).ids, _floor_nanos(log, rows))

    def chunks(self, log: AuctionLog, rows: Integers | None = None) -> Iterator[tuple[slice, Distributions]]:
        """The distributions of `rows`, or of all rows, a few thousand at a time, each with its place."""
        rows = np.arange(len(log)) if rows is None else rows
        for place, inputs in self.inputs(log).chunks(rows):
            floors = _floor_nanos(log, rows[place])
            for start in range(0, len(floors), _CHUNK_ROWS):
                stop = min(start + _CHUNK_ROWS, len(floors))
                distributions = self.encoded_distributions(inputs.ids[start:stop], floors[start:stop])
                yield slice(place.start + start, place.start + stop), distributions

    def request_distributions(self, requests: Sequence[Mapping[str, Any]]) -> Distributions:
        """Those of live requests, keyed by the training log's columns. No floor is a floor of 0."""
        requests = [{**request, "floor": request.get("floor") or 0} for request in requests]
        floors = cpm_to_nanos([request["floor"] for request in requests])
        return self.encoded_distributions(self.encoder.encode_requests(requests), floors.astype(np.float64))

    def inputs(self, log: AuctionLog) -> LogInputs:
        if "pctr" in self.encoder.columns and not log.has("pctr"):
            # Some training rows had theirs hidden, so the model knows the price of a request without one.
            log = replace(log, frame=log.frame.with_columns(pctr=pl.lit(None, pl.Float64)))
        return LogInputs(log, self.encoder)

    def odds(self, ids: Ids, floor_levels: Integers) -> Odds:
        """h / (1 - h) for the hazard h of each request and closed level."""
        if self.network:
            odds = self.network.odds(ids, floor_levels)
        else:
            odds = np.tile((self.hazards / (1 - self.hazards)).astype(np.float32), (len(ids), 1))
        for counts in self.counts:
            counts.apply(odds, ids, floor_levels)
        return odds

    def encoded_distributions(self, ids: Ids, floor_nanos: Floats) -> Distributions:
        odds = self.odds(ids, self.grid.with_floors(floor_nanos).floor_levels)
        return Distributions(_hedged(odds, self._overall), self.grid, floor_nanos)

    @cached_property
    def _overall(self) -> Floats:
        return to_probabilities(self.hazards).clip(min=1e-20)


def _floor_nanos(log: AuctionLog, rows: Integers) -> Floats:
    if not log.has("floor"):
        return np.zeros(len(rows))
    return cpm_to_nanos(log.frame["floor"].gather(rows).to_numpy()).astype(np.float64)


@kernel
def _hedged(odds: NDArray[np.float32], overall: Floats) -> NDArray[np.float32]:
    """p(l) = h(l) times the product of 1 - h under l, mixed with a little of the overall distribution."""
    rows, closed = odds.shape
    probabilities = np.empty((rows, closed + 1), np.float32)
    for row in range(rows):
        survival = 1 - _HEDGE
        for level in range(closed):
            own = min(odds[row, level], np.float32(_MAX_ODDS))
            survival *= np.float32(1) / (np.float32(1) + own)
            probabilities[row, level] = survival * own + _HEDGE * overall[level]
        probabilities[row, closed] = survival + _HEDGE * overall[closed]
    return probabilities
