"""All users' scores, and passes over them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from bidwright.arrays import Integers
from bidwright.assignment.blocks import Block
from bidwright.progress import track


@dataclass(frozen=True)
class Scores:
    name: str
    """What messages call them."""
    users: pl.Series
    blocks: Sequence[Block]
    """The users' scores, in the same order."""
    sparse: bool = False
    """Whether a missing score means that the user is not eligible. Otherwise it is a fault."""
    notes: tuple[str, ...] = ()

    @cached_property
    def starts(self) -> Integers:
        """The first user of each block, and then the number of users."""
        return np.cumsum([0, *(block.size for block in self.blocks)])

    def map[T](
        self, executor: Executor, description: str, function: Callable[..., T], *arguments: Iterable[Any]
    ) -> Iterator[T]:
        """One pass: `function` of each block and of its item in each of `arguments`, in order of block."""
        return track(executor.map(function, self.blocks, *arguments), description, len(self.blocks))

    def locate(self, users: Integers) -> tuple[list[Integers], list[Integers]]:
        """For each block, the places in `users` that fall in it, rising, and their rows there."""
        blocks = np.searchsorted(self.starts, users, side="right") - 1
        sizes = np.bincount(blocks, minlength=len(self.blocks))
        places = np.split(np.argsort(blocks, kind="stable"), np.cumsum(sizes)[:-1])
        return places, [users[own] - start for own, start in zip(places, self.starts, strict=False)]
