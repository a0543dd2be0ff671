"""A log as a description of where its rows are."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Integers
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards.segment import Layer, Segment
from bidwright.logs.shards.workspace import Workspace
from bidwright.paged import long_array

ROW = " row"
"""The column that `numbered` adds. No feature's name starts with a space."""


@dataclass(frozen=True)
class ShardedLog:
    """Choosing rows or columns reads nothing. It can be used until its workspace closes."""

    outline: AuctionLog
    """The log with none of its rows."""
    segments: tuple[Segment, ...]
    workspace: Workspace

    @classmethod
    def joined(cls, logs: Sequence[ShardedLog]) -> ShardedLog:
        """One under another, with the outline of the first."""
        return replace(logs[0], segments=tuple(segment for log in logs for segment in log.segments))

    def __len__(self) -> int:
        return int(self._edges[-1])

    @property
    def name(self) -> str:
        return self.outline.name

    @property
    def columns(self) -> list[str]:
        return self.outline.frame.columns

    def has(self, column: str) -> bool:
        return self.outline.has(column)

    def require(self, role: str, purpose: str) -> None:
        self.outline.require(role, purpose)

    def described(self, **details: Any) -> Self:
        """With another `name`, or other fields of an `AuctionLog`."""
        return replace(self, outline=replace(self.outline, **details))

    def select(self, *columns: str) -> Self:
        """Those of these columns that the log has."""
        kept = [column for column in self.columns if column in columns]
        features = tuple(feature for feature in self.outline.features if feature in kept)
        outline = replace(
            self.outline, frame=pl.DataFrame([self.outline.frame[each] for each in kept]), features=features
        )
        return replace(self, outline=outline, segments=tuple(each.select(kept) for each in self.segments))

    def drop(self, *columns: str) -> Self:
        return self.select(*set(self.columns).difference(columns))

    def rows(self, start: int, stop: int | None = None) -> Self:
        stop, edges = len(self) if stop is None else min(stop, len(self)), self._edges
        first, last = np.searchsorted(edges, start, "right") - 1, np.searchsorted(edges, stop)
        segments = (
            self.segments[at].slice(int(max(start - edges[at], 0)), int(min(stop, edges[at + 1]) - edges[at]))
            for at in range(first, last if start < stop else first)
        )
        return replace(self, segments=tuple(segments))

    def numbered(self) -> Self:
        """With each row's position in the column `ROW`."""
        numbers = (
            Segment(
                stop - start, (Layer(pl.LazyFrame().select(pl.int_range(start, stop).alias(ROW)), (ROW,)),)
            )
            for start, stop in pairwise(self._edges.tolist())
        )
        outline = AuctionLog(pl.DataFrame(schema={ROW: pl.Int64}))
        return self.beside(ShardedLog(outline, tuple(numbers), self.workspace))

    def beside(self, other: ShardedLog) -> Self:
        """With the columns of another log of the same length, in place of any of the same name."""
        own = self.drop(*other.columns)
        segments = (
            own.rows(start, stop).segments[0].beside(other.rows(start, stop).segments[0])
            for start, stop in pairwise(np.union1d(self._edges, other._edges).tolist())
        )
        frame = pl.DataFrame(schema={**self.outline.frame.schema, **other.outline.frame.schema})
        return replace(self, outline=replace(self.outline, frame=frame), segments=tuple(segments))

    def holding(self, frame: pl.DataFrame) -> Self:
        """A log of this name, kept in this workspace, with the frame's rows and columns."""
        features = tuple(feature for feature in self.outline.features if feature in frame.columns)
        outline = replace(self.outline, frame=frame.clear(), features=features)
        return replace(self, outline=outline, segments=(self.workspace.keep(frame),))

    @cached_property
    def shard_rows(self) -> int:
        """Arrays here hold numbers of half the usual size."""
        widths = (each.size // 2 if isinstance(each, pl.Array) else 1 for each in self.outline.frame.dtypes)
        return self.workspace.shard_rows(sum(widths))

    @cached_property
    def shard_edges(self) -> Integers:
        """Where each shard starts, and the last ends: at the end of a segment, unless one is too long."""
        edges = [0]
        while edges[-1] < len(self) or len(edges) == 1:
            most = edges[-1] + self.shard_rows
            whole = int(self._edges[np.searchsorted(self._edges, most, "right") - 1])
            edges.append(whole if whole > edges[-1] else min(most, len(self)))
        return np.array(edges)

    def shards(self) -> list[Self]:
        """Runs of rows that each fit in memory. There is one even if there are no rows."""
        return [self.rows(start, stop) for start, stop in pairwise(self.shard_edges.tolist())]

    def load(self) -> AuctionLog:
        """All of it, in memory."""
        schema = self.outline.frame.schema
        if not schema:
            return replace(self.outline, frame=pl.DataFrame(height=len(self)))
        frames = [segment.load(schema) for segment in self.segments if segment.rows]
        return replace(self.outline, frame=pl.concat(frames)) if frames else self.outline

    def arrays(self, task: Callable[[AuctionLog], Mapping[str, NDArray[Any]]]) -> Mapping[str, NDArray[Any]]:
        """The arrays that a task makes of each shard, end to end. It runs in this process, as they stay."""
        if len(shards := self.shards()) == 1:
            return task(self.load())
        whole: dict[str, NDArray[Any]] = {}
        for shard, start in zip(shards, self.shard_edges, strict=False):
            for name, part in task(shard.load()).items():
                if name not in whole:
                    whole[name] = long_array((len(self), *part.shape[1:]), part.dtype)
                whole[name][start : start + len(shard)] = part
        return whole

    def array(self, column: pl.Expr) -> NDArray[Any]:
        """The same for an expression that needs only its own row."""
        own = self._for({ROW: column})
        return own.arrays(lambda shard: {ROW: shard.frame.select(column).to_series().to_numpy()})[ROW]

    def map[T](
        self, task: Callable[..., T], *others: Iterable[Any], doing: str = "Scanning", threads: int = 1
    ) -> Iterator[T]:
        """`task(shard, *other arguments)` for each shard as an `AuctionLog`, in order."""
        return self.workspace.map(
            partial(_on_loaded, task), self.shards(), *others, doing=doing, threads=threads
        )

    def derive(
        self,
        task: Callable[..., pl.DataFrame],
        *others: Iterable[Any],
        shards: Sequence[ShardedLog] | None = None,
        doing: str = "Scanning",
        threads: int = 1,
    ) -> ShardedLog:
        """The frames that a task makes of each shard, or of `shards` that were cut in another way."""
        parts = self.workspace.map(
            partial(_derived, task), shards or self.shards(), *others, doing=doing, threads=threads
        )
        return self.joined(list(parts))

    def filter(self, condition: pl.Expr) -> ShardedLog:
        return self.derive(partial(_filtered, condition))

    def with_columns(self, **columns: pl.Expr) -> Self:
        """Each expression must need only its own row."""
        return self.beside(self._for(columns).derive(partial(_selected, columns)))

    def summary(self, **figures: pl.Expr) -> pl.DataFrame:
        """A row for each shard, with these figures of it."""
        return pl.concat(map(detached, self._for(figures).map(partial(_selected, figures))))

    def count(self, condition: pl.Expr) -> int:
        """How many rows meet the condition; none if the log lacks a column in it."""
        if not all(map(self.has, condition.meta.root_names())):
            return 0
        return sum(self.summary(count=condition.sum())["count"])

    def take(self, rows: Integers) -> AuctionLog:
        """These rows, in this order, in memory."""
        if not (self.columns and len(rows)):
            return replace(self.outline, frame=self.outline.frame.clear(len(rows)))
        order = np.argsort(rows, kind="stable")
        shards, own = self.sharing(rows[order], self.shard_edges)
        frame = pl.concat(self.workspace.map(_taken, shards, own, doing="Sampling"))
        return replace(self.outline, frame=frame).take(np.argsort(order, kind="stable"))

    def sharing(self, numbers: Integers, edges: Integers) -> tuple[list[Self], list[Integers]]:
        """The shards between whose `edges` some of these rising numbers fall, and those, from each edge."""
        shards, own = self.shards(), np.split(numbers, np.searchsorted(numbers, edges[1:-1]))
        used = [at for at, some in enumerate(own) if len(some)]
        return [shards[at] for at in used], [own[at] - edges[at] for at in used]

    def discard_copies(self, copies: Iterable[ShardedLog]) -> None:
        """Free the temporary files of these logs, but for those that this one uses too."""
        for file in {file for copy in copies for file in copy._files} - self._files:
            file.unlink(missing_ok=True)

    def _for(self, expressions: Mapping[str, pl.Expr]) -> Self:
        return self.select(*(name for each in expressions.values() for name in each.meta.root_names()))

    @property
    def _files(self) -> set[Path]:
        return {layer.file for segment in self.segments for layer in segment.layers if layer.file}

    @cached_property
    def _edges(self) -> Integers:
        rows = np.array([segment.rows for segment in self.segments], np.int64)
        return np.cumulative_sum(rows, include_initial=True)


type AnyLog = AuctionLog | ShardedLog


def sharded(log: AnyLog, workspace: Workspace | None = None) -> ShardedLog:
    """A log that is in memory is not copied."""
    if isinstance(log, ShardedLog):
        return log
    return ShardedLog(
        replace(log, frame=log.frame.clear()), (Segment.of(log.frame),), workspace or Workspace()
    )


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy, since a few rows taken from a frame keep all of its text alive."""
    return pl.DataFrame.deserialize(frame.serialize())


def _on_loaded[T](task: Callable[..., T], shard: ShardedLog, *others: Any) -> T:
    return task(shard.load(), *others)


def _derived(task: Callable[..., pl.DataFrame], shard: ShardedLog, *others: Any) -> ShardedLog:
    return shard.holding(task(shard.load(), *others))


def _filtered(condition: pl.Expr, shard: AuctionLog) -> pl.DataFrame:
    return shard.frame.filter(condition)


def _selected(figures: Mapping[str, pl.Expr], shard: AuctionLog) -> pl.DataFrame:
    return shard.frame.select(**figures)


def _taken(shard: ShardedLog, rows: Integers) -> pl.DataFrame:
    first = int(rows[0])
    frame = shard.rows(first, int(rows[-1]) + 1).load().take(rows - first).frame
    return frame if all(segment.in_memory for segment in shard.segments) else detached(frame)
