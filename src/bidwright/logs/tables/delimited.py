"""CSV, TSV and their kin."""

import re
from collections.abc import Sequence

import polars as pl

from bidwright.errors import InputError
from bidwright.logs.tables.dialect import Dialect
from bidwright.logs.tables.streams import Source, Stream, to_text
from bidwright.logs.tables.survey import survey
from bidwright.logs.tables.table import Rows, Types, missing_as_null
from bidwright.logs.tables.untidy import parse_untidy

_TOTALS_ROW = re.compile(rb'[\r\n][\s,;|"]*(grand )?totals?:?"?[,;|\t][^\r\n]*[\s,;|]*\Z', re.IGNORECASE)


class DelimitedTable:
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

    def read(self, types: Types) -> Rows:
        if not self._dialect.decimal_comma:
            try:
                return self._read(types)
            except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
                pass  # Some number is not plain. As text it can still be understood, or quoted in a message.
        try:
            return self._read(
                {name: pl.String if kind.is_numeric() else kind for name, kind in types.items()}
            )
        except pl.exceptions.ComputeError as error:
            reason = str(error).splitlines()[0]
            raise InputError(
                f"{self.name} is not a well-formed table ({reason}). Export it again."
            ) from error

    def _read(self, types: Types) -> Rows:
        frames = [pl.DataFrame(schema=types)]
        lines: list[Sequence[int]] = []
        notes: tuple[str, ...] = ()
        with self._source.open() as stream:
            line = self._dialect.skip_lines + 1
            block = self._skip_header(stream) + stream.block()
            while block:
                following = stream.block()
                if not following:
                    notes = self._check_end(block)
                    block = block.rstrip(b"\r\n") + b"\n"
                if not block.isascii():
                    block = to_text(block, self.name, line, self._dialect.encoding_errors).encode()

                if found := survey(block, self._dialect):
                    frames.append(_finish(self._parse_tidy(block, types), types, padded=found.padded))
                    lines.append(range(line, line + frames[-1].height))
                    line, block = line + frames[-1].height, following
                else:
                    part = parse_untidy(block, self._dialect, types, self.name, line, last=not following)
                    frames.append(_finish(part.frame, types, padded=True))
                    lines.append(part.lines)
                    line, block = part.next_line, part.rest + following
        return Rows(pl.concat(frames), self.name, lines, self._dialect.decimal_comma, notes)

    def _skip_header(self, stream: Stream) -> bytes:
        """Pass over the header and title, and return whatever else was read with them."""
        lines: list[bytes] = []
        while len(lines) < self._dialect.skip_lines:
            lines += stream.block(0).splitlines(keepends=True)
        return b"".join(lines[self._dialect.skip_lines :])

    def _check_end(self, block: bytes) -> tuple[str, ...]:
        if _TOTALS_ROW.search(block[-4096:]):
            raise InputError(f"{self.name} ends with a row of totals, which is not data. Remove that row.")
        if block.endswith((b"\n", b"\r")):
            return ()
        return (f"{self.name} ends without a line break. If it was cut short, its last value may be too.",)

    def _parse_tidy(self, block: bytes, types: Types) -> pl.DataFrame:
        wanted = {f"field {at}": name for at, name in enumerate(self._dialect.names) if name in types}
        schema = {
            f"field {at}": types[name] if name in types and types[name].is_numeric() else pl.String
            for at, name in enumerate(self._dialect.names)
        }
        fields = pl.scan_csv(
            block,
            has_header=False,
            separator=self._dialect.separator,
            quote_char='"' if self._dialect.quoted else None,
            schema=schema,
        )
        return fields.select(pl.col(field).alias(name) for field, name in wanted.items()).collect()


def _finish(frame: pl.DataFrame, types: Types, *, padded: bool) -> pl.DataFrame:
    def finished(name: str) -> pl.Expr:
        cells = pl.col(name)
        if frame.schema[name] == pl.String:
            cells = missing_as_null(cells.str.strip_chars() if padded else cells)
        return cells.cast(types[name])

    return frame.select(finished(name) for name in types)
