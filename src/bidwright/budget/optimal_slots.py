"""OAA: the slot budgets that buy the most, by a Lagrange multiplier.

    maximise Σ_t f_t(B_t) - λ B_t   under   Σ_t B_t ≤ B,   B_t ≥ 0,   |B_t - B_(t-1)| ≤ δ

Each forecast return f_t is concave and piecewise linear. With a multiplier μ on the budget, what remains is
a chain, which dynamic programming solves exactly; μ is then found by bisection.
"""

import numpy as np

from bidwright.arrays import Floats
from bidwright.compiled import kernel

CHAINED_SLOTS = 48
"""The bound δ holds over this many slots. Later ones are planned without it, until they come nearer."""
_BISECTIONS = 40
_WALL = 1e200
"""A slope that no return can outweigh."""


def optimal_budgets(
    widths: Floats,
    slopes: Floats,
    budget: float,
    cost_weight: float = 0.0,
    largest_change: float = np.inf,
    last_budget: float | None = None,
) -> Floats:
    """In slot t, the i-th stretch of `widths[t, i]` money returns `slopes[t, i]` a unit, falling with i.

    `cost_weight` is λ and `largest_change` is δ. The first slot is held near `last_budget` if money allows.
    """
    edges = np.cumulative_sum(widths, axis=1, include_initial=True)
    slopes = np.pad(slopes, ((0, 0), (0, 1)))
    change = min(largest_change, budget + (last_budget or 0))

    def plan_at(price: float) -> Floats:
        return _best_chain(edges, slopes - price, change, -1.0 if last_budget is None else last_budget)

    low, high = cost_weight, cost_weight + 2 * slopes.max()
    lavish = plan_at(low)
    if lavish.sum() <= budget:
        return lavish
    if plan_at(high).sum() > budget:
        return optimal_budgets(widths, slopes[:, :-1], budget, cost_weight, largest_change)
    frugal = plan_at(high)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        plan = plan_at(middle)
        if plan.sum() > budget:
            low, lavish = middle, plan
        else:
            high, frugal = middle, plan
    # Both plans are best at μ, and so is any mixture: take the one that spends the budget.
    return np.asarray(frugal + (lavish - frugal) * (budget - frugal.sum()) / (lavish.sum() - frugal.sum()))


@kernel
def _best_chain(edges: Floats, slopes: Floats, change: float, last_budget: float) -> Floats:
    """The best return up to each slot, as a function of that slot's budget, is kept as its falling slope:
    `slope[i]` holds from `start[i]` to `start[i + 1]`. A negative `last_budget` means that there is none.
    """
    peaks = np.empty(len(edges))
    start, slope = np.zeros(1), np.zeros(1)
    if last_budget >= 0:
        start, slope = np.array([0.0, last_budget]), np.array([_WALL, -_WALL])
    for slot in range(len(edges)):
        if slot >= CHAINED_SLOTS:
            peaks[slot] = edges[slot, np.argmax(slopes[slot] <= 0)]
            continue
        start, slope = _within_reach(start, slope, change)
        start, slope = _added(start, slope, edges[slot], slopes[slot])
        peaks[slot] = start[np.argmax(slope <= 0)]
    for slot in range(min(len(edges), CHAINED_SLOTS) - 2, -1, -1):
        peaks[slot] = min(max(peaks[slot], peaks[slot + 1] - change), peaks[slot + 1] + change)
    return peaks


@kernel
def _within_reach(start: Floats, slope: Floats, change: float) -> tuple[Floats, Floats]:
    """The function's maximum within `change` of each point: its sides move out, and its peak turns flat."""
    peak = np.argmax(slope <= 0)
    moved, flattened = np.empty(len(start) + 1), np.zeros(len(start) + 1)
    for i in range(len(start)):
        if i <= peak:
            moved[i] = max(start[i] - change, 0.0)
        if i >= peak:
            moved[i + 1] = start[i] + change
        flattened[i if i < peak else i + 1] = slope[i]
    return moved, flattened


@kernel
def _added(start: Floats, slope: Floats, other_start: Floats, other_slope: Floats) -> tuple[Floats, Floats]:
    merged, summed = np.empty(len(start) + len(other_start)), np.empty(len(start) + len(other_start))
    i = j = count = 0
    point = 0.0
    while point < np.inf:
        while i + 1 < len(start) and start[i + 1] <= point:
            i += 1
        while j + 1 < len(other_start) and other_start[j + 1] <= point:
            j += 1
        merged[count], summed[count] = point, slope[i] + other_slope[j]
        count += 1
        point = min(
            start[i + 1] if i + 1 < len(start) else np.inf,
            other_start[j + 1] if j + 1 < len(other_start) else np.inf,
        )
    return merged[:count], summed[:count]
