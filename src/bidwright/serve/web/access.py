"""Who may ask for bids, and who may see the admin pages."""

import base64
import hmac
from contextlib import closing, suppress
from functools import lru_cache
from os import PathLike
from urllib.parse import parse_qsl, urlsplit

from bidwright.serve.config import Server, load_config
from bidwright.serve.config.settings import is_loopback
from bidwright.serve.ledger import open_store
from bidwright.serve.web.connection import Request

ADMIN = "admin pages"
"""No exchange can have this name."""


class Access:
    """Credentials come from one secret that the store generates, so all its workers agree on them."""

    def __init__(self, server: Server, secret: bytes) -> None:
        self._is_exposed, self._secret = server.is_exposed, secret
        self.credential = lru_cache(1024)(self._credential)

    def allows(self, request: Request, party: str) -> bool:
        # Another Host means a proxy in front, or a web page that has pointed its own name at this machine.
        if not self._is_exposed and _names_loopback(request.headers.get(b"host", b"localhost")):
            return True
        return hmac.compare_digest(_presented(request), self.credential(party).encode())

    def _credential(self, party: str) -> str:
        return base64.urlsafe_b64encode(hmac.digest(self._secret, party.encode(), "sha256")[:24]).decode()


def credentials(config: str | PathLike[str]) -> dict[str, str]:
    """For each exchange, and for the admin pages."""
    loaded = load_config(config)
    access = access_to(loaded.server)
    return {party: access.credential(party) for party in (*loaded.exchanges, ADMIN)}


def access_to(server: Server) -> Access:
    with closing(open_store(server.store)) as store:
        return Access(server, store.secret("credentials"))


def _presented(request: Request) -> bytes:
    """As a bearer token, as the password of basic authentication, or as `token` in the address."""
    scheme, _, given = request.headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return base64.b64decode(given).partition(b":")[2]
    query = request.target.partition(b"?")[2].decode("latin-1")
    return given.strip() or dict(parse_qsl(query)).get("token", "").encode()


@lru_cache(64)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host.decode()).hostname or "")
    except ValueError:
        return False
