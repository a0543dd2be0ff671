"""A request as a row of a log: the columns that models are given, and that the bid log keeps."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import msgspec

from bidwright.errors import InputError
from bidwright.features.values import as_text
from bidwright.logs.roles import role_named
from bidwright.logs.tables import name_key, plain_name

REQUEST_COLUMNS = {
    "adexchange": "",
    "domain": "site.domain",
    "country": "device.geo.country",
    "region": "device.geo.region",
    "city": "device.geo.city",
    "devicetype": "device.devicetype",
    "os": "device.os",
    "useragent": "device.ua",
    "language": "device.language",
    "usertag": "user.data.segment.id",
    "slotid": "imp.tagid",
    "slotvisibility": "imp.banner.pos",
    "slotformat": "imp.instl",
    "deal": "",
    "floor": "imp.bidfloor",
}
"""In the order of a row, each with its usual place in a request. The names are iPinYou's where it has one."""

AD_COLUMNS = ("campaign", "creative", "media", "slotwidth", "slotheight")
ad_columns = attrgetter("campaign_id", "creative_id", "media", "width", "height")

_OTHER_NAMES = {
    "adexchange": ("exchange",),
    "domain": ("site", "app", "bundle"),
    "devicetype": ("device",),
    "useragent": ("ua",),
    "usertag": ("usertags", "segments"),
    "slotid": ("tagid",),
    "slotvisibility": ("pos", "visibility"),
    "slotwidth": ("width",),
    "slotheight": ("height",),
    "creative": ("crid",),
}
_STANDARD = {name_key(name): name for name in (*REQUEST_COLUMNS, *AD_COLUMNS)} | {
    other: name for name, others in _OTHER_NAMES.items() for other in others
}
_PERSONAL = ("user", "device.ifa", "device.ip", "device.geo.l", "device.did", "device.dpid", "device.mac")
_MAX_CHARACTERS = 2048


class Columns:
    """The standard columns, and those that a config's `features` finds by a dotted path."""

    def __init__(self, features: Mapping[str, str]) -> None:
        paths = {_STANDARD.get(name_key(name), plain_name(name)): path for name, path in features.items()}
        for name in paths:
            if name in AD_COLUMNS or role_named(name) or not name:
                raise InputError(f"`features` cannot set `{name}`: the bidder fills that column in itself.")
        self.names = tuple(dict.fromkeys([*REQUEST_COLUMNS, *paths]))
        self.paths = REQUEST_COLUMNS | paths
        self._custom = [(self.names.index(name), path, path.split(".")) for name, path in paths.items()]
        self.are_custom = bool(paths)

    def named(self, column: str) -> str | None:
        """The name here of a log's column, if there is one."""
        name = _STANDARD.get(name_key(column), column)
        return name if name in self.paths or name in AD_COLUMNS else None

    def with_custom(
        self, row: tuple[Any, ...], request: Any, impression: int, identified: bool
    ) -> tuple[Any, ...]:
        """`request` is from `read_whole`."""
        values = [*row, *[""] * (len(self.names) - len(row))]
        request = {**request, "imp": _listed(request.get("imp"))[impression : impression + 1]}
        for place, path, keys in self._custom:
            is_allowed = identified or not path.startswith(_PERSONAL)
            values[place] = _found(request, keys)[:_MAX_CHARACTERS] if is_allowed else ""
        return tuple(values)


def read_whole(body: bytes) -> Any:
    """Parsing skipped the unknown fields. If one of them cannot be read, no custom column can."""
    try:
        return msgspec.json.decode(body)
    except ValueError, RecursionError:
        return {}


def _found(value: Any, keys: list[str]) -> str:
    """A path through lists gives all of their values, between commas."""
    for depth, key in enumerate(keys):
        if isinstance(value, list):
            return ",".join(
                filter(None, (_found(each, keys[depth:]) for each in value if isinstance(each, dict)))
            )
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else as_text([each for each in _listed(value) if _is_plain(each)])


def _listed(value: Any) -> list[Any]:
    return [each for each in value if each not in (None, "", [])] if isinstance(value, list) else [value]


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float)
