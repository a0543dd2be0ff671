"""Holds a log's auctions over HTTP, and sends the notices that follow."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from bidwright.errors import InputError
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.client import Client
from bidwright.serve.config import Config
from bidwright.serve.openrtb.response import BidResponse

_TOKEN = r"[\w-]{60,}"
_OUTBID = 102


class Held(NamedTuple):
    bid: float = 0.0
    """CPM, or 0 for no bid."""
    paid: float | None = None
    """CPM, if it won."""
    click: str = ""
    """The address that a click would call."""


class LogExchange:
    def __init__(self, config: Config, name: str, client: Client) -> None:
        self._name, self._exchange, self._client = name, config.exchanges[name], client
        if self._exchange.encryption_key_env:
            raise InputError(
                f"The exchange `{name}` takes encrypted prices. Play to another with --exchange."
            )

    def hold(self, request: Mapping[str, Any], price_nanos: int, *, price_is_known: bool) -> Held:
        """`price_nanos` is the best rival's bid or the floor. A tie wins."""
        status, body, _ = self._client.call(f"/bid/{self._name}", msgspec.json.encode(request))
        if status == 204:
            return Held()
        if status != 200:
            raise InputError(f"The bidder answered request {request['id']} with status {status}.")
        bid = msgspec.json.decode(body, type=BidResponse).seatbid[0].bid[0]
        price = price_nanos / NANOS_PER_CPM
        if bid.price < price:
            self._notify(bid.lurl, LOSS=_OUTBID, MIN_TO_WIN=price if price_is_known else "")
            return Held(bid.price)
        is_first = self._exchange.auction == "first" if self._exchange.auction else request["at"] == 1
        paid = bid.price if is_first else price
        pixels = re.findall(rf"/bill/{_TOKEN}\?price=\$\{{AUCTION_PRICE}}", bid.adm)
        for address in filter(None, [bid.nurl, bid.burl, *pixels]):
            self._notify(address, PRICE=paid, MIN_TO_WIN=price if price_is_known else "")
        return Held(bid.price, paid, "".join(re.findall(f"/click/{_TOKEN}", bid.adm)[:1]))

    def follow(self, address: str) -> str:
        """Click or convert. Returns the address of a click's conversion, if the landing page got one."""
        tokens = re.findall(_TOKEN, self._client.call(address).location)
        return f"/conversion/{max(tokens, key=len)}" if tokens else ""

    def _notify(self, address: str, **macros: object) -> None:
        for name, value in macros.items():
            address = address.replace(f"${{AUCTION_{name}}}", str(value))
        if (status := self._client.call(address).status) != 204:
            raise InputError(f"The bidder answered a notice with status {status}. Look at its output.")
