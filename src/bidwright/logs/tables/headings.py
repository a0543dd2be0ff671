"""Finding a column by what it means, however its heading is typed."""

from collections.abc import Sequence

from bidwright.errors import InputError
from bidwright.logs.tables.table import Table, name_key


def find_column(table: Table, names: Sequence[str]) -> str | None:
    """The column that bears the earliest of `names`, whatever its case and spacing."""
    columns = {name_key(column): column for column in table.columns}
    return next((columns[key] for key in map(name_key, names) if key in columns), None)


def require_column(table: Table, names: Sequence[str], remedy: str = "Add or rename one") -> str:
    if (column := find_column(table, names)) is None:
        raise InputError(
            f"{table.name} has no `{names[0]}` column. {remedy}; "
            f"its columns are {', '.join(table.columns[:20])}."
        )
    return column
