"""Scores from a click model: each user is put to it once for each campaign."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

import numpy as np
import polars as pl
from scipy.special import expit

from bidwright.arrays import Ids
from bidwright.assignment.blocks import VIEW_SCORE, Block, MemoryBlock
from bidwright.assignment.campaigns import Campaigns, Goal
from bidwright.assignment.columns import check_unique
from bidwright.assignment.scores import Scores
from bidwright.assignment.store import Store
from bidwright.clicks import ClickModel, ConversionModel
from bidwright.errors import InputError
from bidwright.features.encoder import Encoder
from bidwright.features.history import ASSUMED_CLICK_DELAY_US
from bidwright.features.inputs import Inputs, LogInputs
from bidwright.features.values import as_text
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.logs.tables import name_key
from bidwright.models.bundle import ModelSource, as_models
from bidwright.progress import track

_USERS_A_JOB = 1 << 14
_JOBS_AT_ONCE = 64

_Ad = Mapping[str, object]
"""The columns that a campaign sets, whoever the user is."""


@dataclass(frozen=True)
class _Job:
    click: ClickModel
    click_inputs: Inputs
    conversion: ConversionModel | None
    conversion_inputs: Inputs | None
    ads: Sequence[tuple[Goal, _Ad]]


def predict_scores(
    model: ModelSource,
    source: LogSource,
    events: LogSource | None,
    campaigns: Campaigns,
    store: Store,
    options: ReadOptions,
    executor: Executor,
) -> Scores:
    """`source` has a row for each user, and `events` is a log of the ads that they were shown before."""
    click, conversion = _models(model, campaigns)
    columns = list(
        dict.fromkeys([*click.encoder.columns, *(conversion.encoder.columns if conversion else ())])
    )
    ads = _ads(campaigns, columns)
    table = read_log(source, options, alongside=events)
    users, notes = _user_ids(table)
    past = None if events is None else read_log(events, options, alongside=source)
    if past is not None and not click.uses_history:
        notes.append(
            f"This click model does not use histories, so {past.name} is unused. transformer-fm does."
        )
        past = None
    elif past is None and click.uses_history:
        notes.append("Users are scored as if they had seen no ads. Pass their past ones with --events.")
    log = table if past is None else _after_events(table, past)

    # The creative in a user's row is some other campaign's.
    set_by_ad = {*ads[0][1]}
    unknown = [column for column in columns if column not in set_by_ad and not table.has(column)]
    unknown = [column for column in unknown if column != "time" or not log.has("time")]
    if {*columns} <= {*unknown, *set_by_ad} and past is None:
        raise InputError(f"{table.name} has none of the model's features. Add some of {', '.join(unknown)}.")
    if unknown := unknown + ["creative"] * ("creative" in columns and "creative" not in campaigns.features):
        notes.append(f"Scored as unknown, since neither users nor campaigns give them: {', '.join(unknown)}.")
    absent = [pl.lit(None, _type_of(column)).alias(column) for column in columns if not log.has(column)]
    log = replace(log, frame=log.frame.with_columns(absent))

    jobs = _jobs(click, conversion, log, len(log) - len(users), ads)
    blocks: list[Block] = []
    for _ in track(range(0, len(users), _USERS_A_JOB * _JOBS_AT_ONCE), "Scoring users"):
        blocks += map(store.keep, executor.map(_score, list(islice(jobs, _JOBS_AT_ONCE))))
    return Scores(table.name, users, blocks, notes=(*table.notes, *(past.notes if past else ()), *notes))


def _models(source: ModelSource, campaigns: Campaigns) -> tuple[ClickModel, ConversionModel | None]:
    models = as_models(source)
    if models.click is None:
        raise InputError(
            "These models have no click model to score users with. Train on a log that has clicks."
        )
    known = {
        name for field in models.click.encoder.fields if field.column == "campaign" for name in field.ids
    }
    unknown = np.array([as_text(name) not in known for name in campaigns.names])
    if len(culprits := np.flatnonzero(unknown & ~campaigns.views & (campaigns.budgets > 0))):
        raise InputError(
            f"The click model has never seen {campaigns.listed(culprits)} of {campaigns.source}. "
            "Check the name, or train on a log whose `campaign` column has it."
        )
    converting = np.flatnonzero(np.array(campaigns.goals) == "conversion")
    if len(converting) and models.conversion is None:
        raise InputError(
            f"There is no conversion model for the goal of {campaigns.listed(converting)}. "
            "Train on a log that has conversions, or make the goal click."
        )
    return models.click, models.conversion if len(converting) else None


def _ads(campaigns: Campaigns, columns: Sequence[str]) -> list[tuple[Goal, _Ad]]:
    features: dict[str, Sequence[object]] = {"creative": [None] * len(campaigns)}
    features |= {
        own: campaigns.features[name_key(own)] for own in columns if name_key(own) in campaigns.features
    }
    features["campaign"] = campaigns.names
    features.pop("time", None)
    return [
        (goal, {column: values[number] for column, values in features.items()})
        for number, goal in enumerate(campaigns.goals)
    ]


def _user_ids(table: AuctionLog) -> tuple[pl.Series, list[str]]:
    if not table.has("user"):
        note = f"{table.name} has no `user` column, so each row is a user, numbered from 1."
        return pl.int_range(1, len(table) + 1, eager=True), [note]
    users = table.frame["user"].cast(pl.String)
    if users.has_nulls():
        raise InputError(
            f"{table.name}, row {users.is_null().arg_true()[0] + 1}: the user is empty. Fill it in."
        )
    check_unique(users, table.name)
    return users, []


def _after_events(table: AuctionLog, past: AuctionLog) -> AuctionLog:
    """One log of the events and then the users, so that each user's row has those events as its history."""
    for log in (table, past):
        log.require("user", "joining users to their events")
    frame = table.frame.drop("won", "click", "click_time", strict=False)
    if table.has("time"):
        past.require("time", "putting events before their users' rows")
    elif past.has("time"):
        known = pl.max_horizontal(name for name in ("time", "click_time") if past.has(name)).max()
        now = past.frame.select(known + timedelta(microseconds=ASSUMED_CLICK_DELAY_US + 1)).to_series()
        frame = frame.with_columns(time=pl.lit(now).first())
    frame = frame.with_columns(pl.lit(False).alias(flag) for flag in ("won", "click") if past.has(flag))
    frames = [part.with_columns(pl.col(pl.Categorical).cast(pl.String)) for part in (past.frame, frame)]
    return replace(table, frame=pl.concat(frames, how="diagonal_relaxed"))


def _type_of(column: str) -> pl.DataType:
    return pl.Datetime("us", "UTC") if column == "time" else pl.String()


def _jobs(
    click: ClickModel,
    conversion: ConversionModel | None,
    log: AuctionLog,
    first_user: int,
    ads: Sequence[tuple[Goal, _Ad]],
) -> Iterator[_Job]:
    for_clicks, for_conversions = (
        click.inputs(log),
        LogInputs(log, conversion.encoder) if conversion else None,
    )
    for start in range(first_user, len(log), _USERS_A_JOB):
        rows = np.arange(start, min(start + _USERS_A_JOB, len(log)))
        yield _Job(
            click, for_clicks.of(rows), conversion, for_conversions.of(rows) if for_conversions else None, ads
        )


def _score(job: _Job) -> MemoryBlock:
    scores = np.full((len(job.ads), len(job.click_inputs.ids)), VIEW_SCORE, np.float32)
    for own, (goal, ad) in zip(scores, job.ads, strict=True):
        if goal != "view":
            own[:] = expit(job.click.logits(_showing(ad, job.click_inputs, job.click.encoder)))
        if goal == "conversion" and job.conversion and job.conversion_inputs:
            shown = _showing(ad, job.conversion_inputs, job.conversion.encoder)
            own *= job.conversion.chances(shown)
    return MemoryBlock(list(scores))


def _showing(ad: _Ad, inputs: Inputs, encoder: Encoder) -> Inputs:
    ids: Ids = inputs.ids.copy()
    for field, slots in zip(encoder.fields, encoder.slots, strict=True):
        if field.column in ad:
            ids[:, slots] = field.encode(ad[field.column])
    return inputs._replace(ids=ids)
