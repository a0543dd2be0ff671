"""The array types and random draws that the parts of the simulator share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

RANK = 4
"""The length of the hidden vectors whose dot products are the interactions between features."""


def shares(weights: ArrayLike) -> Floats:
    array = np.asarray(weights, dtype=np.float64)
    return array / float(array.sum())


def zipf(count: int, exponent: float, offset: float = 0.0) -> Floats:
    """Zipf-Mandelbrot shares, largest first. The offset flattens the head."""
    return shares((np.arange(1, count + 1) + offset) ** -exponent)


def pick(rng: np.random.Generator, weights: ArrayLike, count: int) -> Ints:
    """Indexes into `weights`, each drawn in proportion to its weight."""
    chances = shares(weights)
    return rng.choice(len(chances), count, p=chances)


def standardised(values: Floats, weights: Floats | None = None) -> Floats:
    """Each column with mean 0 and deviation 1, so that an effect has the same strength in every world."""
    centred = values - np.average(values, axis=0, weights=weights)
    return np.divide(centred, np.sqrt(np.average(centred**2, axis=0, weights=weights)))


def labels(values: Sequence[str] | Ints | pl.Series) -> pl.Series:
    """A table to gather a text column from. Codes are text too, or a model would read them as amounts."""
    return pl.Series(values).cast(pl.String).cast(pl.Categorical)
