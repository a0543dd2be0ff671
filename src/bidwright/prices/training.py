"""The one trainer of price models: sample, encode, estimate hazards, fit a network, correct it by counts."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from bidwright.errors import InputError
from bidwright.features.encoder import CONSTANT, Encoder
from bidwright.features.layout import Layout
from bidwright.learning.provenance import Provenance
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import AnyLog, Matches, ShardedLog, sharded
from bidwright.market.market import Ties
from bidwright.parallel import Cluster, called
from bidwright.prices.grid import Grid
from bidwright.prices.kaplan_meier import kaplan_meier
from bidwright.prices.model import PriceModel
from bidwright.prices.network import HazardNetwork
from bidwright.prices.observations import (
    PRICE_ROLES,
    Observations,
    dearest_win,
    has_prices,
    is_bounded,
    is_informative,
    tie_rule,
)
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
    log: AnyLog,
    name: str = "auto",
    *,
    ties: Ties | None = None,
    seed: int = 0,
    cluster: Cluster | None = None,
) -> PriceModel:
    """Train one of `PRICE_MODELS` on what the wins and losses of `log` show of its prices."""
    check_name(name)
    ties, rng = tie_rule(log, ties), np.random.default_rng(seed)
    model = called(cluster, _fit, name, *_draw_sample(sharded(log), ties, rng), ties, rng, seed)
    return msgspec.structs.replace(model, provenance=(_provenance(log, model.encoder),))


def _fit(
    name: str, sample: AuctionLog, seen: Observations, ties: Ties, rng: np.random.Generator, seed: int
) -> PriceModel:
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
    return model


def update_price_model(
    model: PriceModel, log: AnyLog, *, ties: Ties | None = None, seed: int = 0
) -> PriceModel:
    """`model`, corrected wherever the counts of a new log depart from it. Its grid and ids stay."""
    model.check_new(log)
    rng = np.random.default_rng(seed)
    sample, seen = _draw_sample(sharded(log), tie_rule(log, ties or model.ties), rng)
    ids = model.inputs(sample).of(np.arange(len(sample))).ids
    counts = {known.slots: known for known in model.counts}
    for new in hierarchy(model, ids, Outcomes.of(seen, model.grid), rng):
        counts[new.slots] = counts[new.slots].times(new) if new.slots in counts else new
    provenance = (*model.provenance, _provenance(log, model.encoder))
    return msgspec.structs.replace(model, counts=tuple(counts.values()), provenance=provenance)


def price_notes(model: PriceModel, log: AnyLog) -> list[str]:
    """What the user should know of a model that was trained on `log`."""
    prices, notes = sharded(log).select(*PRICE_ROLES), []
    bounded, exact, unbid = np.sum(
        list(prices.map(partial(_census, model.ties, dearest_win(prices)))), axis=0
    )
    if bounded == len(log) and not exact:
        notes.append(
            "Every auction was won at first price, which shows only that the market is cheaper. How much "
            "cheaper is a guess: add lost auctions, or a `min_to_win` column."
        )
    if unbid:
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


def _census(ties: Ties, dearest: float, shard: AuctionLog) -> list[int]:
    """How many rows are bounded, how many exact, and how many were lost with no bid."""
    seen = Observations.of(shard, ties, dearest)
    unbid = np.isnan(seen.bid) & ~seen.bounded & seen.informative
    return [int(flags.sum()) for flags in (seen.bounded, seen.exact, unbid)]


def _draw_sample(log: ShardedLog, ties: Ties, rng: np.random.Generator) -> _Sample:
    if not has_prices(log):
        raise InputError(
            f"{log.name} has no won auction with a `price`, which a price model needs. "
            "If that column goes by another name, pass --column price=NAME."
        )
    prices, dearest = log.select(*PRICE_ROLES), dearest_win(log)
    telling = Matches(prices, partial(is_informative, ties, dearest))
    if len(telling) <= _MAX_ROWS:
        rows = telling.at(np.arange(len(telling)))
    else:
        # The first win is kept, in case it is one of a handful.
        first_win = Matches(prices, is_bounded).at(np.array([0]))
        rows = np.union1d(telling.at(rng.choice(len(telling), _MAX_ROWS, replace=False)), first_win)
    sample = log.drop("auction_id", "user").take(rows)
    if log.has("pctr"):
        shown = pl.Series(rng.random(len(rows)) >= _HIDDEN_PCTR_SHARE)
        frame = sample.frame.with_columns(pctr=pl.when(shown).then("pctr"))
        sample = replace(sample, frame=frame, features=(*sample.features, "pctr"))
    return _Sample(sample, Observations.of(sample, ties, dearest))


def _provenance(log: AnyLog, encoder: Encoder) -> Provenance:
    columns = (column for column in encoder.columns if column != "pctr")
    return Provenance.of(log, (*columns, "price" if log.has("price") else "min_to_win"))
