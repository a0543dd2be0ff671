"""A price model's forecast for each auction, boiled down to the few bids that could be best."""

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.compiled import kernel

POINTS = 12

WinCurves = NDArray[np.float32]
"""For each auction, `POINTS` pairs of a bid and its chance of winning."""

NO_WIN_CURVES: WinCurves = np.zeros((0, POINTS, 2), np.float32)


@kernel
def win_curves(prices: Floats, probabilities: NDArray[np.float32]) -> WinCurves:
    """Each row has an auction's price levels in rising order, and their probabilities.

    Surplus is w W - b W, so the best bid for any worth w is a corner of the lower convex hull of the points
    (W, b W). Where there are too many corners, those that would be missed least are dropped.
    """
    auctions, levels = probabilities.shape
    curves = np.zeros((auctions, POINTS, 2), np.float32)
    bid, chance = np.zeros(levels + 1), np.zeros(levels + 1)
    for row in range(auctions):
        corners, total = 1, 0.0  # The first corner is not to bid.
        for level in range(levels):
            price = prices[row, level]
            total += probabilities[row, level]
            if not np.isfinite(price) or total <= chance[corners - 1]:
                continue
            while corners > 1 and _above_chord(bid, chance, corners, price, total):
                corners -= 1
            bid[corners], chance[corners] = price, total
            corners += 1
        while corners > POINTS + 1:
            corners -= 1
            for corner in range(_least_missed(bid, chance, corners), corners):
                bid[corner], chance[corner] = bid[corner + 1], chance[corner + 1]
        for corner in range(1, corners):
            curves[row, corner - 1, 0], curves[row, corner - 1, 1] = bid[corner], chance[corner]
    return curves


@kernel
def _above_chord(bid: Floats, chance: Floats, corners: int, next_bid: float, next_chance: float) -> bool:
    """Whether the last corner lies on or above the line from the one before it to the next point."""
    before, last = corners - 2, corners - 1
    rise = bid[last] * chance[last] - bid[before] * chance[before]
    next_rise = next_bid * next_chance - bid[before] * chance[before]
    return bool(rise * (next_chance - chance[before]) >= next_rise * (chance[last] - chance[before]))


@kernel
def _least_missed(bid: Floats, chance: Floats, last: int) -> int:
    """A corner is missed most at the worth where its two neighbours bring the same surplus."""
    least, smallest_loss = 1, np.inf
    for corner in range(1, last):
        before, after = corner - 1, corner + 1
        worth = (bid[after] * chance[after] - bid[before] * chance[before]) / (chance[after] - chance[before])
        loss = ((worth - bid[corner]) * chance[corner] - (worth - bid[before]) * chance[before]) / worth
        if loss < smallest_loss:
            least, smallest_loss = corner, loss
    return least


@kernel
def best_forecast_bid(curves: WinCurves, row: int, worth: float, floor: float) -> float:
    best, most = 0.0, 0.0
    for point in range(POINTS):
        surplus = (worth - curves[row, point, 0]) * curves[row, point, 1]
        if surplus > most:
            best, most = curves[row, point, 0], surplus
    if most == 0:
        return 0.0
    # A float32 can fall just short of the price that it stands for. Six digits bring that price back.
    scale = 10.0 ** (5 - np.floor(np.log10(max(best, 1e-6))))
    return float(max(np.rint(best * scale) / scale, floor, 1e-6))
