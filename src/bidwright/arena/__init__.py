"""A market of many advertisers, each with its own budget and strategy, who bid against each other."""

from bidwright.arena.advertisers import Advertiser
from bidwright.arena.results import AdvertiserResult, Competition
from bidwright.arena.run import compete

__all__ = ["Advertiser", "AdvertiserResult", "Competition", "compete"]
