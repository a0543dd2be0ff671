"""How good predicted probabilities are: at ranking, and as probabilities."""

from itertools import pairwise

import msgspec
import numpy as np

from bidwright.arrays import Floats
from bidwright.clicks.tally import Tally, log_losses
from bidwright.intervals import Z_95

_CURVE_POINTS = 200
_BANDS = 10


class Scores(msgspec.Struct, frozen=True, kw_only=True):
    """All but the two counts use the rows' weights. What needs events is None where there are too few."""

    rows: int
    events: int
    """Rows that were clicked, or that converted."""
    rate: float
    auc: float | None
    auc_interval: tuple[float, float] | None
    """95%, by DeLong's method."""
    log_loss: float
    baseline_log_loss: float
    """That of always predicting these rows' own rate."""
    calibration: float | None
    """Predicted events over actual events: 1 is right."""
    calibration_interval: tuple[float, float] | None


class Band(msgspec.Struct, frozen=True):
    """Rows with similar predictions."""

    predicted: float
    actual: float
    actual_error: float
    """Half the width of a 95% interval."""


class Curves(msgspec.Struct, frozen=True):
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    bands: list[Band]


def score(predicted: Floats, labels: Floats, weights: Floats) -> Scores:
    return scores_of(Tally.of(predicted, labels, weights))


def scores_of(tally: Tally) -> Scores:
    total = Tally._make(part.sum() for part in tally)
    weight = float(total.hits + total.misses)
    rate = float(total.hits / weight)
    area, area_interval, ratio, ratio_interval = None, None, None, None
    if 0 < rate < 1:
        area, error = auc_of(tally)
        if np.isfinite(error):
            area_interval = max(area - Z_95 * error, 0), min(area + Z_95 * error, 1)
    if rate > 0:
        ratio = float(total.expected / total.hits)
        # The variance of a ratio of sums, by the delta method: the sum of w² (y - p / ratio)².
        squares = total.hit_squares - 2 * total.products / ratio + total.expected_squares / ratio**2
        spread = float(np.exp(Z_95 * np.sqrt(squares.clip(min=0)) / total.hits))
        ratio_interval = ratio / spread, ratio * spread
    return Scores(
        rows=int(total.rows),
        events=int(total.events),
        rate=rate,
        auc=area,
        auc_interval=area_interval,
        log_loss=float(total.loss / weight),
        baseline_log_loss=float(log_losses(rate, rate)),
        calibration=ratio,
        calibration_interval=ratio_interval,
    )


def auc(
    predicted: Floats, labels: Floats, weights: Floats, rival: Floats | None = None
) -> tuple[float, float]:
    """The AUC and its standard error (DeLong 1988); or, given a `rival`'s predictions, those of the lead."""
    if rival is None:
        return auc_of(Tally.of(predicted, labels, weights))

    def placements(own: Floats) -> Floats:
        tally = Tally.of(own, labels, weights)
        (of_hits, of_misses), ranks = _placements(tally), np.searchsorted(tally.levels, own)
        return np.where(labels == 1, of_hits[ranks], of_misses[ranks])

    # The leads take the place of predictions, so that rows with the same lead are summed.
    leads = Tally.of(placements(predicted) - placements(rival), labels, weights)
    return _mean_placement(leads, leads.levels, leads.levels)


def auc_of(tally: Tally) -> tuple[float, float]:
    return _mean_placement(tally, *_placements(tally))


def curves(tally: Tally) -> Curves:
    """The ROC curve, and bands that are each expected to hold a tenth of the events."""
    hits, misses, squares, expected = (
        part[::-1] for part in (tally.hits, tally.misses, tally.hit_squares, tally.expected)
    )
    true, false = (np.concatenate([[0], x.cumsum()]) / (x.sum() or 1) for x in (hits, misses))
    points = np.unique(np.searchsorted(true + false, np.linspace(0, (true + false)[-1], _CURVE_POINTS)))

    edges = np.searchsorted(expected.cumsum(), np.arange(1, _BANDS) / _BANDS * expected.sum())
    bands = []
    for start, stop in pairwise(np.unique([0, *edges, len(hits)])):
        sums = [float(x[start:stop].sum()) for x in (hits + misses, expected, hits, squares)]
        bands.append(Band(sums[1] / sums[0], sums[2] / sums[0], Z_95 * sums[3] ** 0.5 / sums[0]))
    return Curves(false[points].tolist(), true[points].tolist(), bands[::-1])


def _placements(tally: Tally) -> tuple[Floats, Floats]:
    """For an event at each level, and for its absence, the share of the other class that it is rightly
    ordered against. A tie counts half.
    """
    hits, misses = tally.hits, tally.misses
    return (misses.cumsum() - misses / 2) / misses.sum(), 1 - (hits.cumsum() - hits / 2) / hits.sum()


def _mean_placement(tally: Tally, of_hits: Floats, of_misses: Floats) -> tuple[float, float]:
    area, variance = float(np.average(of_hits, weights=tally.hits)), 0.0
    for places, weights, squares, count in (
        (of_hits, tally.hits, tally.hit_squares, tally.events.sum()),
        (of_misses, tally.misses, tally.miss_squares, tally.rows.sum() - tally.events.sum()),
    ):
        spread = np.sum(squares * (places - area) ** 2) / weights.sum() ** 2
        variance += spread * count / (count - 1) if count > 1 else np.inf
    return area, float(np.sqrt(variance))
