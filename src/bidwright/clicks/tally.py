"""Predictions and their labels, summed so that any number of rows can be scored in bounded memory."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlog1py, xlogy

from bidwright.arrays import Floats

EXACT_ROWS = 1_000_000
"""In a longer log, predictions that agree in their leading bits are ranked as ties."""

_ALL_BITS, _MOST_BITS, _FEWEST_BITS = 52, 13, 4
_TALLIES_AT_MOST_BITS = 16


class Tally(NamedTuple):
    """For each distinct prediction p, from the lowest, sums over its rows, of label y and weight w."""

    levels: Floats
    rows: Floats
    events: Floats
    hits: Floats
    """w y"""
    misses: Floats
    """w (1 - y)"""
    hit_squares: Floats
    """w² y"""
    miss_squares: Floats
    expected: Floats
    """w p"""
    expected_squares: Floats
    products: Floats
    """w² y p"""
    loss: Floats

    @classmethod
    def of(cls, predicted: Floats, labels: Floats, weights: Floats, bits: int = _ALL_BITS) -> Tally:
        """Only the ranks are rounded to so many `bits`. Every sum is of the predictions as they are."""
        dropped = _ALL_BITS - bits
        levels = (np.asarray(predicted, np.float64).view(np.int64) >> dropped << dropped).view(np.float64)
        hits, misses, expected = weights * labels, weights * (1 - labels), weights * predicted
        counts = np.ones(len(labels)), labels, hits, misses, weights * hits, weights * misses
        loss = weights * log_losses(predicted, labels)
        return cls(levels, *counts, expected, expected**2, hits * expected, loss)._merged()

    def plus(self, other: Tally) -> Tally:
        return Tally(*map(np.concatenate, zip(self, other, strict=True)))._merged()

    def _merged(self) -> Tally:
        levels, ranks = np.unique(self.levels, return_inverse=True)
        return Tally(levels, *(np.bincount(ranks, part).astype(np.float64) for part in self[1:]))


def ranking_bits(rows: int, tallies: int = 1) -> int:
    """How finely to rank a log of so many rows, when so many tallies of it must fit in memory together."""
    if rows <= EXACT_ROWS:
        return _ALL_BITS
    return max(_MOST_BITS - (max(tallies - 1, 0) // _TALLIES_AT_MOST_BITS).bit_length(), _FEWEST_BITS)


def log_losses(predicted: Floats | float, labels: Floats | float) -> Floats:
    return np.asarray(-xlogy(labels, predicted) - xlog1py(1 - labels, -predicted))
