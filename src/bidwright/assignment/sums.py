"""Sums over long columns, in any order. A NaN stands for a user who is not eligible, and is passed over."""

import numba
import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.assignment.blocks import Column

# As `compiled.kernel`, but free to add in any order, so that several terms are added at once.
_summing_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})


@_summing_kernel
def moments(column: Column) -> tuple[int, float, float]:
    """The count, the mean, and the sum of squared distances from the mean."""
    # Distances are first taken from one of the scores, so that a large mean cancels no digits.
    first = 0
    while first < len(column) and np.isnan(column[first]):
        first += 1
    if first == len(column):
        return 0, 0.0, 0.0
    origin, count, total, squares = np.float64(column[first]), 0, 0.0, 0.0
    for row in range(len(column)):
        distance = column[row] - origin
        count += distance == distance
        distance = distance if distance == distance else 0.0
        total += distance
        squares += distance * distance
    return count, origin + total / count, max(squares - total * total / count, 0.0)


@_summing_kernel
def total_and_excess(values: Floats, threshold: float) -> tuple[float, float]:
    """The sum of the values, and of their parts above the threshold."""
    total = excess = 0.0
    for row in range(len(values)):
        value = values[row]
        total += value if value == value else 0.0
        excess += value - threshold if value > threshold else 0.0
    return total, excess


@_summing_kernel
def products(rows: NDArray[np.float32]) -> Floats:
    """rows @ rows.T. BLAS would do it in threads, which spin for up to a second when the cores are busy."""
    found = np.empty((len(rows), len(rows)))
    for first in range(len(rows)):
        for second in range(first + 1):
            total = np.float32(0)
            for at in range(rows.shape[1]):
                total += rows[first, at] * rows[second, at]
            found[first, second] = found[second, first] = total
    return found
