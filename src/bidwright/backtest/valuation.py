"""Values a log's auctions with click and conversion models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from scipy.special import expit

from bidwright.arrays import Floats
from bidwright.backtest.appraisal import OwnAppraiser, Scores, SharedScores
from bidwright.backtest.own_history import OwnHistories
from bidwright.backtest.scored import in_seconds
from bidwright.backtest.sources import Sources
from bidwright.backtest.training import rehearsal_step
from bidwright.clicks import (
    ClickFit,
    ClickModel,
    ConversionModel,
    Scored,
    fit_click_model,
    fit_conversion_model,
)
from bidwright.clicks.context import in_context, rows_in_context
from bidwright.clicks.tracking import Tracker
from bidwright.errors import InputError
from bidwright.features.stored_history import HISTORY_COLUMNS
from bidwright.learning.exploration import Learning
from bidwright.logs import AuctionLog, ShardedLog
from bidwright.logs.shards import AnyLog, sharded
from bidwright.market.replay import Appraisers

MAX_AUCTIONS_WITH_OWN_HISTORIES = 10_000_000

_IDS, _LOGITS = " ids", " logits"


@dataclass(frozen=True)
class Valuer:
    click: ClickModel
    conversion: ConversionModel | None
    sources: Sources
    fit: ClickFit | None = None
    """If the models were fitted for this backtest."""

    def __post_init__(self) -> None:
        if self.sources.goal == "conversion" and self.conversion is None:
            raise InputError(
                "--goal conversion needs a conversion model, and the training log has no click with a "
                "conversion. Train on a log whose `conversion` column has some."
            )

    @classmethod
    def fitted(cls, log: AnyLog, name: str, sources: Sources) -> Self:
        fit = fit_click_model(log, name, seed=sources.seed)
        conversion = fit_conversion_model(log, seed=sources.seed) if sources.goal == "conversion" else None
        return cls(fit.model, conversion, sources, fit)

    def in_context(self, log: ShardedLog, first: int) -> ShardedLog:
        return in_context(self.click, log, first)

    def valued(self, auctions: ShardedLog) -> ShardedLog:
        """These auctions, which are from `in_context`, with `pctr`, and `value` as the worth of a click."""
        if self._own_histories(auctions) and len(auctions) > MAX_AUCTIONS_WITH_OWN_HISTORIES:
            raise InputError(
                f"--history own replays at most {MAX_AUCTIONS_WITH_OWN_HISTORIES:,} auctions, in memory, and "
                f"there are {len(auctions):,}. Shorten the flight with --start and --end."
            )
        if self.sources.learn is not None:
            auctions.require("click", "--learn")
        keeps_ids = self.sources.learn is not None and not self._own_histories(auctions)
        task = partial(_valuation, self.click, self._conversion, keeps_ids)
        return auctions.beside(auctions.drop("user").derive(task, doing="Scoring"))

    def rehearsal(self, log: AnyLog) -> AuctionLog:
        """Rows of the training log, each scored by a model that was not trained on it."""
        if self.fit is not None:
            model, later = self.fit.validated, self.fit.validation_period
            rows = later.every(rehearsal_step(len(later)))
        elif self.click.was_trained_on(log):
            return self.fitted(log, self.click.name, self.sources).rehearsal(log)
        else:
            model, rows = self.click, np.arange(0, len(log), rehearsal_step(len(log)))
        taken = rows_in_context(model, sharded(log), rows)
        frame = taken.frame.with_columns(_valuation(model, self._conversion, False, taken))
        return replace(taken, frame=frame.drop(HISTORY_COLUMNS, strict=False))

    def appraisers(self, valued: ShardedLog) -> Appraisers | None:
        how, seed = self.sources.learn, self.sources.seed
        scores: Callable[[], Scores]
        if self._own_histories(valued):
            scores = partial(OwnHistories, self.click, valued.drop(*HISTORY_COLUMNS).load())
        elif how is not None:
            scores = partial(SharedScores, Scored(valued.array(pl.col(_IDS)), valued.array(pl.col(_LOGITS))))
        else:
            return None
        times = valued.array(in_seconds(pl.col("time"))) if valued.has("time") else None
        return partial(_appraiser, self.click, scores, times, how, seed)

    @property
    def _conversion(self) -> ConversionModel | None:
        return self.conversion if self.sources.goal == "conversion" else None

    def _own_histories(self, log: ShardedLog) -> bool:
        return self.sources.history == "own" and self.click.uses_history and log.has("user")


def _appraiser(
    click: ClickModel, scores: Callable[[], Scores], times: Floats | None, how: Learning | None, seed: int
) -> OwnAppraiser:
    return OwnAppraiser(scores(), Tracker(click.posterior(), how, seed) if how else None, times)


def _valuation(
    click: ClickModel, conversion: ConversionModel | None, keeps_ids: bool, shard: AuctionLog
) -> pl.DataFrame:
    if keeps_ids:
        ids, logits = click.score(shard)
        columns = {"pctr": expit(logits), _IDS: ids, _LOGITS: logits}
    else:
        columns = {"pctr": click.predict(shard)}
    if conversion is not None:
        worth = shard.frame["value"].to_numpy() if shard.has("value") else 1.0
        columns["value"] = worth * conversion.predict(shard)
    return pl.DataFrame(columns)
