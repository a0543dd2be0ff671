"""The backtest: every strategy at every budget, beside the hindsight optimum."""

import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction
from os import PathLike
from typing import TYPE_CHECKING, Any

import msgspec

from bidwright.backtest.caveats import caveats
from bidwright.backtest.evidence import Evidence, gather_evidence
from bidwright.backtest.periods import Periods, cut_into_periods
from bidwright.backtest.results import Backtest, BudgetRun, StrategyResult
from bidwright.backtest.scorecard import Scorecard
from bidwright.backtest.scored import Rules, cost_nanos, market_of
from bidwright.backtest.sources import Goal, Learning, Sources
from bidwright.bidding import STRATEGIES, Briefing, StrategyLike
from bidwright.bidding.catalog import NamedStrategy, find_strategy
from bidwright.budget import Budget
from bidwright.budget.flight import Moment
from bidwright.errors import InputError
from bidwright.logs import LogSource, ReadOptions
from bidwright.market.market import AuctionType, Market, Ties
from bidwright.market.optimum import Optimum, hindsight_optimum
from bidwright.market.replay import replay
from bidwright.money import Nanos, to_currency
from bidwright.progress import track

if TYPE_CHECKING:
    from bidwright.models import Models

Share = float | str | Fraction

_MAX_THREADS = 8


def backtest(
    log: LogSource,
    *,
    budget: float | Sequence[float] | None = None,
    budget_share: Share | Sequence[Share] | None = None,
    daily_budget: float | Sequence[float] | None = None,
    episode: int | None = None,
    strategies: StrategyLike | Sequence[StrategyLike] | None = None,
    train: LogSource | None = None,
    model: "Models | str | PathLike[str] | None" = None,
    click_model: str = "auto",
    goal: Goal = "click",
    learn: Learning | None = None,
    auction: AuctionType | None = None,
    ties: Ties = "win",
    start: Moment | None = None,
    end: Moment | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
) -> Backtest:
    """Replay strategies over a log, and measure each against the best that the budget could have bought.

    Give one of `budget` (currency, for the flight or for each `episode` of so many auctions), `budget_share`
    (of what the log cost) and `daily_budget`. A list runs several budgets.

    `strategies` defaults to `auto`, followed by each built-in one that can run without a further split.
    They are tuned on `train`, a log or RLB's totals. Click probabilities come from `model`, else from the
    log's `pctr` column, else from a `click_model` fitted to `train`. If something must be fitted and there
    is nothing to fit it to, the log is split by time.

    An impression is worth its chance of the `goal` times the log's `value` column, if there is one. With
    `learn`, each strategy goes on correcting the model from the impressions that it buys.
    """
    budgets = _budgets(budget, budget_share, daily_budget, episode)
    rules = Rules(auction, ties)
    named = [find_strategy(strategy) for strategy in _listed(strategies)]
    sources = Sources(log, train, model, click_model, goal, learn, start, end, reading or ReadOptions(), seed)
    evidence = gather_evidence(sources, must_tune=any(each.strategy.needs_training for each in named))
    if not named:
        built_in = map(find_strategy, STRATEGIES)
        named = [each for each in built_in if evidence.past or not each.strategy.needs_training]

    periods = cut_into_periods(evidence, episode, daily=bool(_listed(daily_budget)))
    market = market_of(evidence.log, rules, periods.edges, periods.forecast)
    scorecard = Scorecard(evidence.log, market, evidence.flight)
    cost = cost_nanos(evidence.log)
    amounts = [each.per_period(cost * periods.share_of_log) for each in budgets]
    first, *others = _Trials(evidence, rules, periods, market, scorecard).run(named, amounts)

    first_price = market.auctions.first_price
    return Backtest(
        **msgspec.structs.asdict(first),
        log=evidence.log.name,
        auctions=len(evidence.log),
        clicks=len(market.clicked) if evidence.log.has("click") else None,
        cost=to_currency(cost),
        auction="first" if first_price.all() else "mixed" if first_price.any() else "second",
        ties=ties,
        flight=None if evidence.flight is None else str(evidence.flight),
        renewal=periods.renewal,
        periods=periods.count,
        pctr_source=evidence.pctr_source,
        value_unit=evidence.value_unit,
        simulated=evidence.log.has("true_pctr"),
        timeline=scorecard.timeline,
        notes=[
            *evidence.notes,
            *caveats(evidence.log, market, scorecard.uncertain, evidence.flight, periods),
        ],
        other_budgets=others,
    )


@dataclass(frozen=True)
class _Trials:
    """Runs in threads, which share one market: compiled replays release the interpreter's lock."""

    evidence: Evidence
    rules: Rules
    periods: Periods
    market: Market
    scorecard: Scorecard

    def run(self, strategies: list[NamedStrategy], budgets: list[Nanos]) -> list[BudgetRun]:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
        try:
            # The optima go first, so a trial never waits for one that has no thread.
            optima = [pool.submit(hindsight_optimum, self.market, budget) for budget in budgets]
            trials = [
                pool.submit(self._trial, strategy, budget, briefing, optimum)
                for budget, briefing, optimum in zip(
                    budgets, map(self._briefing, budgets), optima, strict=True
                )
                for strategy in strategies
            ]
            results = iter([trial.result() for trial in track(trials, "Replaying")])
        finally:
            pool.shutdown(cancel_futures=True)
        return [
            BudgetRun(
                budget=to_currency(budget * self.periods.count),
                period_budget=to_currency(budget),
                optimum=self.scorecard.optimum(optimum.result()),
                strategies=_named_apart([next(results) for _ in strategies]),
            )
            for budget, optimum in zip(budgets, optima, strict=True)
        ]

    def _briefing(self, budget: Nanos) -> Briefing:
        past, training = self.evidence.past, None
        if past is not None:
            # With no times to go by, the best guess is that the flight is as long as the training log.
            expected = self.periods.expected or past.auctions / self.periods.count
            training = past.training(self.rules, budget, expected)
        return Briefing(to_currency(budget), self.periods.told, training)

    def _trial(
        self, named: NamedStrategy, budget: Nanos, briefing: Briefing, optimum: Future[Optimum]
    ) -> StrategyResult:
        bidder = named.strategy.start(briefing)
        appraisers = self.evidence.appraisers
        outcome = replay(self.market, bidder, budget, appraisers() if appraisers else None)
        return self.scorecard.strategy(
            named.name, bidder.settings, outcome, optimum.result(), budget, self.periods.count
        )


def _budgets(
    budget: float | Sequence[float] | None,
    share: Share | Sequence[Share] | None,
    daily: float | Sequence[float] | None,
    episode: int | None,
) -> list[Budget]:
    amounts, shares, days = _listed(budget), _listed(share), _listed(daily)
    if sum(map(bool, (amounts, shares, days))) != 1:
        raise InputError(
            "Give one of --budget, --budget-share and --daily-budget, such as --budget-share 1/8."
        )
    if episode is not None and (episode < 1 or days):
        raise InputError("--episode takes a number of auctions above 0, with --budget or --budget-share.")
    return [*map(Budget.of_amount, amounts + days), *map(Budget.of_share, shares)]


def _listed(given: object) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def _named_apart(results: list[StrategyResult]) -> list[StrategyResult]:
    """Number the second and later runs of one strategy."""
    seen: Counter[str] = Counter()
    renamed = []
    for result in results:
        seen[result.name] += 1
        suffix = f" #{seen[result.name]}" if seen[result.name] > 1 else ""
        renamed.append(msgspec.structs.replace(result, name=result.name + suffix))
    return renamed
