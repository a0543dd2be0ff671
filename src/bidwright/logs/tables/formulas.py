"""Text that a spreadsheet would run as a formula. In CSV it is kept behind an apostrophe."""

import polars as pl

from bidwright.logs.tables.dialect import NUMBER

_FORMULA = r"'*\s*[-+=@]"
"""With any apostrophes of its own, so that exactly one can be taken off again."""


def defused(text: pl.Series) -> pl.Series:
    risky = text.str.contains(f"^{_FORMULA}")
    if not risky.any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(f"^{NUMBER}$"), text).alias(text.name)


def restored(text: pl.Series) -> pl.Series:
    if not text.cast(pl.String).str.starts_with("'").any():
        return text
    return text.cast(pl.String).str.replace(f"^'({_FORMULA})", "$1").cast(text.dtype)
