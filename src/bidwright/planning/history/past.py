"""A history as it was read, and the choice of one campaign within it."""

from collections.abc import Collection
from dataclasses import dataclass

from bidwright.errors import InputError
from bidwright.planning.rounds import Rounds


@dataclass(frozen=True)
class History:
    rounds: Rounds
    """Of one advertiser."""
    stages: tuple[str, ...]
    """Their names, in order."""
    name: str = "no history"
    from_log: bool = False
    notes: tuple[str, ...] = ()


def clock_names(stages: int) -> tuple[str, ...]:
    """The time at which each of so many equal parts of a day starts."""
    return tuple("{:02}:{:02}".format(*divmod(24 * 60 * stage // stages, 60)) for stage in range(stages))


def check_campaign(wanted: str | None, present: Collection[str | None], source: str) -> None:
    """A budget belongs to one campaign, so several must not be summed by accident."""
    names = sorted(name for name in present if name is not None)
    listed = ", ".join(names[:20]) + f" and {len(names) - 20:,} more" * (len(names) > 20)
    if wanted is None and len(names) > 1:
        raise InputError(
            f"{source} holds the campaigns {listed}. Choose one with --campaign, "
            "or plan them as one with --ignore campaign."
        )
    if wanted is not None and wanted not in names:
        remedy = f"It has {listed}." if names else "It names no campaigns, so leave out --campaign."
        raise InputError(f"{source} has no campaign `{wanted}`. {remedy}")
