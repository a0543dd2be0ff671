import functools

import numpy as np
import polars as pl
import pytest

from bidwright.backtest import backtest
from bidwright.bidding import Auction, Briefing, Progress, Rlb
from tests.bidding.made_up import made_up_training

# Impressions, clicks and spend from the code of Cai et al. (2017), on campaign 2997.
PUBLISHED = {
    (1.969, 10, 170.0): [
        (14_752, 48, 307.751),
        (32_208, 71, 203.610),
        (40_395, 80, 306.637),
        (39_680, 78, 304.375),
    ],
    (3.938, 15, 229.9): [
        (29_034, 82, 614.884),
        (38_978, 77, 270.386),
        (58_866, 115, 613.597),
        (57_267, 119, 609.392),
    ],
    (7.877, 20, 301.9): [
        (57_564, 144, 1228.618),
        (45_924, 93, 363.934),
        (81_808, 179, 1226.466),
        (77_791, 176, 1220.832),
    ],
}


@pytest.mark.parametrize(("budget", "b0", "optimum"), PUBLISHED)
def test_reproduces_the_authors_table(data, budget, b0, optimum):
    result = backtest(
        data / "scored/2997.test.theta.txt",
        train=data / "campaign-totals/2997.info.json",
        budget=budget,
        episode=1000,
        strategies=["max-cpc", f"linear:b0={b0}", "ss-mdp", "rlb"],
    )

    assert [(s.impressions, s.clicks, s.spend) for s in result.strategies] == PUBLISHED[budget, b0, optimum]
    assert round(result.optimum.whole_value, 1) == optimum


def test_bids_follow_the_recurrence():
    counts, mean_value, auctions, money = np.array([2.0, 9, 0, 4, 7, 1]), 0.01, 120, 300
    chance = (counts + 1) / (counts.sum() + len(counts))

    @functools.cache
    def worth(t, b):
        if t == 0 or b == 0:
            return 0.0
        gains = (
            chance[d] * max(0, mean_value + worth(t - 1, b - d) - worth(t - 1, b))
            for d in range(min(b, 5) + 1)
        )
        return worth(t - 1, b) + sum(gains)

    training = made_up_training(mean_value, counts, auctions)
    bidder = Rlb().start(Briefing(money / 1000, auctions, training))
    for t, b, p in [
        (120, 300, 0.002),
        (120, 260, 0.004),
        (90, 257, 0.001),
        (60, 40, 0.011),
        (5, 3, 0.007),
        (1, 9, 0.001),
    ]:
        expected = max(d for d in range(min(b, 5) + 1) if p + worth(t - 1, b - d) - worth(t - 1, b) >= 0)
        progress = Progress(money / 1000, b / 1000, auctions - t, float(t))
        assert bidder.rule(Auction(p, p, 0.0, False, 0.0), progress, bidder.params) == expected


@pytest.mark.parametrize("cpm_unit", [1, 0.013, 900])
def test_paces_a_long_flight_in_any_currency(cpm_unit):
    rng = np.random.default_rng(0)
    log = pl.DataFrame(
        {"price": rng.integers(1, 200, 90_000) * cpm_unit, "pctr": rng.lognormal(-6, 0.3, 90_000)}
    )

    rlb = backtest(log, budget_share=0.1, strategies="rlb")["rlb"]

    assert rlb.budget_used > 0.99
    assert rlb.share_of_optimum > 0.98
