"""Learning how hard to shrink each group of weights, from the training rows alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.learning.linear import Gaussian, Regression

FREE_PRECISION = 0.1
"""That of group 0, which holds the intercept."""
FIRST_PRECISION = 10.0

_ORDINARY_PRECISION, _ORDINARY_HEAVY_PRECISION = 30, 100
_DEGREES_OF_FREEDOM = 4


class Shrunk(NamedTuple):
    belief: Gaussian
    group_precisions: Floats


def fit_by_evidence(
    regression: Regression,
    groups: NDArray[np.intp],
    start: Floats,
    group_precisions: Floats,
    rounds: int,
    *,
    heavy_tails: bool = False,
) -> Shrunk:
    """Fit weights under the zero-mean prior that best explains the labels, with a precision for each group.

    Each round takes one Newton step and one step of MacKay's (1992) fixed point: a group's precision is the
    number of its weights that the data determine, over the sum of their squares. With `heavy_tails` the
    prior is Student's t, under which one strong effect can stand among thousands that are nil.
    """
    zeros, relative, mean = np.zeros(len(groups)), np.ones(len(groups)), start
    precisions = np.concatenate([[FREE_PRECISION], group_precisions[1:]])
    ordinary = _ORDINARY_HEAVY_PRECISION if heavy_tails else _ORDINARY_PRECISION
    for _ in range(rounds):
        prior = Gaussian(zeros, precisions[groups] * relative)
        mean, precision = regression.posterior(prior, mean, tolerance=np.inf)
        determined = 1 - prior.precision / precision
        counts, squares = (np.bincount(groups, x, len(precisions)) for x in (determined, relative * mean**2))
        # One imagined weight of ordinary size keeps a small group from running to either extreme.
        precisions[1:] = ((counts + 1) / (squares + 1 / ordinary))[1:]
        if heavy_tails:
            relative = (_DEGREES_OF_FREEDOM + determined) / (
                _DEGREES_OF_FREEDOM + precisions[groups] * mean**2
            )
    return Shrunk(regression.posterior(Gaussian(zeros, precisions[groups] * relative), mean, 1.0), precisions)
