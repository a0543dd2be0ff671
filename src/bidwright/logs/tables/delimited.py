"""CSV, TSV and their kin."""

from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.shards import Workspace
from bidwright.logs.tables.decimals import Decimals
from bidwright.logs.tables.dialect import Dialect
from bidwright.logs.tables.streams import Source, Stream, to_text
from bidwright.logs.tables.survey import survey
from bidwright.logs.tables.table import Piece, Rows, Table, Types, in_pieces, missing_as_null
from bidwright.logs.tables.times import from_regular_iso
from bidwright.logs.tables.totals import Split, are_totals, split_end, split_top
from bidwright.logs.tables.untidy import parse_untidy
from bidwright.parallel import thread_count

_BLOCKS_AT_ONCE = thread_count()
_NOT_PLAIN = (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError, pl.exceptions.SchemaError)


class DelimitedTable(Table):
    """Reads in blocks, so that memory holds the wanted columns and little else.

    Polars parses a tidy block, and a slower reader any other.
    """

    def __init__(self, source: Source, dialect: Dialect, format: str | None = None) -> None:
        self.name = str(source.path)
        self.format = format or dialect.describe()
        self.columns: Sequence[str] = [name for name in dialect.names if name]
        self.size_bytes = source.size_bytes
        self._source = source
        self._dialect = dialect

    def pieces(self, types: Types, workspace: Workspace) -> list[Piece]:
        def read_as(stored: Types) -> list[Piece]:
            pieces = in_pieces(self._read(stored), workspace.shard_rows(len(types)))
            return [Piece.of(self._derived(rows, types), workspace) for rows in pieces]

        # A cell that is not plain can still be understood as text, or quoted in a message. The first
        # block usually shows it, so a failed attempt costs little.
        wished = self._stored(types)
        times_as_text = {name: pl.String if kind == pl.Datetime else kind for name, kind in wished.items()}
        all_text = {name: pl.String if kind.is_numeric() else kind for name, kind in times_as_text.items()}
        attempts = [wished] * (wished != times_as_text) + [times_as_text]
        for attempt in attempts if self._dialect.decimals in (Decimals.POINT, Decimals.USUAL) else ():
            with suppress(*_NOT_PLAIN):
                return read_as(attempt)
        try:
            return read_as(all_text)
        except pl.exceptions.ComputeError as error:
            reason = str(error).splitlines()[0]
            raise InputError(
                f"{self.name} is not a well-formed table ({reason}). Export it again."
            ) from error

    def _stored(self, types: Types) -> Types:
        """The fields to parse for these columns."""
        return types

    def _derived(self, rows: Rows, types: Types) -> Rows:
        """The columns, from those fields."""
        return rows

    def _read(self, types: Types, *, body_only: bool = False) -> Iterator[Rows]:
        """The rows of each block. `body_only` leaves out rows that may be totals, unexamined."""
        line, rest, last = self._dialect.skip_lines + 1, b"", False
        lines: Sequence[int]
        with self._source.open() as stream, ThreadPoolExecutor(_BLOCKS_AT_ONCE) as pool:
            attempts = (
                (block, last, notes, pool.submit(self._parse_if_tidy, block, types, last=last))
                for block, last, notes in self._blocks(stream, body_only=body_only)
            )
            for block, last, notes, attempt in _ahead(attempts, _BLOCKS_AT_ONCE):
                # A block that starts in the middle of a row only looks tidy.
                if not rest and (frame := attempt.result()) is not None:
                    lines = range(line, line + frame.height)
                    line += frame.height
                else:
                    part = parse_untidy(rest + block, self._dialect, types, self.name, line, last=last)
                    frame, lines = _finish(part.frame, types, padded=True), array("q", part.lines)
                    line, rest = part.next_line, part.rest
                yield Rows(frame, self.name, [lines], self._dialect.decimals, notes)
        if not last:
            yield Rows(pl.DataFrame(schema=types), self.name, (), self._dialect.decimals)

    def _blocks(self, stream: Stream, *, body_only: bool) -> Iterator[tuple[bytes, bool, tuple[str, ...]]]:
        """Each block below the header, whether it is the last, and if so the notes on the file."""
        notes: list[str] = []

        def without_totals(block: bytes, split: Split, where: str) -> bytes:
            body, suspects = split(block, self._dialect)
            if not (suspects and (body_only or are_totals(suspects, partial(self._read, body_only=True)))):
                return block
            rows = (
                f"{len(suspects)} rows of totals, which are" if suspects[1:] else "a row of totals, which is"
            )
            notes.append(f"{self.name} {where} with {rows} left out.")
            return body

        if not (block := self._skip_header(stream) + stream.block()):
            return
        block = without_totals(block, split_top, "starts")
        while following := stream.block():
            if stream.is_short(following):  # Totals, and blank rows under them, must be seen together.
                block += following
            else:
                yield block, False, ()
                block = following
        block = without_totals(block, split_end, "ends")
        if block and not block.endswith((b"\n", b"\r")):
            notes.append(
                f"{self.name} ends without a line break. If it was cut short, its last value may be too."
            )
        yield block, True, tuple(notes)

    def _skip_header(self, stream: Stream) -> bytes:
        """Pass over the header and title, and return whatever else was read with them."""
        lines: list[bytes] = []
        while len(lines) < self._dialect.skip_lines:
            lines += stream.block(0).splitlines(keepends=True)
        return b"".join(lines[self._dialect.skip_lines :])

    def _parse_if_tidy(self, block: bytes, types: Types, *, last: bool) -> pl.DataFrame | None:
        if last and (block.endswith((b"\n\n", b"\n\r\n")) or not block.endswith(b"\n")):
            block = block.rstrip(b"\r\n") + b"\n"
        if not block.endswith(b"\n") or b"\r" in block[: block.find(b"\n") - 1]:
            return None  # Lines end in a bare carriage return.
        if not block.isascii():
            try:
                block = to_text(block, self.name, errors=self._dialect.encoding_errors).encode()
            except InputError:
                return None  # The slower reader knows the line to blame.

        # Asked for every field, Polars refuses a long row, and a short or blank one shows as a missing last
        # field. With no quotes or spaces to confuse that, the survey can be spared.
        names, separator = self._dialect.names, self._dialect.separator
        frame = None
        if len(types) == len(names) and b'"' not in block and (separator == " " or b" " not in block):
            with suppress(*_NOT_PLAIN):
                frame = self._parse(block, types)
            if frame is not None and not frame[names[-1]].has_nulls():
                return _finish(frame, types, padded=False)
        if found := survey(block, self._dialect):
            return _finish(self._parse(block, types) if frame is None else frame, types, padded=found.padded)
        return None

    def _parse(self, block: bytes, types: Types) -> pl.DataFrame:
        numeric = {name: kind for name, kind in types.items() if kind.is_numeric()}
        # Unnamed fields need names that no header can have.
        names = [name or " " * (at + 1) for at, name in enumerate(self._dialect.names)]
        return pl.read_csv(
            block,
            has_header=False,
            separator=self._dialect.separator,
            quote_char='"' if self._dialect.quoted else None,
            schema={name: numeric.get(name, pl.String) for name in names},
            columns=None
            if len(types) == len(names)
            else [at for at, name in enumerate(names) if name in types],
        )


def _ahead[T](items: Iterator[T], count: int) -> Iterator[T]:
    """The items in order, drawn `count` before they are needed."""
    waiting = deque(islice(items, count))
    while waiting:
        yield waiting.popleft()
        waiting.extend(islice(items, 1))


def _finish(frame: pl.DataFrame, types: Types, *, padded: bool) -> pl.DataFrame:
    """The frame in the types that were asked for, with its text trimmed."""
    schema = frame.schema
    if text := [name for name in types if schema[name] == pl.String]:
        cells = pl.selectors.by_name(text).as_expr()
        frame = frame.with_columns(missing_as_null(cells.str.strip_chars() if padded else cells))
    casts = [_cast(frame[name], types[name]) for name in text if types[name] != pl.String]
    return frame.with_columns(casts) if casts else frame


def _cast(text: pl.Series, kind: type[pl.DataType]) -> pl.Series:
    if kind != pl.Datetime:
        return text.cast(kind)
    if (times := from_regular_iso(text)) is None:
        raise pl.exceptions.InvalidOperationError("the times are not all ISO 8601")
    return times
