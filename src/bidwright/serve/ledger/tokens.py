"""What a bid carries to the exchange and back, so that any worker can settle it."""

import base64
import hashlib
import hmac
from binascii import b2a_base64

import msgspec

TOKEN_LIFETIME_S = 7 * 86_400
"""How long after a bid its notices are accepted."""
MAX_TOKEN_CHARACTERS = 4096

_VERSION = b"\x01"
_TAG_BYTES = 16
_URL_SAFE = bytes.maketrans(b"+/", b"-_")


class Token(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One bid. It is signed, not encrypted: whoever sees the ad can read it."""

    worker: int
    """The run of the worker that bid. With `campaign` and `day`, it names the lease."""
    serial: int
    """What `Ledger.reserve` returned."""
    campaign: str
    day: int
    """The budget day, as a date's ordinal."""
    bid_nanos: int
    time: float
    expires: float
    """Exactly what `Ledger.reserve` was given."""
    exchange: str = ""
    creative: str = ""
    auction: int = 0
    value: float = 0.0
    user: str = ""
    context: tuple[int, ...] = ()
    test: bool = False
    rate: float = 1.0
    """What a unit of the bid's currency was worth in the budget's."""


class Signer:
    """Tokens to and from base64url: a version byte, the fields in MessagePack, and a keyed BLAKE2b tag."""

    def __init__(self, key: bytes) -> None:
        self._keyed = hashlib.blake2b(key=key, digest_size=_TAG_BYTES)
        self._encode = msgspec.msgpack.Encoder().encode
        self._decode = msgspec.msgpack.Decoder(Token).decode

    def sign(self, token: Token) -> str:
        return self._seal(_VERSION + self._encode(token))

    def verify(self, text: str, now: float) -> Token | None:
        """The token, unless it is forged, malformed or older than `TOKEN_LIFETIME_S`."""
        if len(text) > MAX_TOKEN_CHARACTERS:
            return None
        try:
            body = base64.urlsafe_b64decode(text + "==")[:-_TAG_BYTES]
            # Comparing texts rather than tags also refuses the stray characters that base64 skips.
            if not hmac.compare_digest(self._seal(body), text) or not body.startswith(_VERSION):
                return None
            token = self._decode(body[len(_VERSION) :])
        except ValueError, msgspec.DecodeError:
            return None
        return token if now - token.time <= TOKEN_LIFETIME_S else None

    def _seal(self, body: bytes) -> str:
        tag = self._keyed.copy()
        tag.update(body)
        return b2a_base64(body + tag.digest()).translate(_URL_SAFE, b"=\n").decode()
