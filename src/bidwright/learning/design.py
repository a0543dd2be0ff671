"""The products with a design matrix X that Newton's method needs."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Floats, Ids
from bidwright.compiled import inlined, kernel
from bidwright.parallel import MAX_THREADS, Cluster, shared, thread_count

IDS_FOR_A_THREAD, IDS_FOR_A_WORKER = 500_000, 2_000_000
"""A product with fewer takes less time than handing it over does."""


class Design(Protocol):
    """A row for each example, and a column for each weight. C is diagonal, with the rows' `curvature`."""

    def times(self, weights: Floats) -> Floats: ...

    def sums(self, by_row: Floats) -> Floats:
        """Xᵀ by_row."""

    def diagonal(self, curvature: Floats) -> Floats:
        """That of Xᵀ C X."""

    def hessian(self, curvature: Floats) -> Callable[[Floats], Floats]:
        """Multiplies by Xᵀ C X."""


class Dense(NamedTuple):
    """For a few columns. BLAS would start threads for these, which spin when the cores are busy."""

    matrix: Floats

    def times(self, weights: Floats) -> Floats:
        return np.asarray(np.einsum("ij,j->i", self.matrix, weights))

    def sums(self, by_row: Floats) -> Floats:
        return np.asarray(np.einsum("ij,i->j", self.matrix, by_row))

    def diagonal(self, curvature: Floats) -> Floats:
        return Dense(self.matrix**2).sums(curvature)

    def hessian(self, curvature: Floats) -> Callable[[Floats], Floats]:
        return Dense(np.einsum("ij,ik->jk", self.matrix * curvature[:, None], self.matrix)).times


def one_hot(ids: Ids, size: int, cluster: Cluster | None = None) -> Design:
    """`size` columns, with a 1 for each id of a row but the padding, 0. No id may come twice in a row."""
    count = int(np.count_nonzero(ids))
    if cluster is not None and (workers := min(cluster.cores, count // IDS_FOR_A_WORKER)) > 1:
        return _Split(ids, size, cluster, workers)
    # Blocks go by size alone, so that the rounding is the same with any number of cores.
    if (blocks := min(MAX_THREADS, count // IDS_FOR_A_THREAD // 2 * 2)) > 1:
        return _Split(ids, size, ThreadPoolExecutor(thread_count()), blocks)
    return _OneHot.of(ids, size)


class _OneHot(NamedTuple):
    """A general sparse matrix would store its ones, and read each row twice for the Hessian."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    """Unsigned, which spares each read a check for a negative index."""
    size: int

    @classmethod
    def of(cls, ids: Ids, size: int) -> _OneHot:
        return cls(*_without_padding(ids), size)

    def times(self, weights: Floats) -> Floats:
        return _times(self.starts, self.columns, weights)

    def sums(self, by_row: Floats) -> Floats:
        return _sums(*self, by_row)

    def diagonal(self, curvature: Floats) -> Floats:
        return self.sums(curvature)

    def hessian(self, curvature: Floats) -> Callable[[Floats], Floats]:
        return partial(_curved, block=self, curvature=curvature)


class _Split:
    """Each product is a task for each block of rows. The blocks are sent once, and then only vectors are."""

    def __init__(self, ids: Ids, size: int, executor: Executor, count: int) -> None:
        self._executor, self._count = executor, count
        self._blocks = [shared(executor, _OneHot.of(rows, size)) for rows in np.array_split(ids, count)]

    def times(self, weights: Floats) -> Floats:
        return np.concatenate(list(self._executor.map(partial(_OneHot.times, weights=weights), self._blocks)))

    def sums(self, by_row: Floats) -> Floats:
        return self._summed(_OneHot.sums, np.array_split(by_row, self._count))

    def diagonal(self, curvature: Floats) -> Floats:
        return self.sums(curvature)

    def hessian(self, curvature: Floats) -> Callable[[Floats], Floats]:
        parts = [shared(self._executor, part) for part in np.array_split(curvature, self._count)]
        return lambda vector: self._summed(partial(_curved, vector), parts)

    def _summed(self, task: Callable[..., Floats], parts: list[Any]) -> Floats:
        """In the order of the blocks, so that the rounding does not depend on which finishes first."""
        sums: Iterator[Floats] = self._executor.map(task, self._blocks, parts)
        return sum(sums, start=next(sums))


def _curved(vector: Floats, block: _OneHot, curvature: Floats) -> Floats:
    return _times_hessian(block.starts, block.columns, curvature, vector)


@kernel
def _without_padding(ids: Ids) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
    starts, columns = np.zeros(len(ids) + 1, np.uint64), np.empty(np.count_nonzero(ids) + 1, np.uint32)
    count = 0
    for row in range(len(ids)):
        for slot in range(ids.shape[1]):
            columns[count] = ids[row, slot]
            count += ids[row, slot] != 0
        starts[row + 1] = count
    return starts, columns


@kernel
def _times(starts: NDArray[np.uint64], columns: NDArray[np.uint32], weights: Floats) -> Floats:
    by_row = np.empty(len(starts) - 1)
    for row in range(len(by_row)):
        by_row[row] = _gathered(columns, starts[row], starts[row + 1], weights)
    return by_row


@kernel
def _sums(starts: NDArray[np.uint64], columns: NDArray[np.uint32], size: int, by_row: Floats) -> Floats:
    sums = np.zeros(size)
    for row, amount in enumerate(by_row):
        for at in range(starts[row], starts[row + 1]):
            sums[columns[at]] += amount
    return sums


@kernel
def _times_hessian(
    starts: NDArray[np.uint64], columns: NDArray[np.uint32], curvature: Floats, vector: Floats
) -> Floats:
    sums = np.zeros(len(vector))
    for row in range(len(curvature)):
        amount = curvature[row] * _gathered(columns, starts[row], starts[row + 1], vector)
        for at in range(starts[row], starts[row + 1]):
            sums[columns[at]] += amount
    return sums


@inlined
def _gathered(columns: NDArray[np.uint32], start: np.uint64, stop: np.uint64, weights: Floats) -> float:
    """In two sums, so that an addition need not wait for the one before."""
    even, odd, at, one = 0.0, 0.0, start, np.uint64(1)
    while at + one < stop:
        even += weights[columns[at]]
        odd += weights[columns[at + one]]
        at += one + one
    if at < stop:
        even += weights[columns[at]]
    return even + odd
