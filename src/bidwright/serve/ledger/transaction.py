"""Running a rule against either database as one atomic step."""

import random
import time
from collections.abc import Callable, Mapping, Sequence

import msgspec

from bidwright.serve.ledger.backend import Backend, Changes, StoreUnavailable

_ATTEMPTS = 30
_BACKOFF_S = 0.001


class Transaction:
    """Reads see nothing of `changes`, which are made together when the rule returns."""

    def __init__(self, backend: Backend, now: float) -> None:
        self.backend, self.changes = backend, Changes(now)

    def claim(self, keys: Sequence[str]) -> Mapping[str, str]:
        """Read records, and commit only if nobody has changed them since."""
        found = self.backend.records(keys)
        self.changes.expected.update({key: found.get(key) for key in keys})
        return found

    def write(self, key: str, record: object, lifetime_s: float | None = None) -> None:
        self.changes.written[key] = (msgspec.json.encode(record).decode(), lifetime_s)

    def append(self, log: str, entry: object, lifetime_s: float) -> None:
        """Add an entry to a log: at most one in a transaction."""
        self.changes.appended[log] = (msgspec.json.encode(entry).decode(), lifetime_s)


def transact[Result](backend: Backend, now: float, rule: Callable[[Transaction], Result]) -> Result:
    """Run `rule` until its changes commit durably. It may run again, so it must change nothing else."""
    for attempt in range(_ATTEMPTS):
        with backend.transaction():
            transaction = Transaction(backend, now)
            result = rule(transaction)
            if not transaction.changes or backend.commit(transaction.changes):
                return result
        time.sleep(random.uniform(0, attempt * _BACKOFF_S))
    raise StoreUnavailable(f"Other workers changed the ledger under {_ATTEMPTS} attempts in a row.")


def entry_keys(log: str, after: int, last: int) -> list[str]:
    return [f"{log}:{number}" for number in range(after + 1, last + 1)]
