"""Files and frames to Polars tables, whatever they hold: logs, scores, campaign lists or plan histories."""

from bidwright.logs.tables.files import find_files
from bidwright.logs.tables.headings import find_column, require_column
from bidwright.logs.tables.numbers import to_flags, to_numbers
from bidwright.logs.tables.opening import TableSource, open_tables
from bidwright.logs.tables.table import Rows, Table, name_key, plain_name
from bidwright.logs.tables.text import to_ids
from bidwright.logs.tables.times import to_times

__all__ = [
    "Rows",
    "Table",
    "TableSource",
    "find_column",
    "find_files",
    "name_key",
    "open_tables",
    "plain_name",
    "require_column",
    "to_flags",
    "to_ids",
    "to_numbers",
    "to_times",
]
