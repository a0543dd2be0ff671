"""The kinds of value that several sections share."""

from typing import Annotated

import msgspec
from msgspec import Meta

from bidwright.money import MAX_AMOUNT, MAX_CPM

Name = Annotated[str, Meta(pattern=r"^[\w.-]{1,64}\Z", description="up to 64 letters, digits or . _ -")]
Link = Annotated[str, Meta(pattern=r"^https?://[!-~]{1,2000}\Z", description="an http or https address")]
Currency = Annotated[str, Meta(pattern=r"^[A-Z]{3}\Z", description="three capitals, such as USD")]
Count = Annotated[int, Meta(gt=0, le=10**6)]
Amount = Annotated[float, Meta(gt=0, le=MAX_AMOUNT)]
Cpm = Annotated[float, Meta(gt=0, le=MAX_CPM)]
Texts = tuple[str, ...]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass
