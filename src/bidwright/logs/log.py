"""The validated auction log that every model and replay starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from bidwright.arrays import Flags, Integers
from bidwright.errors import InputError


@dataclass(frozen=True)
class AuctionLog:
    """One row per auction, in input order.

    A role's column is in `frame`, under the role's name, only if the input had it or implied it:

    | Roles | Type | Empty when |
    |---|---|---|
    | `time` | Datetime(us, UTC) | never |
    | `click_time`, `conversion_time` | Datetime(us, UTC) | there was no such event |
    | `auction_id`, `user`, `campaign` | text | unknown |
    | `price` | Float64 CPM | the auction was lost |
    | `bid`, `min_to_win` | Float64 CPM | unknown |
    | `floor` | Float64 CPM | never (0) |
    | `won` | Boolean; there whenever `price` is | never |
    | `auction_type` | Enum of `first`, `second` | never |
    | `click`, `conversion` | Boolean; false on a lost auction, where it is no label | never |
    | `pctr`, `true_pctr`, `value`, `weight` | Float64 | never |

    Text is String or Categorical. Features keep the type that Parquet or a frame gave them; from a text
    file they are text, so that a column's type never depends on which rows a file happens to hold.
    """

    frame: pl.DataFrame
    features: tuple[str, ...] = ()
    """The columns of `frame` that have no role."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The input column behind each role."""
    name: str = "the log"
    """What messages call this log."""
    timezone: str = "UTC"
    """The IANA zone of calendar days and hours, and of times that were written without one."""
    notes: tuple[str, ...] = ()
    """What reading did that the user should know, such as rows that were merged or left out."""

    def __len__(self) -> int:
        return self.frame.height

    def has(self, role: str) -> bool:
        return role in self.frame.columns

    def require(self, role: str, purpose: str) -> pl.Series:
        """The role's column, or an error that says why it is needed and how to supply it."""
        if not self.has(role):
            raise InputError(
                f"{self.name} has no `{role}` column, which {purpose} needs. "
                f"If it goes by another name, pass --column {role}=NAME."
            )
        return self.frame[role]

    def where(self, condition: pl.Expr) -> Flags:
        """Whether each row meets the condition, which may be a constant."""
        return self.frame.with_columns(condition.fill_null(False).alias(" met"))[" met"].to_numpy()

    def time_order(self) -> Integers:
        """Row positions from the earliest auction to the latest. Ties, or rows with no time, keep theirs."""
        if not self.has("time") or self.frame["time"].is_sorted():
            return np.arange(len(self))
        return np.argsort(self.frame["time"].to_numpy(), kind="stable")

    def in_time_order(self) -> Self:
        return self.take(self.time_order())

    def take(self, rows: Integers) -> Self:
        """These rows, in this order. An unbroken run of them is not copied."""
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all():
            return self.rows(int(rows[0]), int(rows[-1]) + 1)
        return replace(self, frame=self.frame[rows])

    def rows(self, start: int, stop: int | None = None) -> Self:
        return replace(self, frame=self.frame[start:stop])
