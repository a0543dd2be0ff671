"""Whether a block of delimited text is tidy enough for Polars.

Polars pads a short row, cuts a long one when only some columns are wanted, and takes a blank line for a
row. Any of those would misread a log in silence, so the fields are counted first.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bidwright.logs.tables.dialect import Dialect

_STEP_BYTES = 256 << 10
"""Small enough that the masks stay in the processor's cache."""
_NEWLINE, _SPACE, _QUOTE = b'\n "'


@dataclass(frozen=True)
class Survey:
    padded: bool
    """Whether some cell may begin or end with a space."""


def survey(block: bytes, dialect: Dialect) -> Survey | None:
    """None unless every line is one row, with as many fields as the header and something in them."""
    separator = ord(dialect.separator)
    padded = False
    start = 0
    while start < len(block):
        stop = block.find(b"\n", start + _STEP_BYTES) + 1 or len(block)
        text = np.frombuffer(block, np.uint8, stop - start, start)
        separators = text == separator
        quoted = dialect.quoted and block.find(b'"', start, stop) >= 0
        counted = _count_quoted(text, separators, separator) if quoted else _count(text, separators)
        if counted is None:
            return None
        starts, counts = counted
        if (counts != (len(dialect.names) - 1) % 256).any() or _has_blank_row(text, starts, separator):
            return None
        if not padded and separator != _SPACE and block.find(b" ", start, stop) >= 0:
            padded = _has_padding(text, separators, quoted=quoted)
        start = stop
    return Survey(padded)


def _count(
    text: NDArray[np.uint8], separators: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """Where each line starts, and its separators modulo 256: bytes are summed many at a time."""
    starts = np.concatenate([[0], np.flatnonzero(text == _NEWLINE)[:-1] + 1])
    return starts, np.add.reduceat(separators.view(np.uint8), starts, dtype=np.uint8)


def _count_quoted(
    text: NDArray[np.uint8], separators: NDArray[np.bool_], separator: int
) -> tuple[NDArray[np.intp], NDArray[np.uint8]] | None:
    """The same outside quotes, or None if quotes span lines or stand in the middle of a field."""
    marks = np.flatnonzero((text == _NEWLINE) | (text == _QUOTE))
    is_quote = text[marks] == _QUOTE
    inside = np.logical_xor.accumulate(is_quote)
    line_ends = np.flatnonzero(~is_quote)
    if inside[line_ends].any():
        return None
    # The byte before the first is the last, a line end, as it should be.
    quotes = marks[is_quote]
    beside = text[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
    if not ((beside == separator) | (beside == _QUOTE) | (beside < _SPACE)).all():
        return None

    # Piece i runs from just after mark i - 1 up to mark i.
    pieces = np.concatenate([[0], marks[:-1] + 1])
    counts = np.add.reduceat(separators.view(np.uint8), pieces, dtype=np.uint8)
    counts[1:][inside[:-1]] = 0
    firsts = np.concatenate([[0], line_ends[:-1] + 1])
    return pieces[firsts], np.add.reduceat(counts, firsts, dtype=np.uint8)


def _has_blank_row(text: NDArray[np.uint8], starts: NDArray[np.intp], separator: int) -> bool:
    def filled(part: NDArray[np.uint8]) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = (part > _SPACE) & (part != separator) & (part != _QUOTE)
        return mask

    return not filled(text[starts]).all() and not np.logical_or.reduceat(filled(text), starts).all()


def _has_padding(text: NDArray[np.uint8], separators: NDArray[np.bool_], *, quoted: bool) -> bool:
    spaces, edges = text == _SPACE, separators | (text < _SPACE)
    quotes = text == _QUOTE
    edges |= quotes
    pairs = np.flatnonzero((spaces[1:] & edges[:-1]) | (spaces[:-1] & edges[1:]))
    if quoted and len(pairs):
        # A separator inside quotes, as in a user agent's "KHTML, like Gecko", is no edge.
        inside = np.searchsorted(np.flatnonzero(quotes), pairs) % 2 == 1
        pairs = pairs[~(inside & (separators[pairs] | separators[pairs + 1]))]
    return bool(spaces[0] or len(pairs))
