"""What a user can say about how logs are read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bidwright.errors import InputError
from bidwright.logs.roles import ROLES, role_named
from bidwright.logs.tables import name_key


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The input column for a role, where its name does not say so."""
    ignore: tuple[str, ...] = ()
    """Columns or roles to leave out."""
    timezone: str = "UTC"
    """The IANA zone of calendar days, and of times written without one."""

    def __post_init__(self) -> None:
        columns: dict[str, str] = {}
        for given, name in self.columns.items():
            if (role := role_named(given)) is None:
                raise InputError(f"There is no role `{given}`. The roles are {', '.join(ROLES)}.")
            if name_key(name) in map(name_key, self.ignore):
                raise InputError(f"`{name}` is both ignored and given the role `{role}`. Choose one.")
            if name_key(name) in map(name_key, columns.values()):
                raise InputError(f"`{name}` is given more than one role. Choose one.")
            columns[role] = name
        object.__setattr__(self, "columns", columns)
        try:
            ZoneInfo(self.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise InputError(
                f"There is no time zone `{self.timezone}`. Give an IANA name, such as UTC or Asia/Shanghai."
            ) from error


DEFAULTS = ReadOptions()
