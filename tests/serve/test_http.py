"""Limits, credentials, deadlines and the operator's addresses."""

import base64
import gzip
import json
import re
import socket
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bidwright.serve import inbox
from bidwright.serve.client import Client
from bidwright.serve.config import load_config
from bidwright.serve.web.access import ADMIN, credentials
from bidwright.serve.web.connection import MAX_BODY_BYTES
from tests.serve.bidders import NOON, bidder, campaign, filled, request

BODY = json.dumps(request(tmax=60_000)).encode()
H2C = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEAA"}
POST = b"POST /bid/x HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY)


@pytest.fixture
def live(tmp_path):
    with bidder(tmp_path, campaign() + '[exchanges.x]\norigins = ["https://page.example"]') as live:
        yield live


def statuses(live, sent):
    """Of all that the bidder answers before it closes the connection."""
    with socket.create_connection(("127.0.0.1", live.port), timeout=60) as connection:
        connection.sendall(sent)
        connection.shutdown(socket.SHUT_WR)
        return list(map(int, re.findall(rb"HTTP/1.1 (\d+)", connection.makefile("rb").read())))


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (BODY, {"Content-Type": "text/plain"}),
        (gzip.compress(BODY), {"Content-Encoding": "gzip"}),
        (BODY, {"Content-Encoding": "identity"}),
        (BODY, {"Expect": "100-continue"}),
        ([BODY[:9], BODY[9:]], {}),
        (BODY, H2C),
        ([BODY[:9], BODY[9:]], H2C | {"Expect": "100-continue"}),
    ],
    ids=["text", "gzip", "identity", "continue", "chunked", "offering HTTP/2", "all of those"],
)
def test_ways_to_send_a_request(live, body, headers):
    assert [live.call("/bid/x?sid=1", body, headers).status for _ in range(2)] == [200, 200]


def test_pipelined_requests_are_answered_in_order(live):
    sent = (POST + b"GET /nothing HTTP/1.1\r\n\r\n" + b"GET /bid/x HTTP/1.1\r\n\r\n") * 50 + b"nonsense\r\n"

    assert statuses(live, sent) == [200, 404, 405] * 50 + [400]


def test_an_upgrade_is_declined_and_a_tunnel_refused(live):
    offering = POST.replace(b"\r\n", b"\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n", 1)

    assert statuses(live, offering * 3 + b"CONNECT localhost:1 HTTP/1.1\r\n\r\n") == [200, 200, 200, 400]


def test_size_limits(live):
    padded = BODY.ljust(MAX_BODY_BYTES + 1)

    assert live.call("/bid/x", padded[:-1]).status == 200
    assert live.call("/bid/x", gzip.compress(padded), {"Content-Encoding": "gzip"}).status == 413
    assert live.call("/bid/x", padded).status == 413
    assert statuses(live, b"GET / HTTP/1.1\r\nX: " + b"x" * 40_000) == [431]


def test_a_request_with_no_time_left_gets_no_bid_and_reserves_nothing(live):
    assert live.call("/bid/x", request(tmax=9.5)).status == 204
    assert live.worker.ledger.reserved[0] == 0
    assert live.call("/status").json["outcomes"] == {"late": 1}


def test_load_is_shed_rather_than_queued(live, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_WAITING", 4)

    assert statuses(live, POST * 10) == [200] * 4 + [204] * 6
    assert live.call("/status").json["outcomes"] == {"overloaded": 6, "bid": 4}


def test_only_listed_pages_may_read_bids(live):
    def allowed(origin, method="POST"):
        return live.call("/bid/x", BODY, {"Origin": origin}, method).headers.get(
            "access-control-allow-origin"
        )

    assert (
        allowed("https://page.example")
        == allowed("https://page.example", "OPTIONS")
        == "https://page.example"
    )
    assert allowed("https://other.example") is None


def test_a_bidder_that_others_can_reach_needs_credentials(tmp_path):
    config = campaign() + '[server]\nurl = "https://bid.example"\n[exchanges.x]\n[exchanges.y]'
    with bidder(tmp_path, config) as live:
        known = credentials(live.path)
        basic = {"Authorization": "Basic " + base64.b64encode(f"me:{known[ADMIN]}".encode()).decode()}
        bearer = {"Authorization": f"Bearer {known['x']}"}

        assert [live.call("/bid/x", BODY, each).status for each in ({}, basic, bearer)] == [401, 401, 200]
        assert live.call("/bid/y", BODY, bearer).status == 401
        for page in ("/", "/status", "/metrics"):
            assert [live.call(page, None, each).status for each in ({}, bearer, basic)] == [401, 401, 200]
        assert [live.call(page, b"{}").status for page in ("/reload", "/explain")] == [401, 401]
        bid = live.bid(request({"secure": 1}), f"x?token={known['x']}")
        assert bid["burl"].startswith("https://bid.example/bill/")
        assert [live.call(filled(bid["burl"], price=1)).status, live.call("/healthz").status] == [204, 200]

    (other := tmp_path / "other").mkdir()
    (other / "bidder.toml").write_text(config)
    assert set(credentials(other / "bidder.toml").values()).isdisjoint(known.values())


def test_on_loopback_another_host_name_needs_a_credential_too(live):
    assert live.call("/status", None, {"Host": "proxy.example"}).status == 401
    assert live.call("/status", None, {"Host": "localhost:1"}).status == 200


def test_tls(tmp_path):
    made = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bid -keyout k -out c"
    )
    subprocess.run(made.split(), cwd=tmp_path, check=True, capture_output=True)
    with bidder(tmp_path, campaign() + '[server]\ncertificate = "c"\nkey = "k"') as live:
        client = Client(load_config(live.path, port=live.port).server)
        assert client.call("/bid/x", BODY).status == 200
        client.close()


def test_metrics_and_health(live):
    live.buy(price=1.5)
    live.bids(request(cur=["JPY"]))
    families = text_string_to_metric_families(live.call("/metrics").body.decode())
    samples = {
        (each.name, *sorted(each.labels.values())): each.value for one in families for each in one.samples
    }

    assert (
        samples["bidwright_requests_total", "bid", "x"]
        == samples["bidwright_requests_total", "currency", "x"]
        == 1
    )
    assert samples["bidwright_spend_today", "shoes"] == 0.0015
    assert samples["bidwright_answer_seconds_count",] == 2
    assert live.call("/healthz").status == 200
    live.clock.time = NOON + 10  # With no sync.
    assert (live.call("/healthz").status, live.bids(request())) == (503, [])
