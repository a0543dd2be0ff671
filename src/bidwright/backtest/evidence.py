"""Settles where a backtest's pCTR, prices and training data come from, so that nothing leaks."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from bidwright.arrays import Flags
from bidwright.backtest.briefing import traffic_of
from bidwright.backtest.orders import Orders
from bidwright.backtest.past import fitted_price_model, past_auctions
from bidwright.backtest.scored import (
    REPLAYED,
    Rules,
    cost_nanos,
    has_first_price,
    hours_of_week,
    refusal_to_replay,
)
from bidwright.backtest.sources import Sources
from bidwright.backtest.split import Split
from bidwright.backtest.totals import read_totals
from bidwright.backtest.training import PastAuctions
from bidwright.bidding.shading.win_curves import WinCurves
from bidwright.budget import Flight, TrafficHistory
from bidwright.budget.dayparts import parse_dayparts
from bidwright.errors import InputError
from bidwright.logs import AuctionLog, ShardedLog, Workspace
from bidwright.logs.shards import in_time_order
from bidwright.market.logged_prices import is_uncertain
from bidwright.market.replay import Appraisers

if TYPE_CHECKING:  # Models take a second to import, so that waits until one is needed.
    from bidwright.backtest.valuation import Valuer
    from bidwright.clicks import ClickModel
    from bidwright.prices import PriceModel

HISTORY_NOTES = {
    "log": "Users' histories come from all of the log's earlier rows, not only those bought.",
    "own": "Each strategy bid by histories of what it had bought. Value and the optimum use the log's.",
}


@dataclass(frozen=True)
class Evidence:
    log: ShardedLog
    """The auctions to replay, in time order, with `pctr`."""
    flight: Flight | None
    cost: int
    """What the log's own bidder paid for them, in nanos."""
    past: PastAuctions | None
    traffic: TrafficHistory | None
    win_curves: WinCurves | None
    appraisers: Appraisers | None
    pctr_source: str
    value_unit: str
    notes: list[str]
    seed: int


def gather_evidence(
    sources: Sources, orders: Orders, rules: Rules, workspace: Workspace, *, must_tune: bool
) -> Evidence:
    """Read, split and score. With `must_tune`, the evidence has a `past` or the reason is raised."""
    inquiry = _Inquiry(sources, rules, workspace)
    if orders.timed_option or rules.notice_delay:
        inquiry.split.log.require("time", orders.timed_option or "--notice-delay")
    if rules.cost_cap < np.inf and inquiry.split.log.has("value"):
        raise InputError("A cap on the cost per click or conversion cannot weigh them. Pass --ignore value.")
    inquiry.load_models()
    inquiry.find_training(must_tune)
    return inquiry.evidence(orders)


def _within(dayparts: Flags, shard: AuctionLog) -> pl.DataFrame:
    return shard.frame.filter(dayparts[hours_of_week(shard)])


class _Inquiry:
    """Each step may move the split, supply a model, or leave the reader a note."""

    def __init__(self, sources: Sources, rules: Rules, workspace: Workspace) -> None:
        self.sources, self.rules, self.workspace = sources, rules, workspace
        log = sources.open(sources.log, rules, workspace)
        if refusal := refusal_to_replay(log):
            raise InputError(refusal)
        self.notes = list(log.outline.notes)
        self.split = Split.by_flight(log, sources.start, sources.end)
        if outside := len(log) - len(self.split.replayed):
            self.notes.append(f"{outside:,} auctions fall outside the flight and are not replayed.")
        self.totals = read_totals(sources.train)
        self.training: ShardedLog | None = None
        self.valuer: Valuer | None = None
        self.saved_price_model: PriceModel | None = None

    def load_models(self) -> None:
        if self.sources.model is None:
            return
        from bidwright.backtest.valuation import Valuer
        from bidwright.models.bundle import as_models

        models = as_models(self.sources.model)
        self.saved_price_model = models.price
        if models.click is not None:
            self.valuer = Valuer(models.click, models.conversion, self.sources)
        if model := models.click or models.price:
            self._leave_out_training_of(model)

    def find_training(self, must_tune: bool) -> None:
        sources = self.sources
        must_fit = self.valuer is None and (sources.needs_click_model or not self.split.log.has("pctr"))
        must_tune = must_tune and self.totals is None
        separate = sources.train is not None and self.totals is None
        if sources.train is not None and separate:
            self.training = in_time_order(
                sources.open(sources.train, self.rules, self.workspace, for_model=must_fit)
            )
            self.notes += self.training.outline.notes
        elif must_fit or must_tune:
            self.training = self._hold_back(must_fit)
        else:
            return
        if must_tune and (refusal := refusal_to_replay(self.training)):
            raise InputError(f"Strategies cannot be tuned. {refusal}")
        if must_fit:
            from bidwright.backtest.valuation import Valuer

            self.valuer = Valuer.fitted(self.training, sources.click_model, sources)
            if separate:
                self._leave_out_training_of(self.valuer.click)

    def evidence(self, orders: Orders) -> Evidence:
        log, valuer = self._estimated(self.split.log), self.valuer
        auctions = self._eligible(log, orders)
        past = self._past()
        if past is not None and not past.has_pctr:
            self.notes.append("The training data has no pCTR, so tuning took all auctions to be worth alike.")
        if valuer is not None and valuer.click.uses_history:
            self.notes.append(HISTORY_NOTES[self.sources.history])
        if self.sources.learn:
            self.notes.append(
                "Each strategy corrected its click probabilities from what it bought. Value and the "
                "optimum use the uncorrected ones, so judge that learning by actual clicks."
            )
        valued = valuer.valued(auctions) if valuer else auctions
        replayed = valued.select(*REPLAYED)
        return Evidence(
            log=replayed,
            flight=self.split.flight,
            cost=cost_nanos(replayed),
            past=past,
            traffic=traffic_of(self.split.earlier if self.training is None else self.training),
            win_curves=self._win_curves(auctions) if has_first_price(replayed, self.rules) else None,
            appraisers=valuer.appraisers(valued) if valuer else None,
            pctr_source=f"the {valuer.click.name} click model" if valuer else "the log's pctr column",
            value_unit="expected value" if log.has("value") else f"expected {self.sources.goal}s",
            notes=self.notes,
            seed=self.sources.seed,
        )

    @cached_property
    def price_model(self) -> PriceModel | None:
        """One that bidders may use, having seen none of the replayed auctions."""
        if self.saved_price_model or self.training is None or not self.training.has("price"):
            return self.saved_price_model
        return fitted_price_model(self.training, self.sources.seed)

    def _eligible(self, log: ShardedLog, orders: Orders) -> ShardedLog:
        """The auctions to replay, with what a click model needs of the earlier ones."""
        first = self.split.first
        auctions = log.rows(first) if self.valuer is None else self.valuer.in_context(log, first)
        if not orders.dayparts:
            return auctions
        eligible = auctions.derive(partial(_within, parse_dayparts(orders.dayparts)))
        if not len(eligible):
            raise InputError(f"No auction of {log.name} falls in the dayparts. Check --timezone.")
        self.notes.append(
            f"{len(auctions) - len(eligible):,} auctions fall outside the dayparts and are not replayed."
        )
        return eligible

    def _hold_back(self, for_model: bool) -> ShardedLog:
        if for_model and not self.split.log.has("click"):
            raise InputError(
                f"{self.split.log.name} has no `click` column to learn click probabilities from. "
                "Pass --model or --train, or name a column with --column click=NAME or --column pctr=NAME."
            )
        self.split = split = self.split if self.split.first else self.split.holding_back()
        self.notes.append(
            f"No training log was given, so the log was split by time: {split.first:,} earlier auctions are "
            f"for training, and the budget covers the {len(split.replayed):,} that are replayed."
        )
        return split.earlier

    def _leave_out_training_of(self, model: ClickModel | PriceModel) -> None:
        if (later := self.split.unseen_by(model)) is self.split:
            return
        self.notes.append(
            f"The first {later.first:,} auctions are left out: they overlap the model's training."
        )
        self.split = later

    def _estimated(self, log: ShardedLog) -> ShardedLog:
        """Asked to, it fits a model to the log itself if need be. That one plays the market, and no bidder
        sees it.
        """
        asked = self.sources.estimate_prices
        offered = self.sources.model is not None or self.sources.train is not None
        if not (offered if asked is None else asked) or not log.count(is_uncertain(log)):
            return log
        model = self.price_model or (fitted_price_model(log, self.sources.seed) if asked else None)
        if model is None:
            return log
        from bidwright.backtest.pricing import with_estimated_prices

        return with_estimated_prices(model, log, self.sources.seed)

    def _win_curves(self, auctions: ShardedLog) -> WinCurves | None:
        if self.price_model is None:
            return None
        from bidwright.backtest.pricing import forecast_win_curves

        return forecast_win_curves(self.price_model, auctions)

    def _past(self) -> PastAuctions | None:
        if self.totals is not None:
            return PastAuctions.from_totals(self.totals)
        if self.training is None or refusal_to_replay(self.training):
            return None
        return past_auctions(
            self._estimated(self.training), self.valuer, self.saved_price_model, self.sources.seed
        )
