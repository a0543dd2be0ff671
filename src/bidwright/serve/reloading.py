"""Loads a config with its models, and loads it again when any of its files has changed."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from bidwright.errors import InputError
from bidwright.serve.config import Config, load_config
from bidwright.serve.engine.library import Stamp, stamp_of
from bidwright.serve.engine.lineup import Lineup

_LOOKS_A_RETRY = 30

_log = logging.getLogger(__name__)


def load_lineup(config: Config, now: float, previous: Lineup | None = None) -> Lineup:
    lineup = Lineup(config, now, previous)
    for scorer in lineup.scorers:
        scorer.warm_up()
    return lineup


class Reloader:
    def __init__(self, path: Path, lineup: Lineup, install: Callable[[Lineup], None]) -> None:
        self._path, self._lineup, self._install = str(path), lineup, install
        self._tried = self._seen = lineup.library.stamps | {self._path: stamp_of(self._path)}
        self._turn, self._looks = asyncio.Lock(), 0
        self.error: str | None = None
        """Why the files as they stand are not in use."""

    async def is_due(self, now: float) -> bool:
        """A change counts once it has stood for two looks, so that no file is read half written."""
        before, self._seen = self._seen, await asyncio.to_thread(self._stamps)
        if self.error is not None:  # What was missing may be a file that is not watched.
            self._looks += 1
            return self._seen == before and (self._seen != self._tried or self._looks % _LOOKS_A_RETRY == 0)
        return self._seen == before != self._tried or now >= self._lineup.good_until

    async def reload(self, now: float) -> bool:
        """Whatever goes wrong, the campaigns that were running go on."""
        async with self._turn:
            self._tried = await asyncio.to_thread(self._stamps)
            try:
                lineup = await asyncio.to_thread(self._load, now)
            except Exception as error:
                if str(error) != self.error:
                    _log.error("Not reloaded: %s", error, exc_info=not isinstance(error, InputError))
                self.error = str(error)
                return False
            self._install(lineup)
            self._lineup, self.error = lineup, None
            self._tried = lineup.library.stamps | {self._path: self._tried[self._path]}
            _log.info("Reloaded %s.", self._path)
            return True

    def _stamps(self) -> dict[str, Stamp]:
        return {place: stamp_of(place) for place in (*self._lineup.library.stamps, self._path)}

    def _load(self, now: float) -> Lineup:
        running, config = self._lineup.config, load_config(self._path)
        if config.currency != running.currency:
            raise InputError(f"The ledger is in {running.currency}. A new `currency` needs a new store.")
        return load_lineup(replace(config, server=running.server), now, self._lineup)
