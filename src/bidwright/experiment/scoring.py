"""Trains a click model once, and keeps all that the later experiments need of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bidwright.arrays import Floats
from bidwright.backtest import Backtest, backtest
from bidwright.backtest.scored import for_replay
from bidwright.bidding import StrategyLike
from bidwright.clicks import fit_click_model
from bidwright.clicks.metrics import Scores, score
from bidwright.experiment.week import Week
from bidwright.logs import AuctionLog


@dataclass(frozen=True)
class ScoredWeek:
    tuning: AuctionLog
    """The last fifth of the training days, with `pctr` from the model as it was before it saw them."""
    test: AuctionLog
    scores: Scores

    @classmethod
    def by(cls, click_model: str, week: Week, seed: int) -> Self:
        fit = fit_click_model(week.training, click_model, seed=seed)
        pctr = fit.model.predict(week.log, start=week.first)
        clicked = week.test.frame["click"].to_numpy().astype(np.float64)
        return cls(
            _with_pctr(for_replay(week.training).take(fit.held_out), fit.held_out_pctr),
            _with_pctr(for_replay(week.test), pctr),
            score(pctr, clicked, np.ones(len(pctr))),
        )

    def backtest(self, strategies: Sequence[StrategyLike], shares: Sequence[float]) -> Backtest:
        return backtest(self.test, train=self.tuning, budget_share=shares, strategies=strategies)


def _with_pctr(log: AuctionLog, pctr: Floats) -> AuctionLog:
    return replace(log, frame=log.frame.with_columns(pctr=pctr))
