"""The backtest: every strategy at every budget, beside the hindsight optimum."""

from __future__ import annotations  # So that `inspect.signature` works without the lazy imports.

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import TYPE_CHECKING

import msgspec

from bidwright.arguments import listed
from bidwright.backtest.caveats import caveats
from bidwright.backtest.evidence import Evidence, gather_evidence
from bidwright.backtest.orders import Orders, Share
from bidwright.backtest.results import Backtest
from bidwright.backtest.scorecard import Scorecard
from bidwright.backtest.scored import ESTIMATED, Rules
from bidwright.backtest.sources import Goal, Histories, Sources
from bidwright.backtest.stage import Stage
from bidwright.backtest.trials import run_trials
from bidwright.bidding import StrategyLike
from bidwright.bidding.catalog import USUAL_STRATEGIES, NamedStrategy, find_strategy
from bidwright.budget import Pacing
from bidwright.budget.flight import Moment
from bidwright.learning.exploration import Learning
from bidwright.logs import LogSource, ReadOptions, Workspace
from bidwright.market.market import AuctionType, Ties
from bidwright.money import to_currency

if TYPE_CHECKING:
    from bidwright.models import Models


def backtest(
    log: LogSource,
    *,
    budget: float | Sequence[float] | None = None,
    budget_share: Share | Sequence[Share] | None = None,
    daily_budget: float | Sequence[float] | None = None,
    budget_changes: Mapping[Moment, float] | None = None,
    episode: int | None = None,
    pacing: Pacing = "value",
    planner: str | None = None,
    dayparts: str | Sequence[str] | None = None,
    max_bid: float | None = None,
    max_cpc: float | None = None,
    max_cpa: float | None = None,
    strategies: StrategyLike | Sequence[StrategyLike] | None = None,
    train: LogSource | None = None,
    model: Models | str | PathLike[str] | None = None,
    click_model: str = "auto",
    goal: Goal = "click",
    learn: Learning | None = None,
    history: Histories = "log",
    estimate_prices: bool | None = None,
    auction: AuctionType | None = None,
    ties: Ties = "win",
    notice_delay: float = 0,
    start: Moment | None = None,
    end: Moment | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Backtest:
    """Replay strategies over a log, and measure each against the best that the budget could have bought.

    Give `budget` (currency, for the flight or for each `episode` of so many auctions) or `budget_share` (of
    what the log cost), a `daily_budget`, or one of each. A list runs several budgets.

    `strategies` defaults to `auto`, followed by the usual rivals that can run without a further split.
    They are tuned on `train`, a log or RLB's totals. Click probabilities come from `model`, else from the
    log's `pctr` column, else from a `click_model` fitted to `train`. If something must be fitted and there
    is nothing to fit it to, the log is split by time. An `executor` reads and scores the shards of a
    long log, and runs each strategy at each budget.

    The other arguments are the command's options of the same names: see docs/backtest.md and docs/pacing.md.
    """
    orders = Orders(
        budget,
        budget_share,
        daily_budget,
        budget_changes or {},
        episode,
        pacing,
        listed(dayparts),
        max_cpc,
        max_cpa,
        planner,
    )
    rules = Rules(auction, ties, notice_delay, max_bid, orders.cost_cap(goal))
    named = [find_strategy(strategy) for strategy in listed(strategies)]
    sources = Sources(
        log,
        train,
        model,
        click_model,
        goal,
        learn,
        estimate_prices,
        start,
        end,
        reading or ReadOptions(),
        seed,
        history,
    )
    must_tune = any(each.strategy.needs_training for each in named)
    with Workspace(executor) as workspace:
        evidence = gather_evidence(sources, orders, rules, workspace, must_tune=must_tune)
        return _replay(evidence, orders, rules, named, executor)


def _replay(
    evidence: Evidence, orders: Orders, rules: Rules, named: list[NamedStrategy], executor: Executor | None
) -> Backtest:
    if not named:
        usual = map(find_strategy, USUAL_STRATEGIES)
        named = [each for each in usual if evidence.past or not each.strategy.needs_training]

    stage = Stage.of(evidence, rules, orders.episode)
    scorecard = Scorecard(evidence.log, stage.market, evidence.flight)
    terms = orders.terms(evidence.cost * stage.share_of_log, evidence.flight)
    first, *others = run_trials(stage, scorecard, named, terms, executor)

    first_price, money = stage.market.auctions.first_price, stage.money(terms[0])
    return Backtest(
        **msgspec.structs.asdict(first),
        log=evidence.log.name,
        auctions=len(evidence.log),
        clicks=len(stage.market.clicked) if evidence.log.has("click") else None,
        cost=to_currency(evidence.cost),
        auction="first" if first_price.all() else "mixed" if first_price.any() else "second",
        ties=rules.ties,
        flight=None if evidence.flight is None else str(evidence.flight),
        renewal=money.renewal,
        periods=money.periods,
        pctr_source=evidence.pctr_source,
        value_unit=evidence.value_unit,
        simulated=evidence.log.has("true_pctr"),
        estimated=evidence.log.has(ESTIMATED),
        timeline=scorecard.timeline,
        notes=[*evidence.notes, *caveats(stage, terms[0])],
        other_budgets=others,
    )
