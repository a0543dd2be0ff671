"""What a market of many advertisers offers to whoever trains or tests a planner in it."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Floats, Integers

COHORT_SIZE = 25
"""Advertisers to a compiled call: enough to hide the interpreter, and few enough to stay in the cache."""


class Draw(NamedTuple):
    """One round's auctions, one advertiser's after another's."""

    price_nanos: Integers
    value: Floats
    mean_value: NDArray[np.floating]
    """Of all auctions at that stage and price: what a bidder that ignores value can expect."""
    counts: Integers
    """The auctions of each advertiser and stage."""

    @property
    def edges(self) -> Integers:
        """The first auction of each advertiser's each stage, and the one after the very last."""
        return np.cumulative_sum(self.counts.ravel(), include_initial=True)


class Cohort(Protocol):
    """Some advertisers, each with auctions of its own."""

    @property
    def budgets(self) -> Floats: ...

    def traffic(self, round_number: int) -> Floats:
        """The auctions to expect for each advertiser and stage."""

    def draw(self, round_number: int, rng: np.random.Generator) -> Draw: ...


class Population(Protocol):
    @property
    def stages(self) -> int: ...

    def cohort(self, size: int, rng: np.random.Generator) -> Cohort: ...


def split_into_cohorts(advertisers: int, rng: np.random.Generator) -> list[tuple[int, np.random.Generator]]:
    """Each cohort's size, and random numbers of its own, so that threads cannot change a result."""
    sizes = np.diff([*range(0, advertisers, COHORT_SIZE), advertisers]).tolist()
    return list(zip(sizes, rng.spawn(len(sizes)), strict=True))


def in_threads[T, U](work: Callable[[T], U], items: Iterable[T]) -> list[U]:
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, items))
