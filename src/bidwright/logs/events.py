"""Joining iPinYou's raw files: clicks and conversions to impressions, and impressions to bids."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.part import Part

EVENT_ROLES = {"clk": "click", "conv": "conversion"}
JOIN_ROLES = ("auction_id", "campaign", "time")


def join_raw_files(parts: Sequence[Part], timezone: str) -> tuple[list[Part], list[str]]:
    """The parts that hold auctions, with their outcomes, and notes on rows merged or left out."""
    parts = list(parts)
    impressions = [at for at, part in enumerate(parts) if part.kind == "imp"]
    others = [part for part in parts if part.kind in (*EVENT_ROLES, "bid")]
    if not (impressions and others):
        return parts, []

    # One request can draw bids for several advertisers, so where files name the advertiser it is in the key.
    frames = [part.frame for part in (*others, *(parts[at] for at in impressions))]
    key = [role for role in JOIN_ROLES[:2] if all(role in frame.columns for frame in frames)]
    if "auction_id" not in key:
        raise InputError("Raw iPinYou files are joined by `bidid`, so it cannot be ignored.")
    shown = pl.concat(_keys(parts[at].frame, key) for at in impressions)

    notes = []
    for kind, event in EVENT_ROLES.items():
        if files := [part.frame for part in others if part.kind == kind]:
            events = pl.concat(_keys(frame, key) for frame in files)
            outcomes, match_notes = _match(shown, events, key, event)
            notes += match_notes
            if event == "click":
                notes += _days_without_clicks(shown, events, timezone)
            start = 0
            for at in impressions:
                frame = parts[at].frame
                parts[at] = replace(parts[at], frame=frame.hstack(outcomes.slice(start, frame.height)))
                start += frame.height

    outcome = parts[impressions[0]].frame.schema
    auctions = [
        _lost_bids(part, shown, key, outcome, timezone) if part.kind == "bid" else part
        for part in parts
        if part.kind not in EVENT_ROLES
    ]
    return auctions, notes


def _keys(frame: pl.DataFrame, key: Collection[str]) -> pl.DataFrame:
    return frame.select(name for name in frame.columns if name in (*key, "time"))


def _match(
    shown: pl.DataFrame, events: pl.DataFrame, key: Sequence[str], event: str
) -> tuple[pl.DataFrame, list[str]]:
    """For each impression, whether and when the event first happened."""
    timed = f"{event}_time"
    firsts = events.group_by(key).agg([pl.col("time").min().alias(timed)] if "time" in events.columns else [])
    # An impression that was logged twice earns its click once, on the first of its rows.
    matched = shown.select(key).with_row_index().join(firsts, on=key).sort("index").unique(key, keep="first")
    outcomes = pl.DataFrame({"index": pl.int_range(shown.height, dtype=pl.UInt32, eager=True)})
    outcomes = outcomes.join(
        matched.drop(key).with_columns(pl.lit(True).alias(event)),
        on="index",
        how="left",
        maintain_order="left",
    )
    notes = []
    if repeats := events.height - firsts.height:
        notes.append(f"Repeated {event}s count once per impression ({repeats:,} of {events.height:,} rows).")
    if unmatched := firsts.height - matched.height:
        notes.append(
            f"Unmatched {event}s, whose impression is in none of the files, are left out "
            f"({unmatched:,} of {firsts.height:,})."
        )
    return outcomes.drop("index").with_columns(pl.col(event).fill_null(False)), notes


def _lost_bids(
    bids: Part, shown: pl.DataFrame, key: Sequence[str], outcome: pl.Schema, timezone: str
) -> Part:
    """The bids that have no impression, with the outcome of a lost auction."""
    lost = bids.frame.join(shown, on=key, how="anti", maintain_order="left")
    if lost.height == bids.frame.height and "time" in shown.columns:
        days = _days(lost, timezone)
        if days and days.isdisjoint(_days(shown, timezone)):
            raise InputError(
                f"{bids.table.name} has bids from {min(days)}, but no file has that day's impressions, so "
                "all would count as lost. Add the day's imp file, or leave this one out."
            )
    flags = [role for role in ("won", *EVENT_ROLES.values()) if role in outcome]
    empty = [role for role in ("price", "click_time", "conversion_time") if role in outcome]
    columns = {role: pl.lit(False) for role in flags} | {role: pl.lit(None, outcome[role]) for role in empty}
    return replace(bids, frame=lost.with_columns(**columns))


def _days_without_clicks(shown: pl.DataFrame, clicks: pl.DataFrame, timezone: str) -> list[str]:
    if "time" not in shown.columns or not (days := _days(shown, timezone) - _days(clicks, timezone)):
        return []
    return [f"No click file has a row from {', '.join(map(str, sorted(days)))}. Is a clk file missing?"]


def _days(frame: pl.DataFrame, timezone: str) -> set[date]:
    return set(frame["time"].dt.convert_time_zone(timezone).dt.date().unique())
