"""The little that a database must do to hold a ledger. It knows nothing of money.

It holds records, which are texts that may expire; counters, which are numbers grouped in books; and logs,
which are numbered records. A counter that is absent is zero.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

FORMAT_VERSION = 1
TIMEOUT_S = 3.0
"""The longest wait for a lock or a reply."""

Counter = tuple[str, str]
"""A book, and a name within it."""
Amount = Any
"""An int or a float: each counter keeps to one of them."""

LOG_LENGTHS = "logs"
"""The book that counts each log's entries. Entry n of a log is the record `<log>:<n>`, from 1."""


class StoreUnavailable(Exception):  # noqa: N818
    """The store did not confirm an operation, which may or may not have happened. Repeating it is safe."""


@dataclass
class Changes:
    """What one transaction writes, and what must still be true of what it read."""

    now: float
    expected: dict[str, str | None] = field(default_factory=dict)
    ceilings: dict[Counter, int] = field(default_factory=dict)
    """The most that each of these counters may hold once `added` is in it."""
    written: dict[str, tuple[str, float | None]] = field(default_factory=dict)
    """Each record's text and lifetime in seconds."""
    deleted: list[str] = field(default_factory=list)
    added: defaultdict[Counter, Amount] = field(default_factory=lambda: defaultdict(int))
    appended: dict[str, tuple[str, float]] = field(default_factory=dict)
    """Each log's next entry and its lifetime in seconds."""

    def __bool__(self) -> bool:
        return bool(self.written or self.deleted or self.added or self.appended)


class Backend(Protocol):
    """Any thread may call any method, and each raises `StoreUnavailable` when the database fails."""

    def records(self, keys: Sequence[str]) -> Mapping[str, str]:
        """Those of these records that exist."""

    def counters(self, counters: Sequence[Counter]) -> list[Amount]:
        """These counters, all at one moment."""

    def book(self, book: str) -> Mapping[str, Amount]:
        """Every counter of a book that is not zero."""

    def transaction(self) -> AbstractContextManager[None]:
        """Surrounds some reads and at most one `commit`, which is durable once the block has ended."""

    def commit(self, changes: Changes) -> bool:
        """Make all the changes, or none and return False if their conditions no longer hold."""

    def close(self) -> None: ...
