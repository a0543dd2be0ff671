"""Mistakes in a config, and reloading one."""

import threading
import time

import numpy as np
import polars as pl
import pytest

from bidwright import InputError
from bidwright.models import train
from bidwright.serve.config import load_config
from bidwright.serve.engine.lineup import Lineup
from tests.serve.bidders import BANNER, NOON, bidder, campaign, filled, request

EXCHANGE = "\n[exchanges.x]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            campaign(extra="dialy_budget = 5"),
            r"`dialy_budget` is not a key of \[campaigns.shoes\]. Did you mean `daily_b",
        ),
        (campaign(extra='countries = ["USA"]'), r"`countries` is not a key of \[campaigns.shoes\]"),
        (campaign(extra="[server]\nmodel = 'm'"), r"`model` is not a key of \[server\]"),
        ("port = 1" + campaign(), "`port` is not a key of the top level"),
        (
            campaign(creative=BANNER.replace("image", "img")),
            r"`img` is not a key of \[campaigns.shoes.creatives.ad\]",
        ),
        (campaign(creative=BANNER.replace("banner", "popup")), r"campaigns.shoes.creatives.ad.*popup"),
        (campaign(creative=BANNER.replace("https", "javascript")), r"creatives.ad.image` is .*http or https"),
        (
            campaign(extra="frequency_caps = [{ impressions = 0, hours = 1 }]"),
            r"frequency_caps.1.impressions",
        ),
        (campaign(extra='targeting.countries = ["US"]'), "three-letter code"),
        (campaign(extra='pacing = "fast"'), "must be one of ahead, asap, even, value"),
        (campaign(extra='targeting.exchanges = ["y"]'), "exchange `y`, which has no section"),
        (campaign(extra="targeting.assigned = true"), "Set `audiences`"),
        (campaign(extra="max_cpa = 3"), "`max_cpc` goes with"),
        (campaign(extra='timezone = "Mars"'), "Campaign `shoes`: There is no time zone"),
        (campaign(extra="start = 2030-02-01\nend = 2030-01-01"), "Campaign `shoes`: .* empty"),
        (campaign(extra='model = "nowhere"'), "Campaign `shoes`: .*nowhere"),
        (campaign(money=""), "Give `budget`, `daily_budget` or both"),
        (campaign(money="budget = 5"), "give `start` and `end`"),
        (campaign(money="daily_budget = nan"), "campaigns.shoes.daily_budget"),
        (campaign(money="daily_budget = -1"), "campaigns.shoes.daily_budget"),
        (campaign(strategy="best"), "Campaign `shoes`: .*no such strategy"),
        (campaign(strategy="linear"), "Campaign `shoes`: .*`train`"),
        (campaign().replace("max_bid = 50", ""), "campaigns.shoes.*Add the key `max_bid`"),
        (campaign().replace("campaigns.shoes", 'campaigns."a b"'), "'a b': it must be up to 64 letters"),
        (campaign(extra='[server]\nhost = "0.0.0.0"'), "give the `url`"),
        (campaign(extra='[features]\nprice = "a.b"'), "cannot set `price`"),
        (
            campaign(extra='[exchanges.g]\nencryption_key_env = "NO_E"\nintegrity_key_env = "NO_I"'),
            "variable NO_E",
        ),
        (campaign(extra="max_bid = 1"), "not TOML.*line"),
        ("", "Add the key `campaigns`"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (path := tmp_path / "bidder.toml").write_text(text + EXCHANGE)

    with pytest.raises(InputError, match=message):
        Lineup(load_config(path), NOON)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (plain := tmp_path / "plain.toml").write_text(campaign() + EXCHANGE)
    (saved := tmp_path / "saved.toml").write_text(campaign() + EXCHANGE, "utf-8-sig", newline="\r\n")

    assert load_config(saved) == load_config(plain)


def test_a_ledger_keeps_to_its_first_currency(tmp_path):
    for _ in range(2):
        with bidder(tmp_path, campaign()) as live:
            live.buy()
    with pytest.raises(InputError, match="ledger is in USD, and the config in EUR"):
        bidder(tmp_path, 'currency = "EUR"' + campaign()).__enter__()


def clicks(ctr, **columns):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {"click": rng.random(2000) < ctr} | {k: rng.choice(v, 2000) for k, v in columns.items()}
    )


def test_a_models_column_needs_a_place_in_the_request(tmp_path):
    log = clicks(0.1, weather=["sun", "rain"]).with_columns(
        click=pl.col("click") & (pl.col("weather") == "sun")
    )
    train(log, tmp_path / "models", click_model="logistic")
    config = 'model = "models"' + campaign()
    with pytest.raises(InputError, match="column `weather`"), bidder(tmp_path, config):
        pass

    with bidder(tmp_path, config + '[features]\nWeather = "imp.ext.sky"') as live:
        sun, rain = (pctr(live, request({"ext": {"sky": sky}})) for sky in ("sun", "rain"))
    assert sun > 0.08 > 0.02 > rain


def pctr(live, asked):
    return live.call("/explain", asked).json["impressions"][0]["campaigns"][0]["pctr"]


def test_a_bad_reload_leaves_the_old_campaigns_running(tmp_path):
    with bidder(tmp_path, campaign()) as live:
        live.path.write_text(campaign(extra="typo = 1") + EXCHANGE)
        refusal = live.call("/reload", b"")

        assert (refusal.status, live.bid()["price"], live.call("/healthz").status) == (400, 2, 200)
        assert "`typo`" in refusal.json["error"]
        assert "`typo`" in live.call("/status").json["problems"][0]


def test_a_campaign_that_has_not_begun_is_told_of_one_that_a_reload_adds(tmp_path):
    def lineup(campaigns, previous=None):
        (tmp_path / "bidder.toml").write_text(campaigns + EXCHANGE)
        return Lineup(load_config(tmp_path / "bidder.toml"), NOON, previous)

    alone = lineup(campaign(strategy="auto"))
    joined = lineup(campaign(strategy="auto") + campaign("new"), alone)
    joined.take_over()

    [before], [after, _] = alone.pacers.all, joined.pacers.all
    assert (before.shares_auctions, after.shares_auctions) == (False, True)
    assert after.bidder is not before.bidder


def test_a_reload_keeps_spend_and_open_bids(tmp_path):
    with bidder(
        tmp_path, campaign(money="daily_budget = 0.005") + campaign("gone", strategy="fixed:bid=9")
    ) as live:
        of_gone = live.bid()
        live.path.write_text(campaign(money="daily_budget = 0.005") + EXCHANGE)
        assert live.call("/reload", b"").status == 204
        live.buy(price=2)
        live.path.write_text(
            campaign("new", "paused = true") + campaign(money="daily_budget = 0.003") + EXCHANGE
        )
        live.call("/reload", b"")

        assert live.bid()["price"] == 1
        assert live.call(filled(of_gone["burl"], price=4)).status == 204
        assert live.call(of_gone["adm"].split('"')[1]).status == 302
        assert live.totals("gone")[0].billed_nanos == 4_000_000


def test_changed_files_reload_by_themselves_without_dropping_a_request(tmp_path):
    def change():
        train(clicks(0.3, domain=["a", "b"]), tmp_path / "models", click_model="logistic")
        live.path.write_text('model = "models"' + campaign(strategy="fixed:bid=3") + EXCHANGE)

    train(clicks(0.05, domain=["a", "b"]), tmp_path / "models", click_model="logistic")
    with bidder(tmp_path, 'model = "models"' + campaign(money="daily_budget = 1000"), time=None) as live:
        (changing := threading.Thread(target=change)).start()
        for _ in range(3000):
            if live.bid()["price"] == 3:
                break
            time.sleep(0.02)
        changing.join()

        assert live.bid()["price"] == 3
        assert pctr(live, request()) == pytest.approx(0.3, abs=0.05)
