"""Choosing the segments whose counts correct a model."""

from itertools import combinations

import numpy as np

from bidwright.arrays import Ids
from bidwright.features.encoder import Encoder
from bidwright.prices.counts import Counts, Odds, fit_counts
from bidwright.prices.model import PriceModel
from bidwright.prices.outcomes import Outcomes
from bidwright.progress import track

_MIN_GAIN_NATS, _MIN_GAIN_A_ROW = 5.0, 0.0005
_MAX_FIELDS, _MAX_CROSSED = 40, 3
_WHOLE_MARKET = 0
"""The slot of the constant id, which puts every row in one segment."""


def best_field(
    model: PriceModel, ids: Ids, outcomes: Outcomes, rng: np.random.Generator
) -> tuple[Counts, ...]:
    """Corrections for the values of the one field that explains the most."""
    odds = model.odds(ids, outcomes.floor_levels)
    outcomes = _pinned(outcomes, odds, rng)
    candidates = (fit_counts((slot,), odds, ids, outcomes) for slot in _single_slots(model.encoder))
    return (max(candidates, key=lambda candidate: candidate.gain).counts,)


def hierarchy(
    model: PriceModel, ids: Ids, outcomes: Outcomes, rng: np.random.Generator
) -> tuple[Counts, ...]:
    """Corrections from broad segments to narrow ones, each shrunk toward what the broader ones leave.

    Every field is tried, and then pairs of the best. Only those that explain enough are kept.
    """
    odds = model.odds(ids, outcomes.floor_levels)
    outcomes = _pinned(outcomes, odds, rng)
    kept: list[Counts] = []

    def consider(*slots: int) -> float:
        counts, gain = fit_counts(slots, odds, ids, outcomes)
        if gain > max(_MIN_GAIN_NATS, _MIN_GAIN_A_ROW * len(ids)):
            counts.apply(odds, ids, outcomes.floor_levels)
            kept.append(counts)
        return gain

    gains = {slot: consider(slot) for slot in track(_single_slots(model.encoder), "Counting prices")}
    fields = sorted({counts.slots[0] for counts in kept} - {_WHOLE_MARKET}, key=lambda slot: -gains[slot])
    for pair in combinations(fields[:_MAX_CROSSED], 2):
        consider(*pair)
    return tuple(kept)


def _single_slots(encoder: Encoder) -> list[int]:
    """Those of the single-valued fields, from the fewest values to the most."""
    pairs = zip(encoder.fields, encoder.slots, strict=True)
    sizes = {slots.start: len(field.ids) for field, slots in pairs if field.width == 1}
    return [_WHOLE_MARKET, *sorted(sizes, key=sizes.__getitem__)[-_MAX_FIELDS:]]


def _pinned(outcomes: Outcomes, odds: Odds, rng: np.random.Generator) -> Outcomes:
    """These outcomes, with a level drawn from `odds` for each price that is only bounded from above."""
    start = np.where(outcomes.bounded, np.floor(outcomes.start), outcomes.start)
    rows = np.flatnonzero(outcomes.bounded & (outcomes.stop > start + 1))
    rates = np.log1p(odds[rows])
    rates.cumsum(axis=1, out=rates)
    last = np.ceil(outcomes.stop[rows]).astype(np.int64) - 1
    drawn = -np.log1p(rng.random(len(rows)) * np.expm1(-rates[np.arange(len(rows)), last]))
    start[rows] = np.minimum(np.count_nonzero(rates < drawn[:, None], axis=1), last)
    return outcomes._replace(start=start)
