"""Files and frames to a validated auction log."""

from bidwright.logs.log import AuctionLog
from bidwright.logs.read import LogSource, read_log
from bidwright.logs.roles import ROLES, ReadOptions

__all__ = ["ROLES", "AuctionLog", "LogSource", "ReadOptions", "read_log"]
