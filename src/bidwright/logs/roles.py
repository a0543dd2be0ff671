"""Which input column plays which part."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bidwright.errors import InputError
from bidwright.logs.tables import name_key, plain_name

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
_ROLE_BY_KEY = {name_key(name): role for role, aliases in _ALIASES.items() for name in (role, *aliases)}
ROLE_NAMES = tuple(_ROLE_BY_KEY)

# A model that saw these would score well on a log and badly live. iPinYou's bid files lack `keypage`,
# so having one means having won; `nconversation` is its spelling of the conversion count.
_AFTER_THE_AUCTION = frozenset(
    {"logtype", "keypage", "nclick", "nconversation", "nconversion"}
    | {"clicks", "clicked", "isclick", "conversions", "converted", "impression", "impressions", "iswin"}
    | {"cost", "spend", "winprice", "winningprice", "clearingprice"}
)
_IMPLIED_BY = {"won": "price", "click": "click_time", "conversion": "conversion_time"}


@dataclass(frozen=True)
class Assignment:
    roles: Mapping[str, str]
    """The input column behind each role."""
    features: Mapping[str, str]
    """The input column behind each feature."""
    left_out: Mapping[str, str]
    """Why each other column is neither."""

    @property
    def offered_roles(self) -> list[str]:
        implied = [role for role, source in _IMPLIED_BY.items() if source in self.roles]
        return [role for role in ROLES if role in self.roles or role in implied]


def role_named(name: str) -> str | None:
    return _ROLE_BY_KEY.get(name_key(name))


def assign(
    names: Sequence[str], chosen: Mapping[str, str], ignore: Collection[str], table: str
) -> Assignment:
    """Sort a table's columns into roles and features. `chosen` roles override what names would say."""
    ignored = {name_key(name) for name in ignore}
    chosen_role = {name_key(name): role for role, name in chosen.items()}
    taken = {chosen_role[key] for key in map(name_key, names) if key in chosen_role}
    roles: dict[str, str] = {}
    features, left_out = {}, {}
    for name in names:
        key = name_key(name)
        role = chosen_role.get(key) or role_named(name)
        if key not in chosen_role and role in taken:
            left_out[name] = f"another column is `{role}`"
        elif key in ignored or (role and name_key(role) in ignored and _only_by_alias(role, names)):
            left_out[name] = "ignored"
        elif role in roles:
            raise InputError(
                f"In {table}, both `{roles[role]}` and `{name}` could be `{role}`. "
                f"Choose one, as in --column {shlex.quote(f'{role}={name}')}."
            )
        elif role:
            roles[role] = name
        elif key in _AFTER_THE_AUCTION:
            left_out[name] = "known only after the auction"
        else:
            features[plain_name(name)] = name
    return Assignment({role: roles[role] for role in ROLES if role in roles}, features, left_out)


def _only_by_alias(role: str, names: Sequence[str]) -> bool:
    """Whether no column bears the role's own name, in which case ignoring that name ignores the role."""
    return name_key(role) not in map(name_key, names)
