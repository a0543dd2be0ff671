"""Progress bars for long work."""

import threading
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import Progress

_STDERR = Console(stderr=True)


def track[T](steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `steps` under a bar on standard error. Draws nothing unless that is a terminal."""
    # Bars of several threads would draw over each other.
    shown = _STDERR.is_terminal and threading.current_thread() is threading.main_thread()
    with Progress(console=_STDERR, transient=True, disable=not shown) as bar:
        yield from bar.track(steps, total=total, description=description)
