"""Applying saved models to a log."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from bidwright.arrays import Floats
from bidwright.clicks import Attribution, ClickModel, Scored, attribute
from bidwright.errors import InputError
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.logs.options import DEFAULTS
from bidwright.models.bundle import ModelSource, as_models
from bidwright.output import replacing
from bidwright.prices import PriceModel
from bidwright.prices.observations import Observations

_WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".csv": pl.DataFrame.write_csv,
    ".parquet": pl.DataFrame.write_parquet,
}


def predict(
    model: ModelSource,
    source: LogSource,
    out: str | PathLike[str] | None = None,
    *,
    reading: ReadOptions = DEFAULTS,
) -> pl.DataFrame:
    """One row for each auction, in input order, also written to `out` (CSV or Parquet).

    A click model gives `pctr` and `pctr_variance`, and a conversion model `pcvr`: the probability that a
    click would convert. A price model gives `expected_price` and, for a log with prices, `price_log_prob`:
    ln of the probability of the row's very price, which is empty where the log does not show it.
    """
    if out is not None:
        _check_destination(Path(out), source)
    models, log = as_models(model), read_log(source, reading)
    columns = _click_columns(models.click, log) if models.click else {}
    if models.conversion:
        columns["pcvr"] = models.conversion.predict(log)
    if models.price:
        columns |= _price_columns(models.price, log)
    predictions = pl.DataFrame(columns, nan_to_null=True)
    if out is not None:
        with replacing(out) as draft:
            _WRITERS[draft.suffix.lower()](predictions, draft)
    return predictions


def explain_prediction(
    model: ModelSource, source: LogSource, row: int, *, reading: ReadOptions = DEFAULTS
) -> Attribution:
    """Which features moved the pCTR of one auction. `row` counts from 0."""
    if (click := as_models(model).click) is None:
        raise InputError("These models have no click model to explain. Train on a log that has clicks.")
    return attribute(click, read_log(source, reading), row)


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


def _check_destination(out: Path, source: LogSource) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell a format from the name {out}. End it in {' or '.join(_WRITERS)}.")
    sources = source if isinstance(source, list | tuple) else [source]
    if any(isinstance(path, str | PathLike) and Path(path).resolve() == out.resolve() for path in sources):
        raise InputError(
            f"{out} is the log itself, and would be lost. Choose another file for the predictions."
        )
