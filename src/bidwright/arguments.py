"""Checks on the arguments of public functions. Each refusal names the argument and what it may be."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

from bidwright.errors import InputError

MAX_SEED = 2**32 - 1


def require_positive(**settings: float | None) -> None:
    """Refuse a setting that is given and is not a positive number."""
    for name, value in settings.items():
        if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
            raise InputError(f"`{name}` must be a number above 0, not {value!r}.")


def require_between(name: str, number: object, low: float, high: float) -> None:
    if not isinstance(number, Real) or not low <= float(number) <= high:
        raise InputError(f"`{name}` is {number!r}: it must be a number from {low:g} to {high:,.15g}.")


def require_whole(name: str, number: object, low: int, high: int) -> None:
    if not isinstance(number, Integral) or not low <= int(number) <= high:
        raise InputError(f"`{name}` is {number!r}: it must be a whole number from {low} to {high:,}.")


def require_seed(seed: object) -> None:
    require_whole("seed", seed, 0, MAX_SEED)


def require_choice(name: str, given: object, choices: Collection[str | None]) -> None:
    if given not in choices:
        raise InputError(f"`{name}` is {given!r}: it must be one of {', '.join(filter(None, choices))}.")


def listed(given: object) -> list[Any]:
    """An argument that may be left out, one thing, or several."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
