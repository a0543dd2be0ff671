"""How numbers are written for people, in the terminal and in pages alike."""

import math

_NOT_DEFINED = "\N{EN DASH}"


def number(value: float | None, digits: int = 4) -> str:
    """A count in full, or an amount to at least `digits` significant digits, never in exponent form."""
    if value is None:
        return _NOT_DEFINED
    if isinstance(value, int) or value == 0:
        return f"{value:,.0f}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    return f"{value:,.{max(decimals, 0)}f}"


def percent(share: float | None, decimals: int = 1) -> str:
    return _NOT_DEFINED if share is None else f"{share:.{decimals}%}"
