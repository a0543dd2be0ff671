"""Logs of any length, worked on one shard at a time. A small log is the case of one shard, in memory."""

from bidwright.logs.shards.matches import Matches
from bidwright.logs.shards.segment import Segment
from bidwright.logs.shards.sharded import ROW, AnyLog, ShardedLog, sharded
from bidwright.logs.shards.shuffle import distinct, grouped_by, in_time_order, median, ranked, sorted_by
from bidwright.logs.shards.workspace import Workspace

__all__ = [
    "ROW",
    "AnyLog",
    "Matches",
    "Segment",
    "ShardedLog",
    "Workspace",
    "distinct",
    "grouped_by",
    "in_time_order",
    "median",
    "ranked",
    "sharded",
    "sorted_by",
]
