"""The keys that every worker of one store shares."""

from collections.abc import Callable
from hashlib import blake2b

from bidwright.serve.ledger import Signer


class Signers:
    """A user sees the click's token and an advertiser the conversion's, so neither can serve for a bill."""

    def __init__(self, secret: Callable[[str], bytes]) -> None:
        self.notice, self.click, self.conversion = (
            Signer(secret(use)) for use in ("notice", "click", "conversion")
        )
        self._users = blake2b(key=secret("users"), digest_size=9)

    def user_key(self, user_id: str) -> str:
        """What is stored and logged in place of a user's id."""
        keyed = self._users.copy()
        keyed.update(user_id.encode())
        return keyed.hexdigest()
