"""Fitting every model that a log has labels for."""

from os import PathLike

from bidwright.clicks import fit_click_model
from bidwright.logs import LogSource, ReadOptions, read_log
from bidwright.models.bundle import Models


def train(
    source: LogSource,
    out: str | PathLike[str] | None = None,
    *,
    click_model: str = "auto",
    seed: int = 0,
    reading: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
) -> Models:
    models = Models(fit_click_model(read_log(source, reading), click_model, seed=seed).model)
    if out is not None:
        models.save(out)
    return models
