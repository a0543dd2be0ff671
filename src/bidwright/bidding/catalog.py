"""Finding a strategy by name: one of ours, or a user's own from a file or module."""

import inspect
import pkgutil
import re
import runpy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

from bidwright.bidding.auto import Auto
from bidwright.bidding.batch import BatchFunction
from bidwright.bidding.bidder import BatchRule
from bidwright.bidding.dual import Dual
from bidwright.bidding.fixed import Fixed
from bidwright.bidding.linear import Linear, MaxCpc
from bidwright.bidding.lyapunov import Lyapunov
from bidwright.bidding.ortb import Ortb
from bidwright.bidding.pid import Pid
from bidwright.bidding.rlb import Rlb, SsMdp
from bidwright.bidding.slotted import AllocatorName, Slotted
from bidwright.bidding.strategy import Strategy
from bidwright.errors import InputError

STRATEGIES: dict[str, Callable[..., Strategy]] = {
    "auto": Auto,
    "dual": Dual,
    "rlb": Rlb,
    "ortb": Ortb,
    "linear": Linear,
    "max-cpc": MaxCpc,
    "ss-mdp": SsMdp,
    "fixed": Fixed,
    "pid": Pid,
    "lyapunov": Lyapunov,
}
_LEARNED = {"rl": "bidwright.rl:Rl", "hybrid": "bidwright.rl:Hybrid"}
"""Built on this package, and imported only when asked for."""
USUAL_STRATEGIES = ("auto", "dual", "rlb", "ortb", "linear", "max-cpc", "ss-mdp", "fixed")
"""What a backtest compares unless it is told otherwise."""
ALLOCATORS = get_args(AllocatorName)
_SLOT_SETTINGS = {field.name for field in fields(Slotted)} - {"allocator", "rule"}

StrategyLike = str | Strategy | BatchRule
"""`linear`, `linear:b0=10`, `mine.py:Name`, `package.module:Name:a=1,b=2`, a strategy, or a batch rule."""


class NamedStrategy(NamedTuple):
    name: str
    strategy: Strategy


def find_strategy(wanted: StrategyLike) -> NamedStrategy:
    """A strategy's name leaves out its settings, which results list apart."""
    if not isinstance(wanted, str):
        return NamedStrategy(_name_of(wanted), _build(wanted, {}))
    path, *settings = re.split(r":(?=\s*\w+\s*=)", wanted, maxsplit=1)
    try:
        return _named(path.strip(), _parse_settings("".join(settings)))
    except InputError as error:
        raise InputError(f"--strategy {wanted}: {error}") from error


def _name_of(given: object) -> str:
    """Ours are known by their class's name as the command line spells it."""
    if isinstance(given, Slotted):
        return _slotted_name(_name_of(given.allocator), _name_of(given.rule))
    if type(given).__module__.startswith("bidwright."):
        return re.sub(r"(?<=.)(?=[A-Z])", "-", type(given).__name__).lower()
    return given if isinstance(given, str) else getattr(given, "__name__", type(given).__name__)


def _slotted_name(allocator: str, rule: str) -> str:
    return allocator if rule == "linear" else f"{allocator}+{rule}"


def _named(path: str, settings: dict[str, Any]) -> NamedStrategy:
    """An allocator keeps the settings that are its own, and hands the rest to its `rule`."""
    allocator: Any = path.lower()
    if allocator not in ALLOCATORS:
        name, found = _look_up(path)
        return NamedStrategy(name, _build(found, settings))
    own = {key: settings.pop(key) for key in _SLOT_SETTINGS & settings.keys()}
    rule = _named(str(settings.pop("rule", "linear")), settings)
    return NamedStrategy(_slotted_name(allocator, rule.name), Slotted(allocator, rule.strategy, **own))


def _look_up(path: str) -> tuple[str, Any]:
    if (ours := path.lower().replace("_", "-")) in STRATEGIES:
        return ours, STRATEGIES[ours]
    if ours in _LEARNED:
        return ours, pkgutil.resolve_name(_LEARNED[ours])
    source, _, name = path.rpartition(":")
    names = [*STRATEGIES, *_LEARNED, *ALLOCATORS]
    if source.lower() in names:
        raise InputError("Settings are written KEY=VALUE, as in linear:b0=10.")
    if not source:
        raise InputError(f"There is no such strategy. Choose from {', '.join(names)}, or pass FILE.py:NAME.")
    if not source.endswith(".py"):
        try:
            return name, pkgutil.resolve_name(path)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"It cannot be imported: {error}.") from error
    if not Path(source).is_file():
        raise InputError(f"There is no file {source}.")
    defined = runpy.run_path(source)
    if name not in defined:
        raise InputError(f"{source} does not define `{name}`.")
    return name, defined[name]


def _parse_settings(text: str) -> dict[str, object]:
    settings: dict[str, object] = {}
    for setting in filter(None, text.split(",")):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"`{setting}` should read KEY=VALUE. Write decimals with a point.")
        settings[key] = value
        with suppress(ValueError):
            settings[key] = float(value)
            settings[key] = int(value)
    return settings


def _build(found: Any, settings: dict[str, object]) -> Strategy:
    if isinstance(found, Strategy) and not settings:
        return found
    is_class = inspect.isclass(found)
    if not callable(found) or (is_class and (not issubclass(found, Strategy) or inspect.isabstract(found))):
        raise InputError("Give a BatchStrategy that defines `bid`, or a function of (auctions, progress).")
    signature = inspect.signature(found)
    given_later = () if is_class else ("auctions", "progress")
    try:
        signature.bind(*given_later, **settings)
    except TypeError as error:
        offered = ", ".join(list(signature.parameters)[len(given_later) :]) or "none"
        calling = "" if is_class else " A function takes (auctions, progress) first."
        raise InputError(f"The strategy {error}. Its settings are: {offered}.{calling}") from error
    return found(**settings) if is_class else BatchFunction(partial(found, **settings))
