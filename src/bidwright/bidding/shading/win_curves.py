"""A price model's forecast for each auction, boiled down to the few bids that could be best."""

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats, Integers
from bidwright.compiled import inlined, kernel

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
    bid, chance, loss = np.zeros(levels + 1), np.zeros(levels + 1), np.zeros(levels + 1)
    before, after = np.zeros(levels + 1, np.int64), np.zeros(levels + 1, np.int64)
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
        if corners > POINTS + 1:
            _thin(bid, chance, corners, loss, before, after)
        for corner in range(1, min(corners, POINTS + 1)):
            curves[row, corner - 1, 0], curves[row, corner - 1, 1] = bid[corner], chance[corner]
    return curves


@inlined
def _above_chord(bid: Floats, chance: Floats, corners: int, next_bid: float, next_chance: float) -> bool:
    """Whether the last corner lies on or above the line from the one before it to the next point."""
    before, last = corners - 2, corners - 1
    rise = bid[last] * chance[last] - bid[before] * chance[before]
    next_rise = next_bid * next_chance - bid[before] * chance[before]
    return bool(rise * (next_chance - chance[before]) >= next_rise * (chance[last] - chance[before]))


@inlined
def _thin(bid: Floats, chance: Floats, corners: int, loss: Floats, before: Integers, after: Integers) -> None:
    """Drop the least missed corners one by one, and move the rest to the front. The others are scratch."""
    last = corners - 1
    for corner in range(corners):
        before[corner], after[corner] = corner - 1, corner + 1
    for corner in range(1, last):
        loss[corner] = _loss(bid, chance, corner - 1, corner, corner + 1)
    for _ in range(last - POINTS):
        least, smallest = after[0], np.inf
        for corner in range(1, last):
            least, smallest = (corner, loss[corner]) if loss[corner] < smallest else (least, smallest)
        low, high = before[least], after[least]
        after[low], before[high], loss[least] = high, low, np.inf
        if low > 0:
            loss[low] = _loss(bid, chance, before[low], low, high)
        if high < last:
            loss[high] = _loss(bid, chance, low, high, after[high])
    corner = 0
    for place in range(1, POINTS + 1):
        corner = after[corner]
        bid[place], chance[place] = bid[corner], chance[corner]


@inlined
def _loss(bid: Floats, chance: Floats, low: int, corner: int, high: int) -> float:
    """A corner is missed most at the worth where its two neighbours bring the same surplus."""
    worth = (bid[high] * chance[high] - bid[low] * chance[low]) / (chance[high] - chance[low])
    return float(((worth - bid[corner]) * chance[corner] - (worth - bid[low]) * chance[low]) / worth)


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
