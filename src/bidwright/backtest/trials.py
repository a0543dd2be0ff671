"""Runs every strategy at every budget, in threads: compiled replays release the interpreter's lock."""

import os
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec

from bidwright.backtest.results import BudgetRun, StrategyResult
from bidwright.backtest.scorecard import Scorecard
from bidwright.backtest.stage import Stage
from bidwright.bidding import Briefing
from bidwright.bidding.catalog import NamedStrategy
from bidwright.budget import Terms
from bidwright.market.optimum import Optimum
from bidwright.money import to_currency
from bidwright.progress import track

_MAX_THREADS = 8


def run_trials(
    stage: Stage, scorecard: Scorecard, strategies: list[NamedStrategy], budgets: list[Terms]
) -> list[BudgetRun]:
    def trial(
        named: NamedStrategy, terms: Terms, briefing: Briefing, optimum: Future[Optimum]
    ) -> StrategyResult:
        bidder = named.strategy.start(briefing)
        outcome, allowances = stage.play(bidder, terms)
        budget = stage.money(terms).total
        return scorecard.strategy(named.name, bidder.settings, outcome, allowances, optimum.result(), budget)

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        # The optima go first, so a trial never waits for one that has no thread.
        optima = [pool.submit(stage.optimum, terms) for terms in budgets]
        trials = [
            pool.submit(trial, strategy, terms, briefing, optimum)
            for terms, briefing, optimum in zip(budgets, map(stage.briefing, budgets), optima, strict=True)
            for strategy in strategies
        ]
        results = iter([each.result() for each in track(trials, "Replaying")])
    finally:
        pool.shutdown(cancel_futures=True)
    return [
        BudgetRun(
            budget=to_currency(money.total),
            period_budget=to_currency(money.per_period),
            optimum=scorecard.optimum(optimum.result()),
            strategies=_named_apart([next(results) for _ in strategies]),
        )
        for money, optimum in zip(map(stage.money, budgets), optima, strict=True)
    ]


def _named_apart(results: list[StrategyResult]) -> list[StrategyResult]:
    """Number the second and later runs of one strategy."""
    seen: Counter[str] = Counter()
    renamed = []
    for result in results:
        seen[result.name] += 1
        suffix = f" #{seen[result.name]}" if seen[result.name] > 1 else ""
        renamed.append(msgspec.structs.replace(result, name=result.name + suffix))
    return renamed
