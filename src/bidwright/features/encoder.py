"""The feature encoder: columns of a log, or the fields of one request, to rows of ids."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from bidwright.arrays import Ids
from bidwright.errors import InputError
from bidwright.features.fields import MIN_COUNT, Bins, Category, Field, Tags
from bidwright.features.kinds import fields_for
from bidwright.features.values import factorize
from bidwright.logs.log import AuctionLog

CONSTANT = 1
"""The id in the first slot of every row. Its weight is a model's intercept."""

MAX_COLUMNS = 1000
_ROLES_KNOWN_BEFORE_THE_AUCTION = ("campaign", "time", "floor")


class Encoder(msgspec.Struct, frozen=True, dict=True):
    """Gives each frequent value of each field an id. Saved with a model, so ids never change."""

    fields: tuple[Field, ...]
    size: int
    """One more than the largest id."""

    @classmethod
    def fit(cls, log: AuctionLog) -> Self:
        """Learn fields and ids from every row of `log`. A field that tells no rows apart is left out."""
        columns = [*filter(log.has, _ROLES_KNOWN_BEFORE_THE_AUCTION), *log.features]
        if len(columns) > MAX_COLUMNS:
            raise InputError(
                f"{log.name} has {len(columns):,} feature columns, and the limit is {MAX_COLUMNS:,}. "
                "Drop some with --ignore, or list sparse flags in one multi-valued column."
            )
        fields, size = [], CONSTANT + 1
        for column in columns:
            values, counts = _value_counts(log.frame[column])
            for field in fields_for(column, values, counts, log.timezone):
                tokens = field.count_tokens(values, counts)
                # A lone campaign keeps its field, so that an update can add others beside it.
                varies = len(tokens) > 1 or isinstance(field, Tags) or column == "campaign"
                if varies and max(tokens.values(), default=0) >= MIN_COUNT:
                    fields.append(msgspec.structs.replace(field, rare=size).extended(tokens, size + 1))
                    size += 1 + len(fields[-1].ids)
        # Networks take the single-valued fields as one block.
        return cls(tuple(sorted(fields, key=lambda field: field.width > 1)), size)

    def extended(self, log: AuctionLog) -> Self:
        """This encoder, with new ids for the frequent values of `log` that it has not seen."""
        self.check(log)
        fields, size = [], self.size
        for field in self.fields:
            fields.append(field.extended(field.count_tokens(*_value_counts(log.frame[field.column])), size))
            size += len(fields[-1].ids) - len(field.ids)
        return type(self)(tuple(fields), size)

    def check(self, log: AuctionLog) -> None:
        if absent := [column for column in self.columns if not log.has(column)]:
            raise InputError(
                f"{log.name} lacks {', '.join(f'`{column}`' for column in absent)}, which the model was "
                f"trained with. Add what is missing, or train again with --ignore {absent[0]}."
            )

    def encode(self, log: AuctionLog) -> Ids:
        """Ids of shape (rows, slots)."""
        self.check(log)
        ids = np.full((len(log), self.width), CONSTANT, dtype=np.int32)
        for field, slots in zip(self.fields, self.slots, strict=True):
            ids[:, slots] = encode_column(field, log.frame[field.column])
        return ids

    def encode_requests(self, requests: Sequence[Mapping[str, Any]]) -> Ids:
        """The same ids for requests keyed by column name. An absent key is a missing value."""
        flat = []
        for request in requests:
            flat.append(CONSTANT)
            for field in self.fields:
                flat += field.encode(request.get(field.column))
        return np.array(flat, dtype=np.int32).reshape(len(requests), self.width)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(field.column for field in self.fields))

    @cached_property
    def width(self) -> int:
        return 1 + sum(field.width for field in self.fields)

    @cached_property
    def slots(self) -> tuple[slice, ...]:
        """Where each field lies in an encoded row."""
        bounds = accumulate((field.width for field in self.fields), initial=1)
        return tuple(slice(start, stop) for start, stop in pairwise(bounds))

    @cached_property
    def field_of_id(self) -> NDArray[np.intp]:
        """Each id's field, counted from 1. Padding and the constant have 0."""
        numbers = np.zeros(self.size, dtype=np.intp)
        for number, field in enumerate(self.fields, start=1):
            numbers[[field.rare, *field.ids.values()]] = number
        return numbers

    @cached_property
    def categories(self) -> dict[str, tuple[Field, int]]:
        """The fields whose values stand for themselves, each with its slot, by its column in lower case."""
        placed = zip(self.fields, self.slots, strict=True)
        return {
            each.column.lower(): (each, slots.start) for each, slots in placed if isinstance(each, Category)
        }

    def slot_of(self, column: str) -> int | None:
        """The slot of the column's first single-valued field, if it has one."""
        for field, slots in zip(self.fields, self.slots, strict=True):
            if field.column == column and field.width == 1:
                return int(slots.start)
        return None


def encode_column(field: Field, column: pl.Series) -> Ids:
    if isinstance(field, Bins) and column.dtype.is_numeric():
        return field.encode_all(column.cast(pl.Float64).to_numpy())  # type: ignore[arg-type]
    values, positions = _distinct(column)
    return field.encode_all(values)[positions]


def _distinct(column: pl.Series) -> tuple[list[Any], NDArray[np.uint32]]:
    # Every zone is a whole number of quarter hours from UTC, so this changes no local hour or weekday.
    return factorize(column.dt.truncate("15m") if column.name == "time" else column)


def _value_counts(column: pl.Series) -> tuple[list[Any], list[int]]:
    values, positions = _distinct(column)
    return values, np.bincount(positions).tolist()
