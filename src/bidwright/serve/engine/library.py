"""The files that a config names, each read again only when it has changed."""

import glob
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any

from bidwright.backtest.past import read_past
from bidwright.logs import ReadOptions
from bidwright.models import Models
from bidwright.serve.config import Campaign
from bidwright.serve.engine.flights import Past

Stamp = tuple[tuple[str, int, int], ...]


def stamp_of(place: str | None) -> Stamp:
    """Changes when a file does, or any file directly in a folder."""
    if place is None:
        return ()
    found = []
    for name in sorted([place, *glob.iglob(f"{glob.escape(place)}/*")]):  # noqa: PTH207
        try:
            status = Path(name).stat()
        except OSError:
            continue
        found.append((name, status.st_mtime_ns, status.st_size))
    return tuple(found)


class Library:
    """Made for one loading of a config. It takes from the `previous` one what that has already read."""

    def __init__(self, previous: Library | None = None) -> None:
        self._earlier = previous._kept if previous else {}
        self._kept: dict[Hashable, Any] = {}
        self.stamps: dict[str, Stamp] = {}
        """Of the files whose change calls for a reload."""

    def models(self, folder: str | None) -> Models | None:
        return self.keep(("models", self._watch(folder)), lambda: Models.load(folder)) if folder else None

    def audiences(self, file: str | None) -> Mapping[str, str]:
        if file is None:
            return {}
        from bidwright.assignment.audiences import read_audiences

        return self.keep(("audiences", self._watch(file)), lambda: read_audiences(file))

    def past(self, campaign: Campaign) -> Past:
        """A training log may be the bid log itself, which never stops changing. So it is not watched."""
        if (train := campaign.train) is None:
            return None, None
        models, reading = self.models(campaign.model), ReadOptions(timezone=campaign.timezone or "UTC")
        key = ("past", train, self._watch(campaign.model), campaign.goal, reading.timezone)
        return self.keep(key, lambda: read_past(train, models, campaign.goal, reading))

    def keep[T](self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = self._earlier[key] if key in self._earlier else make()
        kept: T = self._kept[key]
        return kept

    def close(self) -> None:
        """Let go of what only the previous config needed."""
        self._earlier = {}

    def _watch(self, place: str | None) -> tuple[str | None, Stamp]:
        if place is not None and place not in self.stamps:
            self.stamps[place] = stamp_of(place)
        return place, self.stamps.get(place or "", ())
