"""Calls a running bidder at the address in its config, and no other."""

import http.client
import ssl
import threading
from typing import NamedTuple

from bidwright.errors import InputError
from bidwright.serve.config import Server
from bidwright.serve.web.access import ADMIN, access_to

_TIMEOUT_S = 30


class Response(NamedTuple):
    status: int
    body: bytes
    location: str


class Client:
    """Calls as `party`, which is an exchange or the admin. Each thread keeps a connection of its own."""

    def __init__(self, server: Server, party: str = ADMIN) -> None:
        self._server, self._local = server, threading.local()
        self._headers = {}
        if server.is_exposed:
            self._headers["authorization"] = f"Bearer {access_to(server).credential(party)}"
        self._opened: list[http.client.HTTPConnection] = []

    def call(self, address: str, body: bytes | None = None) -> Response:
        """`address` is a path, or a notice's address."""
        path = address.removeprefix(self._server.public_url)
        try:
            connection = self._connection()
            connection.request("GET" if body is None else "POST", path, body, self._headers)
            response = connection.getresponse()
            return Response(response.status, response.read(), response.getheader("location", ""))
        except (OSError, http.client.HTTPException) as error:
            raise InputError(
                f"No bidder answers at {self._server.local_url} ({error}). Start one with `bidwright serve`."
            ) from None

    def close(self) -> None:
        for connection in self._opened:
            connection.close()

    def _connection(self) -> http.client.HTTPConnection:
        if not hasattr(self._local, "connection"):
            address = self._server.local_url.partition("://")[2]
            opened = http.client.HTTPConnection(address, timeout=_TIMEOUT_S)
            if self._server.certificate:
                # The bidder must show this very certificate, which names its public address and not this one.
                context = ssl.create_default_context(cafile=self._server.certificate)
                context.check_hostname = False
                context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
                opened = http.client.HTTPSConnection(address, timeout=_TIMEOUT_S, context=context)
            self._local.connection = opened
            self._opened.append(opened)
        connection: http.client.HTTPConnection = self._local.connection
        return connection
