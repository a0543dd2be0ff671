"""Pairs of ids, each of a row's with the one in a chosen slot, packed into one number."""

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Ids, Integers
from bidwright.compiled import inlined, kernel
from bidwright.features.encoder import CONSTANT

ID_BITS = 32


@kernel
def pairs_of(ids: Ids, slot: int) -> Integers:
    """0 stands for a pair that has no weight of its own."""
    pairs = np.empty(ids.shape, np.int64)
    for row in range(len(ids)):
        for column in range(ids.shape[1]):
            pairs[row, column] = _pair(ids[row, slot], ids[row, column])
    return pairs


@kernel
def index_of(keys: Integers) -> NDArray[np.int32]:
    """A hash table of the places of the pairs among `keys`. So much of it is empty that few finds collide."""
    first = np.searchsorted(keys, 1 << ID_BITS)
    index = np.zeros(8 << int(np.log2(len(keys) - first + 1)), np.int32)
    for place in range(first, len(keys)):
        index[_cell(index, keys, keys[place])] = place
    return index


@kernel
def with_pairs(ids: Ids, slot: int, keys: Integers, index: NDArray[np.int32]) -> Ids:
    """Each row's ids, and then the places of its pairs among `keys`: 0 for one that is not there."""
    rows, width = ids.shape
    columns = np.empty((rows, 2 * width), np.int32)
    for row in range(rows):
        for column in range(width):
            columns[row, column] = ids[row, column]
            columns[row, width + column] = index[_cell(index, keys, _pair(ids[row, slot], ids[row, column]))]
    return columns


@inlined
def _pair(partner: int, id_: int) -> int:
    return partner << ID_BITS | id_ if min(id_, partner) > CONSTANT and id_ != partner else 0


@inlined
def _cell(index: NDArray[np.int32], keys: Integers, pair: int) -> np.uint64:
    """The one that holds the pair's place, or the empty one that would."""
    last = np.uint64(len(index) - 1)
    cell = (np.uint64(pair) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(ID_BITS)) & last
    while index[cell] and keys[np.uint32(index[cell])] != pair:
        cell = (cell + np.uint64(1)) & last
    return cell
