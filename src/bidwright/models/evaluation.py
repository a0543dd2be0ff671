"""Scoring saved models against a log's clicks and conversions."""

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.clicks import ClickModel, ConversionModel
from bidwright.clicks.metrics import Curves, Scores, curves, score
from bidwright.clicks.sampling import labelled, row_weights
from bidwright.errors import InputError
from bidwright.learning.linear import Floats
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.logs.options import DEFAULTS
from bidwright.models.bundle import ModelSource, as_models


class CampaignScores(Scores, frozen=True, kw_only=True):
    campaign: str


class Evaluation(Scores, frozen=True, kw_only=True):
    """Its own scores are the click model's, over all campaigns."""

    log: str
    click_model: str
    campaigns: list[CampaignScores]
    """The most clicked first."""
    conversions: Scores | None
    """Over clicks, against the conversions that had time to happen before the log ends."""
    curves: Curves
    notes: list[str]


def evaluate(
    model: ModelSource, source: LogSource, *, in_sample: bool = False, reading: ReadOptions = DEFAULTS
) -> Evaluation:
    """Score the impressions of a log. Rows that the model was trained on count only with `in_sample`."""
    models, log = as_models(model), read_log(source, reading)
    clicked = log.require("click", "evaluating a click model").to_numpy()
    models.click.encoder.check(log)
    counted, notes = labelled(log), list(log.notes)
    if not counted.any():
        raise InputError(f"{log.name} has no impressions to score: every auction was lost or has no weight.")
    if models.click.was_trained_on(log):
        if in_sample:
            notes.append("The model was trained on rows of this log, so these figures flatter it.")
        else:
            counted = _after_training(models.click, log, counted)
            notes.append(
                f"Only rows after {models.click.trained_until} count: it was trained on earlier ones."
            )
    if log.has("won") and not log.frame["won"].all():
        notes.append("Lost auctions are left out, since nobody could click on them.")

    rows = np.flatnonzero(counted)
    facts = models.click.predict_rows(log, rows), clicked[rows].astype(np.float64), row_weights(log, rows)
    return Evaluation(
        **msgspec.structs.asdict(score(*facts)),
        log=log.name,
        click_model=models.click.name,
        campaigns=_by_campaign(log, rows, *facts),
        conversions=_conversions(models.conversion, log, rows[clicked[rows]]),
        curves=curves(*facts),
        notes=notes,
    )


def _after_training(model: ClickModel, log: AuctionLog, counted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    if model.trained_until and log.has("time"):
        later: NDArray[np.bool_] = counted & (log.frame["time"] > model.trained_until).to_numpy()
        if later.any():
            return later
    raise InputError(
        f"The model was trained on rows of {log.name}, so its scores there would flatter it. "
        "Give it a later log, or pass --in-sample to score these rows all the same."
    )


def _by_campaign(log: AuctionLog, rows: NDArray[np.int64], *facts: Floats) -> list[CampaignScores]:
    if not log.has("campaign"):
        return []
    names = log.frame["campaign"].gather(rows).cast(pl.String).fill_null("(none)")
    groups = names.to_frame().with_row_index().group_by("campaign").agg("index")
    campaigns = [
        CampaignScores(
            campaign=name, **msgspec.structs.asdict(score(*(fact[own.to_numpy()] for fact in facts)))
        )
        for name, own in zip(groups["campaign"], groups["index"], strict=True)
    ]
    return sorted(campaigns, key=lambda each: (-each.events, each.campaign))


def _conversions(model: ConversionModel | None, log: AuctionLog, clicks: NDArray[np.int64]) -> Scores | None:
    if model is None or not log.has("conversion") or not len(clicks):
        return None
    converted = log.frame["conversion"].gather(clicks).to_numpy().astype(np.float64)
    return score(model.predict_observed(log, clicks), converted, row_weights(log, clicks))
