"""Which input column plays which part."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bidwright.errors import InputError

_ALIASES: Mapping[str, tuple[str, ...]] = {
    "time": ("timestamp",),
    "auction_id": ("bidid",),
    "campaign": ("advertiser",),
    "user": ("userid", "ipinyouid"),
    "floor": ("slotprice", "bidfloor"),
    "bid": ("bidprice",),
    "won": ("win",),
    "price": ("payprice", "market_price"),
    "auction_type": (),
    "min_to_win": (),
    "click": (),
    "conversion": (),
    "click_time": (),
    "conversion_time": (),
    "true_pctr": (),
    "value": (),
    "pctr": (),
    "weight": (),
}
ROLES = tuple(_ALIASES)
"""The parts that a column can play. Any other column is a feature."""


def name_key(name: str) -> str:
    """What is left of a name without its case and spacing: `Pay Price` and `pay_price` give `payprice`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError) as error:
            raise InputError(f"Unknown time zone {self.timezone}.") from error


def assign_roles(names: Sequence[str], options: ReadOptions) -> tuple[dict[str, str], dict[str, str]]:
    """The input column behind each role, and behind each feature."""
    ignored = {name_key(name) for name in (*options.ignore, "logtype", "keypage")}
    by_key = {name_key(name): name for name in names if name_key(name) not in ignored}
    roles = {}
    for role, aliases in _ALIASES.items():
        wanted = [options.columns[role]] if role in options.columns else [role, *aliases]
        if found := [by_key.pop(name_key(name)) for name in wanted if name_key(name) in by_key]:
            roles[role] = found[0]
    return roles, {name.strip().lower(): name for name in by_key.values()}
