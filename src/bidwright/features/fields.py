"""Fields: the ways in which one column's value becomes ids."""

import math
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property, lru_cache
from typing import Any, Self
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import ua_parser

from bidwright.arrays import Ids, Integers
from bidwright.features.values import MISSING, as_items, as_number, as_numbers, as_text

PADDING = 0
"""The id of a slot that holds nothing."""

MIN_COUNT = 2
"""A token seen less often shares its field's `rare` id, which is thereby trained for unseen tokens too."""
MAX_TOKENS = 100_000
MAX_TAGS = 64
_MAX_AGENT_CHARACTERS = 1000


class _Field(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", dict=True):
    column: str
    ids: dict[str, int] = {}
    """The id of each frequent token."""
    rare: int = PADDING
    width: int = 1
    """How many slots of an encoded row this field fills."""

    def token(self, value: Any) -> str:
        return as_text(value)

    def encode(self, value: Any) -> list[int]:
        return [self.ids.get(self.token(value), self.rare)]

    def encode_all(self, values: Sequence[Any]) -> Ids:
        flat = [id_ for value in values for id_ in self.encode(value)]
        return np.array(flat, dtype=np.int32).reshape(len(values), self.width)

    def count_tokens(self, values: Sequence[Any], counts: Sequence[int]) -> Counter[str]:
        tokens: Counter[str] = Counter()
        for value, count in zip(values, counts, strict=True):
            tokens[self.token(value)] += count
        return tokens

    def extended(self, tokens: Counter[str], first_id: int) -> Self:
        """This field with ids from `first_id` up for the frequent `tokens` that it lacks, commonest first."""
        new = [token for token, count in tokens.items() if count >= MIN_COUNT and token not in self.ids]
        new.sort(key=lambda token: (-tokens[token], token))
        del new[MAX_TOKENS - len(self.ids) :]
        ids = self.ids | {token: first_id + rank for rank, token in enumerate(new)}
        return msgspec.structs.replace(self, ids=ids)


class Category(_Field, frozen=True, tag="category"):
    """Each value stands for itself."""


class Bins(_Field, frozen=True, kw_only=True, tag="bins"):
    """A number, by the interval that holds it."""

    edges: tuple[float, ...]

    def token(self, value: Any) -> str:
        number = as_number(value)
        return MISSING if math.isnan(number) else str(bisect_right(self.edges, number))

    def encode_all(self, values: Sequence[Any]) -> Ids:
        return super().encode_all(self._examples)[self._bins(values)]

    def count_tokens(self, values: Sequence[Any], counts: Sequence[int]) -> Counter[str]:
        in_bins = np.bincount(self._bins(values), counts, len(self._examples)).astype(int)
        return +super().count_tokens(self._examples, in_bins.tolist())

    @property
    def _examples(self) -> tuple[float, ...]:
        """One of each bin, and a missing value. A measurement has too many values to visit each."""
        return -math.inf, *self.edges, math.nan

    def _bins(self, values: Sequence[Any]) -> Integers:
        return np.searchsorted(self._examples, as_numbers(values), "right") - 1


class Tags(_Field, frozen=True, tag="tags"):
    """A set of values. Unknown members are left out, and so are the rarest of more than `width`."""

    def encode(self, value: Any) -> list[int]:
        ids = sorted({*map(self._id_of, as_items(value))} - {PADDING}) or [self.rare]
        return (ids + [PADDING] * self.width)[: self.width]

    def encode_all(self, values: Sequence[Any]) -> Ids:
        return np.frombuffer(bytearray().join(map(self._packed, values)), np.int32).reshape(-1, self.width)

    def count_tokens(self, values: Sequence[Any], counts: Sequence[int]) -> Counter[str]:
        items: Counter[object] = Counter()
        for value, count in zip(values, counts, strict=True):
            for item in as_items(value):
                items[item] += count
        tokens = super().count_tokens(list(items), list(items.values()))
        del tokens[MISSING]
        return tokens

    @cached_property
    def _packed(self) -> Any:
        """The same sets come up in each part of a long log."""
        return lru_cache(MAX_TOKENS, typed=True)(lambda value: array("i", self.encode(value)).tobytes())

    @cached_property
    def _id_of(self) -> Any:
        return lru_cache(MAX_TOKENS)(lambda item: self.ids.get(as_text(item), PADDING))


class Hour(_Field, frozen=True, kw_only=True, tag="hour"):
    timezone: str

    def token(self, value: datetime | None) -> str:
        return MISSING if value is None else str(value.astimezone(ZoneInfo(self.timezone)).hour)


class Weekday(_Field, frozen=True, kw_only=True, tag="weekday"):
    timezone: str

    def token(self, value: datetime | None) -> str:
        return MISSING if value is None else str(value.astimezone(ZoneInfo(self.timezone)).weekday())


class Browser(_Field, frozen=True, tag="browser"):
    def token(self, value: Any) -> str:
        return _browser_and_system(as_text(value)[:_MAX_AGENT_CHARACTERS])[0]


class System(_Field, frozen=True, tag="system"):
    def token(self, value: Any) -> str:
        return _browser_and_system(as_text(value)[:_MAX_AGENT_CHARACTERS])[1]


Field = Category | Bins | Tags | Hour | Weekday | Browser | System


@lru_cache(maxsize=50_000)
def _browser_and_system(user_agent: str) -> tuple[str, str]:
    browser, system = _agent_parser().parse_user_agent(user_agent), _agent_parser().parse_os(user_agent)
    return browser.family if browser else MISSING, system.family if system else MISSING


@cache
def _agent_parser() -> ua_parser.Parser:
    """Without the patterns for devices, which take the longest to compile."""
    browsers, systems, _ = ua_parser.load_lazy_builtins()
    return ua_parser.Parser.from_matchers((browsers, systems, []))
