"""A reply with bids."""

import msgspec


class Bid(msgspec.Struct, omit_defaults=True, gc=False):
    id: str
    impid: str
    price: float
    adm: str
    adomain: tuple[str, ...]
    cid: str
    crid: str
    mtype: int
    w: int
    h: int
    exp: int
    nurl: str
    lurl: str
    burl: str = ""
    dealid: str = ""
    cat: tuple[str, ...] = ()
    attr: tuple[int, ...] = ()
    apis: tuple[int, ...] = ()
    bundle: str = ""
    language: str = ""
    protocol: int = 0
    dur: int = 0


class SeatBid(msgspec.Struct, omit_defaults=True, gc=False):
    bid: list[Bid]
    seat: str = ""


class BidResponse(msgspec.Struct, gc=False):
    id: str
    seatbid: tuple[SeatBid]
    cur: str
