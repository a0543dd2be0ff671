"""The forms in which the iPinYou logs circulate (Zhang, Yuan, Wang and Shen 2014). None needs a header."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables import Rows, Table
from bidwright.logs.tables.delimited import DelimitedTable
from bidwright.logs.tables.dialect import NUMBER, Dialect
from bidwright.logs.tables.streams import Source
from bidwright.logs.tables.table import Types

type Kind = Literal["imp", "clk", "conv", "bid", "leaderboard", "log.txt"]

_SEASON_1 = (
    *("bidid", "timestamp", "logtype", "ipinyouid", "useragent", "ip", "region", "city", "adexchange"),
    *("domain", "url", "urlid", "slotid", "slotwidth", "slotheight", "slotvisibility", "slotformat"),
    *("slotprice", "creative", "bidprice", "payprice", "keypage"),
)
_LATER_SEASONS = (*_SEASON_1, "advertiser", "usertag")
_NOT_IN_BIDS = ("logtype", "payprice", "keypage")
_LOG_TXT = ("click", "weekday", "hour")
_CALENDAR = ("weekday", "hour")
_KIND_IN_NAME = re.compile(r"(?<![a-z])(?:(?P<clk>clk|clicks?)|(?P<conv>conv|conversions?))(?![a-z])")
_SAMPLE_LINES = 10


class RawTable(DelimitedTable):
    """A file with iPinYou's own columns. All offer `weekday` and `hour`, spelled as in the headed forms."""

    def __init__(self, source: Source, kind: Kind, names: Sequence[str], header_lines: int) -> None:
        dialect = Dialect(
            names,
            "\t",
            quoted=False,
            skip_lines=header_lines,
            last_optional=names[-1] == "usertag",
            encoding_errors="replace",  # User agents are whatever bytes a browser sent.
        )
        super().__init__(source, dialect, f"iPinYou {kind}" + ", season 1" * ("advertiser" not in names))
        self.kind = kind
        self.columns = list(dict.fromkeys([*names, *_CALENDAR]))

    def _stored(self, types: Types) -> Types:
        stored = {name: kind for name, kind in types.items() if name not in _CALENDAR}
        stored |= {"timestamp": pl.String} if len(stored) < len(types) or "timestamp" in types else {}
        return stored | ({"logtype": pl.Int8} if self.kind == "imp" else {})

    def _derived(self, rows: Rows, types: Types) -> Rows:
        if self.kind == "imp":
            problem = "but impressions have log type 1. Keep clicks and conversions in files of their own."
            rows.refuse("logtype", rows.frame["logtype"].cast(pl.Int8, strict=False) != 1, problem)

        stamp = pl.col("timestamp").str
        derived = {
            "weekday": stamp.head(8).str.to_date("%Y%m%d", strict=False).dt.weekday() % 7,
            "hour": stamp.slice(8, 2).cast(pl.Int8, strict=False),
        }
        columns = {
            name: derived[name].cast(pl.String).cast(types[name]) for name in _CALENDAR if name in types
        }
        return replace(rows, frame=rows.frame.with_columns(**columns))


class SparseTable(DelimitedTable):
    """yzx or yzbx: click, price, [bid,] then `index:1` pairs, which become one multi-valued feature."""

    def __init__(self, source: Source, leading: Sequence[str]) -> None:
        # Rows differ in width, so each line is read whole, under a separator that text does not hold.
        dialect = Dialect(["line"], "\x1f", quoted=False)
        super().__init__(source, dialect, "iPinYou yzbx" if "bid" in leading else "iPinYou yzx")
        self.columns = [*leading, "features"]

    def _stored(self, types: Types) -> Types:
        return {"line": pl.String}

    def _derived(self, rows: Rows, types: Types) -> Rows:
        lines = rows.frame["line"].str.replace_all("\t", " ", literal=True)
        rows.refuse(
            "line",
            ~lines.str.contains(rf"^[^ :]+(?: [^ :]+){{{len(self.columns) - 2}}}(?: [0-9]+:1)+$"),
            f"but must be {', '.join(self.columns[:-1])}, then index:1 pairs. Was the file cut short?",
        )
        fields = lines.str.splitn(" ", len(self.columns)).struct.rename_fields(self.columns).struct.unnest()
        frame = fields.select(list(types))
        if "features" in types:
            indices = pl.col("features").str.strip_suffix(":1").str.replace_all(":1 ", ",", literal=True)
            frame = frame.with_columns(indices)
        return replace(rows, frame=frame)


def recognise(source: Source, head: bytes) -> Table | None:
    """The file's table, if its first lines are in one of the forms."""
    lines = [
        line.decode(errors="replace") for line in head.lstrip(b"\r\n").splitlines()[:_SAMPLE_LINES] if line
    ]
    rows = [line.split("\t") for line in lines]
    # log.txt has a header or none, and its test files have two more columns than their header names.
    headed = [name.lower() for name in rows[0][:5]] == [*_LOG_TXT, "bidid", "timestamp"] and len(rows) > 1
    if headed and not _is_standard_header(rows[0]):
        return None
    rows = rows[headed:]
    for start in (0, len(_LOG_TXT)):
        if len(rows[0]) > len(_SEASON_1) // 2 and re.fullmatch(r"\d{17}", rows[0][start + 1]):
            return _raw_table(source, rows, start, header_lines=headed)
    return _numeric_table(source, lines[0])


def _is_standard_header(header: Sequence[str]) -> bool:
    names = tuple(name.lower() for name in header[len(_LOG_TXT) :])
    return (names[:-2] if names[-2] == "nclick" else names) in (_SEASON_1, _LATER_SEASONS)


def _raw_table(source: Source, rows: Sequence[Sequence[str]], start: int, header_lines: int) -> RawTable:
    width = max(len(rows[0]), statistics.mode(map(len, rows))) - start
    # Season 1 with its two counts is as wide as a later season, but no tag is 0 or 1.
    counted = width == len(_LATER_SEASONS) + 2 or (width == len(_LATER_SEASONS) and rows[0][-1] in ("0", "1"))
    for season in (_SEASON_1, _LATER_SEASONS):
        bid = tuple(name for name in season if name not in _NOT_IN_BIDS)
        if width == len(bid) and not start:
            return RawTable(source, "bid", bid, header_lines)
        if width - 2 * counted not in (len(season), len(season) - (season[-1] == "usertag")):
            continue
        if start:
            counts = ("nclick", "conversion") * counted
            return RawTable(source, "log.txt", (*_LOG_TXT, *season, *counts), header_lines)
        if counted:
            return RawTable(source, "leaderboard", (*season, "click", "conversion"), header_lines)
        return RawTable(source, _event_kind(source, logtype=rows[0][2]), season, header_lines)
    raise InputError(
        f"{source.path} looks like an iPinYou log, but no form has {width + start} columns. "
        "If the file was cut short, copy it again; otherwise add a header row."
    )


def _event_kind(source: Source, logtype: str) -> Kind:
    if logtype == "1":
        return "imp"
    named = _KIND_IN_NAME.search(source.path.name.lower())
    if logtype == "3" or (named and named["conv"]):
        return "conv"
    if named:
        return "clk"
    raise InputError(
        f"{source.path} has log type {logtype}, so it holds clicks or conversions, and their rows look "
        "alike. Start its name with `clk.` or `conv.`."
    )


def _numeric_table(source: Source, line: str) -> Table | None:
    fields = line.split()
    numbers = list(takewhile(re.compile(f"{NUMBER}|nan|inf", re.IGNORECASE).fullmatch, fields))
    pairs = fields[len(numbers) :]
    if len(numbers) in (2, 3) and pairs and re.fullmatch(r"\d+:\S*", pairs[0]):
        return SparseTable(source, ("click", "price", "bid")[: len(numbers)])
    if len(numbers) in (3, 4) and not pairs:
        names = ("click", "price", "pctr", "hour")[: len(numbers)]
        return DelimitedTable(source, Dialect(names, "\t" if "\t" in line else " "), "iPinYou theta")
    return None
