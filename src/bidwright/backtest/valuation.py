"""Values a log's auctions with click and conversion models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.backtest.appraisal import OwnAppraiser, Scores, SharedScores
from bidwright.backtest.own_history import OwnHistories
from bidwright.backtest.scored import for_replay, seconds
from bidwright.backtest.sources import Sources
from bidwright.backtest.training import rehearsal_step
from bidwright.clicks import ClickFit, ClickModel, ConversionModel, fit_click_model, fit_conversion_model
from bidwright.clicks.tracking import Tracker
from bidwright.errors import InputError
from bidwright.logs import AuctionLog
from bidwright.market.replay import Appraisers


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
    def fitted(cls, log: AuctionLog, name: str, sources: Sources) -> Self:
        fit = fit_click_model(log, name, seed=sources.seed)
        conversion = fit_conversion_model(log, seed=sources.seed) if sources.goal == "conversion" else None
        return cls(fit.model, conversion, sources, fit)

    def replayed(self, log: AuctionLog, rows: Integers) -> AuctionLog:
        """Only the columns that a replay reads, so that the features' memory can be freed."""
        return self._valued(log, rows, self.click.predict_rows(log, rows), for_replay(log))

    def rehearsal(self, log: AuctionLog) -> AuctionLog:
        """Rows of the training log, each scored by a model that was not trained on it."""
        if self.fit is not None:
            rows = self.fit.held_out[:: rehearsal_step(len(self.fit.held_out))]
            return self._valued(log, rows, self.fit.pctr_before_refit(rows), log)
        if self.click.was_trained_on(log):
            return self.fitted(log, self.click.name, self.sources).rehearsal(log)
        rows = np.arange(0, len(log), rehearsal_step(len(log)))
        return self._valued(log, rows, self.click.predict_rows(log, rows), log)

    def appraisers(self, log: AuctionLog, rows: Integers) -> Appraisers | None:
        how, seed = self.sources.learn, self.sources.seed
        own = self.sources.history == "own" and self.click.uses_history and log.has("user")
        if how is None and not own:
            return None
        if how is not None:
            log.require("click", "--learn")
        scores: Callable[[], Scores] = (
            partial(OwnHistories, self.click, log.take(rows))
            if own
            else partial(SharedScores, self.click.score(log, start=rows[0]).take(rows - rows[0]))
        )
        times = seconds(for_replay(log).take(rows), "time")

        def appraiser() -> OwnAppraiser:
            tracker = Tracker(self.click.posterior(), how, seed) if how else None
            return OwnAppraiser(scores(), tracker, times)

        return appraiser

    def _valued(self, log: AuctionLog, rows: Integers, pctr: Floats, kept: AuctionLog) -> AuctionLog:
        """These rows of `kept`, with `pctr`, and with `value` as the worth of a click."""
        frame = kept.take(rows).frame.with_columns(pctr=pctr)
        if self.conversion is not None and self.sources.goal == "conversion":
            worth = frame["value"].to_numpy() if log.has("value") else 1.0
            frame = frame.with_columns(value=worth * self.conversion.predict(log.take(rows)))
        return replace(kept, frame=frame)
