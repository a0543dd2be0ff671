"""Files and frames to a validated auction log."""

from bidwright.logs.inspection import Inspection, inspect_log
from bidwright.logs.log import AuctionLog
from bidwright.logs.options import ReadOptions
from bidwright.logs.read import LogSource, read_log
from bidwright.logs.roles import ROLES

__all__ = ["ROLES", "AuctionLog", "Inspection", "LogSource", "ReadOptions", "inspect_log", "read_log"]
