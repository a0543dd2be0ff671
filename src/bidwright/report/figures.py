"""How numbers and tables are written for people, in the terminal and in pages alike."""

import math

Cells = list[list[str]]
"""A table of ready-made text, from the headings down, for `cells.html` or `terminal_table` to draw."""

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


def with_interval(figure: str, low: str, high: str) -> str:
    return f"{figure} ({low}\N{EN DASH}{high})"


def count_estimate(count: float, interval: tuple[float, float]) -> str:
    return with_interval(number(count, 2), *(f"{bound:,.0f}" for bound in interval))


def estimate(value: float | None, interval: tuple[float, float] | None, decimals: int) -> str:
    if value is None:
        return _NOT_DEFINED
    figure, *bounds = (f"{each:.{decimals}f}" for each in (value, *(interval or ())))
    return with_interval(figure, *bounds) if bounds else figure
