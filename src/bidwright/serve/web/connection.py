"""One HTTP/1.1 connection, parsed by httptools.

A general server starts a task for each request, which costs about half as much as all the bidding does.
Here a handler is called directly, and answers whenever it is ready.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from http import HTTPStatus
from time import monotonic
from typing import cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser

MAX_BODY_BYTES = 256 << 10
MAX_HEAD_BYTES = 32 << 10
MAX_CONNECTIONS = 20_000
IDLE_S = 180
"""A connection is closed this long after its last whole request."""
_MAX_PIPELINED = 64

_STATUS_LINES = {
    status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus
}


class Request:
    __slots__ = ("_connection", "arrived", "body", "headers", "method", "response", "target")

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.method = self.target = self.body = b""
        self.headers: dict[bytes, bytes] = {}
        """By lower-case name."""
        self.arrived = 0.0
        """By `time.monotonic`."""
        self.response: bytes | None = None

    def respond(self, status: int, body: bytes = b"", headers: bytes = b"") -> None:
        """Call it once. `headers` is from `header_lines`."""
        if status == 204:
            self.response = b"HTTP/1.1 204 No Content\r\n%b\r\n" % headers
        else:
            sent = b"" if self.method == b"HEAD" else body
            self.response = b"%b%bcontent-length: %d\r\n\r\n%b" % (
                _STATUS_LINES[status],
                headers,
                len(body),
                sent,
            )
        self._connection.flush()


def header_lines(headers: Mapping[str, str]) -> bytes:
    if not all(value.isascii() and value.isprintable() for value in headers.values()):
        raise ValueError(f"Not fit for a header: {headers!r}")
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode()


class Connection(asyncio.Protocol):
    def __init__(self, handle: Callable[[Request], None], everyone: set[Connection]) -> None:
        self._handle, self._everyone = handle, everyone
        self._parser = HttpRequestParser(self)
        self._request = Request(self)
        self._unanswered: deque[Request] = deque()
        self._received, self._body = 0, bytearray()
        self._is_last = self._is_paused = self._is_choked = False
        self.last_used = monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._everyone.add(self)
        if len(self._everyone) > MAX_CONNECTIONS:
            self._refuse(503)

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.discard(self)
        self._is_last = True
        del self._parser  # It refers back to this object.

    def eof_received(self) -> bool:
        self.finish()
        return True

    def pause_writing(self) -> None:
        self._is_choked = True
        self._throttle()

    def resume_writing(self) -> None:
        self._is_choked = False
        self._throttle()

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        while data and not self._is_last:
            try:
                self._parser.feed_data(data)
                break
            except HttpParserUpgrade as upgrade:
                data = self._without_upgrade() + data[upgrade.args[0] :]
            except HttpParserError:
                self._refuse(400)
        if self._received > MAX_HEAD_BYTES + (2 * MAX_BODY_BYTES if self._request.method else 0):
            self._refuse(413 if self._request.method else 431)

    def on_url(self, part: bytes) -> None:
        self._request.target += part

    def on_header(self, name: bytes, value: bytes) -> None:
        self._request.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        request = self._request
        request.method = self._parser.get_method()
        if b"expect" in request.headers and not (self._unanswered or self._is_last):
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, part: bytes) -> None:
        self._body += part
        if len(self._body) > MAX_BODY_BYTES:
            self._refuse(413)

    def on_message_complete(self) -> None:
        if self._is_last or self._parser.should_upgrade():
            return
        request, self._request, self._received = self._request, Request(self), 0
        request.body = bytes(self._body)
        self._body.clear()
        request.arrived = self.last_used = monotonic()
        self._is_last = not self._parser.should_keep_alive() or self._parser.get_http_version() == "1.0"
        self._unanswered.append(request)
        if len(self._unanswered) >= _MAX_PIPELINED:
            self._throttle()
        self._handle(request)

    def flush(self) -> None:
        """Send the responses that are ready, in the order of their requests."""
        unanswered, transport = self._unanswered, self._transport
        while unanswered and (response := unanswered[0].response) is not None:
            unanswered.popleft()
            if self._is_last and not unanswered:
                response = response.replace(b"\r\n", b"\r\nconnection: close\r\n", 1)
            if not transport.is_closing():
                transport.write(response)
        if self._is_last and not unanswered:
            transport.close()
        elif self._is_paused:
            self._throttle()

    def finish(self) -> None:
        """Answer what has arrived, and then close."""
        self._is_last = True
        self.flush()

    def abort(self) -> None:
        self._transport.abort()

    def _without_upgrade(self) -> bytes:
        """Java's client offers HTTP/2 unasked, and a parser stops at that. Returns the head for a new one."""
        request, version = self._request, self._parser.get_http_version().encode()
        if request.headers.pop(b"upgrade", None) is None:
            self._refuse(400)
        request.headers.pop(b"expect", None)  # It has been answered.
        self._parser, self._request = HttpRequestParser(self), Request(self)
        fields = b"".join(b"%b: %b\r\n" % field for field in request.headers.items())
        return b"%b %b HTTP/%b\r\n%b\r\n" % (request.method, request.target, version, fields)

    def _refuse(self, status: int) -> None:
        if not self._is_last:
            self._is_last = True
            self._unanswered.append(self._request)
            self._request.respond(status)

    def _throttle(self) -> None:
        """Stop reading from a client that sends faster than it takes its responses."""
        pause = self._is_choked or len(self._unanswered) >= _MAX_PIPELINED
        if pause != self._is_paused and not self._transport.is_closing():
            self._is_paused = pause
            (self._transport.pause_reading if pause else self._transport.resume_reading)()
