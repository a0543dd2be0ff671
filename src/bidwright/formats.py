"""The name and version with which every saved JSON file begins."""

import msgspec

from bidwright.errors import InputError


class Header(msgspec.Struct):
    format: str
    version: int


def is_readable(text: bytes, ours: Header, place: object) -> bool:
    """False for another program's file. One that a later release saved is refused."""
    found = msgspec.json.decode(text, type=Header)
    if found.format == ours.format and found.version > ours.version:
        raise InputError(
            f"{place} was saved by a newer Bidwright, in format {found.version}; this one reads up to "
            f"{ours.version}. Upgrade Bidwright, or make it again."
        )
    return found.format == ours.format
