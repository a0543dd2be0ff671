"""Putting the names of rounds and stages in order."""

import math
import re

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables.totals import TOTAL_LABEL
from bidwright.planning.rounds import HOURS, MAX_STAGES, MIN_STAGES

_NUMBER = re.compile(r"\d+")
_DATE = r"^\d{4}-\d\d-\d\d"
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M%p", "%I:%M:%S%p")


def spelled_alike(stages: pl.Series) -> pl.Series:
    """Each stage by its first spelling, whatever its case or clock. A date and time is known by its time."""
    if stages.str.contains(_DATE).all() and stages.str.contains(":").any():
        return stages.str.replace(_DATE, "").str.slice(1, len("HH:MM")).replace("", "00:00")
    distinct = stages.unique(maintain_order=True)
    times = _times_of_day(distinct)
    keys = distinct.str.to_lowercase() if times.has_nulls() else times
    first = pl.DataFrame({"name": distinct, "key": keys}).select(pl.first("name").over("key"))
    return stages.replace_strict(distinct, first["name"])


def in_order(labels: pl.Series) -> list[str]:
    """By their numbers if they differ in nothing else, as dates and times do. Otherwise as first seen."""
    distinct = labels.unique(maintain_order=True)
    if (numbers := distinct.cast(pl.Float64, strict=False)).null_count() == 0:
        return distinct.gather(numbers.arg_sort()).to_list()
    if not (times := _times_of_day(distinct)).has_nulls():
        return distinct.gather(times.arg_sort()).to_list()
    if len({re.sub(r"[\d: ]+", "", label) for label in distinct}) == 1:
        return sorted(distinct, key=lambda label: [*map(int, _NUMBER.findall(label))])
    return distinct.to_list()


def stage_names(cells: pl.DataFrame, wanted: int | None, source: str) -> tuple[str, ...]:
    """In order, from each cell's `round` and `stage`. Numbered stages that no round has are stages too."""
    fullest_first = cells.sort(pl.len().over("round"), descending=True, maintain_order=True)
    names = in_order(fullest_first["stage"])
    if total := next(filter(TOTAL_LABEL.fullmatch, names), None):
        raise InputError(f"{source} has a `stage` named {total}, which would get a budget. Remove its rows.")
    # Two rounds may be the halves of a day.
    if cells["round"].n_unique() > 2 and len(names) == len(cells):
        raise InputError(f"No `stage` of {source} is in two rounds. Name each stage alike in every round.")
    if all(name.isdecimal() for name in names):
        names = [str(number) for number in _without_gaps([*map(int, names)], wanted)]
    if wanted not in (None, len(names)):
        raise InputError(
            f"{source} has {len(names)} stages, and --stages is {wanted}. Leave that option out."
        )
    if not MIN_STAGES <= len(names) <= MAX_STAGES:
        remedy = "Split each round into stages" if len(names) < MIN_STAGES else "Sum them into longer ones"
        raise InputError(
            f"{source} has {len(names):,} distinct `stage`, and a plan needs {MIN_STAGES} to {MAX_STAGES}. "
            f"{remedy}, named alike in every round."
        )
    return tuple(names)


def _times_of_day(labels: pl.Series) -> pl.Series:
    """Null for what is not one, such as `noon`."""
    text = labels.str.to_uppercase().str.replace_all("[ .]", "").str.replace(r"^(\d+)([AP]M)$", "$1:00$2")
    return pl.select(pl.coalesce(text.str.to_time(clock, strict=False) for clock in _CLOCKS)).to_series()


def _without_gaps(numbers: list[int], wanted: int | None) -> list[int]:
    low, high = numbers[0], numbers[-1]
    if wanted is not None and len(numbers) < wanted and high <= wanted - (low == 0):
        first = 0 if low == 0 or (wanted == HOURS and high < HOURS) else 1
        return [*range(first, first + wanted)]
    step = math.gcd(*(number - low for number in numbers)) if len(numbers) > 2 else 1
    filled = range(low, high + 1, step)
    # With more gaps than stages, the numbers are names, such as 900, 1130 and 1400.
    return [*filled] if len(filled) <= 2 * len(numbers) and wanted != len(numbers) else numbers
