"""A backtest for each campaign of a log, for each of several seeds, or both."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple, cast

import msgspec
import polars as pl

from bidwright.arguments import listed
from bidwright.backtest.results import Backtest, BudgetRun
from bidwright.backtest.run import backtest
from bidwright.backtest.split import Split
from bidwright.backtest.totals import read_totals
from bidwright.budget import Flight
from bidwright.errors import InputError
from bidwright.logs import LogSource, ReadOptions, ShardedLog, Workspace, open_log
from bidwright.parallel import Cluster
from bidwright.progress import track

MAX_CAMPAIGNS = 2000


class Case(msgspec.Struct, frozen=True):
    campaign: str | None
    """None for the whole log."""
    seed: int
    backtest: Backtest


class Standing(msgspec.Struct, frozen=True):
    """One strategy at one budget: summed over campaigns, and then averaged over seeds."""

    name: str
    value: float
    value_range: tuple[float, float]
    """From the worst seed to the best."""
    share_of_optimum: float | None
    clicks: float
    spend: float


class SweptBudget(msgspec.Struct, frozen=True):
    budget: float
    """Of all the campaigns together."""
    strategies: list[Standing]
    """Those that ran in every case."""


class Sweep(msgspec.Struct, frozen=True):
    budgets: list[SweptBudget]
    cases: list[Case]
    """By campaign, and then by seed."""
    left_out: dict[str, str]
    """The campaigns that could not be backtested, and why."""
    notes: list[str]


class _Job(NamedTuple):
    campaign: str | None
    seed: int
    log: LogSource
    train: LogSource | None


def sweep(
    log: LogSource,
    *,
    per_campaign: bool = False,
    seeds: int | Sequence[int] = 0,
    train: LogSource | None = None,
    reading: ReadOptions | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Sweep:
    """Run `backtest` with these `options` for each seed and, with `per_campaign`, on each campaign's rows.

    A campaign has the whole `budget`, or its `budget_share` of its own cost. If `train` has campaigns too, it
    learns from its own rows there. An `executor` is given whole backtests, unless it is a cluster with more
    cores than there are of those: then it shares the work of each in turn.
    """
    if not (seeds := list(dict.fromkeys(listed(seeds)))):
        raise InputError("Give at least one seed.")
    with Workspace(executor) as workspace:
        notes: list[str] = []
        logs: list[tuple[str | None, LogSource, LogSource | None]] = [(None, log, train)]
        if per_campaign:
            whole, training = _opened(log, train, workspace, reading or ReadOptions())
            if start := _end_of_training(whole, options):
                notes.append(
                    f"Auctions before {start:%Y-%m-%d %H:%M %Z} are left out: the model trained on some."
                )
                options["start"] = start
            logs = [*_campaigns(whole, training, notes)]
        jobs = [_Job(campaign, seed, own, past) for campaign, own, past in logs for seed in seeds]
        task = partial(_attempt, {**options, "reading": reading})
        if executor is None or len(jobs) < (executor.cores if isinstance(executor, Cluster) else 2):
            attempts = map(partial(task, executor=executor), jobs)
            results = list(track(attempts, "Backtesting", len(jobs)))
        else:
            results = list(workspace.map(task, jobs, doing="Backtesting"))

    outcomes = list(zip(jobs, results, strict=True))
    left_out = {str(job.campaign): result for job, result in outcomes if isinstance(result, str)}
    cases = [
        Case(job.campaign, job.seed, result)
        for job, result in outcomes
        if job.campaign not in left_out and not isinstance(result, str)
    ]
    if not cases:
        raise InputError(next(iter(left_out.values())))
    budgets = [_totals(cases, number) for number in range(len(cases[0].backtest.runs))]
    return Sweep(budgets, cases, left_out, notes)


def _attempt(options: dict[str, Any], job: _Job, executor: Executor | None = None) -> Backtest | str:
    """A campaign with too little to learn from does not stop the others: its result is the reason."""
    # The temporary files of each backtest go when it ends, and not when the sweep does.
    with Workspace(executor) as own:
        log = replace(job.log, workspace=own) if isinstance(job.log, ShardedLog) else job.log
        train = replace(job.train, workspace=own) if isinstance(job.train, ShardedLog) else job.train
        try:
            return backtest(log, train=train, seed=job.seed, executor=executor, **options)
        except InputError as error:
            # A file that is missing or a disk that is full is no fault of the campaign's.
            if job.campaign is None or isinstance(error.__cause__, OSError | pl.exceptions.PolarsError):
                raise
            return str(error)


def _opened(
    log: LogSource, train: LogSource | None, workspace: Workspace, reading: ReadOptions
) -> tuple[ShardedLog, LogSource | None]:
    """Each is read once for all the campaigns."""
    read = partial(open_log, options=reading, keep=lambda offered: set(offered) - {"auction_id"})
    other = None if read_totals(train) else train
    whole = read(log, workspace, alongside=other)
    whole.require("campaign", "--per-campaign")
    return whole, train if other is None else read(other, workspace, alongside=log)


def _end_of_training(log: ShardedLog, options: dict[str, Any]) -> datetime | None:
    """Where replays must start, if a model was trained on rows of the log.

    It knows them by runs of consecutive rows, which one campaign's share of the log would not hold.
    """
    if options.get("model") is None:
        return None
    from bidwright.models.bundle import as_models

    models, split = (
        as_models(options["model"]),
        Split.by_flight(log, options.get("start"), options.get("end")),
    )
    if (model := models.click or models.price) is None or (later := split.unseen_by(model)) is split:
        return None
    # A log with no times has been refused.
    flight, until = cast(Flight, later.flight), cast(datetime, model.trained_until)
    return max(flight.local(flight.start), until + timedelta(microseconds=1))


def _campaigns(
    log: ShardedLog, train: LogSource | None, notes: list[str]
) -> Iterable[tuple[str, ShardedLog, LogSource | None]]:
    """Each one's name, log and training log."""
    if not (logs := _by_campaign(log)):
        raise InputError(f"The `campaign` column of {log.name} is empty. Leave out --per-campaign.")
    if unnamed := len(log) - sum(map(len, logs.values())):
        notes.append(f"{unnamed:,} auctions have no campaign, and are not replayed.")
    earlier = _by_campaign(train) if isinstance(train, ShardedLog) and train.has("campaign") else {}
    if earlier and (new := [name for name in logs if name not in earlier]):
        notes.append(f"Campaigns with no rows in the training log learned from all of it: {', '.join(new)}.")
    return [(name, own, earlier.get(name, train)) for name, own in logs.items()]


def _by_campaign(log: ShardedLog) -> dict[str, ShardedLog]:
    parts = defaultdict(list)
    for dealt in log.workspace.map(_deal, log.shards(), doing="Splitting campaigns"):
        for name, part in dealt.items():
            parts[name].append(part)
        _check_count(len(parts), log)
    return {
        name: ShardedLog.joined(parts[name]).described(name=f"Campaign {name} of {log.name}")
        for name in sorted(parts)
    }


def _deal(shard: ShardedLog) -> dict[str, ShardedLog]:
    frame = shard.load().frame.drop_nulls("campaign")
    _check_count(frame["campaign"].n_unique(), shard)
    return {str(name): shard.holding(rows) for (name,), rows in frame.group_by("campaign")}


def _check_count(campaigns: int, log: ShardedLog) -> None:
    if campaigns > MAX_CAMPAIGNS:
        raise InputError(
            f"--per-campaign takes at most {MAX_CAMPAIGNS:,} campaigns, and {log.name} has more. "
            "If its `campaign` column holds something else, pass --column campaign=NAME."
        )


def _totals(cases: list[Case], number: int) -> SweptBudget:
    """At the budget of this number."""
    by_seed: defaultdict[int, list[BudgetRun]] = defaultdict(list)
    for case in cases:
        by_seed[case.seed].append(case.backtest.runs[number])
    seeds = by_seed.values()
    optimum = fmean(sum(run.optimum.value for run in runs) for runs in seeds)

    def standing(name: str) -> Standing:
        values, clicks, spends = (
            [sum(getattr(run[name], figure) for run in runs) for runs in seeds]
            for figure in ("value", "clicks", "spend")
        )
        share = min(fmean(values) / optimum, 1.0) if optimum else None
        return Standing(name, fmean(values), (min(values), max(values)), share, fmean(clicks), fmean(spends))

    names = [[each.name for each in run.strategies] for runs in seeds for run in runs]
    return SweptBudget(
        budget=fmean(sum(run.budget for run in runs) for runs in seeds),
        strategies=[standing(name) for name in names[0] if all(name in others for others in names)],
    )
