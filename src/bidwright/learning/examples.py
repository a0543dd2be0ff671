"""Labelled rows, as every learner receives them."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.features.inputs import Inputs
from bidwright.learning.linear import log_loss


class Examples(NamedTuple):
    inputs: Inputs
    labels: Floats
    weights: Floats
    offsets: Floats
    """Added to a model's output to give the logit of the label, among these examples."""

    def take(self, rows: NDArray[Any] | slice) -> Examples:
        return Examples(self.inputs.take(rows), self.labels[rows], self.weights[rows], self.offsets[rows])

    def loss(self, scores: Floats) -> float:
        """The summed log loss of a model's outputs, in nats."""
        return float((self.weights * log_loss(scores + self.offsets, self.labels)).sum())

    def shifted(self, scores: Floats) -> Examples:
        """These examples, for a model whose output will be added to `scores`."""
        return self._replace(offsets=self.offsets + scores)
