"""Fitting every model that a log has labels for."""

from os import PathLike

from bidwright.clicks import (
    ClickFit,
    ConversionModel,
    fit_click_model,
    fit_conversion_model,
    update_click_model,
)
from bidwright.clicks.recipes import check_name
from bidwright.errors import InputError
from bidwright.learning.saving import check_destination
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.logs.options import DEFAULTS
from bidwright.models.bundle import Models, ModelSource, TrainingSummary, as_models

_UNUSED_ROLES = frozenset({"bid", "price", "min_to_win", "auction_type", "pctr", "true_pctr", "value"})


def train(
    source: LogSource,
    out: str | PathLike[str] | None = None,
    *,
    click_model: str = "auto",
    update: ModelSource | None = None,
    seed: int = 0,
    reading: ReadOptions = DEFAULTS,
) -> Models:
    """Fit a click model, and a conversion model if any click converted. Save them in the folder `out`.

    With `update`, training goes on from those models instead of starting afresh.
    """
    check_name(click_model)
    if out is not None:
        check_destination(out)
    previous = None if update is None else as_models(update)
    if previous and click_model not in ("auto", previous.click.name):
        raise InputError(
            f"The model to update is {previous.click.name}, and cannot become {click_model}. "
            "Leave out --click-model, or train afresh without --update."
        )
    unused = _UNUSED_ROLES if click_model in ("auto", "transformer-fm") else _UNUSED_ROLES | {"user"}
    log = read_log(source, reading, keep=lambda offered: set(offered) - unused)

    if previous:
        fit = update_click_model(previous.click, log, seed=seed)
    else:
        fit = fit_click_model(log, click_model, seed=seed)
    conversion = fit_conversion_model(log, seed=seed, previous=previous.conversion if previous else None)
    models = Models(fit.model, conversion, _summary(log, fit, conversion))
    if out is not None:
        models.save(out)
    return models


def _summary(log: AuctionLog, fit: ClickFit, conversion: ConversionModel | None) -> TrainingSummary:
    model, notes = fit.model, list(log.notes)
    if not model.encoder.fields:
        notes.append("The log has no usable feature, so every auction gets the same pCTR.")
    if log.has("conversion") and conversion is None:
        notes.append("No click in the log converted, so there is no conversion model.")
    return TrainingSummary(
        rows=len(log),
        clicks=int(log.frame["click"].sum()),
        click_model=model.name,
        parts=model.parts,
        features=model.encoder.columns,
        unused=tuple(column for column in log.features if column not in model.encoder.columns),
        validation=fit.validation,
        conversion_model=None if conversion is None else "delayed" if conversion.delay else "plain",
        notes=tuple(notes),
    )
