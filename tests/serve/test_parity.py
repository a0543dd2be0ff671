"""What was backtested is what bids, and what it logs can be learned from."""

import numpy as np
import polars as pl
import pytest

from bidwright.backtest import backtest
from bidwright.bidding import BatchStrategy
from bidwright.logs import read_log
from bidwright.market import delivery
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import Models, train
from bidwright.money import NANOS_PER_CPM
from bidwright.planning import plan
from bidwright.serve.player import play
from tests.serve.bidders import bidder

NUMPY_STRATEGY = """
from bidwright.bidding import BatchStrategy

class Mine(BatchStrategy):
    k = 1000.0
    def bid(self, auctions, progress):
        return self.k * auctions.value * progress.budget_left / progress.budget
    def observe(self, feedback, progress):
        self.k *= 1.01 if feedback.won.mean() < 0.3 else 0.98
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Logs of one campaign with one creative, whose users return often, and models that know their past."""
    folder = tmp_path_factory.mktemp("parity")
    week = simulate(16_000, days=5, seed=1, settings=MarketSettings(ctr=0.05)).drop(
        "campaign", "creative", "true_pctr"
    )
    week = week.with_columns(
        slotwidth=pl.lit(300),
        slotheight=pl.lit(250),
        user=(pl.col("user").cast(pl.String).hash() % 300).cast(pl.String),
    )
    day = week["time"].dt.date().rank("dense")
    week.filter(day <= 2).write_parquet(folder / "train.parquet")
    week.filter(day == 3).write_parquet(folder / "tune.parquet")
    week.filter(day >= 4).gather_every(11).write_parquet(folder / "test.parquet")
    models = train(folder / "train.parquet", folder / "models", click_model="transformer-fm")
    Models(models.click, models.conversion, models.summary).save(folder / "clicks-only")
    (folder / "mine.py").write_text(NUMPY_STRATEGY)
    return folder


def config(folder, log, *, model="models", train="tune.parquet", learn=None, auction="second", **terms):
    days = log["time"].dt.date()
    return f"""
model = "{folder / model}"
train = "{train and folder / train}"
learn = "{learn or "off"}"
features.adexchange = "ext.adexchange"
[exchanges.x]
auction = "{auction}"
[campaigns.only]
landing = "https://shop.example/?c={{click_id}}"
max_bid = 250
start = {days.min()}
end = {days.max()}
creatives.ad = {{ type = "banner", width = 300, height = 250, html = "{{click_url}}" }}
{chr(10).join(f"{key} = {value!r}" for key, value in terms.items())}
"""


def played_live(folder, tmp_path, **settings):
    log = pl.read_parquet(folder / "test.parquet")
    auctions = set((log["time"].dt.epoch("us") / 1e6).to_list())
    with bidder(tmp_path, config(folder, log, **settings), time=min(auctions) // 86_400 * 86_400) as live:

        def wait_until(time):
            live.move_to(time) if time in auctions else setattr(live.clock, "time", time)

        return play(live.path, log, port=live.port, wait_until=wait_until), live.totals("only")


def replayed_bids(monkeypatch, folder, *, model="models", train="tune.parquet", strategy="auto", **settings):
    runs = []

    class Watched(delivery.Replay):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            runs.append(self)

    monkeypatch.setattr(delivery, "Replay", Watched)
    given = {
        "train": folder / train if train else None,
        "model": folder / model,
        "max_bid": 250,
        "history": "own",
    }
    result = backtest(folder / "test.parquet", strategies=strategy, **given | settings)
    bids = runs[0].outcome.bid_nanos / NANOS_PER_CPM
    return np.where(
        bids >= pl.read_parquet(folder / "test.parquet")["floor"].to_numpy(), bids, 0
    ), result.strategies[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"daily_budget": 5.0, "learn": "track"},
        {"budget": 8.0, "auction": "first", "pacing": "even"},
        {
            "budget": 8.0,
            "daily_budget": 5.0,
            "auction": "first",
            "model": "clicks-only",
            "train": "",
            "max_cpc": 0.5,
        },
        {"daily_budget": 5.0, "strategy": "taa"},
        {"budget": 8.0, "strategy": "mine.py:Mine"},
        {"daily_budget": 5.0, "planner": "bayes"},
    ],
    ids=["tracking", "price model", "learned shading", "slots", "numpy", "planner"],
)
def test_a_log_gets_the_same_bids_live_as_in_a_backtest(folder, tmp_path, monkeypatch, settings):
    if ".py" in settings.get("strategy", ""):
        settings = settings | {"strategy": str(folder / settings["strategy"])}
    bids, replayed = replayed_bids(monkeypatch, folder, **settings)

    played, days = played_live(folder, tmp_path, **settings)

    # A network's last digits depend on the size of its batch.
    assert played.prices == pytest.approx(bids.tolist(), rel=1e-4, abs=1e-5)
    assert 30 < played.wins == replayed.impressions < played.bids
    assert sum(day.clicks for day in days) == played.clicks == replayed.clicks
    assert sum(day.billed_nanos for day in days) / 1e9 == pytest.approx(replayed.spend, rel=1e-4)


def test_own_histories_hold_only_what_was_bought(folder):
    def pctrs(bid, history):
        seen = []

        class Watcher(BatchStrategy):
            def bid(self, auctions, progress):
                return np.full(len(auctions.value), bid)

            def observe(self, feedback, progress):
                seen.extend(feedback.auctions.pctr)

        backtest(
            folder / "test.parquet",
            model=folder / "models",
            budget=1e6,
            strategies=Watcher(),
            history=history,
        )
        return seen

    log = pl.read_parquet(folder / "test.parquet")
    strangers = Models.load(folder / "models").click.predict(read_log(log.drop("user")))

    assert pctrs(1000, "own") == pytest.approx(pctrs(1000, "log"), rel=1e-4)
    assert pctrs(0, "own") == pytest.approx(strangers, rel=1e-4)
    assert pctrs(0, "log") != pytest.approx(strangers, rel=1e-3)


def test_the_bid_log_is_read_trained_on_replayed_and_served(folder, tmp_path):
    played, _ = played_live(folder, tmp_path, daily_budget=20.0)

    log = read_log(tmp_path / "bids").frame
    assert (log.height, log["won"].sum(), log["click"].sum()) == (played.bids, played.wins, played.clicks)
    assert log["price"].sum() / 1000 == pytest.approx(played.spend)
    assert log["bid"].to_list() == [price for price in played.prices if price]
    assert (log.filter(~pl.col("won"))["min_to_win"] > log.filter(~pl.col("won"))["bid"]).all()

    assert backtest(tmp_path / "bids", budget_share="1/2", strategies="auto")["auto"].share_of_optimum > 0.7
    assert sum(plan(tmp_path / "bids", budget=10).plan) == pytest.approx(10)
    train(tmp_path / "bids", tmp_path / "again", click_model="logistic", price_model="kaplan-meier")
    (later := tmp_path / "later").mkdir()
    assert (
        played_live(folder, later, model=tmp_path / "again", train="", daily_budget=20.0, auction="first")[
            0
        ].wins
        > 30
    )
