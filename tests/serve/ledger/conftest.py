import asyncio
from functools import partial

import pytest

from bidwright.serve.ledger import open_store
from tests.serve.ledger.driver import Worker


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.get_loop().run_until_complete


@pytest.fixture
def store(store_location):
    store = open_store(store_location)
    yield store
    store.close()


@pytest.fixture
def start(run, store):
    """Starts a worker on the store."""
    return partial(Worker, run, store)
