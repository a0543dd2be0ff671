"""How many threads a job takes, and what it asks of a cluster beyond what any `Executor` offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

MAX_THREADS = 8


def thread_count() -> int:
    """Polars knows the cores that this process may use, and obeys POLARS_MAX_THREADS."""
    import polars as pl  # Not at the top: a worker must set that variable first.

    return min(pl.thread_pool_size(), MAX_THREADS)


class Cluster(Executor, ABC):
    """An executor whose workers can keep a large value for many short tasks."""

    @property
    @abstractmethod
    def cores(self) -> int:
        """How many tasks can run at once."""

    @abstractmethod
    def share(self, value: object) -> Any:
        """Send `value` once. A task that is given the result as an argument gets the value in its place.

        Its arrays arrive read-only. They are kept for as long as the result is.
        """


def shared(executor: Executor, value: object) -> Any:
    """An argument for many tasks, none of which changes it."""
    return executor.share(value) if isinstance(executor, Cluster) else value


def called[T](cluster: Cluster | None, task: Callable[..., T], *arguments: object) -> T:
    """The task's result, from a worker if there is a cluster."""
    return task(*arguments) if cluster is None else cluster.submit(task, *arguments).result()
