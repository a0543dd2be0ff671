"""Settles where a backtest's click probabilities and training data come from, so that nothing leaks."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np

from bidwright.backtest.scored import MARKET_ROLES, refusal_to_replay, seconds, with_pctr
from bidwright.backtest.split import Split
from bidwright.backtest.totals import read_totals
from bidwright.backtest.training import PastAuctions
from bidwright.bidding.bidder import Floats
from bidwright.budget import Flight, hourly_traffic
from bidwright.budget.flight import Moment
from bidwright.errors import InputError
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log

if TYPE_CHECKING:  # Models are imported only when a log needs scoring, because that takes a second.
    from bidwright.clicks import ClickModel
    from bidwright.models import Models


@dataclass(frozen=True)
class Sources:
    log: LogSource
    train: LogSource | None = None
    model: "Models | str | PathLike[str] | None" = None
    click_model: str = "auto"
    """Which model to fit, if one must be."""
    start: Moment | None = None
    end: Moment | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    seed: int = 0


@dataclass(frozen=True)
class Evidence:
    log: AuctionLog
    """The auctions to replay, in time order, with `pctr`."""
    flight: Flight | None
    past: PastAuctions | None
    traffic: Floats | None
    """Auctions in each hour of the day, before the flight."""
    pctr_source: str
    notes: list[str]


def gather_evidence(sources: Sources, *, must_tune: bool) -> Evidence:
    """Read, split and score. With `must_tune`, `past` is there or the reason is raised."""
    model = _load(sources.model)
    log = _read(sources.log, sources.reading, has_model=model is not None)
    if refusal := refusal_to_replay(log):
        raise InputError(refusal)
    notes = list(log.notes)
    must_fit = model is None and not log.has("pctr")
    if must_fit and not log.has("click") and sources.train is None:
        raise InputError(
            f"{log.name} has no `pctr` column and no `click` column to learn one from. "
            "Pass --model or --train, or name the column with --column click=NAME."
        )
    split = Split.by_flight(log, sources.start, sources.end)
    if len(split.replayed) < len(log):
        notes.append(
            f"{len(log) - len(split.replayed):,} auctions fall outside the flight and are not replayed."
        )
    del log  # It may be unsorted, and so a second copy.
    if model is not None:
        split = _after_training(split, model, notes)

    totals = read_totals(sources.train)
    earlier = None
    if sources.train is not None and totals is None:
        earlier = _read(
            sources.train, sources.reading, has_model=model is not None or must_fit
        ).in_time_order()
        notes += earlier.notes
    elif must_fit or (must_tune and totals is None):
        split = split if split.first else split.holding_back()
        earlier = split.earlier
        notes.append(
            f"No training log was given, so the log was split by time: {split.first:,} earlier auctions are "
            f"for training, and the budget covers the {len(split.replayed):,} that are replayed."
        )
    tunable = earlier is not None and totals is None and not refusal_to_replay(earlier)
    if must_tune and not tunable and earlier is not None and totals is None:
        raise InputError(f"Strategies cannot be tuned. {refusal_to_replay(earlier)}")

    rehearsal = None
    if must_fit and earlier is not None:
        model, rehearsal = _fit(earlier, sources.click_model, sources.seed)
        if sources.train is not None and totals is None:
            split = _after_training(split, model, notes)
    elif tunable and earlier is not None:
        rehearsal = _fairly_scored(earlier, model, sources.seed)

    past = PastAuctions.from_totals(totals) if totals else None
    if tunable and earlier is not None:
        past = PastAuctions.from_log(earlier, rehearsal)
    if past is not None and rehearsal is None:
        notes.append(
            "The training data has no pCTR, so strategies were tuned as if all auctions were worth alike."
        )

    replayed = split.replayed
    if model is not None:
        replayed = with_pctr(replayed, model.predict(split.log, start=split.first))
        if model.uses_history:
            notes.append(
                "Users' histories come from all of the log's earlier rows, not only from those bought."
            )
    return Evidence(
        log=replayed,
        flight=split.flight,
        past=past,
        traffic=_traffic(earlier if earlier is not None else split.earlier),
        pctr_source="the log's `pctr` column" if model is None else f"the `{model.name}` click model",
        notes=notes,
    )


def _load(source: "Models | str | PathLike[str] | None") -> "ClickModel | None":
    if source is None:
        return None
    from bidwright.models import Models

    return (source if isinstance(source, Models) else Models.load(source)).click


def _read(source: LogSource, reading: ReadOptions, *, has_model: bool) -> AuctionLog:
    def needed(offered: Collection[str]) -> Collection[str]:
        unused = {"auction_id"} if has_model or "pctr" not in offered else set(offered) - MARKET_ROLES
        return set(offered) - unused

    return read_log(source, reading, keep=needed)


def _after_training(split: Split, model: "ClickModel", notes: list[str]) -> Split:
    """Leave out the rows that the model has seen, which it would score too well."""
    if not model.was_trained_on(split.replayed):
        return split
    later = split.after(model.trained_until.timestamp()) if model.trained_until else None
    if later is None:
        raise InputError(
            f"The click model was trained on rows of {split.log.name}, so it would score them too well. "
            "Backtest other auctions, or leave out --train and --model to have the log split."
        )
    notes.append(
        f"The first {later.first:,} auctions are not replayed: they overlap the click model's training."
    )
    return later


def _fit(log: AuctionLog, name: str, seed: int) -> tuple["ClickModel", AuctionLog]:
    """A click model, and the rows that were held out from it at first, with the pCTR that they got then."""
    from bidwright.clicks import fit_click_model

    fit = fit_click_model(log, name, seed=seed)
    held_out = replace(log, frame=with_pctr(log, np.zeros(len(log))).frame[fit.held_out])
    return fit.model, with_pctr(held_out, fit.held_out_pctr)


def _fairly_scored(log: AuctionLog, model: "ClickModel | None", seed: int) -> AuctionLog | None:
    if model is None:
        return log if log.has("pctr") else None
    if model.was_trained_on(log):
        return _fit(log, model.name, seed)[1]
    return with_pctr(log, model.predict(log))


def _traffic(log: AuctionLog) -> Floats | None:
    times = seconds(log, "time")
    if times is None or not len(times):
        return None
    return hourly_traffic(times, log.timezone, log.frame["weight"].to_numpy() if log.has("weight") else None)
