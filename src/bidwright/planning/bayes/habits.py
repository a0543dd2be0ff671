"""What a bidder's spend per auction, when it has no plan, shows of how it bids.

One that goes by value keeps one multiplier, so its spend per auction follows the market in a smooth wave.
That of a bidder which only paces itself is flat, or else jumps about.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from bidwright.arrays import Flags, Floats
from bidwright.planning.bayes.usual import SHORT_STAGES, Usual
from bidwright.planning.rounds import Rounds, mean_where

_WAVE_TERMS = 3
_STRAYS, _STRAYS_DOUBT = 0.019, 0.2
"""Usual spend is erratic if it strays from the wave by this much for each stage there is, since short stages
are noisy; and the doubt in the log of that."""
_ROUND_STRAYS, _ROUND_STRAYS_POWER = 0.052, 2 / 3
"""Single rounds of a bidder that goes by value seldom stray by more than this, times stages to that power."""
_FLAT = 0.015


class Habits(NamedTuple):
    """One entry for each advertiser."""

    erratic: Floats
    """The chance that its usual spend per auction jumps about; NaN where that cannot be seen."""
    selective: Flags
    """Whether, round by round, it has spent as a bidder that goes by value does.

    Only long stages can show that: in short ones, too many other bidders look the same.
    """

    @classmethod
    def of(cls, past: Rounds, usual: Usual) -> Self:
        visible = usual.counted & (past.stages > _WAVE_TERMS)
        strays = np.sqrt(_variance(usual, _WAVE_TERMS)).clip(min=1e-9)
        chance = np.where(visible, expit(np.log(strays / (_STRAYS * past.stages)) / _STRAYS_DOUBT), np.nan)
        smooth = _strays_by_round(past) < _ROUND_STRAYS * past.stages**_ROUND_STRAYS_POWER
        selective = visible & (past.stages < SHORT_STAGES) & smooth & (_variance(usual, 1) > _FLAT**2)
        return cls(np.where(usual.ran_dry, 1.0, chance), selective)


def _strays_by_round(past: Rounds) -> Floats:
    """Their root mean square over the unplanned rounds, in which jumps cannot cancel; infinite with none."""
    free = np.isnan(past.budget).all(axis=2) & ((past.cost > 0) & (past.auctions > 0)).any(axis=2)
    variances = np.zeros(free.shape)
    if free.any():
        each = Usual.of(Rounds._make(array[free][:, None] for array in past))
        variances[free] = np.where(each.ran_dry, np.inf, _variance(each, _WAVE_TERMS))
    return np.sqrt(mean_where(variances, free, 1, np.inf))


def _variance(usual: Usual, terms: int) -> Floats:
    """Of the log of spend per auction, about the first `terms` of a constant and a daily wave."""
    stages = usual.tilt.shape[1]
    angles = np.linspace(0, 2 * np.pi, stages, endpoint=False)
    wave = np.stack([np.ones(stages), np.cos(angles), np.sin(angles)][:terms], axis=1)
    weights = np.sqrt(usual.traffic / usual.traffic.sum(axis=1, keepdims=True))[..., None]
    wave, tilt = weights * wave, weights * usual.tilt[..., None]
    squares = np.square(tilt - wave @ np.linalg.pinv(wave) @ tilt).sum(axis=(1, 2))
    return np.asarray(squares * stages / max(stages - terms, 1))
