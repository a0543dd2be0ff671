"""The products with a design matrix that Newton's method needs, in one process or summed over a cluster."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from bidwright.arrays import Floats
from bidwright.parallel import Cluster

MIN_BLOCK_ENTRIES = 2_000_000
"""A product with fewer takes less time than sending its task does."""


class Design:
    """X, with a row for each example and a column for each weight."""

    def __init__(self, matrix: csr_array) -> None:
        self._matrix = matrix

    def times(self, weights: Floats) -> Floats:
        by_row: Floats = self._matrix @ weights
        return by_row

    def sums(self, by_row: Floats) -> Floats:
        """Xᵀ by_row."""
        sums: Floats = self._transposed @ by_row
        return sums

    def diagonal(self, curvature: Floats) -> Floats:
        """That of Xᵀ C X, where C is diagonal with the rows' `curvature`."""
        diagonal: Floats = self._squares @ curvature
        return diagonal

    def hessian(self, curvature: Floats) -> Callable[[Floats], Floats]:
        """Multiplies by Xᵀ C X."""
        return partial(_curved, design=self, curvature=curvature)

    @cached_property
    def _transposed(self) -> csc_array:
        return self._matrix.T

    @cached_property
    def _squares(self) -> csc_array:
        matrix = self._matrix
        return csc_array((matrix.data**2, matrix.indices, matrix.indptr), self._transposed.shape)


class SplitDesign(Design):
    """Each product is a task for each block of rows. The blocks are sent once, and then only vectors are."""

    def __init__(self, matrix: csr_array, cluster: Cluster, count: int) -> None:
        self._cluster, self._edges = cluster, np.linspace(0, matrix.shape[0], count + 1).astype(int)
        self._blocks = [cluster.share(Design(matrix[start:stop])) for start, stop in pairwise(self._edges)]

    def times(self, weights: Floats) -> Floats:
        return np.concatenate(list(self._cluster.map(partial(Design.times, weights=weights), self._blocks)))

    def sums(self, by_row: Floats) -> Floats:
        return self._summed(Design.sums, self._cut(by_row))

    def diagonal(self, curvature: Floats) -> Floats:
        return self._summed(Design.diagonal, self._cut(curvature))

    def hessian(self, curvature: Floats) -> Callable[[Floats], Floats]:
        curvatures = list(map(self._cluster.share, self._cut(curvature)))
        return lambda vector: self._summed(partial(_curved, vector), curvatures)

    def _cut(self, by_row: Floats) -> list[Floats]:
        return np.split(by_row, self._edges[1:-1])

    def _summed(self, task: Callable[..., Floats], parts: list[Any]) -> Floats:
        """In the order of the blocks, so that the rounding does not depend on which finishes first."""
        sums: Iterator[Floats] = self._cluster.map(task, self._blocks, parts)
        return sum(sums, start=next(sums))


def design_of(matrix: csr_array, cluster: Cluster | None) -> Design:
    if cluster is None or (count := min(cluster.cores, matrix.nnz // MIN_BLOCK_ENTRIES)) < 2:
        return Design(matrix)
    return SplitDesign(matrix, cluster, count)


def _curved(vector: Floats, design: Design, curvature: Floats) -> Floats:
    return design.sums(curvature * design.times(vector))
