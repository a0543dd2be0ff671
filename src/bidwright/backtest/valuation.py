"""Values a log's auctions with trained models, and keeps those models off the rows that they have seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bidwright.arrays import Floats, Integers
from bidwright.backtest.appraisal import LearningAppraiser
from bidwright.backtest.scored import MARKET_ROLES
from bidwright.backtest.sources import Sources
from bidwright.backtest.split import Split
from bidwright.clicks import ClickFit, ClickModel, ConversionModel, fit_click_model, fit_conversion_model
from bidwright.errors import InputError
from bidwright.logs import AuctionLog
from bidwright.market.replay import Appraisers
from bidwright.models import Models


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
    def given(cls, sources: Sources) -> Self:
        models = sources.model if isinstance(sources.model, Models) else Models.load(str(sources.model))
        return cls(models.click, models.conversion, sources)

    @classmethod
    def fitted(cls, log: AuctionLog, name: str, sources: Sources) -> Self:
        fit = fit_click_model(log, name, seed=sources.seed)
        conversion = fit_conversion_model(log, seed=sources.seed) if sources.goal == "conversion" else None
        return cls(fit.model, conversion, sources, fit)

    def unseen(self, split: Split) -> Split:
        """Leave out the rows that the model was trained on, which it would score too well."""
        model = self.click
        if not model.was_trained_on(split.replayed):
            return split
        later = split.after(model.trained_until.timestamp()) if model.trained_until else None
        if later is None:
            raise InputError(
                f"The click model was trained on rows of {split.log.name}, so it would score them too well. "
                "Backtest other auctions, or leave out --train and --model to have the log split."
            )
        return later

    def replayed(self, split: Split) -> AuctionLog:
        rows = np.arange(split.first, len(split.log))
        return self._valued(split.log, rows, self.click.predict(split.log, start=split.first))

    def rehearsal(self, log: AuctionLog) -> AuctionLog:
        """Rows of the training log, each scored by a model that was not trained on it."""
        if self.fit is not None:
            return self._valued(log, self.fit.held_out, self.fit.held_out_pctr)
        if self.click.was_trained_on(log):
            return self.fitted(log, self.click.name, self.sources).rehearsal(log)
        return self.replayed(Split(log, 0, None))

    def appraisers(self, split: Split) -> Appraisers | None:
        model, how, seed = self.click, self.sources.learn, self.sources.seed
        if how is None:
            return None
        split.log.require("click", "--learn")
        auctions = model.score(split.log, start=split.first)
        return lambda: LearningAppraiser(model.posterior(), auctions, how, seed)

    def _valued(self, log: AuctionLog, rows: Integers, pctr: Floats) -> AuctionLog:
        """The columns that a replay reads, for these rows. `value` becomes the worth of a click."""
        frame = log.frame.select(role for role in log.frame.columns if role in MARKET_ROLES)[rows]
        frame = frame.with_columns(pctr=pctr)
        if self.conversion is not None and self.sources.goal == "conversion":
            worth = frame["value"].to_numpy() if log.has("value") else 1.0
            frame = frame.with_columns(
                value=worth * self.conversion.predict(replace(log, frame=log.frame[rows]))
            )
        return replace(log, frame=frame, features=())
