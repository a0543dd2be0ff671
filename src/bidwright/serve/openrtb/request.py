"""The parts of a bid request that a bid depends on. Field names are OpenRTB's; others are skipped."""

from typing import Annotated

import msgspec

from bidwright.serve.openrtb.tidying import Tidier

MAX_IMPRESSIONS = 100
MAX_DEALS = 1000

Text = Annotated[str, msgspec.Meta(max_length=512)]
"""Longer text is cut, which bounds every cache that is keyed by it."""
Whole = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31)]
Texts = tuple[Text, ...]
Wholes = tuple[Whole, ...]


class MalformedRequestError(ValueError):
    pass


class _Part(msgspec.Struct, frozen=True, gc=False):
    """Frozen, so that a part can be the key of a cache."""


class Format(_Part, frozen=True):
    w: Whole = 0
    h: Whole = 0
    wratio: Whole = 0
    hratio: Whole = 0
    wmin: Whole = 0


class Media(_Part, frozen=True):
    battr: Wholes = ()
    api: Wholes = ()
    mimes: Texts = ()
    pos: Whole = 0


class Banner(Media, frozen=True):
    format: tuple[Format, ...] = ()
    w: Whole = 0
    h: Whole = 0
    btype: Wholes = ()


class Stream(Media, frozen=True):
    """A video or audio object."""

    protocols: Wholes = ()
    protocol: Whole = 0
    minduration: Whole = 0
    maxduration: Whole = 0
    rqddurs: Wholes = ()
    minbitrate: Whole = 0
    maxbitrate: Whole = 0
    linearity: Whole = 0


class Native(Media, frozen=True):
    request: str = ""


class Deal(_Part, frozen=True):
    id: Text = ""
    bidfloor: float = 0.0
    bidfloorcur: Text = "USD"
    at: Whole = 0
    wseat: Texts = ()
    wadomain: Texts = ()


class Marketplace(_Part, frozen=True):
    private_auction: Whole = 0
    deals: Annotated[tuple[Deal, ...], msgspec.Meta(max_length=MAX_DEALS)] = ()


class Impression(_Part, frozen=True):
    id: Annotated[str, msgspec.Meta(min_length=1)]
    banner: Banner | None = None
    video: Stream | None = None
    audio: Stream | None = None
    native: Native | None = None
    pmp: Marketplace | None = None
    tagid: Text = ""
    instl: Whole = 0
    bidfloor: float = 0.0
    bidfloorcur: Text = "USD"
    secure: Whole = 0
    exp: float = 0.0


class Site(_Part, frozen=True):
    domain: Text = ""
    page: Text = ""


class App(_Part, frozen=True):
    bundle: Text = ""


class Geo(_Part, frozen=True):
    country: Text = ""
    region: Text = ""
    city: Text = ""


class Device(_Part, frozen=True):
    ua: Text = ""
    geo: Geo | None = None
    devicetype: Whole = 0
    os: Text = ""
    language: Text = ""
    ifa: Text = ""
    dnt: Whole = 0
    lmt: Whole = 0


class Segment(_Part, frozen=True):
    id: Text = ""


class Data(_Part, frozen=True):
    segment: tuple[Segment, ...] = ()


class Consent(_Part, frozen=True):
    consent: Text = ""


class User(Consent, frozen=True):
    id: Text = ""
    buyeruid: Text = ""
    data: tuple[Data, ...] = ()
    geo: Geo | None = None
    ext: Consent = Consent()


class Laws(_Part, frozen=True):
    coppa: Whole = 0
    gdpr: Whole = 0
    us_privacy: Text = ""


class Regulations(Laws, frozen=True):
    ext: Laws = Laws()


class BidRequest(_Part, frozen=True):
    id: Annotated[str, msgspec.Meta(min_length=1)]
    imp: Annotated[tuple[Impression, ...], msgspec.Meta(min_length=1, max_length=MAX_IMPRESSIONS)]
    site: Site | None = None
    app: App | None = None
    device: Device = Device()
    user: User = User()
    regs: Regulations | None = None
    test: Whole = 0
    at: Whole = 2
    tmax: float = 0.0
    cur: Texts = ()
    wseat: Texts = ()
    bseat: Texts = ()
    wlang: Texts = ()
    acat: Texts = ()
    bcat: Texts = ()
    cattax: Whole = 1
    badv: Texts = ()
    bapp: Texts = ()


_REQUESTS = Tidier(BidRequest)


def parse_request(body: bytes) -> BidRequest:
    try:
        request = _REQUESTS.decode(body)
    except ValueError as error:
        raise MalformedRequestError(str(error)) from None
    if len(request.imp) > 1 and len({impression.id for impression in request.imp}) < len(request.imp):
        raise MalformedRequestError("Two impressions have the same id")
    return request
