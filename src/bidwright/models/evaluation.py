"""Scoring saved models against a log's clicks, conversions and prices."""

from concurrent.futures import Executor
from datetime import datetime
from functools import partial, reduce
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from bidwright.clicks import ClickModel, ConversionModel
from bidwright.clicks.context import in_context
from bidwright.clicks.conversion import recorded_until
from bidwright.clicks.metrics import Curves, Scores, curves, scores_of
from bidwright.clicks.sampling import is_labelled, row_weights
from bidwright.clicks.tally import Tally, ranking_bits
from bidwright.errors import InputError
from bidwright.learning.provenance import Trained
from bidwright.logs import AuctionLog, LogSource, ReadOptions, ShardedLog, Workspace, open_log
from bidwright.logs.options import DEFAULTS
from bidwright.logs.shards import Matches, distinct
from bidwright.models.bundle import Models, ModelSource, as_models
from bidwright.prices.metrics import PriceScores, score_prices
from bidwright.prices.observations import has_prices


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


class _Tallies(NamedTuple):
    clicks: Tally
    conversions: Tally
    campaigns: dict[str, Tally]

    def plus(self, other: _Tallies) -> _Tallies:
        campaigns = self.campaigns | {
            name: self.campaigns[name].plus(own) if name in self.campaigns else own
            for name, own in other.campaigns.items()
        }
        return _Tallies(self.clicks.plus(other.clicks), self.conversions.plus(other.conversions), campaigns)


def evaluate(
    model: ModelSource,
    source: LogSource,
    *,
    in_sample: bool = False,
    reading: ReadOptions = DEFAULTS,
    executor: Executor | None = None,
) -> Evaluation:
    """Score each model that the log has labels for. Its training rows count only with `in_sample`."""
    models = as_models(model)
    with Workspace(executor) as workspace:
        return _evaluate(models, open_log(source, workspace, reading), in_sample)


def _evaluate(models: Models, log: ShardedLog, in_sample: bool) -> Evaluation:
    notes = list(log.outline.notes)

    def fair_after(trained: Trained) -> datetime | None:
        """The time after which rows count, unless all do."""
        if not trained.was_trained_on(log):
            return None
        if in_sample:
            notes.append("The model was trained on rows of this log, so these figures flatter it.")
            return None
        if not (trained.trained_until and log.has("time")):
            raise _flattering(log)
        notes.append(f"Only rows after {trained.trained_until} count: it was trained on earlier ones.")
        return trained.trained_until

    price = models.price if has_prices(log) else None
    clicks, prices = None, None
    if models.click and (log.has("click") or not price):
        log.require("click", "evaluating a click model")
        if not len(Matches(log, counted := is_labelled(log))):
            raise InputError(
                f"{log.name} has no impressions to score: every auction was lost or has no weight."
            )
        if (after := fair_after(models.click)) and not log.count(
            counted := counted & (pl.col("time") > after)
        ):
            raise _flattering(log)
        clicks = _score_clicks(models.click, models.conversion, log, counted)
        if log.count(~pl.col("won")):
            notes.append("Lost auctions are left out of the click scores, since nobody could click on them.")
    if price:
        if (prices := score_prices(price, log, fair_after(price))) is None:
            raise _flattering(log)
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


def _flattering(log: ShardedLog) -> InputError:
    return InputError(
        f"The model was trained on rows of {log.name}, so its scores there would flatter it. "
        "Give it a later log, or pass --in-sample to score these rows all the same."
    )


def _score_clicks(
    click: ClickModel, conversion: ConversionModel | None, log: ShardedLog, counted: pl.Expr
) -> ClickScores:
    conversion = conversion if log.has("conversion") else None
    campaigns = len(distinct(log.select("campaign"), "campaign")) if log.has("campaign") else 0
    bits = ranking_bits(len(log)), ranking_bits(len(log), campaigns)
    task = partial(_tallies, click, conversion, recorded_until(log), counted, bits)
    total = reduce(
        _Tallies.plus,
        in_context(click, log).drop("auction_id", "user").map(task, doing="Scoring clicks", threads=2),
    )
    by_campaign = (
        CampaignScores(campaign=name, **msgspec.structs.asdict(scores_of(own)))
        for name, own in total.campaigns.items()
    )
    return ClickScores(
        **msgspec.structs.asdict(scores_of(total.clicks)),
        model=click.name,
        campaigns=sorted(by_campaign, key=lambda each: (-each.events, each.campaign)),
        conversions=scores_of(total.conversions) if total.conversions.rows.any() else None,
        curves=curves(total.clicks),
    )


def _tallies(
    click: ClickModel,
    conversion: ConversionModel | None,
    end: datetime | None,
    counted: pl.Expr,
    bits: tuple[int, int],
    shard: AuctionLog,
) -> _Tallies:
    """`bits` are those for the whole log and for each campaign."""
    rows = np.flatnonzero(shard.where(counted))
    clicked = shard.frame["click"].to_numpy()[rows]
    facts = click.predict_rows(shard, rows), clicked.astype(np.float64), row_weights(shard, rows)

    campaigns = {}
    if shard.has("campaign"):
        names = shard.frame["campaign"].gather(rows).cast(pl.String).fill_null("(none)")
        groups = names.to_frame().with_row_index().group_by("campaign").agg("index")
        for name, own in zip(groups["campaign"], groups["index"], strict=True):
            pctr, labels, weights = (fact[own.to_numpy()] for fact in facts)
            campaigns[name] = Tally.of(pctr, labels, weights, bits[1])

    outcomes = np.empty(0), np.empty(0), np.empty(0)
    if conversion and len(clicks := shard.take(rows[clicked])):
        converted = clicks.frame["conversion"].to_numpy().astype(np.float64)
        outcomes = conversion.predict_observed(clicks, end), converted, facts[2][clicked]
    return _Tallies(Tally.of(*facts, bits[0]), Tally.of(*outcomes, bits[0]), campaigns)
