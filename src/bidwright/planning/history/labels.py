"""Putting the names of rounds and stages in order."""

import math
import re

import polars as pl

from bidwright.errors import InputError
from bidwright.planning.rounds import HOURS, MAX_STAGES, MIN_STAGES

_NUMBER = re.compile(r"\d+")


def in_order(labels: pl.Series) -> list[str]:
    """By their numbers if they differ in nothing else, as dates and times do. Otherwise as first seen."""
    distinct = labels.unique(maintain_order=True)
    if (numbers := distinct.cast(pl.Float64, strict=False)).null_count() == 0:
        return distinct.gather(numbers.arg_sort()).to_list()
    if len({re.sub(r"[\d: ]+", "", label) for label in distinct}) == 1:
        return sorted(distinct, key=lambda label: [*map(int, _NUMBER.findall(label))])
    return distinct.to_list()


def stage_numbers(
    labels: pl.Series, wanted: int | None, source: str
) -> tuple[tuple[str, ...], dict[str, int]]:
    """The names of all stages, and the place of each. Numbered stages that no round has are stages too."""
    names = in_order(labels)
    if all(name.isdecimal() for name in names):
        names = [str(number) for number in _without_gaps([*map(int, names)], wanted)]
    if wanted not in (None, len(names)):
        raise InputError(
            f"{source} has {len(names)} stages, and --stages is {wanted}. Leave that option out."
        )
    if not MIN_STAGES <= len(names) <= MAX_STAGES:
        raise InputError(
            f"{source} has {len(names):,} distinct `stage`, and a plan needs {MIN_STAGES} to {MAX_STAGES}. "
            "Name each stage alike in every round."
        )
    return tuple(names), {name: place for place, name in enumerate(names)}


def _without_gaps(numbers: list[int], wanted: int | None) -> list[int]:
    low, high = numbers[0], numbers[-1]
    if wanted is not None and len(numbers) < wanted and high <= wanted - (low == 0):
        first = 0 if low == 0 or (wanted == HOURS and high < HOURS) else 1
        return [*range(first, first + wanted)]
    step = math.gcd(*(number - low for number in numbers)) if len(numbers) > 2 else 1
    filled = range(low, high + 1, step)
    # With more gaps than stages, the numbers are names, such as 900, 1130 and 1400.
    return [*filled] if len(filled) <= 2 * len(numbers) and wanted != len(numbers) else numbers
