"""One process of the bidder: its engine, ledger and log, and the chores that keep them going."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from bidwright.errors import InputError
from bidwright.serve.clocks import Clock
from bidwright.serve.config import Config
from bidwright.serve.engine.calls import Call
from bidwright.serve.engine.engine import Engine
from bidwright.serve.engine.warm_up import warm_up
from bidwright.serve.inbox import Inbox
from bidwright.serve.ledger import LEASE_S, Ledger, Notice, StoreUnavailable, open_store
from bidwright.serve.metrics import Counts
from bidwright.serve.recorder import Recorder
from bidwright.serve.reloading import Reloader, load_lineup
from bidwright.serve.signers import Signers

_SYNC_EVERY_S, _CHORES_EVERY_S = 0.1, 1.0

_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, path: Path, config: Config, clock: Clock, shared: Path) -> None:
        """`shared` is a folder for the workers of one machine."""
        self.clock = clock
        lineup = load_lineup(config, clock.now())
        self.store = open_store(config.server.store)
        self.store.check_currency(config.currency)
        self.signers = Signers(self.store.secret)
        longest_s = max(max(each.expiry_s, each.app_expiry_s) for each in config.exchanges.values())
        self.ledger = Ledger(self.store, longest_s, lease_s=LEASE_S * clock.speed)
        self.counts = Counts(shared, self.ledger.worker)
        self.recorder = Recorder(Path(config.server.log), self.ledger.worker)
        self.engine = Engine(
            lineup, self.ledger, self.signers, self.recorder.add_bids, self.counts, clock.now()
        )
        self.inbox = Inbox(self._answer, self.counts)
        self.reloader = Reloader(path, lineup, lambda new: self.engine.install(new, clock.now()))
        self.store_error: str | None = None
        self._stopping = asyncio.Event()
        self._chores: list[asyncio.Task[None]] = []
        warm_up(clock.now())

    async def start(self, *, chores: bool = True) -> None:
        """Without `chores`, the caller does them with `catch_up`, as it moves the clock."""
        await self._sync()
        if chores:
            slow = (self._learn, self._write, self._watch)
            periods = [
                (self._sync, _SYNC_EVERY_S),
                *((chore, _CHORES_EVERY_S / self.clock.speed**0.5) for chore in slow),
            ]
            self._chores = [asyncio.create_task(self._repeat(*each)) for each in periods]

    async def catch_up(self) -> None:
        await self._sync()
        await self._learn()

    async def stop(self) -> None:
        """Return unreserved money, and finish the log."""
        self._stopping.set()
        await asyncio.gather(*self._chores)
        await self.ledger.close(self.clock.now())
        await asyncio.to_thread(self.recorder.write, self.clock.now(), last=True)
        self.store.close()

    def hear(self, notice: Notice) -> None:
        """`take` for a win or a loss, which wait for nothing."""
        self._took(notice, self.ledger.hear(notice))

    async def take(self, notice: Notice) -> None:
        """Raises `StoreUnavailable` if a notice that must be durable is not."""
        try:
            self._took(notice, await self.ledger.submit(notice))
        except StoreUnavailable:
            self.counts.of["notices", notice.kind, "unavailable"] += 1
            raise

    async def reload(self) -> bool:
        done = await self.reloader.reload(self.clock.now())
        self.counts.of["reloads", "done" if done else "refused"] += 1
        await self._sync()
        return done

    def _took(self, notice: Notice, is_new: bool) -> None:
        self.counts.of["notices", notice.kind, "new" if is_new else "repeated_or_unbilled"] += 1
        # A repeat is logged too: the worker that took the first may have died before it wrote its log.
        if not notice.is_ignored:
            self.recorder.add_notice(notice)

    def _answer(self, calls: Sequence[Call]) -> None:
        self.clock.start()
        self.engine.answer(calls, self.clock.now())

    async def _repeat(self, chore: Callable[[], Awaitable[None]], seconds: float) -> None:
        while not self._stopping.is_set():
            try:
                await chore()
            except Exception:
                _log.exception("A chore failed, and will be tried again.")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), seconds)

    async def _sync(self) -> None:
        self.engine.funds_at(now := self.clock.now())
        try:
            await self.ledger.sync(now)
        except StoreUnavailable as error:
            self.counts.of["failures", "store"] += 1
            if self.store_error is None:
                _log.error("%s Bidding stops when the leases end.", error)
            self.store_error = str(error)
        else:
            if self.store_error is not None:
                _log.info("The store is back.")
            self.store_error = None

    async def _learn(self) -> None:
        for scorer in self.engine.lineup.scorers:
            if scorer.tracker and (lesson := scorer.tracker.lesson_at(self.clock.now())):
                await asyncio.to_thread(scorer.tracker.learn, lesson)

    async def _write(self) -> None:
        await asyncio.to_thread(self.recorder.write, self.clock.now())
        self.counts.of["failures", "log"] = self.recorder.dropped
        with suppress(InputError):  # The disk is full, which the recorder reports.
            await asyncio.to_thread(self.counts.share, self.counts.snapshot())

    async def _watch(self) -> None:
        if await self.reloader.is_due(self.clock.now()):
            await self.reload()
