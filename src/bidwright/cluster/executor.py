"""`concurrent.futures` on Ray, which places the tasks, moves their data and retries them."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
import ray
from ray import cloudpickle
from ray.exceptions import RayTaskError

from bidwright.cluster.worker import Parcel, Site, run
from bidwright.errors import InputError
from bidwright.parallel import Cluster

_RETRIES = 5
"""Of a task whose worker or node dies. One that raises an exception is not run again."""
_TASKS_AHEAD_A_CORE = 8
"""Bounds the arguments and results that wait in the object store."""


class RayExecutor(Cluster):
    """Each task takes one core. Ray must be connected."""

    def __init__(self, site: Site) -> None:
        self._site = site
        # By default Ray favours the node that holds a task's arguments, and others then start late or idle.
        self._run = ray.remote(num_cpus=1, max_retries=_RETRIES, scheduling_strategy="SPREAD")(run)

    @property
    def cores(self) -> int:
        return max(int(ray.cluster_resources().get("CPU", 0)), 1)

    def share(self, value: object) -> Any:
        buffers: list[pickle.PickleBuffer] = []
        pickled = _pickled(value, buffers.append)
        return ray.put(Parcel(pickled, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]))

    def submit[T](self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def settle(task: Future[bytes]) -> None:
            try:
                future.set_result(_result(task.result))
            except Exception as error:
                future.set_exception(error)

        self._start(_parcel(partial(function, **keywords)), arguments).future().add_done_callback(settle)
        return future

    def map[T](
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
    ) -> Iterator[T]:
        """The function, with the models that it may hold, is sent once. Tasks start when the first result
        is asked for, and `timeout` is for each result.
        """
        sent, ahead = ray.put(_parcel(fn)), buffersize or _TASKS_AHEAD_A_CORE * self.cores
        tasks: deque[Any] = deque()
        try:
            for arguments in zip(*iterables, strict=False):
                tasks.append(self._start(sent, arguments))
                if len(tasks) > ahead:
                    yield _result(partial(ray.get, tasks.popleft(), timeout=timeout))
            while tasks:
                yield _result(partial(ray.get, tasks.popleft(), timeout=timeout))
        # A caller that only stops early leaves a few tasks to finish, which costs less than new workers.
        except Exception, KeyboardInterrupt, SystemExit:
            for task in tasks:
                # Merely interrupted, a worker could go on to other tasks with a library half imported.
                ray.cancel(task, force=True)
            raise

    def _start(self, function: Any, arguments: Iterable[Any]) -> Any:
        return self._run.remote(self._site, function, *map(_parcel, arguments))


def _parcel(value: object) -> Any:
    return value if isinstance(value, ray.ObjectRef) else Parcel(_pickled(value), [])


def _pickled(value: object, buffer_callback: Callable[[pickle.PickleBuffer], None] | None = None) -> bytes:
    """Code that a worker could not import, such as a strategy from a file, goes along with the value."""
    try:
        return bytes(cloudpickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"This job cannot be sent to the cluster: {error}. If your strategy holds an open file, a lock "
            "or a connection, open it in the method that uses it."
        ) from error


def _result(wait: Callable[[], Any]) -> Any:
    """A user's mistake is raised as it was. Any other exception keeps the worker's traceback."""
    try:
        return pickle.loads(wait())
    except RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise error.cause from None
        raise
