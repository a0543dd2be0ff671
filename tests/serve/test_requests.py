"""Every request gets a valid answer, and every bid obeys its request."""

import base64
import gzip
import json
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bidwright.serve.openrtb.privacy import may_identify
from bidwright.serve.openrtb.request import parse_request
from tests.serve.bidders import bidder, campaign, filled, request

PICTURE = '{{ url = "https://cdn.example/p.png", width = {}, height = {} }}'
CREATIVES = {
    "video": '{ type = "video", url = "https://cdn.example/v.mp4", width = 640, height = 480, seconds = 15 }',
    "audio": '{ type = "audio", url = "https://cdn.example/a", mime = "audio/mp4", seconds = 20 }',
    "native": f"""{{ type = "native", title = "Shoes & <boots>", description = "Walk.", sponsor = "Shoes", \
action = "Buy", image = {PICTURE.format(1200, 628)}, icon = {PICTURE.format(300, 300)} }}""",
    "wide": '{ type = "banner", width = 728, height = 90, html = "<script></script>", attributes = [6] }',
}
CONFIG = f"""
rates = {{ EUR = 1.25 }}
features = {{ a = "imp.ext.id", b = "user.data.segment.id" }}
{
    campaign(
        extra='''categories = ["IAB18-5"]
bundle = "com.shoes"
deals = ["d1"]'''
    )
}
{"".join(campaign(name, creative=creative) for name, creative in CREATIVES.items())}
[exchanges.x]
seat = "ours"
default_tmax_ms = 60000
[exchanges.prebid]
auction = "first"
bill_on = "nurl"
[exchanges.pixel]
bill_on = "impression"
"""
VIDEO = {"mimes": ["video/mp4"]}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with bidder(tmp_path_factory.mktemp("bidder"), CONFIG) as live:
        yield live


def native(*assets, wrapped=False):
    asked = {"assets": list(assets)}
    return {"banner": None, "native": {"request": json.dumps({"native": asked} if wrapped else asked)}}


def banner(**fields):
    return request({"banner": {"w": 300, "h": 250} | fields})


def video(**fields):
    return request({"video": VIDEO | fields})


def deal(private=1, **fields):
    return request({"pmp": {"private_auction": private, "deals": [{"id": "d1"} | fields]}})


@pytest.mark.parametrize(
    ("asked", "name", "reason"),
    [
        (request(bcat=["IAB18-5"]), "shoes", "category"),
        (request(bcat=["iab18"]), "shoes", "category"),
        (request(bcat="IAB18"), "shoes", "category"),
        (request(bcat=["IAB1", "IAB18-50"]), "shoes", "bid"),
        (request(bcat=["552"], cattax=6), "shoes", "category"),
        (request(acat=["IAB18"]), "shoes", "bid"),
        (request(acat=["IAB2"]), "shoes", "category"),
        (video() | {"acat": ["IAB18"]}, "video", "category"),
        (request(badv=["Shoes.example"]), "shoes", "advertiser"),
        (request(badv=["https://www.shoes.example/"]), "shoes", "advertiser"),
        (request(badv=["hoes.example"]), "shoes", "bid"),
        (request(bapp=["com.shoes"]), "shoes", "advertiser"),
        (request(wseat=["theirs"]), "shoes", "seat"),
        (request(wseat=["ours"]), "shoes", "bid"),
        (request(bseat=["ours"]), "shoes", "seat"),
        (request({"secure": 1}), "shoes", "secure"),
        (request({"secure": True}), "shoes", "secure"),
        (banner(w=301), "shoes", "format"),
        (banner(w="300", h=250.0), "shoes", "bid"),
        (banner(format=[{"w": 1, "h": 1}]), "shoes", "format"),
        (request({"banner": {"format": [{"w": 1, "h": 1}, {"w": 300, "h": 250}]}}), "shoes", "bid"),
        (request({"banner": {"format": [{"wratio": 6, "hratio": 5, "wmin": 300}]}}), "shoes", "bid"),
        (request({"banner": {}}), "shoes", "format"),
        (banner(mimes=["image/gif"]), "shoes", "format"),
        (banner(w=728, h=90), "wide", "bid"),
        (banner(w=728, h=90, battr=[6]), "wide", "format"),
        (banner(w=728, h=90, btype=3), "wide", "format"),
        (video(mimes=["video/webm"]), "video", "format"),
        (video(protocols=[1, 4]), "video", "format"),
        (video(maxduration=14), "video", "format"),
        (video(minduration="16"), "video", "format"),
        (video(rqddurs=[30]), "video", "format"),
        (video(linearity=2), "video", "format"),
        (request({"banner": None, "video": VIDEO | {"minduration": 15, "maxduration": 15}}), "video", "bid"),
        (request({"banner": None, "audio": {"mimes": "audio/mp4"}}), "audio", "bid"),
        (request(native({"id": 1, "required": 1, "title": {"len": 14}})), "native", "format"),
        (request(native({"id": 1, "required": 1, "video": {}})), "native", "format"),
        (request(native({"id": 1, "required": 1, "img": {"type": 3, "w": 600}})), "native", "format"),
        (request(native({"id": 1, "required": 1, "img": {"type": 3, "wmin": 600}})), "native", "bid"),
        (request({"banner": None, "native": {"request": "not JSON"}}), "native", "format"),
        (request({"bidfloor": 2}), "shoes", "bid"),
        (request({"bidfloor": "2.000001"}), "shoes", "under_floor"),
        (request({"bidfloor": 1.6, "bidfloorcur": "EUR"}), "shoes", "bid"),
        (request({"bidfloor": 1.7, "bidfloorcur": "EUR"}), "shoes", "under_floor"),
        (request({"bidfloor": 0.1, "bidfloorcur": "JPY"}), "shoes", "floor"),
        (request({"bidfloor": "NaN"}), "shoes", "floor"),
        (request(cur=["JPY"]), "shoes", "currency"),
        (deal(id="d2"), "shoes", "deal"),
        (deal(private=0, id="d2"), "shoes", "bid"),
        (deal(wseat=["theirs"]), "shoes", "deal"),
        (deal(wadomain=["other.example"]), "shoes", "deal"),
        (deal(wadomain=["shoes.example"], wseat=["ours"]), "shoes", "bid"),
        (deal(bidfloor=3), "shoes", "under_floor"),
        (request(at=99, unknown={"a": 1}, device={"devicetype": 10**30}, regs={"ext": "?"}), "shoes", "bid"),
    ],
)
def test_restrictions(live, asked, name, reason):
    assert live.reasons(asked)[name] == reason
    assert (name in [bid["cid"] for bid in live.bids(asked)]) == (reason == "bid")


def test_a_bid_has_what_exchanges_require(live):
    reply = live.call("/bid/x", request(id=7, imp={"id": 8})).json
    [seat] = reply["seatbid"]
    [bid] = seat["bid"]

    assert (reply["id"], reply["cur"], seat["seat"]) == ("7", "USD", "ours")
    wanted = {"impid": "8", "price": 2, "crid": "ad", "adomain": ["shoes.example"], "mtype": 1, "w": 300}
    assert bid.items() >= wanted.items()


def test_each_impression_gets_its_own_bid(live):
    imps = [{"id": "a", "video": VIDEO}, {"id": "b"}, {"id": "c", "banner": {"w": 728, "h": 90}}]

    assert {bid["impid"]: bid["cid"] for bid in live.bids({"id": "r", "imp": imps})} == {
        "a": "video",
        "c": "wide",
    }


def test_deals(live):
    assert live.bid(deal())["dealid"] == "d1"
    assert live.bid(deal(at=3, bidfloor=1.5))["price"] == 1.5
    # The deal's floor is in dollars, whatever the impression's is in.
    in_dollars = deal(bidfloor=1.9)
    in_dollars["imp"][0]["bidfloorcur"] = "EUR"
    assert live.bid(in_dollars)["price"] == 2


def test_a_bid_in_another_currency_is_billed_at_its_rate(live):
    before = live.totals()[0].billed_nanos
    reply = live.call("/bid/x", request(cur=["JPY", "EUR"])).json
    [bid] = reply["seatbid"][0]["bid"]
    live.call(filled(bid["burl"], price=1.2))

    assert (reply["cur"], bid["price"]) == ("EUR", 1.6)
    assert live.totals()[0].billed_nanos - before == 1_500_000


@pytest.mark.parametrize(
    ("protocols", "version"), [([], "3.0"), ([2, 5], "2.0"), ([7], "4.0"), ([11], "4.1")]
)
def test_video_is_vast_that_bills_at_its_impression(live, protocols, version):
    bid = live.bid(request({"banner": None, "video": VIDEO | {"protocols": protocols}}), "prebid")
    vast = ElementTree.fromstring(bid["adm"])

    assert (vast.get("version"), vast.findtext(".//Duration"), bid["mtype"]) == (version, "00:00:15", 2)
    assert "/bill/" in vast.findtext(".//Impression")
    assert "/win/" in bid["nurl"]


@pytest.mark.parametrize("wrapped", [False, True])
def test_native_fills_the_assets_that_it_can(live, wrapped):
    assets = (
        {"id": 4, "required": 1, "title": {"len": 25}},
        {"id": 5, "data": {"type": 3}},
        {"id": 6, "img": {"type": 1}},
    )
    reply = json.loads(live.bid(request(native(*assets, wrapped=wrapped)), "pixel")["adm"])
    reply = reply["native"] if wrapped else reply

    assert reply["assets"] == [
        {"id": 4, "title": {"text": "Shoes & <boots>"}},
        {"id": 6, "img": {"url": "https://cdn.example/p.png", "w": 300, "h": 300}},
    ]
    assert "/click/" in reply["link"]["url"]
    assert "/bill/" in reply["imptrackers"][0]


def test_only_the_exchanges_billable_event_bills(live):
    def billing(exchange):
        bid = live.bid(exchange=exchange)
        return [key for key in ("nurl", "burl", "adm") if "/bill/" in bid.get(key, "")]

    assert [billing(name) for name in ("x", "prebid", "pixel")] == [["burl"], ["nurl"], ["adm"]]


def test_no_request_text_reaches_markup(live):
    text = '"><script>{click_url}${AUCTION_PRICE}'
    bid = live.bid(request({"id": text, "tagid": text}, id=text, site={"domain": text}, user={"id": text}))

    assert bid.pop("impid") == text
    assert "script" not in json.dumps(bid)


def consent(*purposes, version=2):
    bits = f"{version:06b}".ljust(152, "0") + "".join("01"[number in purposes] for number in range(1, 89))
    return base64.urlsafe_b64encode(int(bits, 2).to_bytes(30)).decode()


@pytest.mark.parametrize(
    ("changes", "allowed"),
    [
        ({}, True),
        ({"regs": {"coppa": 1}}, False),
        ({"device": {"lmt": "1"}}, False),
        ({"device": {"dnt": True}}, False),
        ({"device": {"dnt": 0, "ifa": "0a-00"}}, True),
        ({"device": {"ifa": "00000000-0000-0000-0000-000000000000"}}, False),
        ({"regs": {"gdpr": 1}}, False),
        ({"regs": {"ext": {"gdpr": "1"}}}, False),
        ({"regs": {"gdpr": 1}, "user": {"consent": consent(1, 3, 4)}}, True),
        ({"regs": {"ext": {"gdpr": 1}}, "user": {"ext": {"consent": consent(1, 2, 3, 4)}}}, True),
        ({"regs": {"gdpr": 1}, "user": {"consent": consent(1, 2)}}, False),
        ({"regs": {"gdpr": 1}, "user": {"consent": consent(1, 3, 4, version=1)}}, False),
        ({"regs": {"gdpr": 1}, "user": {"consent": "é"}}, False),
        ({"regs": {"ext": {"us_privacy": "1YYN"}}}, False),
        ({"regs": {"us_privacy": "1YNN"}}, True),
    ],
)
def test_privacy(changes, allowed):
    assert may_identify(parse_request(json.dumps(request(**changes)).encode())) == allowed


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"{", b"\xff", b'{"id":"1"}', b'{"id":"1","imp":[]}', b'{"imp":[{"id":"1"}]}',
     b'{"id":"1","imp":[{}]}', b'{"id":"1","imp":[{"id":"1"},{"id":1}]}', b'{"x":' + b"[" * 100_000,
     b'{"id":"1","imp":[{"id":"1","bidfloor":"cheap"}]}'],
    ids=lambda body: repr(body[:50]),
)  # fmt: skip
def test_a_malformed_request_gets_an_empty_400(live, body):
    assert live.call("/bid/x", body)[:2] == (400, b"")


@pytest.mark.parametrize("unknown", [b"1e999", b'"\xff"'])
def test_an_unknown_field_is_not_even_read(live, unknown):
    assert (
        live.call("/bid/x", b'{"unknown": %b, %b' % (unknown, json.dumps(request()).encode()[1:])).status
        == 200
    )


def obeys(bid, asked, currency):
    """Written from the specification, with none of the bidder's code."""
    [imp] = (each for each in asked["imp"] if each["id"] == bid["impid"])
    media = imp[{1: "banner", 2: "video", 3: "audio", 4: "native"}[bid["mtype"]]]
    rates = {"USD": 1, "EUR": 1.25}
    assert currency in (asked.get("cur") or ["USD"])
    if imp.get("bidfloor"):
        assert (
            bid["price"] * rates[currency] >= imp["bidfloor"] * rates[imp.get("bidfloorcur", "USD").upper()]
        )
    assert not imp.get("secure")
    assert not set(bid.get("attr", [])) & set(media.get("battr", []))
    assert not {"IAB18", "IAB18-5"} & set(asked.get("bcat", [])) or "cat" not in bid
    assert not set(bid["adomain"]) & set(asked.get("badv", []))
    if bid["mtype"] == 1:
        assert (bid["w"], bid["h"]) in [
            (size.get("w"), size.get("h")) for size in media.get("format") or [media]
        ]
    elif bid["mtype"] == 4:
        wanted, given = json.loads(media["request"]), json.loads(bid["adm"])
        wanted, given = (each.get("native", each)["assets"] for each in (wanted, given))
        assert {each.get("id", 0) for each in wanted if each.get("required")} <= {
            each["id"] for each in given
        }
    else:
        assert ElementTree.fromstring(bid["adm"]).find(".//MediaFile").get("type") in media["mimes"]
        assert media.get("minduration", 0) <= bid["dur"] <= (media.get("maxduration") or 999)
        assert bid["protocol"] in (media.get("protocols") or [3])


def test_requests_that_exchanges_wrote(live, data):
    statuses, kinds = Counter(), Counter()
    for line in gzip.decompress((data / "openrtb/requests.jsonl.gz").read_bytes()).splitlines():
        reply, asked = live.call("/bid/x", line), json.loads(line)
        statuses[reply.status] += 1
        assert (reply.status == 400) == (len({imp["id"] for imp in asked["imp"]}) < len(asked["imp"]))
        if reply.status == 200:
            assert reply.json["id"] == asked["id"]
            for bid in reply.json["seatbid"][0]["bid"]:
                obeys(bid, asked, reply.json["cur"])
                kinds[bid["mtype"]] += 1

    assert (statuses[400], statuses[200] + statuses[204]) == (3, 1045)
    assert sorted(kinds) == [1, 2, 3, 4]
    assert statuses[200] > 300


KEYS = st.sampled_from(
    [
        "id",
        "imp",
        "banner",
        "video",
        "audio",
        "native",
        "request",
        "assets",
        "pmp",
        "deals",
        "format",
        "w",
        "h",
        "mimes",
        "bidfloor",
        "bidfloorcur",
        "cur",
        "at",
        "tmax",
        "exp",
        "site",
        "domain",
        "page",
        "app",
        "device",
        "geo",
        "ua",
        "user",
        "data",
        "segment",
        "ext",
        "consent",
        "regs",
        "gdpr",
        "bcat",
        "badv",
        "test",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=400)
@given(st.lists(st.tuples(st.lists(KEYS, min_size=1, max_size=3), st.booleans(), VALUES), max_size=3))
def test_no_json_causes_an_error(live, changes):
    asked = request({"video": dict(VIDEO)}, site={}, user={"id": "u"})
    imp = asked["imp"][0]
    for (*parents, key), in_imp, value in changes:
        place = imp if in_imp else asked
        for parent in parents:
            place[parent] = place = place[parent] if isinstance(place.get(parent), dict) else {}
        place[key] = value

    assert live.call("/bid/x", json.dumps(asked).encode()).status in (200, 204, 400)
    assert ("requests", "x", "error") not in live.worker.counts.of


@given(st.integers(0, 80), st.binary(max_size=8), st.booleans())
def test_no_bytes_cause_an_error(live, place, noise, zipped):
    body = json.dumps(request()).encode()
    body = gzip.compress(body, mtime=0) if zipped else body

    reply = live.call(
        "/bid/x", body[:place] + noise + body[place + 1 :], {"Content-Encoding": "gzip"} if zipped else {}
    )

    assert reply.status in (200, 204, 400)
