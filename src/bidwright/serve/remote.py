"""Asks a running bidder to explain itself."""

from contextlib import closing
from os import PathLike

import msgspec

from bidwright.errors import InputError
from bidwright.serve.client import Client
from bidwright.serve.config import load_config
from bidwright.serve.explanation import Explanation, call_of


def explain_live(
    config: str | PathLike[str], request: bytes, exchange: str | None = None, port: int | None = None
) -> Explanation:
    loaded = load_config(config, port=port)
    call = call_of(loaded, request, exchange)
    with closing(Client(loaded.server)) as client:
        status, body, _ = client.call(f"/explain?exchange={call.exchange_id}", request)
    if status != 200:
        raise InputError(f"The bidder answered with status {status}. {body.decode(errors='replace')}")
    return msgspec.json.decode(body, type=Explanation)
