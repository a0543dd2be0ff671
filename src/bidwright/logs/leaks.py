"""Finding a feature, or one tag, that all but gives away the click."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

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
    for feature in features:
        if evidence := _telling_tag(sample[feature], sample["click"]):
            yield Leak(feature, campaign, evidence)
        elif (auc := _held_out_auc(sample[feature], sample["click"])) >= FEATURE_AUC:
            yield Leak(feature, campaign, f"alone it has a held-out AUC of {auc:.2f}")


def _telling_tag(values: pl.Series, clicked: pl.Series) -> str | None:
    """A value or tag that most clicked rows have and hardly any other. No id can be that common."""
    tags = pl.DataFrame({"tag": values.cast(pl.String), "clicked": clicked})
    if listed := tags["tag"].str.contains(",", literal=True).any():
        tags = tags.with_columns(pl.col("tag").str.split(",").list.unique()).explode("tag")
    clicks = clicked.sum()
    shares = tags.group_by("tag").agg(
        hits=pl.col("clicked").sum() / clicks, misses=(~pl.col("clicked")).sum() / (len(clicked) - clicks)
    )
    telling = shares.filter(
        pl.col("hits") >= TAG_SHARE_OF_CLICKED, pl.col("misses") <= TAG_SHARE_OF_UNCLICKED
    )
    if telling.is_empty():
        return None
    tag, hits, misses = telling.sort("hits", "tag").row(-1)
    what = "an empty value" if tag is None else f"{'tag' if listed else 'value'} {tag[:40]}"
    return f"{what} is on {hits:.0%} of clicked rows and {misses:.2%} of the others"


def _held_out_auc(values: pl.Series, clicked: pl.Series) -> float:
    """The AUC of each value's click rate in the other folds. An id is never seen there, so it scores 0.5."""
    numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
    if numbers.null_count() == values.null_count() and numbers.n_unique() > _BINS:
        values = numbers.rank("min").cast(pl.Int64) * _BINS // len(numbers)
    codes = values.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    # The rows come shuffled within each label, so the folds are stratified.
    cells, size = codes * _FOLDS + np.arange(len(codes)) % _FOLDS, (codes.max() + 1) * _FOLDS
    rows, clicks = (np.bincount(cells, each, size).reshape(-1, _FOLDS) for each in (None, clicked.to_numpy()))
    rows_elsewhere, clicks_elsewhere = (each.sum(axis=1, keepdims=True) - each for each in (rows, clicks))
    rates = (clicks_elsewhere + clicks.sum() / rows.sum()) / (rows_elsewhere + 1)
    _, ranks = np.unique(rates.ravel(), return_inverse=True)
    hits, misses = (np.bincount(ranks, each.ravel()) for each in (clicks, rows - clicks))
    return float(hits @ (misses.cumsum() - misses / 2) / (hits.sum() * misses.sum()))
