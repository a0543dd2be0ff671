"""How wide a box of prices should be: enough to hold the optimum, with lists that fit in memory."""

from typing import NamedTuple

import numpy as np

from bidwright.arrays import Flags, Floats, Integers
from bidwright.assignment.normalisation import REACH, on_grid
from bidwright.assignment.problem import Problem
from bidwright.assignment.shortlists import Box, grouped, shortlist
from bidwright.assignment.ties import TOLERANCE

_STANDARD_ERRORS = 5.0
"""A box that is too narrow costs a whole pass, and one that is too wide only longer lists."""
_PROBED_USERS = 4096


class Guess(NamedTuple):
    """Where prices should lie for more users.

    Between samples of s and t users, a price moves by about scale x sqrt((1/s - 1/t) / share). The scale is
    near 1 for independent campaigns and far smaller for alike ones, so it is measured at each step.
    """

    box: Box
    noise: Floats
    """That square root, for each campaign that is due users; infinite before the first sample."""
    scale: float


def first_guess(quotas: Integers) -> Guess:
    box = Box(np.where(quotas > 0, 0.0, np.inf), np.full(len(quotas), REACH))
    return Guess(box, np.full(np.count_nonzero(quotas), np.inf), 1.0)


def next_guess(last: Guess, prices: Floats, quotas: Integers, solved_users: int, next_users: int) -> Guess:
    due = quotas > 0
    moves = prices[due] - last.box.centres[due]
    surprises = np.abs(moves - np.median(moves)) / last.noise
    scale = last.scale
    if np.isfinite(last.noise).all():
        # The median of a normal's size is two thirds of its deviation. That of few campaigns may be luck.
        scale = max(1.5 * float(np.median(surprises)), scale / max(2, len(moves) ** 0.5))
    noise = np.sqrt((1 / solved_users - 1 / next_users) * quotas.sum() / quotas[due])
    widths = np.zeros(len(quotas))
    widths[due] = np.minimum(noise * np.maximum(_STANDARD_ERRORS * scale, 3 * surprises), REACH)
    return Guess(_narrowed(Box(prices, widths), 1), noise, scale)


def widened(box: Box, prices: Floats, confined: Flags) -> Box:
    # No two optimal prices need differ by more than the range of values, once for each campaign.
    return Box(prices, np.minimum(box.widths * np.where(confined, 4, 1), 2 * REACH * len(prices)))


def affordable(problem: Problem, box: Box, users: int, allowed_entries: float) -> Box:
    """The box, narrowed until it should add no more than so many entries to those of ties."""
    factor = 1.0
    if users * len(box.centres) > allowed_entries:
        allowed_entries += tied_entries(problem, box.centres, users)
        while _entries(problem, _narrowed(box, factor), users) > allowed_entries:
            factor *= 0.7
    return _narrowed(box, factor)


def tied_entries(problem: Problem, prices: Floats, users: int) -> float:
    """About how many entries even the narrowest box leaves."""
    return _entries(problem, Box(prices, np.full(len(prices), TOLERANCE)), users)


def _entries(problem: Problem, box: Box, users: int) -> float:
    (probe,) = problem.sample.first(_PROBED_USERS)
    lists, _ = grouped(shortlist(probe, problem.normalisation, box))
    lengths = np.diff(lists.starts)
    # A list that the probe has twice is common, so more users add little to its kind.
    return float(lengths[(lengths > 1) & (lists.sizes == 1)].sum() * users / probe.size)


def _narrowed(box: Box, factor: float) -> Box:
    return Box(box.centres, on_grid(np.maximum(box.widths * factor, TOLERANCE)))
