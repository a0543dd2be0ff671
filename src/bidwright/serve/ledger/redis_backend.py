"""A ledger's store in Redis or Valkey, for workers on several machines.

Nothing is locked: a script checks a transaction's conditions and makes its changes in one step. Scripts
take and return JSON, with numbers as text because Lua would round them to 53 bits.
"""

import math
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import urlsplit

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from bidwright.errors import InputError
from bidwright.serve.ledger.backend import (
    FORMAT_VERSION,
    LOG_LENGTHS,
    TIMEOUT_S,
    Amount,
    Changes,
    Counter,
    StoreUnavailable,
)

DURABLE_SETTINGS = {
    "appendonly": "yes",
    "appendfsync": "always",
    "no-appendfsync-on-rewrite": "no",
    "maxmemory-policy": "noeviction",
}

_IDENTITY = "bidwright:format"
_SCRIPT = f"""
if redis.call('GET', '{_IDENTITY}') ~= ARGV[1] then
    return redis.error_reply('ERR the server has lost the ledger that this worker opened')
end
local action, given, found = ARGV[2], cjson.decode(ARGV[3]), {{}}
local RECORD, BOOK = 'bidwright:record:', 'bidwright:book:'

local function count(book, name) return redis.call('HGET', BOOK .. book, name) or '0' end
local function write(key, text, lifetime)
    if lifetime == '' then redis.call('SET', RECORD .. key, text)
    else redis.call('SET', RECORD .. key, text, 'EX', lifetime) end
end

if action == 'records' then
    for _, key in ipairs(given) do found[key] = redis.call('GET', RECORD .. key) or nil end
elseif action == 'counters' then
    for place, row in ipairs(given) do found[place] = count(row[1], row[2]) end
elseif action == 'book' then
    local flat = redis.call('HGETALL', BOOK .. given)
    for place = 1, #flat, 2 do found[flat[place]] = flat[place + 1] end
else
    for key, text in pairs(given.expected) do
        if (redis.call('GET', RECORD .. key) or cjson.null) ~= text then return 'false' end
    end
    for _, row in ipairs(given.ceilings) do
        local held, most = count(row[1], row[2]), row[3]
        if #held > #most or (#held == #most and held > most) then return 'false' end
    end
    for _, key in ipairs(given.deleted) do redis.call('DEL', RECORD .. key) end
    for _, row in ipairs(given.written) do write(unpack(row)) end
    for _, row in ipairs(given.added) do
        if redis.call(row[1], BOOK .. row[2], row[3], row[4]) == 0 then
            redis.call('HDEL', BOOK .. row[2], row[3])
        end
    end
    for _, row in ipairs(given.appended) do
        redis.call('HINCRBY', BOOK .. '{LOG_LENGTHS}', row[1], 1)
        write(row[1] .. ':' .. count('{LOG_LENGTHS}', row[1]), row[2], row[3])
    end
    return 'true'
end
return cjson.encode(found)
"""


class RedisBackend:
    """Lifetimes run on the server's clock."""

    def __init__(self, url: str) -> None:
        try:
            # Messages name the server without its password.
            self._server = urlsplit(url).netloc.rpartition("@")[2]
            self._client = redis.Redis.from_url(
                url,
                decode_responses=True,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError as error:
            raise InputError("The ledger's URL is malformed. Write it as redis://host:6379/0.") from error
        self._script = self._client.register_script(_SCRIPT)
        try:
            with self.transaction():
                self._client.set(_IDENTITY, f"{FORMAT_VERSION} {secrets.token_hex(8)}", nx=True)
                self._identity = str(self._client.get(_IDENTITY))
        except StoreUnavailable as error:
            raise InputError(f"{error} Check the server and the ledger's URL.") from error
        if (version := self._identity.split()[0]) != str(FORMAT_VERSION):
            raise InputError(
                f"The ledger at {self._server} has format {version}, and this Bidwright reads format "
                f"{FORMAT_VERSION}. Use the version that wrote it."
            )

    def records(self, keys: Sequence[str]) -> Mapping[str, str]:
        found: dict[str, str] = self._run("records", keys) if keys else {}
        return found

    def counters(self, counters: Sequence[Counter]) -> list[Amount]:
        return [_amount(text) for text in self._run("counters", counters)] if counters else []

    def book(self, book: str) -> Mapping[str, Amount]:
        return {name: _amount(text) for name, text in self._run("book", book).items()}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected():
            # Asked every time, because a server can be restarted or reconfigured under a running worker.
            settings = cast(dict[str, str], self._client.config_get(*DURABLE_SETTINGS))
            if wrong := [f"'{k} {v}'" for k, v in DURABLE_SETTINGS.items() if settings.get(k) != v]:
                raise StoreUnavailable(
                    f"The server at {self._server} could lose a bill: give it {' and '.join(wrong)}."
                )
            yield

    def commit(self, changes: Changes) -> bool:
        given = {
            "expected": changes.expected,
            "ceilings": [
                (*counter, str(most - changes.added.get(counter, 0)))
                for counter, most in changes.ceilings.items()
            ],
            "deleted": changes.deleted,
            "written": _with_lifetimes(changes.written),
            "added": [
                ("HINCRBY" if isinstance(amount, int) else "HINCRBYFLOAT", *counter, str(amount))
                for counter, amount in changes.added.items()
                if amount
            ],
            "appended": _with_lifetimes(changes.appended),
        }
        return bool(self._run("commit", given))

    def close(self) -> None:
        self._client.close()

    def _run(self, action: str, given: object) -> Any:
        with self._connected():
            reply = self._script(args=[self._identity, action, msgspec.json.encode(given)])
        return msgspec.json.decode(reply)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            reason = str(error).rstrip(".")
            raise StoreUnavailable(f"The ledger at {self._server} failed: {reason}.") from error


def _with_lifetimes(rows: Mapping[str, tuple[str, float | None]]) -> list[tuple[str, str, str]]:
    return [(key, text, str(math.ceil(life)) if life else "") for key, (text, life) in rows.items()]


def _amount(text: str) -> Amount:
    return float(text) if "." in text else int(text)
