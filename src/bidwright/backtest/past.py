"""Turns a training log into what strategies may learn from it, for a replay or for a live flight."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bidwright.arrays import Floats
from bidwright.backtest.briefing import traffic_of
from bidwright.backtest.scored import Rules, refusal_to_replay
from bidwright.backtest.sources import Goal, Sources
from bidwright.backtest.training import PastAuctions
from bidwright.budget import TrafficHistory
from bidwright.errors import InputError
from bidwright.logs import AuctionLog, LogSource, ReadOptions, ShardedLog, Workspace
from bidwright.logs.shards import AnyLog, in_time_order
from bidwright.market.logged_prices import is_uncertain

if TYPE_CHECKING:  # Models take a second to import, so that waits until one is needed.
    from bidwright.backtest.valuation import Valuer
    from bidwright.models import Models
    from bidwright.prices import PriceModel


def read_past(
    train: LogSource, models: Models | None, goal: Goal, reading: ReadOptions
) -> tuple[PastAuctions, TrafficHistory | None]:
    """What `backtest` would make of this `train` and `model`."""
    from bidwright.backtest.pricing import with_estimated_prices
    from bidwright.backtest.valuation import Valuer

    sources = Sources(train, train, models, goal=goal, reading=reading)
    with Workspace() as workspace:
        log = in_time_order(sources.open(train, Rules(), workspace))
        if refusal := refusal_to_replay(log):
            raise InputError(f"Strategies cannot be tuned. {refusal}")
        price_model = models.price if models else None
        if log.count(is_uncertain(log)):
            log = with_estimated_prices(
                price_model or fitted_price_model(log, sources.seed), log, sources.seed
            )
        valuer = Valuer(models.click, models.conversion, sources) if models and models.click else None
        return past_auctions(log, valuer, price_model, sources.seed), traffic_of(log)


def past_auctions(
    training: ShardedLog, valuer: Valuer | None, price_model: PriceModel | None, seed: int
) -> PastAuctions:
    """What strategies may learn from a training log, in time order, whose prices can be replayed."""
    scored = valuer.rehearsal(training) if valuer else training if training.has("pctr") else None
    past = PastAuctions.from_log(training, scored)
    return replace(past, forecasts=partial(_forecasts, price_model, past.rehearsal, seed))


def _forecasts(
    model: PriceModel | None, rehearsal: AuctionLog, seed: int, bids: Floats
) -> tuple[Floats, Floats]:
    from bidwright.backtest.pricing import forecast_by_value

    return forecast_by_value(model or fitted_price_model(rehearsal, seed), rehearsal, bids)


def fitted_price_model(log: AnyLog, seed: int) -> PriceModel:
    from bidwright.prices import fit_price_model

    return fit_price_model(log, seed=seed)
