import polars as pl
import pytest

from bidwright.market.simulation import MarketSettings, simulate
from bidwright.rl import train_policy


def scored(auctions, world):
    log = simulate(auctions, days=1, seed=world, settings=MarketSettings(world=world))
    return log.select(
        "time", pl.col("price").cast(pl.Float64), "click", pctr=pl.col("true_pctr").cast(pl.Float64)
    )


@pytest.fixture(scope="session")
def past():
    return scored(5_000, world=11)


@pytest.fixture(scope="session")
def day():
    """From another market than `past`."""
    return scored(60_000, world=12)


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("trained")


@pytest.fixture(scope="session")
def policy(past, folder):
    return train_policy(past, folder, iterations=30)
