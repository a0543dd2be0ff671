"""The addresses that exchanges and browsers call: bid requests and notices."""

import zlib
from collections.abc import Coroutine
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any
from urllib.parse import parse_qsl

from bidwright.serve.config import Exchange
from bidwright.serve.engine.calls import Call
from bidwright.serve.ledger import Kind, Notice, StoreUnavailable
from bidwright.serve.ledger.notices import DURABLE
from bidwright.serve.notices import landing_of, read_notice
from bidwright.serve.openrtb.request import MalformedRequestError, parse_request
from bidwright.serve.web.access import Access
from bidwright.serve.web.connection import MAX_BODY_BYTES, Request, header_lines
from bidwright.serve.worker import Worker

_OPENRTB = header_lines({"content-type": "application/json", "x-openrtb-version": "2.6"})
_NO_STORE = header_lines({"cache-control": "no-store"})
_RETRY = header_lines({"retry-after": "1"})
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def take_bid_request(worker: Worker, access: Access, request: Request, name: str) -> None:
    if (exchange := worker.engine.lineup.config.exchanges.get(name)) is None:
        return request.respond(404)
    cors = _cors(exchange, request.headers[b"origin"]) if b"origin" in request.headers else b""
    if request.method != b"POST":
        return request.respond(
            204 if request.method == b"OPTIONS" else 405, headers=b"allow: POST\r\n" + cors
        )
    if not access.allows(request, name):
        status, outcome = 401, "unauthorised"
    elif worker.inbox.is_full:
        status, outcome = 204, "overloaded"
    else:
        try:
            body = _unpacked(request.body) if b"content-encoding" in request.headers else request.body
            call = Call(parse_request(body), name, exchange, body)
        except OverflowError:
            status, outcome = 413, "too_large"
        except MalformedRequestError, zlib.error:
            status, outcome = 400, "malformed"
        else:
            return worker.inbox.put(call, request.arrived, partial(_reply, request, cors))
    worker.counts.answered(name, outcome, 0.0)
    return request.respond(status, headers=cors)


def take_notice(
    worker: Worker, request: Request, kind: Kind, signed: str, query: str
) -> Coroutine[Any, Any, None] | None:
    """Returns what is left to do, if the answer must wait for the store."""
    signers, now = worker.signers, worker.clock.now()
    signer = (
        signers.click if kind == "click" else signers.conversion if kind == "conversion" else signers.notice
    )
    if request.method not in (b"GET", b"POST"):
        request.respond(405, headers=b"allow: GET, POST\r\n")
    elif (token := signer.verify(signed, now)) is None:
        worker.counts.of["notices", kind, "refused"] += 1
        request.respond(400)
    else:
        if notice := read_notice(kind, token, dict(parse_qsl(query)), worker.engine.lineup, now):
            if kind in DURABLE:
                return _book(worker, request, notice)
            worker.hear(notice)
        request.respond(204, headers=_NO_STORE)
    return None


async def _book(worker: Worker, request: Request, notice: Notice) -> None:
    """A bill is acknowledged only once it is durable. A click leads to its landing page regardless."""
    is_stored = False
    with suppress(StoreUnavailable):
        await worker.take(notice)
        is_stored = True
    if notice.kind != "click":
        return request.respond(204, headers=_NO_STORE) if is_stored else request.respond(503, headers=_RETRY)
    if landing := landing_of(notice.token, worker.engine.lineup, worker.signers):
        return request.respond(302, headers=_NO_STORE + header_lines({"location": landing}))
    return request.respond(410)


def _reply(request: Request, cors: bytes, reply: bytes | None) -> None:
    if reply is None:
        request.respond(204, b"", cors)
    else:
        request.respond(200, reply, _OPENRTB + cors)


def _unpacked(body: bytes) -> bytes:
    if body.lstrip().startswith(b"{"):  # The encoding is `identity`.
        return body
    if len(body := zlib.decompressobj(_GZIP_OR_ZLIB).decompress(body, MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
        raise OverflowError
    return body


@lru_cache(256)
def _cors(exchange: Exchange, origin: bytes) -> bytes:
    """Prebid.js sends its requests with credentials, so the origin must be named."""
    if (page := origin.decode("latin-1")) not in exchange.origins:
        return b""
    allowed = {
        "origin": page,
        "credentials": "true",
        "headers": "content-type, x-openrtb-version, authorization",
    }
    return header_lines({f"access-control-allow-{name}": value for name, value in allowed.items()})
