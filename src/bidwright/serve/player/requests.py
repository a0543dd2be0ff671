"""A row of a log as an OpenRTB request: the reverse of `engine.columns`."""

from collections.abc import Mapping
from typing import Any

from bidwright.features.values import as_items, as_text
from bidwright.serve.config import Config
from bidwright.serve.engine.columns import Columns

_WHOLE_NUMBERS = ("device.devicetype", "imp.banner.pos", "imp.instl", "imp.banner.w", "imp.banner.h")
_SIZE_PATHS = {"slotwidth": "imp.banner.w", "slotheight": "imp.banner.h"}


class Requests:
    """Each is for one banner, of 300 by 250 if the log gives no size."""

    def __init__(self, config: Config, features: tuple[str, ...]) -> None:
        self._currency, columns = config.currency, Columns(config.features)
        paths = columns.paths | _SIZE_PATHS
        self._paths = {name: path for name in features if (path := paths.get(columns.named(name) or ""))}

    def of(self, row: Mapping[str, Any], number: int) -> dict[str, Any]:
        impression = {"id": "1", "banner": {"w": 300, "h": 250}, "bidfloor": row.get("floor") or 0}
        request: dict[str, Any] = {
            "id": row.get("auction_id") or str(number),
            "imp": impression | {"bidfloorcur": self._currency},
            "at": 1 if row.get("auction_type") == "first" else 2,
            "cur": [self._currency],
            "tmax": 10_000,
            "user": {"id": row.get("user") or ""},
        }
        for name, path in self._paths.items():
            text = as_text(row[name])
            if path == "user.data.segment.id":
                request["user"]["data"] = [{"segment": [{"id": as_text(item)} for item in as_items(text)]}]
            elif text and (path not in _WHOLE_NUMBERS or text.isdecimal()):
                *parents, key = path.split(".")
                place = request
                for parent in parents:
                    place = place.setdefault(parent, {})
                place[key] = int(text) if path in _WHOLE_NUMBERS else text
        return request | {"imp": [request["imp"]]}
