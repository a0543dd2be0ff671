"""Files and frames to a validated auction log."""

from bidwright.logs.conversion import Conversion, convert
from bidwright.logs.inspection import Inspection, inspect_log
from bidwright.logs.log import AuctionLog
from bidwright.logs.options import ReadOptions
from bidwright.logs.read import LogSource, open_log, read_log
from bidwright.logs.roles import ROLES
from bidwright.logs.shards import ShardedLog, Workspace

__all__ = [
    "ROLES",
    "AuctionLog",
    "Conversion",
    "Inspection",
    "LogSource",
    "ReadOptions",
    "ShardedLog",
    "Workspace",
    "convert",
    "inspect_log",
    "open_log",
    "read_log",
]
