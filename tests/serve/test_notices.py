"""What follows a bid: bills, losses, clicks and conversions."""

import base64
import hmac
import re

import pytest

from bidwright.logs import read_log
from bidwright.serve.ledger import TOKEN_LIFETIME_S
from tests.serve.bidders import MONDAY, NOON, bidder, campaign, filled, request

CPM = 1_000_000


@pytest.fixture
def live(tmp_path):
    with bidder(tmp_path, campaign()) as live:
        yield live


def click_of(bid):
    return re.search(r"/click/[\w-]+", bid["adm"])[0]


def test_a_bill_counts_once_however_it_comes_and_across_a_restart(tmp_path):
    with bidder(tmp_path, campaign()) as live:
        bid = live.bid()
        bill = filled(bid["burl"], price=1.13)
        assert live.call(filled(bid["nurl"], price=1.13)).status == 204
        assert live.totals()[0].billed_nanos == 0
        assert [live.call(bill).status, live.call(bill, b"").status] == [204, 204]
    with bidder(tmp_path, campaign(), time=NOON + 5) as live:
        assert live.call(bill).status == 204
        assert (live.totals()[0].billed_nanos, live.totals()[0].impressions) == (1_130_000, 1)


@pytest.mark.parametrize(
    ("price", "billed", "flagged"),
    [("", 2 * CPM, 1), ("${AUCTION_PRICE}", 2 * CPM, 1), ("AUDIT", 0, 0), ("0", 0, 0), ("7", 2 * CPM, 1)],
)
def test_odd_prices(live, price, billed, flagged):
    live.buy(price=price)

    assert (live.totals()[0].billed_nanos, live.totals()[0].flagged_bills) == (billed, flagged)


def test_a_test_request_is_never_billed_reserved_or_logged(tmp_path):
    with bidder(tmp_path, campaign()) as live:
        live.buy(request(test=1))
        assert (live.totals()[0].impressions, live.worker.ledger.reserved[0]) == (0, 0)
        live.bid()

    assert len(read_log(tmp_path / "bids")) == 1


def test_a_late_bill_is_charged_to_the_day_of_its_bid(live):
    live.move_to(MONDAY + 86_399)
    bid = live.bid()
    live.move_to(MONDAY + 90_000)
    live.call(filled(bid["burl"], price=1))

    assert [(day.billed_nanos, day.late_nanos) for day in live.totals()] == [(CPM, CPM), (0, 0)]


def test_a_loss_or_an_expiry_frees_the_last_of_a_budget(tmp_path):
    with bidder(tmp_path, campaign(money="daily_budget = 0.002")) as live:
        bid = live.bid()
        assert live.bids(request()) == []
        live.call(filled(bid["lurl"], loss=0))  # The bid won.
        assert live.bids(request()) == []
        live.call(filled(bid["lurl"], loss=102))
        live.bid()
        live.move_to(NOON + 63)
        live.buy(price=2)
        live.move_to(NOON + 200)
        assert live.reasons(request()) == {"shoes": "no_budget"}
        live.move_to(NOON + 86_400)
        assert live.bid()["price"] == 2


def test_an_impression_that_lives_long_keeps_its_reservation(live):
    live.call(filled(live.bid(request({"exp": 900}))["lurl"], loss=102))
    live.move_to(NOON + 1)
    bid = live.bid(request({"exp": 900}))
    live.move_to(NOON + 900)
    live.call(filled(bid["burl"], price=1))

    assert (bid["exp"], live.totals()[0].billed_nanos, live.totals()[0].late_nanos) == (900, CPM, 0)


def test_a_restart_does_not_renew_a_budget(tmp_path):
    config = campaign(money="budget = 0.003\nstart = 2030-01-07\nend = 2030-01-09")
    with bidder(tmp_path, config) as live:
        live.buy(price=2)
    with bidder(tmp_path, config, time=NOON + 86_400) as live:
        assert live.bid()["price"] == 1


def test_a_click_goes_to_the_creatives_address_alone_and_can_convert(live):
    click = click_of(live.buy())
    reply = live.call(click + "?url=https://elsewhere.example/")
    landing, _, token = reply.headers["location"].partition("?id=")
    live.call(click)

    assert (reply.status, landing) == (302, "https://www.shoes.example/")
    assert live.call(f"/conversion/{token}").status == 204
    assert (live.totals()[0].clicks, live.totals()[0].conversions) == (1, 1)


def test_a_token_serves_its_own_purpose_unchanged_and_for_a_time(live):
    bid = live.bid()
    bill, click = filled(bid["burl"], price=1), click_of(bid)

    assert live.call(click.replace("/click/", "/bill/")).status == 400
    assert live.call(click.replace("/click/", "/conversion/")).status == 400
    assert live.call(bill.replace("/bill/A", "/bill/B")).status == 400
    assert live.call(bill, method="HEAD").status == 405
    live.move_to(NOON + TOKEN_LIFETIME_S + 1)
    assert live.call(bill).status == 400
    assert sum(day.impressions for day in live.totals()) == 0


def test_googles_encrypted_price_is_micros_for_one_impression(tmp_path, monkeypatch):
    keys, vector, price = (b"e" * 32, b"i" * 32), b"v" * 16, (1500).to_bytes(8)
    for name, key in zip(("E_KEY", "I_KEY"), keys, strict=True):
        monkeypatch.setenv(name, base64.urlsafe_b64encode(key).decode())
    cipher = bytes(a ^ b for a, b in zip(price, hmac.digest(keys[0], vector, "sha1"), strict=False))
    sealed = base64.urlsafe_b64encode(vector + cipher + hmac.digest(keys[1], price + vector, "sha1")[:4])
    exchange = '[exchanges.x]\nencryption_key_env = "E_KEY"\nintegrity_key_env = "I_KEY"'

    with bidder(tmp_path, campaign() + exchange) as live:
        live.buy(price=sealed.decode().rstrip("="))
        assert live.totals()[0].billed_nanos == 1.5 * CPM


def test_the_log_keeps_losses_and_no_user_id(tmp_path):
    with bidder(tmp_path, campaign()) as live:
        live.buy(request(user={"id": "alice"}, site={"page": "https://www.news.example/a"}), price=1.5)
        live.call(filled(live.bid()["lurl"], loss=102, min_to_win=3))
        live.call(filled(live.bid()["lurl"], loss=202, min_to_win=3))
        live.bid(request(user={"id": "child", "data": [{"segment": [{"id": "toys"}]}]}, regs={"coppa": 1}))
        live.worker.recorder.write(NOON)
        while_running = read_log(tmp_path / "bids").frame

    log = read_log(tmp_path / "bids").frame
    assert log.equals(while_running)
    assert log.select("bid", "price", "min_to_win").rows() == [
        (2, 1.5, None),
        (2, None, 3),
        (None,) * 3,
        (2, None, None),
    ]
    assert log["domain"][0] == "news.example"
    assert log["user"].is_null().to_list() == [False, True, True, True]
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("ledger*")) + log.write_csv().encode()
    assert not re.search(b"alice|child|toys", stored)
