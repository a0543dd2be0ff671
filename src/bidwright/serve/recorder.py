"""Writes one worker's part of the bid log."""

import logging
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from bidwright.logs.bid_log import compact, open_bid_log
from bidwright.money import NANOS_PER_CPM
from bidwright.serve.ledger import Notice

_SPOOL_BYTES, _SPOOL_S = 16 << 20, 600
MAX_UNWRITTEN_BYTES = 64 << 20
"""Kept in memory while the disk refuses them. Past that, new rows are dropped and counted."""

_log = logging.getLogger(__name__)


class _Spool:
    """`add` runs on the event loop, and `write` in a thread."""

    def __init__(self, folder: Path, kind: str, worker: int) -> None:
        self._folder, self._kind, self._worker = folder, kind, worker
        self._chunks: list[tuple[object, bytes]] = []
        self._file: Path | None = None
        self._layout: object = None
        self._opened, self._size, self._files = 0.0, 0, 0
        self._added = self._written = self.dropped = 0
        self.finished: list[Path] = []

    def add(self, rows: Sequence[msgspec.Struct]) -> None:
        if self._added - self._written > MAX_UNWRITTEN_BYTES:
            self.dropped += len(rows)
        elif rows:
            self._chunks.append((type(rows[0]), _ENCODER.encode_lines(rows)))
            self._added += len(self._chunks[-1][1])

    def write(self, now: float) -> None:
        while self._chunks:
            layout, chunks = self._chunks[0][0], self._chunks[:]
            count = next((place for place, chunk in enumerate(chunks) if chunk[0] != layout), len(chunks))
            self._append(layout, b"".join(lines for _, lines in chunks[:count]), now)
            del self._chunks[:count]
        if self._size >= _SPOOL_BYTES or now - self._opened >= _SPOOL_S:
            self.finish()

    def finish(self) -> None:
        if self._file is not None:
            self.finished.append(self._file)
        self._file, self._size = None, 0

    def _append(self, layout: object, lines: bytes, now: float) -> None:
        if layout != self._layout:
            self.finish()
        if self._file is None:
            stamp = f"{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%S}-{self._worker:x}-{self._files:06}"
            self._file, self._files = self._folder / f"{self._kind}-{stamp}.jsonl", self._files + 1
            self._layout, self._opened = layout, now
        with self._file.open("ab") as file:
            file.truncate(self._size)  # Whatever a failed write left.
            file.write(lines)
        self._size += len(lines)
        self._written += len(lines)


class _NoticeRow(msgspec.Struct, gc=False):
    auction_id: str
    kind: str
    time: float
    price: float | None
    min_to_win: float | None
    flag: str


_ENCODER = msgspec.json.Encoder()


class Recorder:
    def __init__(self, folder: Path, worker: int) -> None:
        open_bid_log(folder)
        self._bids, self._notices = self._spools = [
            _Spool(folder, kind, worker) for kind in ("bids", "notices")
        ]
        self.add_bids = self._bids.add
        self.is_failing = False
        self._compactor = ThreadPoolExecutor(1, "bid-log", _give_way)

    @property
    def dropped(self) -> int:
        return sum(spool.dropped for spool in self._spools)

    def add_notice(self, notice: Notice) -> None:
        token, nanos = notice.token, notice.charged_nanos if notice.kind == "bill" else notice.price_nanos
        price, least = (
            None if each is None else each / NANOS_PER_CPM for each in (nanos, notice.min_to_win_nanos)
        )
        row = _NoticeRow(
            bid_id(token.worker, token.serial), notice.kind, notice.time, price, least, notice.flag
        )
        self._notices.add([row])

    def write(self, now: float, *, last: bool = False) -> None:
        """Blocks. What cannot be written is tried again at the next call."""
        try:
            for spool in self._spools:
                spool.write(now)
                if last:
                    spool.finish()
                while spool.finished:
                    self._compactor.submit(_compact, spool.finished.pop())
        except Exception as error:
            if not self.is_failing:
                _log.error("The bid log cannot be written: %s", error)
            self.is_failing = True
        else:
            self.is_failing = False
        if last:
            self._compactor.shutdown()


def _compact(spool: Path) -> None:
    try:
        compact(spool)
    except Exception as error:
        _log.warning("%s stays as it is, and can still be read: %s", spool, error)


def _give_way() -> None:
    """A spool takes a tenth of a second, during which bids would have half of the core."""
    if sys.platform == "linux":  # Elsewhere, this would slow the whole process.
        os.nice(10)


def bid_id(worker: int, serial: int) -> str:
    return f"{worker:x}-{serial}"
