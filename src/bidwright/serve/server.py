"""Runs a bidder: in this process, or as several workers on one port."""

import asyncio
import gc
import logging
import multiprocessing
import multiprocessing.connection
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from multiprocessing.process import BaseProcess
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop
from msgspec.structs import replace

from bidwright.errors import InputError
from bidwright.serve.clocks import Clock, RehearsalClock
from bidwright.serve.config import Config, load_config
from bidwright.serve.web.site import cannot_listen, listening
from bidwright.serve.worker import Worker

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_CANNOT_START = 2

_log = logging.getLogger(__name__)


def serve(config: str | PathLike[str], *, port: int | None = None, rehearse: float | None = None) -> None:
    """Bid until SIGINT or SIGTERM.

    To `rehearse` is to run a day so many times faster than the clock, with a ledger that is thrown away.
    """
    path, loaded, clock = Path(config), load_config(config, port=port), Clock()
    server = loaded.server
    try:
        family, *_, address = socket.getaddrinfo(server.host, server.port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()  # Workers would share a port that is in use.
    except OSError as error:
        raise cannot_listen(server, error) from None
    with TemporaryDirectory(prefix="bidwright-") as folder:
        if rehearse is not None:
            clock = RehearsalClock(rehearse, loaded.timezone)
            loaded = _for_rehearsal(loaded, Path(folder))
        if loaded.server.workers == 1:
            _work(path, loaded, clock, Path(folder))
        else:
            _supervise(server.workers, path, loaded, Path(folder))


@asynccontextmanager
async def running(
    config: str | PathLike[str], *, port: int | None = None, clock: Clock | None = None
) -> AsyncIterator[Worker]:
    """One worker on the caller's event loop. After moving a `clock` of your own, await `Worker.catch_up`."""
    loaded = load_config(config, port=port)
    with TemporaryDirectory(prefix="bidwright-") as folder:
        worker = Worker(Path(config), loaded, clock or Clock(), Path(folder))
        async with _serving(worker, loaded, chores=clock is None):
            yield worker


@asynccontextmanager
async def _serving(worker: Worker, config: Config, *, chores: bool) -> AsyncIterator[None]:
    await worker.start(chores=chores)
    try:
        async with listening(worker, config.server):
            yield
    finally:
        await worker.stop()


def _for_rehearsal(config: Config, folder: Path) -> Config:
    server = config.server
    if server.is_exposed:
        raise InputError("A rehearsal's ledger is thrown away, so its `host` and `url` must be on loopback.")
    rehearsal = replace(server, workers=1, store=str(folder / "ledger.sqlite"), log=f"{server.log}-rehearsal")
    return replace(config, server=rehearsal)


def _work(path: Path, config: Config, clock: Clock, shared: Path) -> None:
    async def until_stopped() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in _STOP_SIGNALS:
            loop.add_signal_handler(number, stop.set)
        if (parent := multiprocessing.parent_process()) is not None:
            loop.add_reader(parent.sentinel, stop.set)  # Readable once the parent is gone.
        async with _serving(worker, config, chores=True):
            _log.info("Bidding at %s/bid/%s", config.server.local_url, next(iter(config.exchanges)))
            _log.info("The live page is at %s/", config.server.local_url)
            await stop.wait()

    _log_to_standard_error()
    if any(campaign.model for campaign in config.campaigns.values()):
        import jax

        # A network's batch is too short to be worth handing to another thread, or to a GPU, most of whose
        # memory the first worker would claim.
        jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call]
        jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]
    _log.info("Loading the campaigns. The first start also compiles the engine.")
    worker = Worker(path, config, clock, shared)
    # A full collection would walk all that JAX and Numba have made, and stall for tens of milliseconds.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000)
    # How long a reload or a commit can keep the event loop waiting, and the reverse.
    sys.setswitchinterval(0.001)
    uvloop.run(until_stopped())


def _work_in_child(path: Path, config: Config, shared: Path) -> None:
    try:
        _work(path, config, Clock(), shared)
    except InputError as error:
        _log.error("%s", error)
        sys.exit(_CANNOT_START)


def _supervise(count: int, path: Path, config: Config, shared: Path) -> None:
    """Replace a worker that was killed. One that ends by itself would do so again, and ends them all."""

    def start() -> BaseProcess:
        process = multiprocessing.get_context("spawn").Process(
            target=_work_in_child, args=(path, config, shared)
        )
        process.start()
        return process

    _log_to_standard_error()
    workers = [start() for _ in range(count)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while True:
            multiprocessing.connection.wait([worker.sentinel for worker in workers])
            for place, worker in enumerate(workers):
                if (worker.exitcode or 0) > 0:
                    raise InputError("A worker could not run, for the reason above.")
                if worker.exitcode is not None:
                    _log.warning("Worker %s has ended. Starting another.", worker.pid)
                    workers[place] = start()
    except KeyboardInterrupt:
        pass
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _log_to_standard_error() -> None:
    logging.basicConfig(format="%(asctime)s [%(process)d] %(message)s")
    logging.getLogger("bidwright").setLevel(logging.INFO)
