"""Bayesian logistic regression on rows of ids, solved by Newton's method."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bidwright.arrays import Floats, Ids
from bidwright.compiled import kernel
from bidwright.learning.design import Design

_MAX_NEWTON_STEPS = 30
_MAX_CG_STEPS, _CG_TOLERANCE = 50, 0.1


class Gaussian(NamedTuple):
    """Independent normal beliefs, one for each weight."""

    mean: Floats
    precision: Floats


@kernel
def sum_over(weights: Floats, ids: Ids) -> Floats:
    """For each row of `ids`, the sum of their weights."""
    sums = np.empty(len(ids))
    for row in range(len(ids)):
        total = 0.0
        for slot in range(ids.shape[1]):
            id_ = np.uint32(ids[row, slot])
            if id_ >= len(weights):
                raise IndexError("These ids are another model's.")
            total += weights[id_]
        sums[row] = total
    return sums


def log_loss(logits: Floats, labels: Floats) -> Floats:
    losses: Floats = np.logaddexp(0, logits) - labels * logits
    return losses


@dataclass(frozen=True)
class Regression:
    """labels ~ Bernoulli(sigmoid(design @ w + offsets)), with each row counted `weights` times."""

    design: Design
    labels: Floats
    weights: Floats
    offsets: Floats

    def posterior(self, prior: Gaussian, start: Floats | None = None, tolerance: float = 0.1) -> Gaussian:
        """The mode, with the Hessian's diagonal as precision. Stops at a gain under `tolerance` nats."""
        mean = prior.mean if start is None else start
        logits = self.design.times(mean) + self.offsets
        cost = self._cost(logits, mean, prior)
        for _ in range(_MAX_NEWTON_STEPS):
            residuals = self.weights * (expit(logits) - self.labels)
            gradient = self.design.sums(residuals) + prior.precision * (mean - prior.mean)
            step = self._solve(self._curvature(logits), prior.precision, -gradient)
            change, length = self.design.times(step), 1.0
            while (new_cost := self._cost(logits + length * change, mean + length * step, prior)) > cost:
                length /= 2
            mean, logits = mean + length * step, logits + length * change
            cost, gain = new_cost, cost - new_cost
            if gain < tolerance:
                break
        return Gaussian(mean, prior.precision + self.design.diagonal(self._curvature(logits)))

    def _curvature(self, logits: Floats) -> Floats:
        probabilities = expit(logits)
        curvature: Floats = self.weights * probabilities * (1 - probabilities)
        return curvature

    def _solve(self, curvature: Floats, precision: Floats, target: Floats) -> Floats:
        """Roughly H⁻¹ target for the Hessian H, by conjugate gradients on H scaled to a unit diagonal.

        SciPy's would call BLAS, whose threads then spin on the cores that the next product needs.
        """
        scale = 1 / np.sqrt(self.design.diagonal(curvature) + precision)
        curved = self.design.hessian(curvature)
        solution, residual = np.zeros(len(scale)), scale * target
        direction, squared = residual, np.sum(residual**2)
        enough = _CG_TOLERANCE**2 * squared
        for _ in range(_MAX_CG_STEPS):
            if squared <= enough:
                break
            step = scale * direction
            change = scale * (curved(step) + precision * step)
            length = squared / np.sum(direction * change)
            solution, residual = solution + length * step, residual - length * change
            before, squared = squared, np.sum(residual**2)
            direction = residual + squared / before * direction
        return solution

    def _cost(self, logits: Floats, mean: Floats, prior: Gaussian) -> float:
        penalty = np.sum(prior.precision * (mean - prior.mean) ** 2) / 2
        return float(np.sum(self.weights * log_loss(logits, self.labels)) + penalty)
