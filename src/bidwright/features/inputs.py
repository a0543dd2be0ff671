"""What a model is given about each auction."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bidwright.arrays import Ids
from bidwright.features.encoder import Encoder
from bidwright.features.history import History, LogHistories
from bidwright.features.stored_history import HISTORY_COLUMNS, StoredHistories
from bidwright.logs.log import AuctionLog
from bidwright.progress import track

_IDS_A_CHUNK = 8_000_000


class Inputs(NamedTuple):
    ids: Ids
    history: History | None = None

    def take(self, rows: NDArray[Any] | slice) -> Inputs:
        history = self.history and History(*(part[rows] for part in self.history))  # type: ignore[arg-type]
        return Inputs(self.ids[rows], history)


class LogInputs:
    """Encodes chosen rows of a log."""

    def __init__(self, log: AuctionLog, encoder: Encoder, *, history: bool = False) -> None:
        encoder.check(log)
        self._log, self._encoder = replace(log, frame=log.frame.select(encoder.columns)), encoder
        self._histories: LogHistories | StoredHistories | None = None
        if history:
            stored = all(map(log.has, HISTORY_COLUMNS))
            self._histories = StoredHistories(log) if stored else LogHistories(log, encoder)

    def of(self, rows: NDArray[np.int64]) -> Inputs:
        if self._encoder.columns:
            ids = self._encoder.encode(self._log.take(rows))
        else:
            ids = self._encoder.encode_requests([{}]).repeat(len(rows), axis=0)
        return Inputs(ids, self._histories.of(rows) if self._histories else None)

    def chunks(self, rows: NDArray[np.int64]) -> Iterator[tuple[slice, Inputs]]:
        """The inputs of `rows` in pieces of bounded size, each with its place in `rows`."""
        size = _IDS_A_CHUNK // max(self._encoder.width, 32)
        for start in track(range(0, len(rows), size), "Predicting"):
            yield slice(start, start + size), self.of(rows[start : start + size])

    def map(
        self, function: Callable[[Inputs], NDArray[np.float64]], rows: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """One number for each of `rows`, computed in bounded memory."""
        numbers = np.empty(len(rows))
        for place, inputs in self.chunks(rows):
            numbers[place] = function(inputs)
        return numbers
