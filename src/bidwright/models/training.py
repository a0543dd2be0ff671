"""Fitting every model that a log has labels for."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path

import polars as pl

from bidwright.arguments import require_seed
from bidwright.clicks import (
    ClickFit,
    ClickModel,
    ConversionModel,
    fit_click_model,
    fit_conversion_model,
    update_click_model,
)
from bidwright.clicks.recipes import check_name as check_click_name
from bidwright.errors import InputError
from bidwright.learning.checkpoints import NO_CHECKPOINTS, Checkpoints
from bidwright.learning.saving import check_destination
from bidwright.logs import LogSource, ReadOptions, ShardedLog, Workspace, open_log
from bidwright.logs.options import DEFAULTS
from bidwright.logs.tables.files import files_of
from bidwright.market.market import Ties, check_ties
from bidwright.models.bundle import Models, ModelSource, TrainingSummary, as_models
from bidwright.parallel import Cluster
from bidwright.prices import PriceModel, fit_price_model, update_price_model
from bidwright.prices.observations import has_prices
from bidwright.prices.training import check_name as check_price_name
from bidwright.prices.training import price_notes
from bidwright.stores import locate, modified_ns, size_bytes

NONE = "none"
"""The name that leaves a model out."""

CHECKPOINTS_FROM_ROWS = 1_000_000

_UNUSED_ROLES = frozenset({"true_pctr", "value"})
_ROLES_FOR_PRICES = frozenset({"bid", "price", "min_to_win", "auction_type", "pctr"})


def train(
    source: LogSource,
    out: str | PathLike[str] | None = None,
    *,
    click_model: str = "auto",
    price_model: str = "auto",
    ties: Ties | None = None,
    update: ModelSource | None = None,
    seed: int = 0,
    reading: ReadOptions = DEFAULTS,
    checkpoints: str | PathLike[str] | None = None,
    executor: Executor | None = None,
) -> Models:
    """Fit the click, conversion and price models that the log has labels for. Save them in the folder `out`.

    `ties` is the log's tie rule, which is otherwise judged from its rows. With `update`, training goes on
    from those models instead of starting afresh, and one that the log has no labels for is kept as it is.

    Training from files saves each step in the folder `checkpoints`, which for a long log is `out` by default.
    If it is killed, the same call takes up from there.

    An `executor` reads the shards of a long log. If it is a cluster, it shares the fitting too.
    """
    previous = None if update is None else as_models(update)
    _check_names(click_model, price_model, *((previous.click, previous.price) if previous else (None, None)))
    check_ties(ties)
    require_seed(seed)
    if out is not None:
        check_destination(out)
    unused = _UNUSED_ROLES if click_model in ("auto", "transformer-fm") else _UNUSED_ROLES | {"user"}
    unused |= _ROLES_FOR_PRICES if price_model == NONE else frozenset()
    if checkpoints is not None and not isinstance(locate(checkpoints), Path):
        raise InputError(f"Checkpoints are kept on disk, and {checkpoints} is a URL. Name a folder.")

    settings = click_model, price_model, ties, seed, reading, previous
    steps = _checkpoints(checkpoints or out, source, settings)
    with Workspace(executor) as workspace:
        log = open_log(source, workspace, reading, keep=lambda offered: set(offered) - unused)
        if checkpoints is None and len(log) < CHECKPOINTS_FROM_ROWS:
            steps = NO_CHECKPOINTS
        cluster = executor if isinstance(executor, Cluster) else None
        models = _fit(log, click_model, price_model, ties, previous, seed, steps, cluster)
    if out is not None:
        models.save(out)
    steps.clear()
    return models


def _checkpoints(folder: str | PathLike[str] | None, source: LogSource, settings: object) -> Checkpoints:
    place = None if folder is None else locate(folder)
    if not isinstance(place, Path) or not (files := files_of(source)):
        return NO_CHECKPOINTS
    stamps = [(str(file.resolve()), size_bytes(file), modified_ns(file)) for file in files]
    return Checkpoints(place, (version("bidwright"), stamps, settings))


def _fit(
    log: ShardedLog,
    click_model: str,
    price_model: str,
    ties: Ties | None,
    previous: Models | None,
    seed: int,
    steps: Checkpoints,
    cluster: Cluster | None,
) -> Models:
    click, conversion, price = (
        (previous.click, previous.conversion, previous.price) if previous else (None,) * 3
    )

    def fit_conversions() -> tuple[ConversionModel | None]:
        return (fit_conversion_model(log, seed=seed, previous=conversion, cluster=cluster),)

    def fit_prices() -> PriceModel:
        if price:
            return update_price_model(price, log, ties=ties, seed=seed)
        return fit_price_model(log, price_model, ties=ties, seed=seed, cluster=cluster)

    # A model that was asked for by name, or is the only hope, is tried so that it says what it lacks.
    for_prices = price_model != NONE and (price_model != "auto" or click_model == NONE or has_prices(log))
    for_clicks = click_model != NONE and (click_model != "auto" or not for_prices or _clicks(log) > 0)
    fit, notes = None, list(log.outline.notes)
    with ThreadPoolExecutor(2) as threads:

        def begin[T](name: str, kind: type[T], work: Callable[[], T], at_once: bool) -> Callable[[], T]:
            """If `at_once`, a step goes on beside the click model's. Otherwise it waits to be called."""
            step = partial(steps.step, name, kind, work)
            return threads.submit(step).result if at_once else step

        conversions = begin(
            "conversion model", tuple[ConversionModel | None], fit_conversions, for_clicks and bool(cluster)
        )
        # The LSTM takes minutes, which a thread would spend with no progress bar and no way to interrupt it.
        beside = for_prices and for_clicks and (bool(cluster) or price_model != "dlf")
        prices = begin("price model", PriceModel, fit_prices, beside)
        if for_clicks:
            fit = (
                update_click_model(click, log, seed=seed, checkpoints=steps, cluster=cluster)
                if click
                else fit_click_model(log, click_model, seed=seed, checkpoints=steps, cluster=cluster)
            )
            click, [conversion] = fit.model, conversions()
            notes += _click_notes(log, click, conversion)
        elif click_model != NONE and log.has("click"):
            notes.append("The log has no clicks, so no click model was trained.")
        if for_prices:
            price = prices()
            notes += price_notes(price, log)
    if steps.resumed:
        notes.append(
            f"Training took up from an earlier run's checkpoints: {', '.join(sorted(steps.resumed))}."
        )
    return Models(click, conversion, _summary(log, click, conversion, price, fit, notes), price)


def _check_names(
    click_model: str, price_model: str, click: ClickModel | None, price: PriceModel | None
) -> None:
    if click_model == price_model == NONE:
        raise InputError("With no click model and no price model there is nothing to train. Name one.")
    for kind, name, check, previous in (
        ("click", click_model, check_click_name, click),
        ("price", price_model, check_price_name, price),
    ):
        if name != NONE:
            check(name)
        if previous and name not in ("auto", NONE, previous.name):
            raise InputError(
                f"The model to update is {previous.name}, and cannot become {name}. "
                f"Leave out --{kind}-model, or train afresh without --update."
            )


def _clicks(log: ShardedLog) -> int:
    return log.count(pl.col("click"))


def _click_notes(log: ShardedLog, click: ClickModel, conversion: ConversionModel | None) -> list[str]:
    notes = []
    if not click.encoder.fields:
        notes.append("The log has no usable feature, so every auction gets the same pCTR.")
    if log.has("pctr"):
        notes.append(
            "Wherever these models are used, the click model overrides a `pctr` column. "
            "To keep that column, train with --click-model none."
        )
    if log.has("conversion") and conversion is None:
        notes.append("No click in the log converted, so there is no conversion model.")
    return notes


def _summary(
    log: ShardedLog,
    click: ClickModel | None,
    conversion: ConversionModel | None,
    price: PriceModel | None,
    fit: ClickFit | None,
    notes: list[str],
) -> TrainingSummary:
    features = dict.fromkeys(column for model in (click, price) if model for column in model.encoder.columns)
    return TrainingSummary(
        rows=len(log),
        clicks=_clicks(log),
        click_model=click.name if click else None,
        parts=click.parts if click else (),
        features=tuple(features),
        unused=tuple(column for column in log.outline.features if column not in features),
        validation=fit.validation if fit else None,
        conversion_model=None if conversion is None else "delayed" if conversion.delay else "plain",
        notes=tuple(notes),
        price_model=price.name if price else None,
        ties=price.ties if price else None,
        price_data_end=price.data_end if price else None,
    )
