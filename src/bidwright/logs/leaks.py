"""Finding a feature, or one tag, that all but gives away the click."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

MIN_CLICKS = 20
"""With fewer clicks, or fewer unclicked rows, chance alone can look like a leak."""
FEATURE_AUC = 0.95
TAG_SHARE_OF_CLICKED = 0.5
TAG_SHARE_OF_UNCLICKED = 0.02
MAX_CAMPAIGNS = 30

_ROWS_PER_LABEL = 50_000
_FOLDS = 5
_BINS = 64


@dataclass(frozen=True)
class Leak:
    feature: str
    campaign: str | None
    """None if it holds for the whole log."""
    evidence: str


def find_leaks(impressions: pl.DataFrame, features: Sequence[str]) -> list[Leak]:
    """Look at the whole log, then at each of the campaigns with the most clicks. Weights are not used."""
    leaks = list(_leaks(impressions, features, None))
    if "campaign" in impressions.columns and impressions["campaign"].n_unique() > 1:
        remaining = [name for name in features if name not in {leak.feature for leak in leaks}]
        clicks = impressions["campaign"].filter(impressions["click"]).drop_nulls().value_counts()
        for campaign in clicks.sort("count", "campaign", descending=True)["campaign"][:MAX_CAMPAIGNS]:
            leaks += _leaks(impressions.filter(pl.col("campaign") == campaign), remaining, campaign)
    return leaks


def _leaks(impressions: pl.DataFrame, features: Sequence[str], campaign: str | None) -> Iterator[Leak]:
    by_label = [impressions["click"].arg_true(), (~impressions["click"]).arg_true()]
    if min(map(len, by_label)) < MIN_CLICKS:
        return
    rng = np.random.default_rng(0)
    rows = np.concatenate([rng.permutation(rows.to_numpy())[:_ROWS_PER_LABEL] for rows in by_label])
    sample = impressions.select(*features, "click")[rows]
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
    # The rows come shuffled within each label, so the folds are stratified.
    rows = pl.DataFrame({"value": values, "clicked": clicked}).with_columns(
        fold=pl.int_range(pl.len()) % _FOLDS
    )
    clicks, count = pl.col("clicked").sum(), pl.len()
    clicks_elsewhere = clicks.over("value") - clicks.over("value", "fold")
    rows_elsewhere = count.over("value") - count.over("value", "fold")
    ranks = rows.select(
        ((clicks_elsewhere + pl.col("clicked").mean()) / (rows_elsewhere + 1)).rank()
    ).to_series()
    positives = int(clicked.sum())
    pairs_in_order = float(ranks.filter(clicked).sum()) - positives * (positives + 1) / 2
    return pairs_in_order / (positives * (len(clicked) - positives))
