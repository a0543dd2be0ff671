"""Applying saved models to a log."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from bidwright.clicks import Attribution, Scored, attribute
from bidwright.errors import InputError
from bidwright.logs import LogSource, ReadOptions, read_log
from bidwright.logs.options import DEFAULTS
from bidwright.models.bundle import ModelSource, as_models
from bidwright.output import replacing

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

    The columns are `pctr`, its variance `pctr_variance` and, with a conversion model, `pcvr`: the
    probability that a click would convert.
    """
    if out is not None:
        _check_destination(Path(out), source)
    models, log = as_models(model), read_log(source, reading)
    click, posterior = models.click, models.click.posterior()
    columns = {"pctr": np.empty(len(log)), "pctr_variance": np.empty(len(log))}
    for place, inputs in click.inputs(log).chunks(np.arange(len(log))):
        scored = Scored(inputs.ids, click.logits(inputs))
        columns["pctr"][place] = posterior.mean(scored)
        columns["pctr_variance"][place] = posterior.variance(scored)
    if models.conversion:
        columns["pcvr"] = models.conversion.predict(log)
    predictions = pl.DataFrame(columns)
    if out is not None:
        with replacing(out) as draft:
            _WRITERS[draft.suffix.lower()](predictions, draft)
    return predictions


def explain_prediction(
    model: ModelSource, source: LogSource, row: int, *, reading: ReadOptions = DEFAULTS
) -> Attribution:
    """Which features moved the pCTR of one auction. `row` counts from 0."""
    return attribute(as_models(model).click, read_log(source, reading), row)


def _check_destination(out: Path, source: LogSource) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell a format from the name {out}. End it in {' or '.join(_WRITERS)}.")
    sources = source if isinstance(source, list | tuple) else [source]
    if any(isinstance(path, str | PathLike) and Path(path).resolve() == out.resolve() for path in sources):
        raise InputError(
            f"{out} is the log itself, and would be lost. Choose another file for the predictions."
        )
