import numpy as np
import polars as pl
import pytest

from bidwright.logs import read_log


@pytest.fixture(scope="session")
def market():
    """Makes logs in which each of four sites has its own price level and floor, and one a fixed rival."""

    def make(rows, seed, *, scale=1, decimals=0):
        rng = np.random.default_rng(seed)
        site = rng.integers(4, size=rows)
        floor = np.array([0, 0, 17, 23])[site] * scale
        price = (np.array([15, 30, 25, 40])[site] * rng.lognormal(0, 0.4, rows) * scale).round(decimals)
        price[(site == 1) & (rng.random(rows) < 0.4)] = 20 * scale
        columns = {"site": site.astype(str), "floor": floor, "price": np.maximum(price, floor)}
        return read_log(pl.DataFrame(columns))

    return make
