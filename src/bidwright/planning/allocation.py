"""The best split of a budget, given each stage's return curve."""

import numpy as np

from bidwright.arrays import Floats
from bidwright.planning.rounds import in_proportion


def fill_best_first(widths: Floats, slopes: Floats, budgets: Floats) -> Floats:
    """For concave curves: the i-th `widths[a, s, i]` of money in stage s returns `slopes[a, s, i]` a unit.

    Equal slopes share the last money. Any that no curve can take is spread in proportion to the rest.
    """
    flat_widths, flat_slopes = widths.reshape(len(widths), -1), slopes.reshape(len(widths), -1)
    order = np.argsort(-flat_slopes, axis=1)
    whole = (np.take_along_axis(flat_widths, order, 1).cumsum(axis=1)[:, :-1] < budgets[:, None]).sum(axis=1)
    rows = np.arange(len(widths))
    last = flat_slopes[rows, order[rows, whole]][:, None, None]
    tied = np.abs(slopes - last) <= 1e-9 * np.abs(last)
    better, level = widths.sum(axis=2, where=~tied & (slopes > last)), widths.sum(axis=2, where=tied)
    rest = np.clip(budgets - better.sum(axis=1), 0, level.sum(axis=1))
    return in_proportion(better + in_proportion(level, rest), budgets)


def project(plans: Floats, totals: Floats | float) -> Floats:
    """The nearest point to each row that is nowhere negative and has this sum (Duchi et al. 2008)."""
    falling = -np.sort(-plans, axis=-1)
    excess = falling.cumsum(axis=-1) - np.expand_dims(totals, -1)
    cut = (excess / np.arange(1, plans.shape[-1] + 1)).max(axis=-1, keepdims=True)
    return np.asarray(np.maximum(plans - cut, 0))
