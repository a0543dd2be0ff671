"""Gathers the requests that have arrived into a batch, and turns away what would be late."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from time import monotonic

from bidwright.serve.engine.calls import Call
from bidwright.serve.metrics import Counts

MAX_WAITING = 1024
"""Requests. More than this are not even parsed."""
_BATCH_IMPRESSIONS = 256
_WORTH_WAITING_FOR = 64

_log = logging.getLogger(__name__)

Done = Callable[[bytes | None], object]


class Inbox:
    def __init__(self, answer: Callable[[Sequence[Call]], None], counts: Counts) -> None:
        self._answer, self._counts = answer, counts
        self._waiting: list[tuple[Call, float, Done]] = []
        self._batch_s = 0.0
        """How long a batch has lately taken."""

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= MAX_WAITING

    def put(self, call: Call, arrived: float, done: Done) -> None:
        """`done` is given the reply, or None for no bid. `arrived` is by `time.monotonic`."""
        tmax_ms = call.request.tmax if call.request.tmax > 0 else call.exchange.default_tmax_ms
        call.deadline = arrived + (tmax_ms - call.exchange.network_ms) / 1000
        if not self._waiting:
            asyncio.get_running_loop().call_soon(self._look_again, 0)
        self._waiting.append((call, arrived, done))

    def _look_again(self, before: int) -> None:
        """Much of a batch's cost is fixed, so let the loop read on for as long as it finds more."""
        if before < len(self._waiting) < _WORTH_WAITING_FOR:
            asyncio.get_running_loop().call_soon(self._look_again, len(self._waiting))
        else:
            self._empty()

    def _empty(self) -> None:
        waiting, self._waiting = self._waiting, []
        first = impressions = 0
        for stop, (call, _, _) in enumerate(waiting, 1):
            impressions += len(call.request.imp)
            if impressions >= _BATCH_IMPRESSIONS or stop == len(waiting):
                self._serve(waiting[first:stop])
                first, impressions = stop, 0

    def _serve(self, batch: Sequence[tuple[Call, float, Done]]) -> None:
        began = monotonic()
        in_time = [call for call, _, _ in batch if call.deadline > began + self._batch_s]
        try:
            self._answer(in_time)
        except Exception:
            _log.exception("A batch of %d requests failed, and got no bids.", len(in_time))
            for call in in_time:
                call.reason = "error"
        ended = monotonic()
        self._batch_s += (ended - began - self._batch_s) / 16
        count = self._counts.answered
        for call, arrived, done in batch:
            # A reply that has missed its deadline is worth nothing. Its reservation runs out by itself.
            reply = call.reply if ended <= call.deadline else None
            outcome = "bid" if reply else "late" if call.reply else call.reason or "late"
            count(call.exchange_id, outcome, ended - arrived)
            done(reply)
