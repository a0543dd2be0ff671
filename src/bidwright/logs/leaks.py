"""Finding a feature, or one tag, that all but gives away the click."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from bidwright.arrays import Flags, Floats
from bidwright.logs.shards import Matches, ShardedLog

MIN_CLICKS = 20
"""With fewer clicks, or fewer unclicked rows, chance alone can look like a leak."""
FEATURE_AUC = 0.95
TAG_SHARE_OF_CLICKED = 0.5
TAG_SHARE_OF_UNCLICKED = 0.02
MAX_CAMPAIGNS = 30

_ROWS_PER_LABEL = 10_000
_FOLDS = 5
_BINS = 64


@dataclass(frozen=True)
class Leak:
    feature: str
    campaign: str | None
    """None if it holds for the whole log."""
    evidence: str


class _Tally(NamedTuple):
    """A feature's distinct values as text, with counts of shape (values, folds)."""

    values: pl.Series
    rows: Floats
    clicks: Floats

    @classmethod
    def of(cls, cells: pl.Series, clicked: Flags) -> _Tally:
        text = cells.cast(pl.String)
        numbered = text.cast(pl.Categorical(pl.Categories.random())).to_physical()
        _, firsts, codes = np.unique(numbered.to_numpy(), return_index=True, return_inverse=True)
        # The rows come shuffled within each label, so the folds are stratified.
        places, size = codes * _FOLDS + np.arange(len(codes)) % _FOLDS, len(firsts) * _FOLDS
        rows, clicks = (
            np.bincount(places, each, size).reshape(-1, _FOLDS) for each in (np.ones(len(codes)), clicked)
        )
        return cls(text.gather(firsts), rows, clicks)


def find_leaks(log: ShardedLog) -> list[Leak]:
    """Look at the whole log, then at each of the campaigns with the most clicks. Weights are not used."""
    shown = pl.col("won") if log.has("won") else pl.lit(True)
    leaks = list(_leaks(log, shown, log.outline.features, None))
    if not log.has("campaign"):
        return leaks
    name = pl.col("campaign").cast(pl.String)
    if log.summary(name=name.filter(shown).unique()).n_unique() > 1:
        remaining = [
            feature for feature in log.outline.features if feature not in {leak.feature for leak in leaks}
        ]
        counts = log.summary(clicks=name.filter(pl.col("click")).drop_nulls().value_counts()).unnest("clicks")
        clicks = counts.group_by("campaign").sum().sort("count", "campaign", descending=True)
        for campaign in clicks["campaign"][:MAX_CAMPAIGNS]:
            leaks += _leaks(log, shown & (name == campaign), remaining, campaign)
    return leaks


def _leaks(log: ShardedLog, among: pl.Expr, features: Sequence[str], campaign: str | None) -> Iterator[Leak]:
    by_label = [Matches(log, among & label) for label in (pl.col("click"), ~pl.col("click"))]
    if min(map(len, by_label)) < MIN_CLICKS:
        return
    rng = np.random.default_rng(0)
    rows = [own.at(rng.choice(len(own), min(len(own), _ROWS_PER_LABEL), replace=False)) for own in by_label]
    sample = log.select(*features, "click").take(np.concatenate(rows)).frame
    clicked = sample["click"].to_numpy()
    for feature in features:
        tally = _Tally.of(sample[feature], clicked)
        if evidence := _telling_tag(tally):
            yield Leak(feature, campaign, evidence)
        elif (auc := _held_out_auc(*_binned(tally))) >= FEATURE_AUC:
            yield Leak(feature, campaign, f"alone it has a held-out AUC of {auc:.2f}")


def _telling_tag(tally: _Tally) -> str | None:
    """A value or tag that most clicked rows have and hardly any other. No id can be that common."""
    hits, misses = (each.sum(axis=1) / each.sum() for each in (tally.clicks, tally.rows - tally.clicks))
    shares = pl.DataFrame({"tag": tally.values, "hits": hits, "misses": misses})
    if listed := tally.values.str.contains(",", literal=True).any():
        tags = shares.with_columns(pl.col("tag").str.split(",").list.unique()).explode("tag")
        shares = tags.group_by("tag").sum()
    telling = (shares["hits"].round(9) >= TAG_SHARE_OF_CLICKED) & (
        shares["misses"].round(9) <= TAG_SHARE_OF_UNCLICKED
    )
    if not telling.any():
        return None
    tag, hit_share, miss_share = shares.filter(telling).sort("hits", "tag").row(-1)
    what = "an empty value" if tag is None else f"{'tag' if listed else 'value'} {tag[:40]}"
    return f"{what} is on {hit_share:.0%} of clicked rows and {miss_share:.2%} of the others"


def _binned(tally: _Tally) -> tuple[Floats, Floats]:
    """The rows and clicks, with many different numbers gathered into bins of about as many rows each."""
    numbers = tally.values.cast(pl.Float64, strict=False)
    if len(numbers) <= _BINS or numbers.null_count() > tally.values.null_count():
        return tally.rows, tally.clicks
    _, ranks = np.unique(numbers.to_numpy(), return_inverse=True)
    sizes = np.bincount(ranks, tally.rows.sum(axis=1))
    bins = ((sizes.cumsum() - sizes) * _BINS // sizes.sum()).astype(np.int64)[ranks]
    bins[numbers.is_null().to_numpy()] = _BINS
    rows, clicks = np.zeros((2, _BINS + 1, _FOLDS))
    np.add.at(rows, bins, tally.rows)
    np.add.at(clicks, bins, tally.clicks)
    return rows, clicks


def _held_out_auc(rows: Floats, clicks: Floats) -> float:
    """The AUC of each value's click rate in the other folds. An id is never seen there, so it scores 0.5."""
    rows_elsewhere, clicks_elsewhere = (each.sum(axis=1, keepdims=True) - each for each in (rows, clicks))
    rates = (clicks_elsewhere + clicks.sum() / rows.sum()) / (rows_elsewhere + 1)
    _, ranks = np.unique(rates.ravel(), return_inverse=True)
    hits, misses = (np.bincount(ranks, each.ravel()) for each in (clicks, rows - clicks))
    return float(hits @ (misses.cumsum() - misses / 2) / (hits.sum() * misses.sum()))
