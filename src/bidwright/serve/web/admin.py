"""The addresses that operators call."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache
from urllib.parse import parse_qsl

import msgspec

from bidwright.errors import InputError
from bidwright.serve.explanation import REASONS, call_of, explain_with
from bidwright.serve.ledger import StoreUnavailable
from bidwright.serve.metrics import exposition
from bidwright.serve.status import Status, status_of
from bidwright.serve.web.access import ADMIN, Access
from bidwright.serve.web.connection import Request, header_lines
from bidwright.serve.worker import Worker

_PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff", "x-frame-options": "DENY"}
_JSON, _HTML, _TEXT = (
    header_lines(_PRIVATE | {"content-type": kind})
    for kind in ("application/json", "text/html; charset=utf-8", "text/plain; version=0.0.4; charset=utf-8")
)
_SIGN_IN = header_lines({"www-authenticate": 'Basic realm="Bidwright"'})


def check_health(worker: Worker, request: Request) -> None:
    """Healthy while it holds leases. A refused reload leaves it healthy, as the old campaigns run on."""
    now = worker.clock.now()
    is_up = now <= worker.ledger.valid_until
    health = {"status": "ok" if is_up else "no store", "time": now, "speed": worker.clock.speed}
    request.respond(200 if is_up else 503, msgspec.json.encode(health), _JSON)


async def take_admin_request(worker: Worker, access: Access, request: Request, path: str) -> None:
    if path not in _ROUTES:
        return request.respond(404)
    method, handle = _ROUTES[path]
    if not access.allows(request, ADMIN):
        return request.respond(401, headers=_SIGN_IN)
    if request.method.replace(b"HEAD", b"GET") != method:
        return request.respond(405, headers=b"allow: %b\r\n" % method)
    try:
        await handle(worker, request)
    except (InputError, StoreUnavailable) as error:
        status = 503 if isinstance(error, StoreUnavailable) else 400
        request.respond(status, msgspec.json.encode({"error": str(error)}), _JSON)


async def _page(worker: Worker, request: Request) -> None:
    request.respond(200, await asyncio.to_thread(_rendered_page), _HTML)


async def _status(worker: Worker, request: Request) -> None:
    request.respond(200, msgspec.json.encode(await _current_status(worker)), _JSON)


async def _metrics(worker: Worker, request: Request) -> None:
    ledger, names, own = worker.ledger, worker.engine.lineup.slots, worker.counts.snapshot()
    money = [
        ("spend_today", "Billed to all workers on the campaign's current day.", ledger.spent_today),
        ("spend_total", "Billed to all workers.", ledger.spent_total),
        ("reserved", "The open bids of the worker that answered.", ledger.reserved),
    ]
    gauges = [
        (name, about, dict(zip(names, (nanos / 1e9).tolist(), strict=True))) for name, about, nanos in money
    ]
    text = await asyncio.to_thread(lambda: exposition(worker.counts.of_all_workers(own), gauges))
    request.respond(200, text, _TEXT)


async def _reload(worker: Worker, request: Request) -> None:
    if not await worker.reload():
        raise InputError(worker.reloader.error)
    request.respond(204)


async def _explain(worker: Worker, request: Request) -> None:
    engine, now = worker.engine, worker.clock.now()
    exchange = dict(parse_qsl(request.target.partition(b"?")[2].decode("latin-1"))).get("exchange")
    call = call_of(engine.lineup.config, request.body, exchange)
    explanation = explain_with(engine.lineup, engine.finder, engine.funds_at(now), call, now)
    request.respond(200, msgspec.json.encode(explanation), _JSON)


async def _current_status(worker: Worker) -> Status:
    funds, own = worker.engine.funds_at(now := worker.clock.now()), worker.counts.snapshot()
    lineup, spent_before = worker.engine.lineup, (funds.spent - funds.spent_today).tolist()
    problems = [
        worker.store_error,
        worker.reloader.error and f"The config was not reloaded. {worker.reloader.error}",
        "The bid log cannot be written." if worker.recorder.is_failing else None,
    ]
    return await asyncio.to_thread(
        lambda: status_of(
            lineup,
            worker.store,
            spent_before,
            worker.counts.of_all_workers(own),
            [*filter(None, problems)],
            now,
        )
    )


@cache
def _rendered_page() -> bytes:
    from bidwright.report.page import render_page

    return render_page("live.html", reasons=REASONS).encode()


_ROUTES: dict[str, tuple[bytes, Callable[[Worker, Request], Awaitable[None]]]] = {
    "/": (b"GET", _page),
    "/status": (b"GET", _status),
    "/metrics": (b"GET", _metrics),
    "/reload": (b"POST", _reload),
    "/explain": (b"POST", _explain),
}
