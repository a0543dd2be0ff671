"""Scoring saved models against a log's clicks, conversions and prices."""

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.clicks import ClickModel, ConversionModel
from bidwright.clicks.metrics import Curves, Scores, curves, score
from bidwright.clicks.sampling import labelled, row_weights
from bidwright.errors import InputError
from bidwright.learning.provenance import Trained
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.logs.options import DEFAULTS
from bidwright.models.bundle import ModelSource, as_models
from bidwright.prices.metrics import PriceScores, score_prices
from bidwright.prices.observations import Observations, has_prices


class CampaignScores(Scores, frozen=True, kw_only=True):
    campaign: str


class ClickScores(Scores, frozen=True, kw_only=True):
    """Its own scores are over all campaigns."""

    model: str
    campaigns: list[CampaignScores]
    """The most clicked first."""
    conversions: Scores | None
    """Over clicks, against the conversions that had time to happen before the log ends."""
    curves: Curves


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """The main figures of `clicks` and `prices`, each of which is None if there was nothing to score."""

    log: str
    auc: float | None
    log_loss: float | None
    calibration: float | None
    anlp: float | None
    c_index: float | None
    clicks: ClickScores | None
    prices: PriceScores | None
    notes: list[str]


def evaluate(
    model: ModelSource, source: LogSource, *, in_sample: bool = False, reading: ReadOptions = DEFAULTS
) -> Evaluation:
    """Score each model that the log has labels for. Its training rows count only with `in_sample`."""
    models, log = as_models(model), read_log(source, reading)
    notes = list(log.notes)

    def fair_rows(trained: Trained, counted: NDArray[np.bool_]) -> NDArray[np.int64]:
        if trained.was_trained_on(log):
            if in_sample:
                notes.append("The model was trained on rows of this log, so these figures flatter it.")
            else:
                counted = _after_training(trained, log, counted)
                notes.append(
                    f"Only rows after {trained.trained_until} count: it was trained on earlier ones."
                )
        return np.flatnonzero(counted)

    price = models.price if has_prices(log) else None
    clicks, prices = None, None
    if models.click and (log.has("click") or not price):
        log.require("click", "evaluating a click model")
        if not labelled(log).any():
            raise InputError(
                f"{log.name} has no impressions to score: every auction was lost or has no weight."
            )
        clicks = _score_clicks(models.click, models.conversion, log, fair_rows(models.click, labelled(log)))
        if log.has("won") and not log.frame["won"].all():
            notes.append("Lost auctions are left out of the click scores, since nobody could click on them.")
    if price:
        prices = score_prices(price, log, fair_rows(price, Observations.of(log, price.ties).informative))
    elif not clicks:
        raise InputError(
            f"{log.name} has no won auction with a `price` to score the price model on. "
            "If that column goes by another name, pass --column price=NAME."
        )
    return Evaluation(
        log=log.name,
        auc=clicks.auc if clicks else None,
        log_loss=clicks.log_loss if clicks else None,
        calibration=clicks.calibration if clicks else None,
        anlp=prices.anlp if prices else None,
        c_index=prices.c_index if prices else None,
        clicks=clicks,
        prices=prices,
        notes=list(dict.fromkeys(notes)),
    )


def _score_clicks(
    click: ClickModel, conversion: ConversionModel | None, log: AuctionLog, rows: NDArray[np.int64]
) -> ClickScores:
    clicked = log.frame["click"].to_numpy()[rows]
    facts = click.predict_rows(log, rows), clicked.astype(np.float64), row_weights(log, rows)
    return ClickScores(
        **msgspec.structs.asdict(score(*facts)),
        model=click.name,
        campaigns=_by_campaign(log, rows, *facts),
        conversions=_conversions(conversion, log, rows[clicked]),
        curves=curves(*facts),
    )


def _after_training(model: Trained, log: AuctionLog, counted: NDArray[np.bool_]) -> NDArray[np.bool_]:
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
