"""Assigning users to campaigns, from paths or frames."""

from __future__ import annotations  # So that `inspect.signature` works without the lazy imports.

from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from bidwright.arguments import require_seed
from bidwright.assignment.campaigns import apportion, read_campaigns
from bidwright.assignment.greedy import RULES, assign_in_turn
from bidwright.assignment.measures import summarise
from bidwright.assignment.optimal import Optimum, optimise
from bidwright.assignment.prices import CampaignPrice, Prices
from bidwright.assignment.problem import Problem
from bidwright.assignment.reading import read_scores
from bidwright.assignment.results import Assignment
from bidwright.assignment.store import Store
from bidwright.assignment.survey import survey
from bidwright.errors import InputError
from bidwright.logs import AuctionLog, LogSource, ReadOptions
from bidwright.logs.options import DEFAULTS
from bidwright.logs.tables import TableSource
from bidwright.logs.tables.opening import ArrowStream
from bidwright.logs.writing import check_table_name, write_frames
from bidwright.scratch import scratch_folder

if TYPE_CHECKING:
    from bidwright.models.bundle import ModelSource

METHODS = ("optimal", *RULES)
COMPARE_UP_TO_CELLS = 20_000_000


def assign(
    scores: TableSource | AuctionLog,
    campaigns: TableSource,
    out: str | PathLike[str] | None = None,
    *,
    method: str = "optimal",
    model: ModelSource | None = None,
    events: LogSource | None = None,
    compare: bool | None = None,
    seed: int = 0,
    reading: ReadOptions = DEFAULTS,
    executor: Executor | None = None,
) -> Assignment:
    """Give each user to one campaign, and write `user` and `campaign` to `out` (CSV or Parquet).

    `scores` has `user` and a column for each campaign, or the columns `user`, `campaign` and `score`. With
    `model` it describes the users instead, and `events` is a log of the ads that they have seen.

    `compare` measures every method beside the chosen one; by default that is done up to 20 million scores.
    Each pass over the scores is one `executor.map`, by default on a thread for each core. The answer
    depends on `seed`, and not on the executor.
    """
    if (method := method.lower()) not in METHODS:
        raise InputError(f"There is no method `{method}`. The methods are {', '.join(METHODS)}.")
    require_seed(seed)
    if events is not None and model is None:
        raise InputError("Past events are of use only to a click model. Pass --model too.")
    if out is not None:
        check_table_name(out, scores, campaigns, events)
    listed, rng = read_campaigns(campaigns), np.random.default_rng(seed)

    own_threads = ThreadPoolExecutor(pl.thread_pool_size())
    with scratch_folder() as folder, own_threads if executor is None else nullcontext(executor) as pool:
        if model is None:
            table = scores.frame if isinstance(scores, AuctionLog) else scores
            in_memory = isinstance(table, ArrowStream) and not isinstance(table, pl.LazyFrame)
            opened = read_scores(table, listed, Store(None if in_memory else folder), reading)
        else:
            from bidwright.assignment.predicted import predict_scores

            opened = predict_scores(model, scores, events, listed, Store(folder), reading, pool)
        quotas = apportion(listed.budgets, len(opened.users))
        problem = Problem(opened, listed, quotas, *survey(opened, listed, pool, rng), pool)
        optimum = optimise(problem, rng)
        if compare is None:
            compare = problem.users * len(listed) <= COMPARE_UP_TO_CELLS
        others = assign_in_turn(problem, [name for name in RULES if compare or name == method], seed)
        summary = summarise(problem, optimum, others, method)

    names = pl.Series(listed.names).gather(others.get(method, optimum.choices))
    frame = pl.DataFrame({"user": opened.users, "campaign": names})
    if out is not None:
        write_frames(iter([frame]), out)
    return Assignment(frame, summary, _prices(problem, optimum))


def _prices(problem: Problem, optimum: Optimum) -> Prices:
    campaigns = problem.campaigns
    columns = (
        campaigns.names,
        campaigns.goals,
        problem.normalisation.means.tolist(),
        problem.normalisation.scales.tolist(),
        [price if price < np.inf else None for price in optimum.prices.tolist()],
        optimum.tie_weights.tolist(),
        (campaigns.views & (problem.eligible == problem.users)).tolist(),
    )
    return Prices(tuple(CampaignPrice(*cells) for cells in zip(*columns, strict=True)))
