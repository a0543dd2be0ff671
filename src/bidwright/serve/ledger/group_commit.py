"""Many waiting notices, one write to disk."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from bidwright.serve.ledger.backend import StoreUnavailable
from bidwright.serve.ledger.booking import Booking

MAX_WAITING = 20_000
"""Past this many waiting notices, more are refused at once rather than queued."""

_LARGEST_GROUP = 2_000
_GATHER_S = 0.05


class GroupCommit:
    """Notices that come during a commit share the next. With `gathers`, each also waits a little for more."""

    def __init__(self, commit: Callable[[Sequence[Booking]], Awaitable[list[bool]]]) -> None:
        self._commit = commit
        self.gathers = False
        self._waiting: list[tuple[Booking, asyncio.Future[bool]]] = []
        self._task: asyncio.Task[None] | None = None

    def submit(self, booking: Booking) -> asyncio.Future[bool]:
        if len(self._waiting) >= MAX_WAITING:
            raise StoreUnavailable(f"{MAX_WAITING:,} notices are already waiting for the store.")
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append((booking, future))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())
        return future

    async def drain(self) -> None:
        if self._task and not self._task.done():
            await asyncio.shield(self._task)

    async def _run(self) -> None:
        while self._waiting:
            # A commit costs as much CPU as dozens of notices or requests.
            if self.gathers and len(self._waiting) < _LARGEST_GROUP:
                await asyncio.sleep(_GATHER_S)
            group, self._waiting = self._waiting[:_LARGEST_GROUP], self._waiting[_LARGEST_GROUP:]
            try:
                new = await self._commit([booking for booking, _ in group])
            except Exception as error:
                for _, future in group:
                    if not future.cancelled():
                        future.set_exception(error)
            else:
                for (_, future), is_new in zip(group, new, strict=True):
                    if not future.cancelled():
                        future.set_result(is_new)
