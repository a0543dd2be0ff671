"""Saving each step of a long training run, so that a run that is killed need not repeat it."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bidwright.errors import InputError
from bidwright.learning import saving

_PREFIX = ".checkpoint-"
"""Hidden, so that a folder of logs that holds it still reads as it did."""


class Checkpoints:
    """`inputs` is all that the run's result depends on: a step is reused only if none of it has changed.

    With no folder, nothing is saved.
    """

    def __init__(self, folder: Path | None = None, inputs: object = None) -> None:
        self._folder = folder
        self._run = "" if folder is None else saving.checksum(inputs)[:16]
        self.resumed: list[str] = []
        """The steps that were found done."""

    def step[T](self, name: str, kind: type[T], work: Callable[[], T]) -> T:
        if self._folder is None:
            return work()
        place = self._folder / f"{_PREFIX}{self._run}-{name.replace(' ', '-')}"
        with suppress(InputError):  # It is absent, or was cut short.
            result = saving.load(kind, place)
            self.resumed.append(name)
            return result
        result = work()
        saving.save(result, place)
        return result

    def clear(self) -> None:
        """Remove this run's steps, and those that runs on other inputs left in the folder."""
        for place in self._folder.glob(f"{_PREFIX}{'[0-9a-f]' * 16}-*") if self._folder else ():
            shutil.rmtree(place)


NO_CHECKPOINTS = Checkpoints()
