"""The one trainer of price models."""

from dataclasses import replace

import numpy as np

from bidwright.errors import InputError
from bidwright.features.encoder import Encoder
from bidwright.features.inputs import take_rows
from bidwright.learning.provenance import Provenance
from bidwright.logs.log import AuctionLog
from bidwright.prices.grid import Grid
from bidwright.prices.kaplan_meier import kaplan_meier
from bidwright.prices.model import PriceModel
from bidwright.prices.observations import Observations, Ties, tie_rule
from bidwright.prices.outcomes import Outcomes


def fit_price_model(
    log: AuctionLog, name: str = "auto", *, ties: Ties | None = None, seed: int = 0
) -> PriceModel:
    """Train on what the wins and losses of `log` show of its prices."""
    ties = tie_rule(log, ties)
    seen = Observations.of(log, ties)
    if not seen.bounded.any():
        raise InputError(f"{log.name} has no won auction with a price. Train on a log that has some.")
    rows = np.flatnonzero(seen.informative)
    seen = seen.take(rows)
    grid = Grid.fit(seen)
    encoder = Encoder.fit(replace(take_rows(log, rows[:1]), features=()))
    hazards = kaplan_meier(Outcomes.of(seen, grid), grid)
    return PriceModel(name, encoder, grid, ties, seen.end, hazards, (Provenance.of(log, ("price",)),))
