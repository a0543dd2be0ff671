"""Joining iPinYou's raw files: clicks and conversions to impressions, and impressions to bids."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.log import AuctionLog
from bidwright.logs.part import Part
from bidwright.logs.shards import ROW, ShardedLog, grouped_by, sorted_by

EVENT_ROLES = {"clk": "click", "conv": "conversion"}
JOIN_ROLES = ("auction_id", "campaign", "time")

_LOST = " lost"


def join_raw_files(parts: Sequence[Part], timezone: str) -> tuple[list[Part], list[str]]:
    """The parts that hold auctions, with their outcomes, and notes on rows merged or left out."""
    files = {kind: [part for part in parts if part.kind == kind] for kind in ("imp", "bid", *EVENT_ROLES)}
    files = {kind: own for kind, own in files.items() if own}
    if "imp" not in files or len(files) == 1:
        return list(parts), []

    # One request can draw bids for several advertisers, so where files name the advertiser it is in the key.
    raw = [part for own in files.values() for part in own]
    key = [role for role in JOIN_ROLES[:2] if all(part.log.has(role) for part in raw)]
    if "auction_id" not in key:
        raise InputError("Raw iPinYou files are joined by `bidid`, so it cannot be ignored.")
    keys = {
        kind: ShardedLog.joined([part.log.select(*key, "time") for part in own])
        for kind, own in files.items()
    }
    outcomes, counts = _join(keys, key)

    shown_days = _days(keys["imp"], timezone)
    notes = []
    for kind, event in EVENT_ROLES.items():
        if kind in keys:
            notes += _match_notes(event, len(keys[kind]), counts[kind, "distinct"], counts[kind, "matched"])
            if event == "click" and (days := shown_days - _days(keys[kind], timezone)):
                listed = ", ".join(map(str, sorted(days)))
                notes.append(f"No click file has a row from {listed}. Is a clk file missing?")

    joined, start = {}, 0
    for part in (*files["imp"], *files.get("bid", ())):
        own, start = outcomes.rows(start, start + len(part.log)), start + len(part.log)
        if part.kind == "imp":
            joined[id(part)] = replace(part, log=part.log.beside(own.drop(_LOST)))
        else:
            outcome = joined[id(files["imp"][0])].log.outline.frame.schema
            joined[id(part)] = _lost_bids(part, own.select(_LOST), outcome, shown_days, timezone)
    return [joined.get(id(part), part) for part in parts if part.kind not in EVENT_ROLES], notes


def _join(keys: Mapping[str, ShardedLog], key: Sequence[str]) -> tuple[ShardedLog, Counter[tuple[str, str]]]:
    """A row for each impression and then for each bid, and counts of each kind of event."""
    spans, start = {}, 0
    for kind, log in keys.items():
        spans[kind], start = range(start, start + len(log)), start + len(log)
    everything = ShardedLog.joined(list(keys.values())).numbered()
    groups = grouped_by(everything, "auction_id")
    results = list(everything.workspace.map(partial(_join_group, spans, key), groups, doing="Joining"))
    everything.discard_copies(groups)
    outcomes = sorted_by(ShardedLog.joined([outcomes for outcomes, _ in results]), ROW)
    return outcomes.drop(ROW), sum((counts for _, counts in results), Counter())


def _join_group(
    spans: Mapping[str, range], key: Sequence[str], group: ShardedLog
) -> tuple[ShardedLog, Counter[tuple[str, str]]]:
    frame = group.load().frame
    rows = {
        kind: frame.filter(pl.col(ROW).is_between(span.start, span.stop - 1)) for kind, span in spans.items()
    }
    shown, bids = rows["imp"].select(ROW, *key), rows.get("bid", frame.clear())
    lost = bids.join(shown, on=key, how="anti")[ROW]
    outcomes = pl.concat([shown.select(ROW), bids.select(ROW)])
    outcomes = outcomes.with_columns(pl.col(ROW).is_in(lost.implode()).alias(_LOST))
    counts: Counter[tuple[str, str]] = Counter()
    for kind, event in EVENT_ROLES.items():
        if kind in rows:
            times = [pl.col("time").min().alias(f"{event}_time")] if "time" in frame.columns else []
            firsts = rows[kind].drop_nulls("auction_id").group_by(key).agg(times)
            # An impression that was logged twice earns its click once, on the first of its rows.
            matched = shown.join(firsts, on=key).sort(ROW).unique(key, keep="first")
            outcomes = outcomes.join(
                matched.drop(key).with_columns(pl.lit(True).alias(event)), ROW, "left", maintain_order="left"
            ).with_columns(pl.col(event).fill_null(False))
            counts[kind, "distinct"] = firsts.height + rows[kind]["auction_id"].null_count()
            counts[kind, "matched"] = matched.height
    return group.holding(outcomes), counts


def _match_notes(event: str, rows: int, distinct: int, matched: int) -> list[str]:
    notes = []
    if repeats := rows - distinct:
        notes.append(f"Repeated {event}s count once per impression ({repeats:,} of {rows:,} rows).")
    if unmatched := distinct - matched:
        notes.append(
            f"Unmatched {event}s, whose impression is in none of the files, are left out "
            f"({unmatched:,} of {distinct:,})."
        )
    return notes


def _lost_bids(
    bids: Part, lost: ShardedLog, outcome: pl.Schema, shown_days: set[date], timezone: str
) -> Part:
    """The bids that have no impression, with the outcome of a lost auction."""
    log = bids.log.beside(lost).derive(partial(_as_lost, outcome))
    if len(log) == len(bids.log) and (days := _days(log, timezone)) and days.isdisjoint(shown_days):
        raise InputError(
            f"{bids.table.name} has bids from {min(days)}, but no file has that day's impressions, so "
            "all would count as lost. Add the day's imp file, or leave this one out."
        )
    return replace(bids, log=log)


def _as_lost(outcome: pl.Schema, bids: AuctionLog) -> pl.DataFrame:
    flags = [role for role in ("won", *EVENT_ROLES.values()) if role in outcome]
    empty = [role for role in ("price", "click_time", "conversion_time") if role in outcome]
    columns = {role: pl.lit(False) for role in flags} | {role: pl.lit(None, outcome[role]) for role in empty}
    return bids.frame.filter(_LOST).drop(_LOST).with_columns(**columns)


def _days(log: ShardedLog, timezone: str) -> set[date]:
    if not log.has("time"):
        return set()
    return set(log.summary(day=pl.col("time").dt.convert_time_zone(timezone).dt.date().unique())["day"])
