"""A live bidder's folder as a table: each bid joined with its notices, a shard at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.bid_log import scan_files
from bidwright.logs.log import AuctionLog
from bidwright.logs.shards import ROW, ShardedLog, Workspace, grouped_by, sorted_by
from bidwright.logs.tables import Rows, Table
from bidwright.logs.tables.frames import failures_explained, flattened
from bidwright.logs.tables.table import Piece, Types, in_pieces

_NO_NOTICES = pl.DataFrame(
    schema=dict.fromkeys(("auction_id", "kind", "flag"), pl.String)
    | dict.fromkeys(("time", "price", "min_to_win"), pl.Float64)
)


class BidTable(Table):
    """A row for each bid. It was won if it was billed, and a notice counts once however often it came."""

    format = "bid log"
    size_bytes = 0

    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._bids, self._notices = scan_files(folder, "bids"), scan_files(folder, "notices")
        if not self._bids:
            raise InputError(f"{folder} holds no bids yet. Send the bidder some requests first.")
        with failures_explained(self.name):
            self._no_bids = pl.DataFrame(
                schema=pl.concat(self._bids, how="diagonal_relaxed").collect_schema()
            )
        no_outcomes = _outcomes(_NO_NOTICES).drop("auction_id")
        self._schema = _settled(self._no_bids.hstack(no_outcomes)).collect_schema()
        self.columns: Sequence[str] = self._schema.names()

    def pieces(self, types: Types, workspace: Workspace) -> list[Piece]:
        with failures_explained(self.name):
            pieces = in_pieces(self._read(types, workspace), workspace.shard_rows(len(types)))
            return [Piece.of(rows, workspace) for rows in pieces]

    def _read(self, types: Types, workspace: Workspace) -> Iterator[Rows]:
        ids = _kept((file.select("auction_id") for file in self._bids), workspace)
        everything = ShardedLog.joined([_kept(self._notices, workspace), ids]).numbered()
        groups = grouped_by(everything, "auction_id")
        joined = everything.derive(_outcome_of_each_bid, shards=groups, doing="Joining")
        everything.discard_copies(groups)
        outcomes = sorted_by(joined, ROW).drop(ROW)

        cells = [flattened(name, self._schema[name], wish) for name, wish in types.items()]
        start = 0
        for file in self._bids:
            bids = pl.concat([self._no_bids, file.collect()], how="diagonal_relaxed")
            own, start = outcomes.rows(start, start + bids.height), start + bids.height
            yield Rows(_settled(bids.hstack(own.load().frame)).select(cells).collect(), self.name)


def _kept(files: Iterable[pl.LazyFrame], workspace: Workspace) -> ShardedLog:
    """The files' rows as a log with the columns of notices, of which they may lack some."""
    frames = (pl.concat([_NO_NOTICES, file.collect()], how="diagonal_relaxed") for file in files)
    blocks = (Rows(frame, "") for frame in chain([_NO_NOTICES], frames))
    pieces = in_pieces(blocks, workspace.shard_rows(_NO_NOTICES.width))
    return ShardedLog(
        AuctionLog(_NO_NOTICES), tuple(workspace.keep(rows.frame) for rows in pieces), workspace
    )


def _outcome_of_each_bid(group: AuctionLog) -> pl.DataFrame:
    is_bid = pl.col("kind").is_null()
    bids, notices = group.frame.filter(is_bid).select(ROW, "auction_id"), group.frame.filter(~is_bid)
    return bids.join(_outcomes(notices), on="auction_id", how="left", maintain_order="left").drop(
        "auction_id"
    )


def _outcomes(notices: pl.DataFrame) -> pl.DataFrame:
    def first(column: str, kind: str) -> pl.Expr:
        return pl.when(pl.col("kind") == kind).then(column).min()

    return notices.group_by("auction_id").agg(
        price=first("price", "bill"),
        min_to_win=pl.col("min_to_win").min(),
        # A bid that won but was never shown, or lost for another reason, was not too low.
        priced_out=~((pl.col("kind") == "win") | (pl.col("flag") == "not_on_price")).any(),
        click_time=first("time", "click"),
        conversion_time=first("time", "conversion"),
    )


def _settled(bids: pl.DataFrame) -> pl.LazyFrame:
    """Bids beside their outcomes, with the roles of a log."""
    won = pl.col("price").is_not_null()
    events = pl.when(won).then(pl.col("click_time", "conversion_time"))
    return (
        bids.lazy()
        .with_columns(
            events.name.keep(), won=won, bid=pl.when(won | pl.col("priced_out").fill_null(True)).then("bid")
        )
        .drop("priced_out")
        .with_columns(
            (pl.col("time", "click_time", "conversion_time") * 1e6)
            .round()
            .cast(pl.Int64)
            .cast(pl.Datetime("us", "UTC")),
            click=pl.col("click_time").is_not_null(),
            conversion=pl.col("conversion_time").is_not_null(),
        )
    )
