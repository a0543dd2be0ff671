"""Parts of a log, with all that a click model needs to know of the rest."""

from dataclasses import replace

import numpy as np

from bidwright.arrays import Integers
from bidwright.clicks.model import ClickModel
from bidwright.features.stored_history import histories
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import ShardedLog


def in_context(model: ClickModel, log: ShardedLog, start: int = 0) -> ShardedLog:
    """Rows `start:`, of which any shard gets the predictions that it would in the whole log."""
    model.encoder.check(log.outline)
    if not (model.uses_history and log.has("user")):
        return log.rows(start)
    return log.rows(start).beside(histories(log, model.encoder, range(start, len(log))))


def rows_in_context(
    model: ClickModel, log: ShardedLog, rows: Integers, taken: AuctionLog | None = None
) -> AuctionLog:
    """The same for a few rows, in memory. `taken` spares reading them again."""
    taken = log.take(rows) if taken is None else taken
    if not (model.uses_history and log.has("user")):
        return taken
    rising, places = np.unique(rows, return_inverse=True)
    found = histories(log, model.encoder, rising).load().take(places)
    return replace(taken, frame=taken.frame.hstack(found.frame))
