"""Logistic regression, with a penalty for each field that is learned from the data."""

from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats
from bidwright.compiled import kernel
from bidwright.features.encoder import CONSTANT, Encoder
from bidwright.features.inputs import Inputs
from bidwright.learning.evidence import FIRST_PRECISION, fit_by_evidence
from bidwright.learning.examples import Examples
from bidwright.learning.linear import Gaussian, Regression, one_hot, sum_over
from bidwright.parallel import Cluster

_ROUNDS, _ROUNDS_FROM_A_GUESS = 5, 2
_MIN_CROSS_COUNT = 5
_ID_BITS = 32
_ROWS_A_BLOCK = 2048
"""Scored at once, so that the work stays in the processor's cache."""
_REMEMBERED_SHARE = 0.5
"""How much of its certainty a model keeps when it is updated, since the market has moved on."""


class Logistic(msgspec.Struct, frozen=True, tag="logistic"):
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
        blocks = (
            inputs.ids[start : start + _ROWS_A_BLOCK]
            for start in range(0, len(inputs.ids) or 1, _ROWS_A_BLOCK)
        )
        return np.concatenate([sum_over(self.belief.mean, self._columns(ids, self.keys)) for ids in blocks])

    def fit(
        self, encoder: Encoder, examples: Examples, guess: Self | None = None, cluster: Cluster | None = None
    ) -> Self:
        """Fit to `examples`, with what this model already knows as the prior. A good `guess` saves time."""
        guess, rounds = (guess, _ROUNDS_FROM_A_GUESS) if guess else (self, _ROUNDS)
        ids, crossed = examples.inputs.ids, self.crossed_slot is not None
        keys = np.arange(encoder.size)
        if self.crossed_slot is not None:
            pairs, counts = np.unique(_pairs(ids, self.crossed_slot), return_counts=True)
            keys = np.unique(np.concatenate([keys, self.keys, guess.keys, pairs[counts >= _MIN_CROSS_COUNT]]))
        groups = encoder.field_of_id[keys % 2**_ID_BITS] + (keys >= 2**_ID_BITS) * (len(encoder.fields) + 1)
        design = one_hot(self._columns(ids, keys), len(keys))
        regression = Regression(design, examples.labels, examples.weights, examples.offsets, cluster)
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

    def _columns(self, ids: NDArray[np.int32], keys: NDArray[np.int64]) -> NDArray[np.int32]:
        """Where in `keys` each row's weights are. An unknown pair points at the padding's, 0."""
        if self.crossed_slot is None:
            return ids
        return _with_pairs(ids, self.crossed_slot, keys)


@kernel
def _pair(partner: int, id_: int) -> int:
    """0 for a pair that has no weight of its own."""
    return partner << _ID_BITS | id_ if min(id_, partner) > CONSTANT and id_ != partner else 0


@kernel
def _pairs(ids: NDArray[np.int32], slot: int) -> NDArray[np.int64]:
    pairs = np.empty(ids.shape, np.int64)
    for row in range(len(ids)):
        for column in range(ids.shape[1]):
            pairs[row, column] = _pair(ids[row, slot], ids[row, column])
    return pairs


@kernel
def _with_pairs(ids: NDArray[np.int32], slot: int, keys: NDArray[np.int64]) -> NDArray[np.int32]:
    rows, width = ids.shape
    columns = np.zeros((rows, 2 * width), np.int32)
    for row in range(rows):
        partner = ids[row, slot]
        first = np.searchsorted(keys, partner << _ID_BITS)
        stop = np.searchsorted(keys, (partner + 1) << _ID_BITS)
        for column in range(width):
            columns[row, column] = ids[row, column]
            pair = _pair(partner, ids[row, column])
            if pair > 0 and stop > first:
                place, span = first, stop - first
                while span > 1:  # A binary search with no branch to mispredict.
                    place += span // 2 * (keys[place + span // 2] <= pair)
                    span -= span // 2
                columns[row, width + column] = place * (keys[place] == pair)
    return columns
