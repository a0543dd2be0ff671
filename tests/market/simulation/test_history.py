from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from bidwright.market.simulation import MarketSettings, simulate
from bidwright.market.simulation.world import draw_world

SETTINGS = MarketSettings(ctr=0.03, campaigns=2, drift=0, logging_bid=100)


@pytest.fixture(scope="module")
def log():
    """With `effect`: what history adds to the log-odds, but for a constant."""
    log, without = (simulate(150_000, 7, settings=replace(SETTINGS, history=h)) for h in (1, 0))
    return log.with_columns(
        effect=logit(log["true_pctr"].to_numpy()) - logit(without["true_pctr"].to_numpy())
    )


def test_without_history_the_request_alone_sets_the_probability():
    request = ["user", "slotid", "creative", pl.col("time").dt.hour()]

    def widest_gap(history):
        log = simulate(100_000, 7, settings=replace(SETTINGS, history=history))
        repeats = log.group_by(request).agg(pl.len(), ratio=pl.max("true_pctr") / pl.min("true_pctr"))
        assert (repeats["len"] > 1).sum() > 1000
        return repeats["ratio"].max()

    assert widest_gap(history=0) == pytest.approx(1)
    assert widest_gap(history=1) > 2


def test_a_first_visit_owes_nothing_to_later_ones(log):
    first = pl.col("user").is_first_distinct()
    assert log.filter(first)["effect"].std() < 1e-9
    assert log.filter(~first)["effect"].std() > 0.3


def test_the_effect_is_the_documented_function_of_the_logged_past(log):
    world = draw_world(SETTINGS.world, SETTINGS.campaigns)
    topic_of = dict(zip(world.inventory.features["slotid"], world.inventory.topic, strict=True))
    # One click at most, so that no two are pending at once.
    chosen = (pl.len().over("user") > 40) & (pl.sum("click").over("user") <= 1)
    users = log.filter(chosen).partition_by("user")
    assert sum(rows["click"].sum() for rows in users) > 30

    for rows in users:
        hours, click_hours = (rows[name].dt.epoch("ms").to_numpy() / 3.6e6 for name in ("time", "click_time"))
        campaign = np.array([int(name[1:]) - 1 for name in rows["campaign"]])
        topic = [topic_of[slot] for slot in rows["slotid"]]
        # Each matrix has a row for each auction, and a column for each auction that may bear on it.
        age, click_age = abs(hours[:, None] - hours), hours[:, None] - click_hours
        earlier = np.tri(rows.height, k=-1)
        impressions = (earlier * 0.5 ** (age / 2)) @ rows["won"].to_numpy()
        visits = earlier * 0.5 ** (age / 12)
        liking = (visits * world.campaigns.affinity[np.ix_(campaign, topic)]).sum(1) / (1 + visits.sum(1))
        relevance = np.where(campaign[:, None] == campaign, 1, 0.5)
        interest = np.where(click_age > 0, relevance * 0.5 ** (click_age / 48), 0).sum(1)
        expected = -0.45 * np.log1p(impressions) + liking + 1.2 * interest
        np.testing.assert_allclose(rows["effect"] - log["effect"][0], expected, atol=1e-4)
