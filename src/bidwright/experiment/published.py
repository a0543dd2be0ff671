"""What the framework's authors report, on iPinYou. None of it is computed here."""

import msgspec


class Published(msgspec.Struct, frozen=True, kw_only=True):
    """Clicks and costs are at the smaller budget, and money is in plain currency."""

    campaign: str
    """They name 1460, which iPinYou lacks. 1458 has their test day's cost, and 355 clicks to their 356."""
    test_day: str
    test_clicks: int
    budget_shares: tuple[float, ...]
    budgets: tuple[float, ...]
    auc: dict[str, float]
    best_fixed_bid: float
    clicks: dict[str, int]
    cpc: dict[str, float]
    clicks_lost_to_budget: dict[str, int]
    click_growth: dict[str, float]
    """From the smaller budget to the larger, as is `cpc_growth`."""
    cpc_growth: dict[str, float]
    changes: dict[str, float]
    """The full system against existing methods, which they do not name."""


PUBLISHED = Published(
    campaign="1458",
    test_day="2013-06-12",
    test_clicks=356,
    budget_shares=(0.165, 0.33),
    budgets=(5000, 10_000),
    auc={"ffm": 0.8732, "transformer-fm": 0.8596},
    best_fixed_bid=75,
    clicks={"nba": 101, "hybrid": 269},
    cpc={"nba": 49.504},
    clicks_lost_to_budget={"nba": 242},
    click_growth={"nba": 0.5674},
    cpc_growth={"oaa": 0.6524},
    changes={"clicks": 0.175, "ctr": 0.112, "cpa": -0.243},
)
