"""JSON Lines: one object on each line."""

from collections.abc import Iterator, Sequence

import msgspec
import polars as pl

from bidwright.errors import InputError
from bidwright.logs.shards import Workspace
from bidwright.logs.tables.frames import flattened
from bidwright.logs.tables.streams import Source, to_text
from bidwright.logs.tables.table import Piece, Rows, Table, Types, in_pieces


class JsonLinesTable(Table):
    """Passes over the file twice, since a key may first appear on the last line."""

    format = "JSON Lines"

    def __init__(self, source: Source) -> None:
        self.name = str(source.path)
        self.size_bytes = source.size_bytes
        self._source = source
        self._schemas = [self._infer(block, line) for block, line in self._blocks()]
        self.columns: Sequence[str] = list(dict.fromkeys(key for schema in self._schemas for key in schema))

    def pieces(self, types: Types, workspace: Workspace) -> list[Piece]:
        pieces = in_pieces(self._read(types), workspace.shard_rows(len(types)))
        return [Piece.of(rows, workspace) for rows in pieces]

    def _read(self, types: Types) -> Iterator[Rows]:
        for (block, line), found in zip(self._blocks(), self._schemas, strict=True):
            # Values are read as text, so that a column's type does not depend on the block.
            schema = {
                key: found[key] if found.get(key, pl.Null).is_nested() else pl.String() for key in types
            }
            cells = [flattened(key, dtype, types[key]) for key, dtype in schema.items()]
            trimmed = pl.col(pl.String).str.strip_chars()
            try:
                frame = pl.scan_ndjson(block, schema=schema).with_columns(trimmed).select(cells).collect()
            except pl.exceptions.PolarsError as error:
                raise self._fault(block, line, error) from error
            yield Rows(frame, self.name)

    def _blocks(self) -> Iterator[tuple[bytes, int]]:
        line = 1
        with self._source.open() as stream:
            while block := stream.block():
                if not block.isspace():
                    yield block if block.isascii() else to_text(block, self.name, line).encode(), line
                line += block.count(b"\n")

    def _infer(self, block: bytes, line: int) -> pl.Schema:
        try:
            return pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        except pl.exceptions.PolarsError as error:
            raise self._fault(block, line, error) from error

    def _fault(self, block: bytes, first_line: int, error: Exception) -> InputError:
        for line, text in enumerate(block.split(b"\n"), first_line):
            if text.strip() and not _is_object(text):
                return InputError(
                    f"{self.name}, line {line}: this is not a whole JSON object with finite numbers. "
                    "Write one object on each line; if the file was cut short, copy it again."
                )
        reason = str(error).splitlines()[0]
        return InputError(f"Cannot read {self.name} ({reason}). Give each key one kind of value.")


def _is_object(text: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(text), dict)
    except msgspec.DecodeError:
        return False
