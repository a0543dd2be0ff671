"""The request inside a native impression (Native Ads 1.0 to 1.2)."""

import msgspec

from bidwright.serve.openrtb.request import Texts, Whole
from bidwright.serve.openrtb.tidying import Tidier


class Wanted(msgspec.Struct, frozen=True):
    """A title, image, data or video object."""

    type: Whole = 0
    len: Whole = 0
    w: Whole = 0
    h: Whole = 0
    wmin: Whole = 0
    hmin: Whole = 0
    mimes: Texts = ()


class Asset(msgspec.Struct, frozen=True):
    id: Whole = 0
    required: Whole = 0
    title: Wanted | None = None
    img: Wanted | None = None
    data: Wanted | None = None


class _Assets(msgspec.Struct, frozen=True):
    assets: tuple[Asset, ...] = ()


class NativeRequest(_Assets, frozen=True):
    native: _Assets | None = None
    """Version 1.0 wraps the request, and expects the same of the reply."""


_REQUESTS = Tidier(NativeRequest)


def parse_native(text: str) -> NativeRequest:
    """One that cannot be read asks for no assets, and so gets no bid."""
    try:
        return _REQUESTS.decode(text)
    except ValueError:
        return NativeRequest()
