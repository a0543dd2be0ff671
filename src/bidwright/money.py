"""The one money type and its conversions.

Users give prices, bids and floors as CPM, and budgets as plain currency. Inside, every amount is a whole
number of nanos (billionths of the currency), so that an impression bought at any CPM with up to six
decimals has an exact cost, and sums of costs never drift.
"""

import math
from typing import NewType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bidwright.errors import InputError

Nanos = NewType("Nanos", int)

NANOS_PER_UNIT = 10**9
NANOS_PER_CPM = NANOS_PER_UNIT // 1000
"""What one impression costs at a CPM of 1."""

MAX_AMOUNT = 9e9
"""The largest budget, in currency: about what 64 bits of nanos hold."""
MAX_CPM = 1e9
"""The largest price, bid or floor. Below it, a float holds a CPM's six decimals exactly."""


def to_nanos(amount: float, name: str = "amount") -> Nanos:
    """Convert plain currency, refusing what is negative, not a number or too large to count."""
    if not math.isfinite(amount) or not 0 <= amount <= MAX_AMOUNT:
        raise InputError(f"The {name} is {amount:g}: it must lie between 0 and {MAX_AMOUNT:,.0f}.")
    return Nanos(round(amount * NANOS_PER_UNIT))


def to_currency(nanos: int) -> float:
    return int(nanos) / NANOS_PER_UNIT


def cpm_to_nanos(cpm: ArrayLike) -> NDArray[np.int64]:
    """The cost of one impression at each CPM."""
    return np.rint(np.asarray(cpm, dtype=np.float64) * NANOS_PER_CPM).astype(np.int64)
