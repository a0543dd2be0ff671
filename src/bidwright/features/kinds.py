"""Choosing the fields that suit a column, from its name and its values."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bidwright.features.fields import MAX_TAGS, Bins, Browser, Category, Field, Hour, System, Tags, Weekday
from bidwright.features.values import MISSING, as_items, as_numbers, as_text

_BINS = 16
_ROUNDING = 5e-6
_MEASURED_DISTINCT_SHARE = 0.9
_VALUES_TO_JUDGE_BY = 1000
_USER_AGENT = re.compile(r"\w+/\d[\w.]* .*\(.+\)")
_ID_NAME = re.compile(r"id$|code$|region|city|zip|creative|campaign", re.IGNORECASE)


def fields_for(column: str, values: Sequence[Any], counts: Sequence[int], timezone: str) -> list[Field]:
    """Fields, still without ids, for a column that holds each of `values` `counts` times."""
    if column == "time":
        return [Hour(column=column, timezone=timezone), Weekday(column=column, timezone=timezone)]
    texts = [text for value in values[:_VALUES_TO_JUDGE_BY] if (text := as_text(value)) != MISSING]
    if column == "campaign" or not texts:
        return [Category(column=column)]
    if np.mean([_USER_AGENT.match(text[:200]) is not None for text in texts]) > 0.5:
        return [Browser(column=column), System(column=column)]
    if np.mean([len(list(as_items(text))) > 1 for text in texts]) > 0.05:
        longest = max(len(list(as_items(value))) for value in values)
        return [Tags(column=column, width=min(longest, MAX_TAGS))]
    is_numeric = np.mean(np.isfinite(as_numbers(texts))) > 0.95
    if is_numeric and len(texts) > _BINS and not _ID_NAME.search(column):
        bins = Bins(column=column, edges=_quantiles(values, counts))
        # A number that recurs may be a code or a quantity, so it is given both ways and training weighs them.
        is_measured = len(values) > _MEASURED_DISTINCT_SHARE * sum(counts)
        return [bins] if is_measured else [Category(column=column), bins]
    return [Category(column=column)]


def _quantiles(values: Sequence[Any], counts: Sequence[int]) -> tuple[float, ...]:
    numbers = np.repeat(as_numbers(values), counts)
    numbers = numbers[np.isfinite(numbers)]
    edges = np.quantile(numbers, np.arange(1, _BINS) / _BINS, method="lower")
    # The second smallest value is an edge too, so that a pile of zeros gets a bin to itself.
    edges = np.union1d(edges[edges > numbers.min()], np.unique(numbers)[1:2])
    # Rounded and then lowered as much, so that a value has one bin whether or not it went through Float32.
    rounded = as_numbers([as_text(edge) for edge in edges.tolist()])
    return tuple(np.unique(rounded - _ROUNDING * np.abs(rounded) * (rounded % 1 > 0)).tolist())
