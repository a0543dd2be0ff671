"""A request on its way through the engine, and what it offers."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec

from bidwright.features.history import UserHistory
from bidwright.serve.config import Exchange
from bidwright.serve.ledger import UserState
from bidwright.serve.openrtb.request import BidRequest, Deal, Impression

Row = tuple[Any, ...]
"""An offer's value for each of `Columns.names`."""


class Call(msgspec.Struct, gc=False):
    request: BidRequest
    exchange_id: str
    exchange: Exchange
    body: bytes
    deadline: float = math.inf
    """By `time.monotonic`."""
    currency: str = ""
    user: str = ""
    """A keyed hash of the user's id; empty if there is none, or it may not be used."""
    state: UserState | None = None
    history: UserHistory | None = None
    near_cap: bool = False
    """Whether the user has had so many impressions that some campaign's cap may have been reached."""
    reason: str = ""
    """Why it got no bid."""
    reply: bytes | None = None


class Offer(msgspec.Struct, gc=False):
    """An impression in its open auction, or in one of its deals."""

    call: Call
    impression: Impression
    deal: Deal | None
    floor: float
    """CPM, in the budgets' currency."""
    row: Row
    ads: Sequence[int]
    """One for each campaign that may bid."""
    opens: bool
    """Whether it is its impression's first."""
    first_price: bool = False
    fixed_price: bool = False
    expiry_s: int = 0
