"""Targeting, caps and pacing, and campaigns side by side."""

import asyncio
import json

import numpy as np
import polars as pl
import pytest

from bidwright.serve.engine import pacers
from bidwright.serve.engine.calls import Call
from bidwright.serve.explanation import explain
from bidwright.serve.ledger import Notice
from bidwright.serve.openrtb.request import parse_request
from tests.serve.bidders import BANNER, MONDAY, NOON, bidder, campaign, filled, request

TARGETED = {
    "paused": "paused = true",
    "later": "start = 2030-01-08",
    "over": "end = 2030-01-06",
    "office": 'targeting.dayparts = ["mon-fri 9-17"]',
    "tokyo": 'targeting.dayparts = ["mon-fri 9-17"]\ntimezone = "Asia/Tokyo"',
    "elsewhere": 'targeting.exchanges = ["y"]',
    "texas": 'targeting = { countries = ["usa"], regions = ["TX"] }',
    "news": 'targeting = { sites = ["news.example"], apps = ["com.news"] }',
    "safe": 'targeting = { blocked_sites = ["bad.example"], blocked_apps = ["com.bad"] }',
    "phones": 'targeting = { devices = ["phone"], systems = ["ios"] }',
    "runners": 'targeting.segments = ["running", "7"]',
    "assigned": "targeting.assigned = true",
}


@pytest.fixture(scope="module")
def targeted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("targeted")
    (folder / "assigned.csv").write_text("user,campaign\n007,assigned\n7,runners\n")
    campaigns = "".join(campaign(name, extra) for name, extra in TARGETED.items())
    with bidder(folder, f'audiences = "assigned.csv"{campaigns}[exchanges.x]\n[exchanges.y]') as live:
        yield live


@pytest.mark.parametrize(
    ("changes", "more", "fewer"),
    [
        ({}, [], []),
        ({"device": {"geo": {"country": "USA", "region": "tx"}}}, ["texas"], []),
        ({"device": {"geo": {"country": "USA", "region": "CA"}}}, [], []),
        ({"site": {"page": "https://sport.news.example/a?b"}}, ["news"], []),
        ({"site": {"domain": "fakenews.example"}}, [], []),
        ({"app": {"bundle": "com.news"}}, ["news"], []),
        ({"site": {"domain": "WWW.Bad.example"}}, [], ["safe"]),
        ({"app": {"bundle": "com.bad"}}, [], ["safe"]),
        ({"device": {"devicetype": 4, "os": "iOS"}}, ["phones"], []),
        ({"device": {"devicetype": 2, "os": "iOS"}}, [], []),
        ({"user": {"data": [{"segment": [{"id": "x"}, {"id": 7}]}]}}, ["runners"], []),
        ({"user": {"buyeruid": "007"}}, ["assigned"], []),
        ({"user": {"id": "7"}}, [], []),
        ({"user": {"id": "007", "data": [{"segment": [{"id": "7"}]}]}, "device": {"dnt": 1}}, [], []),
    ],
)
def test_targeting(targeted, changes, more, fewer):
    eligible = {
        name for name, reason in targeted.reasons(request(**changes)).items() if reason in ("bid", "outbid")
    }

    assert eligible == {"office", "safe", *more} - set(fewer)


def test_each_campaign_gives_its_own_reason(targeted):
    reasons = targeted.reasons(request())

    assert [
        reasons[name] for name in ("paused", "later", "over", "tokyo", "elsewhere", "texas", "assigned")
    ] == [*("paused", "flight", "flight", "daypart", "exchange", "place", "audience")]
    assert targeted.reasons(request(), "y")["elsewhere"] in ("bid", "outbid")


def test_the_highest_campaign_bids_until_its_money_is_gone(tmp_path):
    config = campaign("rich") + campaign("keen", strategy="fixed:bid=5", money="daily_budget = 0.011")
    with bidder(tmp_path, config) as live:
        assert [live.buy(price=5)["cid"] for _ in range(3)] == ["keen", "keen", "rich"]


def test_equal_campaigns_and_a_campaigns_creatives_take_turns(tmp_path):
    with bidder(tmp_path, campaign("a", f"creatives.other = {BANNER}") + campaign("b")) as live:
        shown = {(bid["cid"], bid["crid"]) for bid in (live.bid() for _ in range(30))}

    assert shown == {("a", "ad"), ("a", "other"), ("b", "ad")}


def test_a_frequency_cap_rolls_and_counts_open_bids(tmp_path):
    alice = request(user={"id": "alice"})
    with bidder(tmp_path, campaign(extra="frequency_caps = [{ impressions = 2, hours = 1 }]")) as live:
        live.buy(alice)
        live.move_to(NOON + 1800)
        [bid] = live.bids(alice | {"imp": [alice["imp"][0], alice["imp"][0] | {"id": "2"}]})
        assert live.reasons(alice) == {"shoes": "frequency_cap"}
        live.bid(request(user={"id": "bob"}))
        live.call(filled(bid["lurl"], loss=102))
        live.buy(alice)
        live.move_to(NOON + 3599)
        assert live.bids(alice) == []
        live.move_to(NOON + 3601)
        live.bid(alice)


def test_a_faulty_strategy_stops_only_its_own_campaign(tmp_path, caplog):
    (tmp_path / "mine.py").write_text("def broken(auctions, progress):\n    return 1 / 0\n")
    with bidder(tmp_path, campaign() + campaign("faulty", strategy="mine.py:broken")) as live:
        assert [live.bid()["cid"] for _ in range(2)] == ["shoes", "shoes"]

    assert caplog.text.count("campaign faulty failed") == 1


def test_every_campaign_gets_its_turn_when_a_batch_has_time_for_one(tmp_path, monkeypatch):
    times = iter(np.arange(10**6) * 0.0015)
    monkeypatch.setattr(pacers, "perf_counter", lambda: next(times))
    body = json.dumps(request()).encode()
    with bidder(tmp_path, "".join(campaign(name, strategy="auto") for name in "abc")) as live:
        engine = live.worker.engine
        for minute in range(6):
            live.move_to(NOON + 60 * minute)
            calls = [
                Call(parse_request(body), "x", engine.lineup.config.exchanges["x"], body) for _ in range(200)
            ]
            engine.answer(calls, live.clock.time)

        assert [pacer.unreported.stop for pacer in engine.lineup.pacers.all] == [1200, 1000, 800]


def test_a_prior_follows_the_clicks_that_come(tmp_path):
    with bidder(tmp_path, campaign(extra="prior_ctr = 0.01")) as live:
        for number in range(100):
            click = live.buy()["adm"].split('"')[1]
            if number % 5 == 0:
                live.call(click)
        for minutes in (1, 10):
            live.move_to(NOON + 60 * minutes)
        [answer] = live.call("/explain", request()).json["impressions"][0]["campaigns"]

    assert 0.12 < answer["pctr"] < 0.2


def test_explaining_needs_no_bidder_and_leaves_no_trace(tmp_path):
    config = tmp_path / "bidder.toml"
    config.write_text(campaign() + campaign("texas", TARGETED["texas"]) + "[exchanges.x]")

    [impression] = explain(config, json.dumps(request()).encode()).impressions

    first, second = impression.campaigns
    assert (first.reason, first.pctr, first.multiplier, first.bid) == pytest.approx(("bid", 0.001, 2000, 2))
    assert (second.campaign, second.reason) == ("texas", "place")
    assert list(tmp_path.iterdir()) == [config]


@pytest.mark.parametrize(("expiry_s", "least"), [(60, 0.98), (300, 0.97)])
def test_a_day_spends_its_budget_with_few_wins_and_no_loss_notices(tmp_path, expiry_s, least):
    """Prices are spread so that the budget wins one bid in twenty."""
    rng, body = np.random.default_rng(0), json.dumps(request()).encode()
    config = campaign(strategy="auto", money="daily_budget = 1.44") + f"[exchanges.x]\nexpiry_s = {expiry_s}"
    bids = wins = 0

    async def day(live):
        nonlocal bids, wins
        worker, asked = live.worker, parse_request(body)
        for now in MONDAY + np.arange(0, 86_400, 60.0):
            live.clock.time = now = float(now)
            await worker.catch_up()
            calls = [Call(asked, "x", worker.engine.lineup.config.exchanges["x"], body) for _ in range(40)]
            worker.engine.answer(calls, now)
            for bid in (json.loads(call.reply)["seatbid"][0]["bid"][0] for call in calls if call.reply):
                bids += 1
                if (price := rng.uniform(0, 20)) <= bid["price"]:
                    wins += 1
                    token = worker.signers.notice.verify(
                        bid["burl"].split("/bill/")[1].partition("?")[0], now
                    )
                    await worker.take(Notice("bill", token, now, round(price * 1e6)))

    with bidder(tmp_path, config, time=MONDAY) as live:
        live.run(day(live))
        spent = live.totals()[0].billed_nanos / 1.44e9

    assert 0.04 < wins / bids < 0.06
    assert least <= spent <= 1


def test_campaigns_that_share_a_training_log_and_its_auctions_keep_to_their_plan(tmp_path):
    """The log shows each all the auctions, of which each gets a quarter."""
    rng, body, names = np.random.default_rng(0), json.dumps(request()).encode(), ("a", "b", "c", "d")
    times = pl.Series(MONDAY - 86_400 + np.arange(24_000) * 3.6) * 1e6
    past = {"time": times.cast(pl.Datetime("us", "UTC")), "price": rng.uniform(0, 20, 24_000), "pctr": 0.001}
    pl.DataFrame(past).write_parquet(tmp_path / "past.parquet")
    config = 'train = "past.parquet"\nlearn = "off"\n' + "".join(
        campaign(name, "prior_ctr = 0.001", strategy="auto", money="daily_budget = 15") for name in names
    )

    async def morning(live):
        worker, asked = live.worker, parse_request(body)
        for now in (MONDAY + np.arange(0, 6 * 3600, 180.0)).tolist():
            live.clock.time = now
            await worker.catch_up()
            calls = [Call(asked, "x", worker.engine.lineup.config.exchanges["x"], body) for _ in range(50)]
            worker.engine.answer(calls, now)
            notices = []
            for bid in (json.loads(call.reply)["seatbid"][0]["bid"][0] for call in calls if call.reply):
                token = worker.signers.notice.verify(bid["burl"].split("/bill/")[1].partition("?")[0], now)
                kind = "bill" if (price := rng.uniform(0, 20)) <= bid["price"] else "loss"
                notices.append(worker.take(Notice(kind, token, now, round(price * 1e6))))
            await asyncio.gather(*notices)

    with bidder(tmp_path, config, time=MONDAY) as live:
        live.run(morning(live))
        spent = sum(live.totals(name)[0].billed_nanos for name in names) / 1e9

    assert 0.95 < spent / (60 / 4) < 1.3
