"""Listens for one worker, and sends each request to its handler."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any, cast, get_args

from bidwright.errors import InputError
from bidwright.serve.config import Server
from bidwright.serve.ledger import Kind
from bidwright.serve.web.access import Access
from bidwright.serve.web.admin import check_health, take_admin_request
from bidwright.serve.web.connection import IDLE_S, Connection, Request
from bidwright.serve.web.exchanges import take_bid_request, take_notice
from bidwright.serve.worker import Worker

_GRACE_S = 10
"""How long a stop waits for requests that have arrived."""
_BACKLOG = 4096
_NOTICES = get_args(Kind)

_log = logging.getLogger(__name__)


class _Site:
    def __init__(self, worker: Worker, server: Server) -> None:
        self._worker, self._access = worker, Access(server, worker.store.secret("credentials"))
        self.connections: set[Connection] = set()
        self.tasks: set[asyncio.Task[None]] = set()

    def handle(self, request: Request) -> None:
        try:
            self._route(request)
        except Exception as error:
            _fail(request, error)

    def _route(self, request: Request) -> None:
        path, _, query = request.target.decode("latin-1").partition("?")
        section, _, rest = path[1:].partition("/")
        if section == "bid":
            take_bid_request(self._worker, self._access, request, rest)
        elif section in _NOTICES:
            if booking := take_notice(self._worker, request, cast(Kind, section), rest, query):
                self._start(request, booking)
        elif path == "/healthz":
            check_health(self._worker, request)
        else:
            self._start(request, take_admin_request(self._worker, self._access, request, path))

    async def close_idle_connections(self) -> None:
        while True:
            await asyncio.sleep(IDLE_S / 10)
            for connection in [each for each in self.connections if monotonic() - each.last_used > IDLE_S]:
                connection.abort()

    def _start(self, request: Request, handler: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                _fail(request, error)

        self.tasks.add(task := asyncio.create_task(handler))
        task.add_done_callback(ended)


@asynccontextmanager
async def listening(worker: Worker, server: Server) -> AsyncIterator[None]:
    """On leaving, it answers the requests that have arrived and takes no more."""
    site = _Site(worker, server)
    try:
        listener = await asyncio.get_running_loop().create_server(
            lambda: Connection(site.handle, site.connections),
            server.host,
            server.port,
            reuse_port=server.workers > 1,
            backlog=_BACKLOG,
            ssl=_tls(server),
        )
    except OSError as error:
        raise cannot_listen(server, error) from None
    sweeper = asyncio.create_task(site.close_idle_connections())
    try:
        yield
    finally:
        sweeper.cancel()
        listener.close()
        for connection in list(site.connections):
            connection.finish()
        deadline = monotonic() + _GRACE_S
        while (site.connections or site.tasks) and monotonic() < deadline:
            await asyncio.sleep(0.01)


def cannot_listen(server: Server, error: OSError) -> InputError:
    return InputError(
        f"Cannot listen on {server.host} port {server.port}: {error.strerror}. Try another --port."
    )


def _fail(request: Request, error: BaseException) -> None:
    _log.error("A request failed.", exc_info=error)
    if request.response is None:
        request.respond(500)


def _tls(server: Server) -> ssl.SSLContext | None:
    if server.certificate is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(server.certificate, server.key)
    except OSError as error:
        raise InputError(
            f"{server.certificate} and {server.key} are no certificate and key: {error}."
        ) from None
    return context
