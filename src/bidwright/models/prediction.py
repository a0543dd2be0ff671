"""Applying saved models to a log."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from os import PathLike

import numpy as np
import polars as pl

from bidwright.arrays import Floats
from bidwright.clicks import Attribution, ClickModel, Scored, attribute
from bidwright.clicks.context import in_context
from bidwright.errors import InputError
from bidwright.logs import AuctionLog, LogSource, ReadOptions, ShardedLog, Workspace, open_log
from bidwright.logs.options import DEFAULTS
from bidwright.logs.writing import check_table_name, write_log
from bidwright.models.bundle import Models, ModelSource, as_models
from bidwright.prices import PriceModel
from bidwright.prices.observations import Observations


@dataclass(frozen=True)
class Written:
    path: str
    rows: int
    columns: list[str]


def predict(
    model: ModelSource,
    source: LogSource,
    out: str | PathLike[str] | None = None,
    *,
    reading: ReadOptions = DEFAULTS,
    executor: Executor | None = None,
) -> pl.DataFrame:
    """One row for each auction, in input order, also written to `out` (CSV or Parquet).

    A click model gives `pctr` and `pctr_variance`, and a conversion model `pcvr`: the probability that a
    click would convert. A price model gives `expected_price` and, for a log with prices, `price_log_prob`:
    ln of the probability of the row's very price, which is empty where the log does not show it.
    """
    with Workspace(executor) as workspace:
        return _predictions(model, source, out, reading, workspace).load().frame


def write_predictions(
    model: ModelSource,
    source: LogSource,
    out: str | PathLike[str],
    *,
    reading: ReadOptions = DEFAULTS,
    executor: Executor | None = None,
) -> Written:
    """As `predict`, without holding the predictions in memory."""
    with Workspace(executor) as workspace:
        predictions = _predictions(model, source, out, reading, workspace)
        return Written(str(out), len(predictions), predictions.columns)


def explain_prediction(
    model: ModelSource, source: LogSource, row: int, *, reading: ReadOptions = DEFAULTS
) -> Attribution:
    """Which features moved the pCTR of one auction. `row` counts from 0."""
    if (click := as_models(model).click) is None:
        raise InputError("These models have no click model to explain. Train on a log that has clicks.")
    with Workspace() as workspace:
        return attribute(click, open_log(source, workspace, reading), row)


def _predictions(
    model: ModelSource,
    source: LogSource,
    out: str | PathLike[str] | None,
    reading: ReadOptions,
    workspace: Workspace,
) -> ShardedLog:
    if out is not None:
        check_table_name(out, source)
    models, log = as_models(model), open_log(source, workspace, reading)
    log = in_context(models.click, log) if models.click else log
    predictions = log.drop("auction_id", "user").derive(
        partial(_predicted, models), doing="Scoring", threads=2
    )
    if out is not None:
        write_log(predictions, out)
    return predictions


def _predicted(models: Models, shard: AuctionLog) -> pl.DataFrame:
    columns = _click_columns(models.click, shard) if models.click else {}
    if models.conversion:
        columns["pcvr"] = models.conversion.predict(shard)
    if models.price:
        columns |= _price_columns(models.price, shard)
    return pl.DataFrame(columns, nan_to_null=True)


def _click_columns(click: ClickModel, log: AuctionLog) -> dict[str, Floats]:
    posterior, (means, variances) = click.posterior(), np.empty((2, len(log)))
    for place, inputs in click.inputs(log).chunks(np.arange(len(log))):
        scored = Scored(inputs.ids, click.logits(inputs))
        means[place], variances[place] = posterior.mean(scored), posterior.variance(scored)
    return {"pctr": means, "pctr_variance": variances}


def _price_columns(price: PriceModel, log: AuctionLog) -> dict[str, Floats]:
    seen, priced = Observations.of(log, price.ties), log.has("price") or log.has("min_to_win")
    means, log_probabilities = np.empty((2, len(log)))
    for place, distributions in price.chunks(log):
        means[place] = distributions.mean()
        if priced:
            log_probabilities[place] = distributions.log_likelihood(seen.take(place))
    columns = {"expected_price": means}
    return (
        columns | {"price_log_prob": np.where(seen.exact, log_probabilities, np.nan)} if priced else columns
    )
