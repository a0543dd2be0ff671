"""How good predicted probabilities are: at ranking, and as probabilities."""

from itertools import pairwise

import msgspec
import numpy as np
from scipy.special import xlog1py, xlogy

from bidwright.arrays import Floats

Z_95 = 1.96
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
    rate = float(np.average(labels, weights=weights))
    area, area_interval, ratio, ratio_interval = None, None, None, None
    if 0 < rate < 1:
        area, error = auc(predicted, labels, weights)
        if np.isfinite(error):
            area_interval = max(area - Z_95 * error, 0), min(area + Z_95 * error, 1)
    if rate > 0:
        ratio = float(np.average(predicted, weights=weights)) / rate
        # The variance of a ratio of sums, by the delta method.
        residuals = weights * (labels - predicted / ratio)
        spread = float(np.exp(Z_95 * np.sqrt(np.sum(residuals**2)) / np.sum(weights * labels)))
        ratio_interval = ratio / spread, ratio * spread
    return Scores(
        rows=len(labels),
        events=int(labels.sum()),
        rate=rate,
        auc=area,
        auc_interval=area_interval,
        log_loss=_log_loss(predicted, labels, weights),
        baseline_log_loss=_log_loss(rate, labels, weights),
        calibration=ratio,
        calibration_interval=ratio_interval,
    )


def auc(
    predicted: Floats, labels: Floats, weights: Floats, rival: Floats | None = None
) -> tuple[float, float]:
    """The AUC and its standard error (DeLong 1988); or, given a `rival`'s predictions, those of the lead."""
    places = _placements(predicted, labels, weights)
    if rival is not None:
        places = places - _placements(rival, labels, weights)
    area, variance = float(np.average(places, weights=weights * labels)), 0.0
    for side in (labels == 1, labels == 0):
        shares, count = weights[side] / weights[side].sum(), side.sum()
        variance += (
            np.sum((shares * (places[side] - area)) ** 2) * count / (count - 1) if count > 1 else np.inf
        )
    return area, float(np.sqrt(variance))


def curves(predicted: Floats, labels: Floats, weights: Floats) -> Curves:
    """The ROC curve, and bands that are each expected to hold a tenth of the events."""
    values, ranks = np.unique(-predicted, return_inverse=True)
    hits, rows, squares = (np.bincount(ranks, x) for x in (weights * labels, weights, weights**2 * labels))
    true, false = (np.concatenate([[0], x.cumsum()]) / (x.sum() or 1) for x in (hits, rows - hits))
    points = np.unique(np.searchsorted(true + false, np.linspace(0, (true + false)[-1], _CURVE_POINTS)))

    expected = -values * rows
    edges = np.searchsorted(expected.cumsum(), np.arange(1, _BANDS) / _BANDS * expected.sum())
    bands = []
    for start, stop in pairwise(np.unique([0, *edges, len(values)])):
        sums = [float(x[start:stop].sum()) for x in (rows, expected, hits, squares)]
        bands.append(Band(sums[1] / sums[0], sums[2] / sums[0], Z_95 * sums[3] ** 0.5 / sums[0]))
    return Curves(false[points].tolist(), true[points].tolist(), bands[::-1])


def _placements(predicted: Floats, labels: Floats, weights: Floats) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against. A tie counts half."""
    ranks = np.unique(predicted, return_inverse=True)[1]
    hits, misses = np.bincount(ranks, weights * labels), np.bincount(ranks, weights * (1 - labels))
    misses_below = (misses.cumsum() - misses / 2) / misses.sum()
    hits_above = 1 - (hits.cumsum() - hits / 2) / hits.sum()
    places: Floats = np.where(labels == 1, misses_below[ranks], hits_above[ranks])
    return places


def _log_loss(predicted: Floats | float, labels: Floats, weights: Floats) -> float:
    return -float(np.average(xlogy(labels, predicted) + xlog1py(1 - labels, -predicted), weights=weights))
