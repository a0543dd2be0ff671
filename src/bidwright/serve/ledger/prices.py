"""Reading the price that an exchange writes into a notice's URL."""

import base64
import hmac
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple, Self

from bidwright.errors import InputError
from bidwright.money import MAX_CPM, NANOS_PER_CPM, NANOS_PER_UNIT
from bidwright.serve.ledger.notices import AUDIT, NO_PRICE

UNEXPANDED = "unexpanded"
UNREADABLE = "unreadable"

_NANOS_PER_MICRO = NANOS_PER_UNIT // 10**6
_DECIMAL = re.compile(r"(\d{1,20}(\.\d{0,40})?|\.\d{1,40})([eE][-+]?\d{1,2})?", re.ASCII)
_ENCRYPTED = re.compile(r"[\w-]{38}(==|\.\.)?", re.ASCII)
_MACRO_STARTS = ("$", "{", "%")


class Price(NamedTuple):
    nanos: int | None
    """The cost of one impression. None, never zero, when it is not known."""
    flag: str = ""
    """Why it is not known."""


@dataclass(frozen=True)
class GoogleKeys:
    """The pair of keys with which Google's Authorized Buyers encrypts an account's prices."""

    encryption: bytes = field(repr=False)
    integrity: bytes = field(repr=False)

    @classmethod
    def from_base64(cls, encryption: str, integrity: str) -> Self:
        return cls(_key(encryption, "encryption"), _key(integrity, "integrity"))

    def decrypt(self, text: str) -> int | None:
        """Nanos for one impression, or None if these keys did not make `text`."""
        if not _ENCRYPTED.fullmatch(text):
            return None
        message = base64.urlsafe_b64decode(text[:38] + "==")
        vector, cipher, tag = message[:16], message[16:24], message[24:]
        micros = int.from_bytes(cipher) ^ int.from_bytes(hmac.digest(self.encryption, vector, "sha1")[:8])
        expected = hmac.digest(self.integrity, micros.to_bytes(8) + vector, "sha1")[:4]
        return micros * _NANOS_PER_MICRO if hmac.compare_digest(tag, expected) else None


def read_price(text: str | None, keys: GoogleKeys | None = None) -> Price:
    """Read a price macro: a decimal CPM or, given keys, an encrypted price and nothing else."""
    text = (text or "").strip()
    if not text:
        return Price(None, NO_PRICE)
    if text.upper() == "AUDIT":
        return Price(None, AUDIT)
    if text.startswith(_MACRO_STARTS):
        return Price(None, UNEXPANDED)
    nanos = keys.decrypt(text) if keys else _from_cpm(text)
    return Price(None, UNREADABLE) if nanos is None or nanos > MAX_CPM * NANOS_PER_CPM else Price(nanos)


def _from_cpm(text: str) -> int | None:
    return round(Decimal(text) * NANOS_PER_CPM) if _DECIMAL.fullmatch(text) else None


def _key(text: str, name: str) -> bytes:
    text = text.strip()
    if not re.fullmatch(r"[\w+/-]{43}=?", text, re.ASCII):
        raise InputError(f"The {name} key is not 32 bytes in base64. Copy all 44 characters from Google.")
    return base64.urlsafe_b64decode(text + "=")
