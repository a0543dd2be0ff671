"""Files and frames to a validated auction log."""

from collections.abc import Callable, Collection, Sequence
from os import PathLike
from typing import TypeAlias

import polars as pl

from bidwright.logs.log import AuctionLog
from bidwright.logs.roles import ReadOptions, assign_roles

LogSource: TypeAlias = (
    str | PathLike[str] | Sequence[str | PathLike[str]] | pl.DataFrame | pl.LazyFrame | AuctionLog
)
_DEFAULTS = ReadOptions()


def read_log(
    source: LogSource,
    options: ReadOptions = _DEFAULTS,
    *,
    keep: Callable[[Collection[str]], Collection[str]] | None = None,
) -> AuctionLog:
    if isinstance(source, AuctionLog):
        return source
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        table, name = source.lazy(), "the frame"
    else:
        paths = [str(source)] if isinstance(source, str | PathLike) else [str(path) for path in source]
        table, name = pl.concat([_scan(path) for path in paths], how="diagonal"), paths[0]
    schema = table.collect_schema()
    roles, features = assign_roles(schema.names(), options)
    offered = [*roles, *features]
    kept = offered if keep is None else keep(offered)
    features = {feature: column for feature, column in features.items() if feature in kept}
    columns = [_parse(role, column, schema[column]) for role, column in roles.items() if role in kept]
    frame = table.select(*columns, **features).collect()
    if "price" in frame.columns and "won" not in frame.columns:
        frame = frame.with_columns(won=pl.col("price").is_not_null())
    return AuctionLog(frame, tuple(features), roles, name, options.timezone)


def _scan(path: str) -> pl.LazyFrame:
    if path.endswith(".parquet"):
        return pl.scan_parquet(path)
    if path.endswith(".txt"):
        theta = path.endswith(".theta.txt")
        names = ["click", "price", "pctr"] + ([] if theta else ["hour"])
        schema = dict.fromkeys(names, pl.String)
        return pl.scan_csv(path, has_header=False, separator=" " if theta else "\t", schema=schema)
    return pl.scan_csv(path, separator="\t" if ".tsv" in path else ",", infer_schema=False, null_values="null")


def _parse(role: str, name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.col(name).alias(role)
    if role.endswith("time"):
        column = column.str.to_datetime(time_zone="UTC") if dtype == pl.String else column
        return column.cast(pl.Datetime("us", "UTC"))
    if role in ("auction_id", "user", "campaign"):
        return column.cast(pl.String)
    if role == "auction_type":
        return column.cast(pl.String).cast(pl.Enum(["first", "second"]))
    if role in ("won", "click", "conversion"):
        return column.cast(pl.Float64) > 0
    return column.cast(pl.Float64)
