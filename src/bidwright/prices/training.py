"""The one trainer of price models: sample, encode, estimate hazards, fit a network, correct it by counts."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from bidwright.errors import InputError
from bidwright.features.encoder import CONSTANT, Encoder
from bidwright.features.layout import Layout
from bidwright.learning.provenance import Provenance
from bidwright.logs.log import AuctionLog
from bidwright.market.market import Ties
from bidwright.prices.grid import Grid
from bidwright.prices.kaplan_meier import kaplan_meier
from bidwright.prices.model import PriceModel
from bidwright.prices.network import HazardNetwork
from bidwright.prices.observations import Observations, tie_rule
from bidwright.prices.outcomes import Outcomes
from bidwright.prices.segments import best_field, hierarchy

PRICE_MODELS = ("auto", "dlf", "kaplan-meier", "kaplan-meier-segments", "cox", "log-normal")

_MAX_ROWS = 150_000
_ROWS_TO_SEE, _ROWS_FOR_DLF_TO_SEE, _MAX_PASSES = 300_000, 150_000, 14
"""A network makes as many passes as it takes to see so many rows. The LSTM is slow, and sees fewer."""
_MIN_WINS_FOR_A_NETWORK = 200
_HIDDEN_PCTR_SHARE = 0.1
_NOTABLE_SHARE = 0.01
_SEGMENTS = {"auto": hierarchy, "kaplan-meier-segments": best_field}


class _Sample(NamedTuple):
    log: AuctionLog
    seen: Observations


def check_name(name: str) -> None:
    if name not in PRICE_MODELS:
        raise InputError(f"There is no price model named {name!r}. Choose from {', '.join(PRICE_MODELS)}.")


def fit_price_model(
    log: AuctionLog, name: str = "auto", *, ties: Ties | None = None, seed: int = 0
) -> PriceModel:
    """Train one of `PRICE_MODELS` on what the wins and losses of `log` show of its prices."""
    check_name(name)
    ties, rng = tie_rule(log, ties), np.random.default_rng(seed)
    sample, seen = _draw_sample(log, ties, rng)
    grid = Grid.fit(seen)
    outcomes = Outcomes.of(seen, grid)
    encoder = Encoder((), CONSTANT + 1) if name == "kaplan-meier" else Encoder.fit(sample)
    model = PriceModel(name, encoder, grid, ties, seen.end, kaplan_meier(outcomes, grid))
    ids = model.inputs(sample).of(np.arange(len(sample))).ids

    worthwhile = outcomes.bounded.sum() >= _MIN_WINS_FOR_A_NETWORK and (encoder.fields or seen.floor.any())
    if not name.startswith("kaplan-meier") and (name != "auto" or worthwhile):
        passes = int(
            np.clip((_ROWS_FOR_DLF_TO_SEE if name == "dlf" else _ROWS_TO_SEE) // len(ids), 1, _MAX_PASSES)
        )
        network = HazardNetwork(name, Layout.of(encoder), grid, model.hazards)
        model = msgspec.structs.replace(model, network=network.fit(encoder.size, ids, outcomes, passes, seed))
    if choose := _SEGMENTS.get(name):
        model = msgspec.structs.replace(model, counts=choose(model, ids, outcomes, rng))
    return msgspec.structs.replace(model, provenance=(_provenance(log, encoder),))


def update_price_model(
    model: PriceModel, log: AuctionLog, *, ties: Ties | None = None, seed: int = 0
) -> PriceModel:
    """`model`, corrected wherever the counts of a new log depart from it. Its grid and ids stay."""
    model.check_new(log)
    rng = np.random.default_rng(seed)
    sample, seen = _draw_sample(log, tie_rule(log, ties or model.ties), rng)
    ids = model.inputs(sample).of(np.arange(len(sample))).ids
    counts = {known.slots: known for known in model.counts}
    for new in hierarchy(model, ids, Outcomes.of(seen, model.grid), rng):
        counts[new.slots] = counts[new.slots].times(new) if new.slots in counts else new
    provenance = (*model.provenance, _provenance(log, model.encoder))
    return msgspec.structs.replace(model, counts=tuple(counts.values()), provenance=provenance)


def price_notes(model: PriceModel, log: AuctionLog) -> list[str]:
    """What the user should know of a model that was trained on `log`."""
    seen, notes = Observations.of(log, model.ties), []
    if seen.bounded.all() and not seen.exact.any():
        notes.append(
            "Every auction was won at first price, which shows only that the market is cheaper. How much "
            "cheaper is a guess: add lost auctions, or a `min_to_win` column."
        )
    if unbid := int(np.sum(np.isnan(seen.bid) & ~seen.bounded & seen.informative)):
        notes.append(
            f"Lost auctions with no `bid` ({unbid:,} of them) are taken to have been dearer than any win. "
            "Add the bids for a truer price model."
        )
    if model.mass_past_data > _NOTABLE_SHARE:
        notes.append(
            f"{model.mass_past_data:.0%} of auctions are put above a CPM of {model.data_end:g}, where the "
            "data ends. Their prices are extrapolated."
        )
    return notes


def _draw_sample(log: AuctionLog, ties: Ties, rng: np.random.Generator) -> _Sample:
    seen = Observations.of(log, ties)
    if not seen.bounded.any():
        raise InputError(
            f"{log.name} has no won auction with a `price`, which a price model needs. "
            "If that column goes by another name, pass --column price=NAME."
        )
    rows = np.flatnonzero(seen.informative)
    if len(rows) > _MAX_ROWS:
        # The first win is kept, in case it is one of a handful.
        rows = np.union1d(rng.choice(rows, _MAX_ROWS, replace=False), np.argmax(seen.bounded))
    sample = log.take(rows)
    if log.has("pctr"):
        shown = pl.Series(rng.random(len(rows)) >= _HIDDEN_PCTR_SHARE)
        frame = sample.frame.with_columns(pctr=pl.when(shown).then("pctr"))
        sample = replace(sample, frame=frame, features=(*log.features, "pctr"))
    return _Sample(sample, seen.take(rows))


def _provenance(log: AuctionLog, encoder: Encoder) -> Provenance:
    columns = (column for column in encoder.columns if column != "pctr")
    return Provenance.of(log, (*columns, "price" if log.has("price") else "min_to_win"))
