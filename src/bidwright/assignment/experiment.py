"""OTTO's comparison of the methods: on made-up scores, or on the campaigns of a real log."""

from collections.abc import Collection
from dataclasses import replace

import msgspec
import polars as pl

from bidwright.assignment.results import Assignment
from bidwright.assignment.run import assign
from bidwright.assignment.synthetic import simulate_scores
from bidwright.errors import InputError
from bidwright.logs import LogSource, ReadOptions, read_log
from bidwright.logs.options import DEFAULTS

USERS = 100_000
CAMPAIGNS = pl.DataFrame(
    {
        "campaign": ["CA_2", "CA_3", "CA_4", "CA_5", "CA_6"],
        "budget": [10, 40, 30, 10, 10],
        "goal": ["click", "click", "click", "click", "view"],
    }
)


def simulated_experiment(seed: int = 0) -> Assignment:
    """OTTO's sizes, budgets and goals. Its scores are not public, so these are simulated."""
    result = assign(simulate_scores(USERS, 4, world=seed, seed=seed), CAMPAIGNS, compare=True, seed=seed)
    return replace(result, summary=msgspec.structs.replace(result.summary, source="simulated scores"))


def log_experiment(
    train: LogSource,
    users: LogSource,
    *,
    click_model: str = "auto",
    seed: int = 0,
    reading: ReadOptions = DEFAULTS,
) -> Assignment:
    """Fit a click model to `train`, and share out the users of a later log between the campaigns of `train`.

    Each budget is the campaign's impressions there. A user with several rows is taken at their last.
    """
    from bidwright import models

    def for_clicks(offered: Collection[str]) -> list[str]:
        # A creative belongs to one campaign, so it would take the credit for that campaign's click rate.
        return [name for name in offered if name not in ("price", "min_to_win", "creative")]

    past, later = read_log(train, reading, keep=for_clicks), read_log(users, reading)
    past.require("campaign", "assigning users to campaigns")
    impressions = pl.col("weight").sum() if past.has("weight") else pl.len()
    campaigns = (
        past.frame.drop_nulls("campaign").group_by(pl.col("campaign").cast(pl.String)).agg(budget=impressions)
    )
    if campaigns.height < 2:
        raise InputError(
            f"{past.name} has only one campaign, so there is nothing to choose. Give a log of several."
        )
    if later.has("user"):
        rows = later.in_time_order().frame.drop_nulls("user")
        later = replace(later, frame=rows.unique("user", keep="last", maintain_order=True))
    fitted = models.train(past, click_model=click_model, seed=seed)
    return assign(later, campaigns.sort("campaign"), model=fitted, compare=True, seed=seed)
