"""An auction log as a history: each day is an unplanned round."""

from functools import partial

import numpy as np
import polars as pl

from bidwright.errors import InputError
from bidwright.logs import AuctionLog, LogSource, ReadOptions, Workspace, open_log
from bidwright.planning.history.past import History, check_campaign, clock_names
from bidwright.planning.rounds import MEMORY, Rounds

_ROLES = {"time", "campaign", "price", "pctr", "click", "value", "weight"}
_WHOLE_STAGE = 0.75
"""A stage in which the log starts or ends counts only if the log covers this much of it."""


def history_of_log(source: LogSource, stages: int, campaign: str | None, reading: ReadOptions) -> History:
    with Workspace() as workspace:
        log = open_log(source, workspace, reading, keep=_ROLES.intersection)
        _check_roles(log.outline)
        sums = pl.concat(log.map(partial(_sum_by_stage, stages=stages), doing="Summing the stages"))
    check_campaign(campaign, sums["campaign"].unique().to_list(), log.name)
    sums = sums if campaign is None else sums.filter(campaign=campaign)
    sums = sums.filter(pl.col("day") >= pl.col("day").unique().top_k(MEMORY).min())

    # A day with no rows at all is a gap in the log, and is no round.
    days, day = np.unique(sums["day"], return_inverse=True)
    cell = day * stages + sums["stage"].to_numpy()
    cost, value, auctions = (
        np.bincount(cell, sums[column], len(days) * stages) for column in ("cost", "value", "auctions")
    )
    if not sums["lost"].any():  # Wins alone say nothing of traffic, unless there are none.
        auctions[auctions > 0] = np.nan
    first, last = (
        (day * stages + sums["first"].to_numpy()).min(),
        (day * stages + sums["last"].to_numpy()).max(),
    )
    starts = np.arange(len(cost))
    watched = np.minimum(starts + 1, last) - np.maximum(starts, first) >= _WHOLE_STAGE
    parts = np.where(watched, [np.full_like(cost, np.nan), cost, value, auctions], np.nan)

    notes = [*log.outline.notes]
    if not log.has("pctr"):
        notes.append("The log has no `pctr`, so value is counted in clicks, which are far noisier.")
    rounds = Rounds._make(parts.reshape(4, 1, len(days), stages))
    return History(rounds, clock_names(stages), log.name, from_log=True, notes=tuple(notes))


def _check_roles(log: AuctionLog) -> None:
    lacking = [f"`{role}`" for role in ("time", "price") if not log.has(role)]
    lacking += ["`pctr` or `click`"] * (not (log.has("pctr") or log.has("click")))
    if lacking:
        raise InputError(
            f"{log.name} is no table of `round`, `stage`, `budget`, `cost` and `value`, and as a log "
            f"it lacks {', '.join(lacking)}. Rename its columns, or name a log's with --column ROLE=NAME."
        )


def _sum_by_stage(log: AuctionLog, stages: int) -> pl.DataFrame:
    def role(name: str, otherwise: object) -> pl.Expr:
        return pl.col(name) if log.has(name) else pl.lit(otherwise)

    local = pl.col("time").dt.convert_time_zone(log.timezone)
    place = local.dt.time().cast(pl.Int64) * stages / 86_400e9  # in stages from midnight
    bought = pl.col("won") * role("weight", 1.0)
    return (
        log.frame.select(
            campaign=role("campaign", None).cast(pl.String),
            day=local.dt.date(),
            stage=place.cast(pl.Int64),
            place=place,
            cost=bought * pl.col("price").fill_null(0) / 1000,
            value=bought * pl.col("pctr" if log.has("pctr") else "click") * role("value", 1.0),
            auctions=role("weight", 1.0),
            lost=~pl.col("won"),
        )
        .group_by("campaign", "day", "stage")
        .agg(
            pl.sum("cost", "value", "auctions"),
            pl.col("lost").any(),
            first=pl.min("place"),
            last=pl.max("place"),
        )
    )
