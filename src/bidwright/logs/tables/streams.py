"""The bytes of a file, plain or compressed, a block of whole lines at a time."""

import codecs
import io
import json
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Self

from xopen import xopen

from bidwright.errors import InputError
from bidwright.stores import Location, Url, size_bytes

BLOCK_BYTES = 4 << 20
MAX_LINE_BYTES = 64 << 20
MAX_WHOLE_BYTES = 1 << 30
"""For a format that cannot be read a block at a time."""
_HEAD_BYTES = 16 << 10
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_USUAL_COMPRESSION = 6


@dataclass(frozen=True)
class Source:
    """A file, or bytes that stand in for its contents."""

    path: Location
    contents: bytes | None = None
    encoding: str = "utf-8"

    def decoded(self) -> Self:
        """The file in the encoding that its first bytes show, such as Excel's UTF-16, and read as UTF-8."""
        return replace(self, encoding=json.detect_encoding(self.head()))

    @property
    def suffix(self) -> str:
        """The extension under any compression, in lower case."""
        return Path(self.path.stem if self.compressed else self.path.name).suffix.lower()

    @property
    def size_bytes(self) -> int:
        packed = self.compressed or self.suffix == ".parquet"
        return size_bytes(self.path) * (_USUAL_COMPRESSION if packed else 1)

    @property
    def compressed(self) -> bool:
        return self.path.suffix.lower() in _COMPRESSED

    def head(self) -> bytes:
        """The first lines, with no byte-order mark."""
        with self.open() as stream:
            return stream.block(_HEAD_BYTES)

    def whole(self) -> bytes:
        with self.open() as stream:
            contents = bytearray()
            while block := stream.read(BLOCK_BYTES):
                contents += block
                if len(contents) > MAX_WHOLE_BYTES:
                    raise InputError(
                        f"{self.path} holds over {MAX_WHOLE_BYTES >> 20:,} MB, in a form that is read whole. "
                        "Save it as CSV, JSON Lines or plain Parquet."
                    )
        return bytes(contents).removeprefix(codecs.BOM_UTF8)

    @contextmanager
    def open(self) -> Iterator[Stream]:
        with ExitStack() as files:
            place = files.enter_context(self.path.open()) if isinstance(self.path, Url) else self.path
            with _failures_explained(self.path):
                raw = xopen(place, "rb", threads=0) if self.contents is None else io.BytesIO(self.contents)
            files.enter_context(raw)
            as_is = self.encoding == "utf-8"
            yield Stream(raw if as_is else io.TextIOWrapper(raw, self.encoding, newline=""), self.path)


class Stream:
    """An open file, read in whole lines."""

    def __init__(self, raw: IO[bytes] | IO[str], path: Location) -> None:
        self._raw = raw
        self._path = path
        self._at_start = True

    def read(self, size: int) -> bytes:
        with _failures_explained(self._path):
            return _as_bytes(self._raw.read(size))

    def block(self, size: int | None = None) -> bytes:
        """About `size` bytes, up to the end of a line; none at the end of the file."""
        block = self.read(BLOCK_BYTES if size is None else size)
        with _failures_explained(self._path):
            rest = _as_bytes(self._raw.readline(MAX_LINE_BYTES))
        if len(rest) >= MAX_LINE_BYTES:
            raise InputError(f"{self._path} has a line of over {MAX_LINE_BYTES >> 20} MB, so it is no table.")
        block += rest
        at_start, self._at_start = self._at_start, False
        return block.removeprefix(codecs.BOM_UTF8) if at_start else block

    @staticmethod
    def is_short(block: bytes) -> bool:
        """Only the last can be."""
        return len(block) < BLOCK_BYTES // 4


def _as_bytes(read: bytes | str) -> bytes:
    return read.encode() if isinstance(read, str) else read


@contextmanager
def _failures_explained(path: Location) -> Iterator[None]:
    try:
        yield
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # Each decompressor has exceptions of its own, with no common base.
        raise InputError(f"{path} is cut short or damaged ({error}). Copy or export it again.") from error


def to_text(block: bytes, name: str, first_line: int = 1, errors: str = "strict") -> str:
    """Decode UTF-8, with accents composed and no-break spaces made plain, so that equal words are equal."""
    try:
        return unicodedata.normalize("NFC", block.decode(errors=errors)).replace("\xa0", " ")
    except UnicodeDecodeError as error:
        line = first_line + block.count(b"\n", 0, error.start)
        raise InputError(f"{name}, line {line}: this is not UTF-8 text. Save it as CSV UTF-8.") from error
