"""Runs every strategy at every budget, on an executor or in threads."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import repeat

import msgspec

from bidwright.backtest.results import BudgetRun, StrategyResult
from bidwright.backtest.scorecard import Scorecard
from bidwright.backtest.stage import Stage
from bidwright.bidding import Briefing
from bidwright.bidding.catalog import NamedStrategy
from bidwright.budget import Terms
from bidwright.market.optimum import Optimum
from bidwright.money import to_currency
from bidwright.parallel import shared, thread_count
from bidwright.progress import track


def run_trials(
    stage: Stage,
    scorecard: Scorecard,
    strategies: list[NamedStrategy],
    budgets: list[Terms],
    executor: Executor | None = None,
) -> list[BudgetRun]:
    if executor is None or len(strategies) * len(budgets) == 1:
        optima, trials = _in_threads(stage, scorecard, strategies, budgets)
    else:
        optima, trials = _on(executor, stage, scorecard, strategies, budgets)
    results = iter(trials)
    return [
        BudgetRun(
            budget=to_currency(money.total),
            period_budget=to_currency(money.per_period),
            optimum=scorecard.optimum(optimum),
            strategies=_named_apart([next(results) for _ in strategies]),
        )
        for money, optimum in zip(map(stage.money, budgets), optima, strict=True)
    ]


def _in_threads(
    stage: Stage, scorecard: Scorecard, strategies: list[NamedStrategy], budgets: list[Terms]
) -> tuple[list[Optimum], list[StrategyResult]]:
    """Compiled replays release the interpreter's lock."""
    pool = ThreadPoolExecutor(thread_count())
    try:
        # The optima go first, so a trial never waits for one that has no thread.
        optima = [pool.submit(stage.optimum, terms) for terms in budgets]
        trials = [
            pool.submit(_trial, stage, scorecard, strategy, terms, briefing, optimum.result)
            for terms, briefing, optimum in zip(budgets, map(stage.briefing, budgets), optima, strict=True)
            for strategy in strategies
        ]
        results = [each.result() for each in track(trials, "Replaying")]
        return [each.result() for each in optima], results
    finally:
        pool.shutdown(cancel_futures=True)


def _on(
    executor: Executor,
    stage: Stage,
    scorecard: Scorecard,
    strategies: list[NamedStrategy],
    budgets: list[Terms],
) -> tuple[list[Optimum], list[StrategyResult]]:
    # Together, since both hold the market.
    setting = shared(executor, (stage.without_columns(), scorecard))
    optima = list(executor.map(_sent_optimum, repeat(setting), budgets))
    tasks = [
        (setting, strategy, terms, optimum)
        for terms, optimum in zip(budgets, map(partial(shared, executor), optima), strict=True)
        for strategy in strategies
    ]
    return optima, list(track(executor.map(_sent_trial, *zip(*tasks, strict=True)), "Replaying", len(tasks)))


def _sent_optimum(setting: tuple[Stage, Scorecard], terms: Terms) -> Optimum:
    return setting[0].optimum(terms)


def _sent_trial(
    setting: tuple[Stage, Scorecard], named: NamedStrategy, terms: Terms, optimum: Optimum
) -> StrategyResult:
    stage, scorecard = setting
    return _trial(stage, scorecard, named, terms, stage.briefing(terms), lambda: optimum)


def _trial(
    stage: Stage,
    scorecard: Scorecard,
    named: NamedStrategy,
    terms: Terms,
    briefing: Briefing,
    optimum: Callable[[], Optimum],
) -> StrategyResult:
    bidder = named.strategy.start(briefing)
    outcome, allowances = stage.play(bidder, terms)
    budget = stage.money(terms).total
    return scorecard.strategy(named.name, bidder.settings, outcome, allowances, optimum(), budget)


def _named_apart(results: list[StrategyResult]) -> list[StrategyResult]:
    """Number the second and later runs of one strategy."""
    seen: Counter[str] = Counter()
    renamed = []
    for result in results:
        seen[result.name] += 1
        suffix = f" #{seen[result.name]}" if seen[result.name] > 1 else ""
        renamed.append(msgspec.structs.replace(result, name=result.name + suffix))
    return renamed
