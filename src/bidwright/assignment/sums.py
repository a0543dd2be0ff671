"""Sums over a column that pass over NaN."""

import numba

from bidwright.arrays import Floats
from bidwright.assignment.blocks import Column

# As `compiled.kernel`, but free to add in any order, so that several terms are added at once.
_summing_kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})


@_summing_kernel
def moments(column: Column) -> tuple[float, float, float]:
    """The count, the mean, and the sum of squared distances from the mean."""
    count = total = squares = 0.0
    for row in range(len(column)):
        score = float(column[row])
        count += 1.0 if score == score else 0.0
        total += score if score == score else 0.0
    mean = total / max(count, 1.0)
    for row in range(len(column)):
        distance = column[row] - mean
        squares += distance * distance if distance == distance else 0.0
    return count, mean, squares


@_summing_kernel
def total_and_excess(values: Floats, threshold: float) -> tuple[float, float]:
    """The sum of the values, and of their parts above the threshold."""
    total = excess = 0.0
    for row in range(len(values)):
        value = values[row]
        total += value if value == value else 0.0
        excess += value - threshold if value > threshold else 0.0
    return total, excess
