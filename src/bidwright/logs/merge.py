"""Several files' parts to one log."""

from collections.abc import Sequence

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.part import Part
from bidwright.logs.roles import ROLES
from bidwright.logs.shards import ShardedLog

_MAY_BE_UNKNOWN = ("auction_id", "user", "campaign", "bid", "min_to_win")
_DISPENSABLE = ("conversion", "click_time", "conversion_time", "true_pctr")


def merge(parts: Sequence[Part], names: Sequence[str]) -> tuple[ShardedLog, list[str]]:
    """The named columns of all the parts, one under another, and notes on columns that some lack."""
    columns, notes = {}, []
    for name in names:
        having = [part for part in parts if part.log.has(name)]
        if lacking := next((part for part in parts if not part.log.has(name)), None):
            if not having:
                continue
            gap = f"{having[0].table.name} has `{name}` but {lacking.table.name} does not"
            if name in _DISPENSABLE:
                notes.append(f"{gap}, so it is left out.")
                continue
            if name in ROLES and name not in _MAY_BE_UNKNOWN:
                # An empty cell has a meaning here, such as a lost auction, so a gap cannot be filled.
                raise InputError(f"{gap}. Read them apart, or pass --ignore {name}.")
            notes.append(f"{gap}, so it is empty there.")
        columns[name] = _common_type({part.log.outline.frame[name].dtype for part in having})

    log = ShardedLog.joined([part.log.select(*columns) for part in parts])
    return log.described(frame=pl.DataFrame(schema=columns)), notes


def _common_type(dtypes: set[pl.DataType]) -> pl.DataType:
    if len(dtypes) == 1:
        return next(iter(dtypes))
    if all(dtype.is_numeric() for dtype in dtypes):
        return pl.Int64() if all(dtype.is_integer() for dtype in dtypes) else pl.Float64()
    return pl.Categorical() if any(dtype == pl.Categorical for dtype in dtypes) else pl.String()
