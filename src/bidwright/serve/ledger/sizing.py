"""How much money a worker should have at hand for each campaign."""

import numpy as np
from numpy.typing import NDArray

SMALLEST_LEASE_BIDS = 256
"""A lease's size, in maximum bids, when the campaign is idle and its budget is ample."""
SYNCS_COVERED = 10
"""A busy lease lasts this many syncs, so one that was used up comes back this many times as large."""
PEAK_KEPT = 0.9
"""What is left after each sync of the memory of the heaviest use between two syncs."""

_LARGEST_LEASE_NANOS = 2.0**56


def lease_sizes(
    max_bid: NDArray[np.int64],
    peak_use: NDArray[np.float64],
    free: NDArray[np.int64],
    traffic_share: float,
    workers: int,
) -> NDArray[np.int64]:
    """The unreserved money to aim at, were there enough. `free` is all that this worker could have."""
    sizes = np.maximum(SMALLEST_LEASE_BIDS * max_bid.astype(np.float64), SYNCS_COVERED * peak_use)
    if workers > 1:
        # Half a share, so that some is always left in the store for a worker that needs it more.
        fair = free * (max(traffic_share, 1 / (8 * workers)) / 2)
        # Shares of the last of a budget would each be too small to bid with.
        busy = traffic_share >= 1 / (2 * workers)
        sizes = np.minimum(sizes, np.maximum(fair, max_bid * busy))
    return np.minimum(sizes, _LARGEST_LEASE_NANOS).astype(np.int64)
