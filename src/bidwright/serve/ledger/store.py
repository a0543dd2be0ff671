"""The durable state that all workers share."""

import secrets
from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path

import msgspec

from bidwright.errors import InputError
from bidwright.serve.ledger.accounts import Quarter, Totals, read_quarters, read_totals
from bidwright.serve.ledger.backend import Backend
from bidwright.serve.ledger.sqlite_backend import SqliteBackend
from bidwright.serve.ledger.transaction import Transaction, transact

_SCHEMES = {"redis": "redis", "rediss": "rediss", "valkey": "redis", "valkeys": "rediss"}


class Store:
    """Its methods block, and raise `StoreUnavailable`. Threads may share a store; processes may not."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def secret(self, name: str) -> bytes:
        """32 random bytes, made on first use and the same for every worker."""
        return self._first(f"secret:{name}", secrets.token_bytes(32))

    def check_currency(self, currency: str) -> None:
        """The first bidder to use a store fixes it."""
        if (kept := self._first("currency", currency)) != currency:
            raise InputError(
                f"The ledger is in {kept}, and the config in {currency}. A new `currency` needs a new store."
            )

    def totals(self, days: Iterable[int] | None = None) -> dict[str, dict[int, Totals]]:
        """Each campaign's account for each of these budget days, or for all."""
        return read_totals(self.backend, days)

    def spend_over_time(self, day: int) -> dict[str, dict[int, Quarter]]:
        """What each campaign bought on a budget day, by the start of the quarter hour in which it bid."""
        return read_quarters(self.backend, day)

    def close(self) -> None:
        self.backend.close()

    def _first[Value: (str, bytes)](self, key: str, offered: Value) -> Value:
        """What was first offered under this key."""

        def find_or_write(transaction: Transaction) -> Value:
            if found := transaction.claim([key]):
                return msgspec.json.decode(found[key], type=type(offered))
            transaction.write(key, offered)
            return offered

        return transact(self.backend, 0.0, find_or_write)


def open_store(location: str | PathLike[str]) -> Store:
    """Open or create the store at a file's path, or at a redis://, rediss://, valkey:// or valkeys:// URL."""
    scheme, is_url, rest = fspath(location).partition("://")
    if not is_url:
        return Store(SqliteBackend(Path(location).absolute()))
    if scheme.lower() not in _SCHEMES:
        raise InputError(
            f"A ledger cannot be kept at a {scheme}:// URL. Give a file's path or a redis:// URL."
        )
    try:
        from bidwright.serve.ledger.redis_backend import RedisBackend
    except ModuleNotFoundError as error:
        raise InputError("A ledger in Redis needs its client: pip install 'bidwright[redis]'.") from error
    return Store(RedisBackend(f"{_SCHEMES[scheme.lower()]}://{rest}"))
