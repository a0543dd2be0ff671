"""Calibration: one or more models' scores to a probability that a bid can be proportional to."""

from typing import Self

import msgspec
import numpy as np

from bidwright.arrays import Floats
from bidwright.learning.design import Dense
from bidwright.learning.linear import Gaussian, Regression

# Prior standard deviations. A few clicks of evidence leave the plain average of the scores nearly as it is.
_INTERCEPT_DEVIATION = 0.3
_SLOPE_DEVIATION, _BLENDED_SLOPE_DEVIATION = 0.2, 0.4
_PASSING_CHANGE = 0.25
"""The change in the logit of which half is expected to last."""


class Calibration(msgspec.Struct, frozen=True):
    """Platt scaling: the logit is `intercept + scores @ slopes`. With several models it also blends them."""

    intercept: float
    slopes: tuple[float, ...]

    def logits(self, scores: Floats) -> Floats:
        logits: Floats = self.intercept + scores @ np.array(self.slopes)
        return logits

    def refined(self, scores: Floats, labels: Floats, weights: Floats) -> Self:
        """This calibration, moved as far as held-out `scores` of shape (rows, models) justify."""
        design = Dense(np.column_stack([np.ones(len(scores)), scores]))
        slope_deviation = _SLOPE_DEVIATION if len(self.slopes) == 1 else _BLENDED_SLOPE_DEVIATION
        deviations = np.array([_INTERCEPT_DEVIATION] + [slope_deviation] * len(self.slopes))
        prior = Gaussian(np.array([self.intercept, *self.slopes]), deviations**-2)
        regression = Regression(design, labels, weights, np.zeros(len(scores)))
        intercept, *slopes = regression.posterior(prior, tolerance=1e-6).mean.tolist()
        return type(self)(intercept, tuple(slopes))


def level_shift(logits: Floats, labels: Floats, weights: Floats) -> float:
    """What to add to `logits` for them to predict as many clicks as there were, under the same prior."""
    regression = Regression(Dense(np.ones((len(logits), 1))), labels, weights, logits)
    prior = Gaussian(np.zeros(1), np.array([_INTERCEPT_DEVIATION**-2]))
    return float(regression.posterior(prior, tolerance=1e-6).mean[0])


def lasting_part(change: float) -> float:
    """How much of a change in the logit to expect tomorrow: little of a small one, most of a large one."""
    return change * change**2 / (change**2 + _PASSING_CHANGE**2)
