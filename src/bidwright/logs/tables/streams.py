"""The bytes of a file, plain or compressed, a block of whole lines at a time."""

import codecs
import io
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xopen import xopen

from bidwright.errors import InputError
from bidwright.stores import Location, Url, size_bytes

BLOCK_BYTES = 4 << 20
MAX_LINE_BYTES = 64 << 20
_HEAD_BYTES = 16 << 10
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_USUAL_COMPRESSION = 6


@dataclass(frozen=True)
class Source:
    """A file, or bytes that stand in for its contents."""

    path: Location
    contents: bytes | None = None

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
            return stream.block(-1)

    @contextmanager
    def open(self) -> Iterator["Stream"]:
        with ExitStack() as files:
            place = files.enter_context(self.path.open()) if isinstance(self.path, Url) else self.path
            with _failures_explained(self.path):
                raw = xopen(place, "rb", threads=0) if self.contents is None else io.BytesIO(self.contents)
            yield Stream(files.enter_context(raw), self.path)


class Stream:
    """An open file, read in whole lines."""

    def __init__(self, raw: IO[bytes], path: Location) -> None:
        self._raw = raw
        self._path = path
        self._at_start = True

    def block(self, size: int | None = None) -> bytes:
        """About `size` bytes, up to the end of a line; none at the end of the file."""
        with _failures_explained(self._path):
            block = self._raw.read(BLOCK_BYTES if size is None else size)
            rest = self._raw.readline(MAX_LINE_BYTES)
        if len(rest) == MAX_LINE_BYTES:
            raise InputError(f"{self._path} has a line of over {MAX_LINE_BYTES >> 20} MB, so it is no table.")
        block += rest
        at_start, self._at_start = self._at_start, False
        return block.removeprefix(codecs.BOM_UTF8) if at_start else block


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
        raise InputError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
