"""Which mark a file puts before decimals, so that 1,234 and 1.234 can be read."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto


class Decimals(Enum):
    POINT = auto()
    COMMA = auto()
    USUAL = auto()
    """Nothing shows it, but the format has points as a rule: 1.234 is a decimal, and 1,234 is in doubt."""
    UNKNOWN = auto()
    """Both are in doubt."""


def _surely_decimal(mark: str, other: str) -> re.Pattern[str]:
    """A number in which `mark` could not part thousands."""
    whole, grouped = rf"\d[\d\s{other}]*", rf"\d+[\s{other}][\d\s{other}]+"
    return re.compile(rf"-?((0|\d{{4,}}|{grouped})[{mark}]\d+|{whole}[{mark}](\d\d?|\d{{4,}}))")


_POINT, _COMMA = _surely_decimal(".", ","), _surely_decimal(",", ".")
_ANY_COMMA = re.compile(r"-?[\d.\s]+,\d+")


def decimals_of(separator: str, known: Sequence[str], others: Sequence[str]) -> Decimals:
    """From the first cells of the `known` columns. The `others` count less: 1,2 may be a list of tags."""
    point, comma = _any(_POINT, known), _any(_COMMA, known)
    if point and comma:
        return Decimals.UNKNOWN
    if point:
        return Decimals.POINT
    if comma:
        # A workbook's own numbers come with points, whatever was typed into its cells of text.
        return Decimals.UNKNOWN if separator == "," else Decimals.COMMA
    if separator != ";":
        return Decimals.POINT if separator == "," and _any(_POINT, others) else Decimals.USUAL
    if _any(_ANY_COMMA, [*known, *others]) and not _any(_POINT, others):
        return Decimals.COMMA
    return Decimals.UNKNOWN


def _any(pattern: re.Pattern[str], cells: Iterable[str]) -> bool:
    return any(map(pattern.fullmatch, cells))
