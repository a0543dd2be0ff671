"""Logistic regression, with a penalty for each field that is learned from the data."""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.clicks.crosses import ID_BITS, index_of, pairs_of, with_pairs
from bidwright.features.encoder import CONSTANT, Encoder
from bidwright.features.inputs import Inputs
from bidwright.learning.design import one_hot
from bidwright.learning.evidence import FIRST_PRECISION, fit_by_evidence
from bidwright.learning.examples import Examples
from bidwright.learning.linear import Gaussian, Regression, sum_over
from bidwright.parallel import Cluster

_ROUNDS, _ROUNDS_FROM_A_GUESS = 5, 2
_MIN_CROSS_COUNT = 5
_ROWS_A_BLOCK = 2048
"""Scored at once, so that the work stays in the processor's cache."""
_REMEMBERED_SHARE = 0.5
"""How much of its certainty a model keeps when it is updated, since the market has moved on."""


class Logistic(msgspec.Struct, frozen=True, tag="logistic", dict=True):
    """A weight for each id and, if `crossed_slot` is set, for each id's meeting with the id in that slot."""

    crossed_slot: int | None
    keys: NDArray[np.int64]
    """Sorted: every id, and then each frequent pair of ids packed into one number."""
    belief: Gaussian
    group_precisions: Floats

    @classmethod
    def untrained(cls, encoder: Encoder, crossed_slot: int | None = None) -> Self:
        precisions = np.full(2 * (len(encoder.fields) + 1), FIRST_PRECISION)
        return cls(crossed_slot, np.zeros(0, np.int64), Gaussian(np.zeros(0), np.zeros(0)), precisions)

    def scores(self, inputs: Inputs) -> Floats:
        if self.crossed_slot is None:
            return sum_over(self.belief.mean, inputs.ids)
        scores = np.empty(len(inputs.ids))
        for start in range(0, len(scores), _ROWS_A_BLOCK):
            rows = slice(start, start + _ROWS_A_BLOCK)
            columns = with_pairs(inputs.ids[rows], self.crossed_slot, self.keys, self._index)
            scores[rows] = sum_over(self.belief.mean, columns)
        return scores

    def fit(
        self, encoder: Encoder, examples: Examples, guess: Self | None = None, cluster: Cluster | None = None
    ) -> Self:
        """Fit to `examples`, with what this model already knows as the prior. A good `guess` saves time."""
        guess, rounds = (guess, _ROUNDS_FROM_A_GUESS) if guess else (self, _ROUNDS)
        ids, crossed = examples.inputs.ids, self.crossed_slot is not None
        keys = np.arange(encoder.size)
        if self.crossed_slot is not None:
            pairs, counts = np.unique(pairs_of(ids, self.crossed_slot), return_counts=True)
            keys = np.unique(np.concatenate([keys, self.keys, guess.keys, pairs[counts >= _MIN_CROSS_COUNT]]))
            ids = with_pairs(ids, self.crossed_slot, keys, index_of(keys))
        groups = encoder.field_of_id[keys % 2**ID_BITS] + (keys >= 2**ID_BITS) * (len(encoder.fields) + 1)
        design = one_hot(ids, len(keys), cluster)
        regression = Regression(design, examples.labels, examples.weights, examples.offsets)
        start = np.zeros(len(keys))
        start[np.searchsorted(keys, guess.keys)] = guess.belief.mean
        if len(self.keys):
            belief, precisions = (
                regression.posterior(self._as_prior(keys, groups), start),
                self.group_precisions,
            )
        else:
            belief, precisions = fit_by_evidence(
                regression, groups, start, guess.group_precisions, rounds * (1 + crossed), heavy_tails=crossed
            )
        return type(self)(self.crossed_slot, keys, belief, precisions)

    def _as_prior(self, keys: NDArray[np.int64], groups: NDArray[np.intp]) -> Gaussian:
        prior, known = (
            Gaussian(np.zeros(len(keys)), self.group_precisions[groups]),
            keys.searchsorted(self.keys),
        )
        prior.mean[known] = self.belief.mean
        prior.precision[known] += _REMEMBERED_SHARE * (self.belief.precision - prior.precision[known])
        prior.precision[CONSTANT] = FIRST_PRECISION
        return prior

    @cached_property
    def _index(self) -> NDArray[np.int32]:
        return index_of(self.keys)
