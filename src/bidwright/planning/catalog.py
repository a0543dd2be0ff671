"""Finding a planner by name."""

from typing import NamedTuple, get_args

from bidwright.errors import InputError
from bidwright.planning.abplanner import AbPlanner
from bidwright.planning.bayes import Bayes
from bidwright.planning.bayes.bidders import Bidding
from bidwright.planning.rounds import Following, Planner, by_traffic, equal_split

PLANNERS = ("bayes", "abplanner", "q-mckp", "traffic", "equal")
_SETTINGS = {"bayes": ("bidder",), "abplanner": ("policy", "explore")}


class NamedPlanner(NamedTuple):
    name: str
    planner: Planner
    follow: Following


def find_planner(wanted: str, bidder: Bidding = "unknown") -> NamedPlanner:
    """`bayes`, `bayes:bidder=value-blind` or `abplanner:policy=DIR,explore=1`. Any may set `follow`.

    `bidder` is what is known of the bidder if the name does not say.
    """
    name, _, listed = wanted.partition(":")
    name = name.strip().lower().replace("_", "-")
    if name not in PLANNERS:
        raise InputError(f"There is no planner `{name}`. Choose from {', '.join(PLANNERS)}.")
    offered, settings = (*_SETTINGS.get(name, ()), "follow"), {}
    for setting in filter(None, listed.split(",")):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or key not in offered:
            raise InputError(
                f"The planner {name} takes KEY=VALUE for {', '.join(offered)}, and not `{setting}`."
            )
        settings[key] = value
    follow: Following = _one_of(settings, "follow", get_args(Following), "cap")
    return NamedPlanner(name, _build(name, settings, bidder), follow)


def _build(name: str, settings: dict[str, str], bidder: Bidding) -> Planner:
    if name == "bayes":
        return Bayes(_one_of(settings, "bidder", get_args(Bidding), bidder))
    if name == "q-mckp":
        from bidwright.planning.q_mckp import q_mckp  # Only this one needs Numba.

        return q_mckp
    if name != "abplanner":
        return by_traffic if name == "traffic" else equal_split
    if "policy" not in settings:
        raise InputError(
            "abplanner needs a policy. Make one with `bidwright train-planner --out DIR`, "
            "and name it as abplanner:policy=DIR."
        )
    return AbPlanner.load(settings["policy"], explores=_one_of(settings, "explore", ("0", "1"), "0") == "1")


def _one_of[T: str](settings: dict[str, str], key: str, allowed: tuple[T, ...], default: T) -> T:
    for choice in allowed:
        if choice == settings.get(key, default):
            return choice
    raise InputError(f"A planner's `{key}` must be one of {', '.join(allowed)}, not `{settings[key]}`.")
