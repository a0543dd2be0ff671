"""The Bayesian layer: how sure a click model is, and what results since its training say."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from bidwright.arrays import Floats, Ids
from bidwright.learning.design import one_hot
from bidwright.learning.linear import Gaussian, Regression, sum_over

_MAX_VARIANCE = 1.0


class Scored(NamedTuple):
    """Auctions as a click model sees them."""

    ids: Ids
    logits: Floats

    def take(self, rows: ArrayLike | slice) -> Scored:
        index = rows if isinstance(rows, slice) else np.asarray(rows)
        return Scored(self.ids[index], self.logits[index])

    def pctr_given(self, corrections: Floats) -> Floats:
        """With a correction to the logit for each id."""
        return expit(self.logits + sum_over(corrections, self.ids))


class ClickPosterior:
    """A normal belief about a correction to the logit for each id, on top of any click model.

    It starts at zero, with the variances of a logistic regression's Laplace approximation. Results move it
    as in Chapelle and Li (2011), and time widens it again, so that it follows drift.
    """

    def __init__(self, variances: Floats, drift_a_day: Floats) -> None:
        self._means, self._variances = np.zeros(len(variances)), variances.copy()
        self._drift_a_day = drift_a_day

    def mean(self, auctions: Scored) -> Floats:
        """Each pCTR. Before any update, these are the model's own."""
        return auctions.pctr_given(self._means)

    def variance(self, auctions: Scored) -> Floats:
        """The variance of each pCTR, taking the odds to be log-normal."""
        mean = self.mean(auctions)
        most = mean * (1 - mean)
        variances: Floats = np.minimum(most**2 * np.expm1(self._logit_variances(auctions)), most)
        return variances

    def thompson(self, auctions: Scored, rng: np.random.Generator) -> Floats:
        """pCTRs under one draw from the belief. On average their odds are those of `mean`."""
        return auctions.pctr_given(self.draw(rng))

    def draw(self, rng: np.random.Generator) -> Floats:
        """A correction to the logit for each id."""
        return self._means + rng.normal(-self._variances / 2, np.sqrt(self._variances))

    def upper_bound(self, auctions: Scored, deviations: float = 1.0) -> Floats:
        """Optimistic pCTRs, for UCB exploration."""
        return expit(self._logits(auctions) + deviations * np.sqrt(self._logit_variances(auctions)))

    def update(self, bought: Scored, clicked: ArrayLike, elapsed_s: float = 0.0) -> None:
        """Learn from the impressions bought in the last `elapsed_s` seconds, and whether each was clicked."""
        grown = self._variances + self._drift_a_day * elapsed_s / 86_400
        self._variances = np.minimum(grown, np.maximum(self._variances, _MAX_VARIANCE))
        if not len(bought.logits):
            return
        # With the padding first, as `one_hot` expects, whether or not any row has it.
        ids = np.union1d(bought.ids, [0])
        design = one_hot(np.searchsorted(ids, bought.ids).astype(np.int32), len(ids))
        labels, known = np.asarray(clicked, dtype=np.float64), ids[1:]
        prior = Gaussian(self._means[ids], np.append(1, 1 / self._variances[known]))
        belief = Regression(design, labels, np.ones(len(labels)), bought.logits).posterior(
            prior, tolerance=1e-3
        )
        self._means[known], self._variances[known] = belief.mean[1:], 1 / belief.precision[1:]

    def _logits(self, auctions: Scored) -> Floats:
        return auctions.logits + sum_over(self._means, auctions.ids)

    def _logit_variances(self, auctions: Scored) -> Floats:
        return sum_over(self._variances, auctions.ids)
