import numpy as np
import polars as pl
import pytest

from bidwright.backtest import backtest


def market(rows=30_000, seed=0):
    rng = np.random.default_rng(seed)
    pctr = rng.lognormal(-6, 0.7, rows)
    return pl.DataFrame(
        {"pctr": pctr, "price": (rng.lognormal(3.5, 0.8, rows) * (pctr / 0.003) ** 0.3).round(2)}
    )


def auto(log, **settings):
    return backtest(log, strategies="auto", **settings)["auto"]


@pytest.mark.parametrize("share", ["1/128", "1/8", "0.9"])
@pytest.mark.parametrize(("currency", "worth"), [(1, 1), (0.002, 1e5), (15_000, 0.01)])
def test_needs_no_setting_for_the_scale_of_money_or_value(share, currency, worth):
    result = auto(market().with_columns(pl.col("price") * currency, value=worth), budget_share=share)

    assert result.share_of_optimum > 0.985
    assert result.budget_used > 0.99


def test_recovers_when_prices_double_halfway():
    log = market().with_columns(pl.col("price") * (1 + (pl.int_range(pl.len()) >= 15_000)))

    result = auto(log, budget_share="1/8")

    assert result.budget_used > 0.99
    assert result.curves.spend[len(result.curves.spend) * 9 // 10] < 0.95 * result.spend
    assert result.share_of_optimum > 0.93


def test_a_lasting_change_is_not_waited_out():
    """Prices halve after a steady stretch. Spend should be back on its line soon, not at the very end."""
    log = market(100_000).with_columns(pl.col("price") / (1 + (pl.int_range(pl.len()) >= 30_000)))

    spend = np.diff(auto(log, budget_share="1/8").curves.spend[::12])

    assert spend[6:] == pytest.approx(spend[6:].mean(), rel=0.15)


def test_carries_what_it_learned_from_episode_to_episode():
    result = backtest(market(), budget_share="1/8", episode=300, strategies=["auto", "dual:step=1"])

    assert result["auto"].share_of_optimum > max(0.97, result["dual"].share_of_optimum)


def test_paces_first_price_auctions():
    result = backtest(market(), budget_share="1/8", auction="first", strategies=["auto", "dual"])

    assert result["auto"].budget_used > 0.99
    assert result["auto"].smoothness > 0.9
    assert result["auto"].value > 0.99 * result["dual"].value


def test_pays_no_more_at_first_price_than_it_takes_to_win_everything():
    log = market().with_columns(price=10.0, pctr=0.01)

    result = auto(log, budget=600, auction="first")

    assert result.impressions > 0.99 * len(log)
    assert result.cpm == pytest.approx(10, rel=0.01)


def test_worthless_auctions_get_no_bid_and_do_not_upset_pacing():
    log = market().with_columns(pl.col("pctr") * (pl.int_range(pl.len()) % 3 == 2))

    result = auto(log, budget_share="1/32")

    assert result.impressions <= len(log) // 3
    assert result.share_of_optimum > 0.985


def test_a_training_log_helps_a_budget_of_a_few_impressions():
    def bought(past):
        return sum(auto(market(seed=seed), budget=0.1, train=past(seed)).value for seed in range(1, 33))

    assert bought(lambda seed: market(seed=99 + seed)) > 1.05 * bought(lambda _: None)
