"""Writes a bid: its price in the request's currency, its markup, and the addresses that report on it."""

import math

import msgspec

from bidwright.money import NANOS_PER_CPM
from bidwright.serve.ads.ad import Ad
from bidwright.serve.ads.fit import protocol_for
from bidwright.serve.ads.markup import BILL_URL, CLICK_URL
from bidwright.serve.config import AudioAd
from bidwright.serve.engine.calls import Call, Offer
from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.ledger import Token
from bidwright.serve.openrtb.response import Bid, BidResponse, SeatBid
from bidwright.serve.signers import Signers

_PRICE = "?price=${AUCTION_PRICE}"
_PRICES = _PRICE + "&min=${AUCTION_MIN_TO_WIN}"
_LOSS = "?reason=${AUCTION_LOSS}&min=${AUCTION_MIN_TO_WIN}"

_encode = msgspec.json.Encoder().encode


def write_bid(lineup: Lineup, signers: Signers, offer: Offer, ad: Ad, token: Token, bid_id: str) -> Bid:
    url, signed, bill_on = lineup.public_url, signers.notice.sign(token), offer.call.exchange.bill_on
    creative, campaign, bill = ad.creative, ad.campaign, f"{url}/bill/{signed}"
    media = None if ad.media == "banner" else getattr(offer.impression, ad.media)
    is_stream = isinstance(creative, AudioAd)
    markup = lineup.markup(ad.number, media, bill_on == "impression")
    markup = markup.replace(CLICK_URL, f"{url}/click/{signers.click.sign(token)}").replace(
        BILL_URL, bill + _PRICE
    )
    bid = Bid(
        bid_id,
        offer.impression.id,
        token.bid_nanos / NANOS_PER_CPM if token.rate == 1 else _converted(token),
        markup,
        (campaign.domain,),
        ad.campaign_id,
        ad.creative_id,
        ad.mtype,
        ad.width,
        ad.height,
        offer.expiry_s,
        # A video that wins may never be played, so it is billed by its VAST whatever `nurl` means.
        bill + _PRICES if bill_on == "nurl" and not is_stream else f"{url}/win/{signed}{_PRICES}",
        f"{url}/loss/{signed}{_LOSS}",
        bill + _PRICES if bill_on == "burl" else "",
        offer.deal.id if offer.deal else "",
        campaign.categories,
        creative.attributes,
        creative.apis,
        campaign.bundle,
        creative.language,
    )
    if isinstance(creative, AudioAd) and media is not None:
        bid.protocol, bid.dur = protocol_for(media), creative.seconds
    if (
        bid.price < (terms := offer.deal or offer.impression).bidfloor
        and terms.bidfloorcur.upper() == offer.call.currency
    ):
        bid.price = terms.bidfloor  # It fell short only by rounding.
    return bid


def write_reply(call: Call, bids: list[Bid]) -> bytes:
    return _encode(BidResponse(call.request.id, (SeatBid(bids, call.exchange.seat),), call.currency))


def _converted(token: Token) -> float:
    """Rounded down, so that a win costs no more than was reserved."""
    return math.floor(token.bid_nanos / token.rate) / NANOS_PER_CPM
