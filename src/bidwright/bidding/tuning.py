"""Choosing a setting by rehearsing on past auctions."""

from collections.abc import Callable

import numpy as np

_POINTS = 13
_ROUNDS = 3


def best_setting(value_at: Callable[[float], float], around: float, span: float = 1000) -> float:
    """The setting within a factor `span` of `around` that buys the most.

    A grid that narrows, because value is a rough function of a setting, with long flat stretches that would
    mislead a bracketing search. Of equally good settings it takes the lowest.
    """
    for _ in range(_ROUNDS):
        grid = np.geomspace(around / span, around * span, _POINTS)
        around = float(max(grid, key=value_at))
        span = float(grid[1] / grid[0])
    return around
