"""What an exchange or a user reports about a bid."""

import math
from typing import Literal

import msgspec
from msgspec.structs import replace

from bidwright.serve.ledger.tokens import TOKEN_LIFETIME_S, Token

Kind = Literal["win", "bill", "loss", "click", "conversion"]

BITS: dict[Kind, int] = {"win": 1, "bill": 2, "loss": 4, "click": 8, "conversion": 16}
"""For recording in one number which notices a bid has had."""

DURABLE = ("bill", "click", "conversion")
"""The kinds that are in the store before they are acknowledged."""

AUDIT = "audit"
"""The flag of a review render, which is never billed."""
NO_PRICE = "no_price"
ABOVE_BID = "above_bid"
NOT_ON_PRICE = "not_on_price"
"""The flag of a loss that says nothing of the market price."""

GRACE_S = 1
"""How long a reservation outlasts its bid, so that a bill at the last moment has time to reach the store."""


class Notice(msgspec.Struct, array_like=True, frozen=True, gc=False):
    kind: Kind
    token: Token
    time: float
    price_nanos: int | None = None
    min_to_win_nanos: int | None = None
    flag: str = ""
    """What was odd about the price, if anything."""

    @property
    def is_ignored(self) -> bool:
        return self.token.test or self.flag == AUDIT or self.time - self.token.time > TOKEN_LIFETIME_S

    @property
    def charged_nanos(self) -> int:
        """What a bill books. Never more than the bid: no auction charges that, and URLs can be edited."""
        bid = self.token.bid_nanos
        return bid if self.price_nanos is None else min(self.price_nanos, bid)


def checked(notice: Notice) -> Notice:
    """The notice with an odd price flagged, and with nothing in it that would spoil a sum."""
    if not math.isfinite(notice.token.value):
        notice = replace(notice, token=replace(notice.token, value=0.0))
    if notice.kind != "bill":
        return notice
    if notice.price_nanos is None or notice.price_nanos < 0:
        return replace(notice, price_nanos=None, flag=notice.flag or NO_PRICE)
    if notice.price_nanos > notice.token.bid_nanos:
        return replace(notice, flag=notice.flag or ABOVE_BID)
    return notice


def release_time(expires: float) -> int:
    """The whole second at which a bid's reservation ends. It names the bid's expiry bucket."""
    return int(expires) + 1 + GRACE_S
