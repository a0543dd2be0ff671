"""JSON Lines: one object on each line."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Any

import msgspec
import polars as pl

from bidwright.errors import InputError
from bidwright.logs.shards import Workspace
from bidwright.logs.tables.frames import flattened
from bidwright.logs.tables.streams import Source, to_text
from bidwright.logs.tables.table import Piece, Rows, Table, Types, in_pieces

MAX_BLOCK_CELLS = 50_000_000
"""Lines times keys. A block reaches it only if most lines lack most keys."""

_OBJECTS = msgspec.json.Decoder(dict[str, Any])
_MALFORMED = (msgspec.DecodeError, RecursionError)


class JsonLinesTable(Table):
    """Passes over the file twice, since a key may first appear on the last line."""

    format = "JSON Lines"

    def __init__(self, source: Source) -> None:
        self.name = str(source.path)
        self.size_bytes = source.size_bytes
        self._source = source
        self._kinds: defaultdict[str, set[type]] = defaultdict(set)
        """The types of each key's values."""
        familiar = self._learn(to_text(source.head(), self.name).encode(), 1)
        for block, line in self._blocks():
            self._check_size(block, line)
            try:
                familiar.decode_lines(block)
            except _MALFORMED:
                familiar = self._learn(block, line)
        self.columns: Sequence[str] = list(self._kinds)

    def pieces(self, types: Types, workspace: Workspace) -> list[Piece]:
        pieces = in_pieces(self._read(types), workspace.shard_rows(len(types)))
        return [Piece.of(rows, workspace) for rows in pieces]

    def _read(self, types: Types) -> Iterator[Rows]:
        schema = {key: _dtype(self._kinds[key] - {type(None)}, wish) for key, wish in types.items()}
        cells = [flattened(key, dtype, types[key]) for key, dtype in schema.items()]
        trimmed = pl.col(pl.String).str.strip_chars()
        for block, line in self._blocks():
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

    def _learn(self, block: bytes, line: int) -> msgspec.json.Decoder[Any]:
        """Note the block's keys, and return a far quicker decoder that fails on any new key or type."""
        try:
            objects = _OBJECTS.decode_lines(block)
        except _MALFORMED as error:
            raise self._fault(block, line, error) from error
        for key, kind in dict.fromkeys((key, type(value)) for each in objects for key, value in each.items()):
            self._kinds[key].add(kind)
        self._check_size(block, line)

        # msgspec has no field for a key with a quote or a control character. Such a block is learnt anew.
        keys = {
            f"f{at}": key for at, key in enumerate(self._kinds) if repr(key)[1:-1] == key and '"' not in key
        }
        fields = [(field, reduce(or_, self._kinds[key], type(None)), None) for field, key in keys.items()]
        return msgspec.json.Decoder(
            msgspec.defstruct("Line", fields, rename=keys, forbid_unknown_fields=True, gc=False)
        )

    def _check_size(self, block: bytes, line: int) -> None:
        keys = len(self._kinds)
        if keys * len(block) > MAX_BLOCK_CELLS and keys * block.count(b"\n") > MAX_BLOCK_CELLS:
            raise InputError(
                f"{self.name} has {keys:,} different keys, and from line {line} most objects lack nearly all "
                "of them. Each key is a column: write ids and the like as values."
            )

    def _fault(self, block: bytes, first_line: int, error: Exception) -> InputError:
        if isinstance(error, RecursionError):
            return InputError(f"{self.name} nests values hundreds of levels deep. Write flat objects.")
        for line, text in enumerate(block.split(b"\n"), first_line):
            if text.strip() and not _is_object(text):
                return InputError(
                    f"{self.name}, line {line}: this is not a whole JSON object with finite numbers. "
                    "Write one object on each line; if the file was cut short, copy it again."
                )
        reason = str(error).splitlines()[0]
        return InputError(f"Cannot read {self.name} ({reason}). Give each key one kind of value.")


def array_as_lines(source: Source) -> bytes:
    """A file that is one JSON array of objects, as JSON Lines."""
    try:
        objects = msgspec.json.decode(source.whole(), type=list[msgspec.Raw])
    except _MALFORMED as error:
        raise InputError(f"{source.path} is not one whole JSON array ({error}). Export it again.") from error
    if not objects:
        raise InputError(f"{source.path} is empty. Export it again, or leave it out.")
    return b"\n".join(msgspec.json.format(each, indent=-1) for each in objects)


def _dtype(kinds: set[type], wish: type[pl.DataType]) -> pl.DataType:
    """What is not wanted as a number is read as text, and so is a record."""
    if list in kinds:
        return pl.List(pl.String)
    return pl.Float64() if wish.is_numeric() and kinds <= {int, float} else pl.String()


def _is_object(text: bytes) -> bool:
    with suppress(*_MALFORMED):
        return _OBJECTS.decode(text) is not None
    return False
