"""Data-parallel training: copies of a model each learn from their own rows, and are merged at intervals."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat

import numpy as np

from bidwright.arrays import Integers
from bidwright.parallel import Cluster

MAX_REPLICAS = 4
"""Each further one makes a pass learn less, so that more passes are needed."""
ROWS_A_ROUND = 32_768
"""The most that a replica sees between merges."""


def passes_over[Lesson, State](
    lesson: Lesson,
    rows: int,
    train: Callable[[State, Lesson, Integers], State],
    merge: Callable[[State, Sequence[State]], State],
    cluster: Cluster | None,
) -> Callable[[State, Integers], State]:
    """A function that trains on the lesson's rows in a given order. `merge` is told the state before too."""
    if cluster is None or (replicas := min(cluster.cores, MAX_REPLICAS, rows // ROWS_A_ROUND)) < 2:
        return lambda state, order: train(state, lesson, order)
    sent = cluster.share(lesson)

    def one_pass(state: State, order: Integers) -> State:
        for part in np.array_split(order, -(-rows // (replicas * ROWS_A_ROUND))):
            trained = cluster.map(partial(train, state), repeat(sent), np.array_split(part, replicas))
            state = merge(state, list(trained))
        return state

    return one_pass
