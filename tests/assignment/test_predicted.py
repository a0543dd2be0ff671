import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright import InputError
from bidwright.assignment import assign
from bidwright.cli import app
from bidwright.logs import read_log
from bidwright.models import predict, train
from tests.assignment.test_optimal import Pickling

START = datetime(2026, 1, 5, tzinfo=UTC)
CAMPAIGNS = pl.DataFrame(
    {
        "campaign": ["a", "b", "brand"],
        "budget": [2, 2, 1],
        "goal": ["click", "conversion", "view"],
        "creative": ["a1", "b2", None],
    }
)
USERS = pl.DataFrame(
    {"user": [f"{user:03}" for user in range(60)], "likes": list("abc") * 20, "city": list("wxyz") * 15}
)


@pytest.fixture(scope="module")
def log():
    rng, rows = np.random.default_rng(0), 6000
    likes, campaign = rng.choice(list("abc"), rows), rng.choice(list("ab"), rows)
    click = rng.random(rows) < np.where(likes == campaign, 0.5, 0.1)
    return pl.DataFrame(
        {
            "time": [START + timedelta(minutes=row) for row in range(rows)],
            "user": [f"{user:03}" for user in rng.integers(0, 50, rows)],
            "campaign": campaign,
            "creative": np.char.add(campaign, rng.choice(list("12"), rows)),
            "likes": likes,
            "city": rng.choice(list("wxyz"), rows),
            "click": click,
            "conversion": click & (rng.random(rows) < 0.3),
        }
    )


@pytest.fixture(scope="module")
def models(log):
    return train(log.drop("user", "time"), click_model="logistic")


def test_scores_are_the_models_predictions_for_each_campaigns_ad(models):
    def predicted(campaign, creative):
        return predict(models, USERS.with_columns(campaign=pl.lit(campaign), creative=pl.lit(creative)))

    a, b = predicted("a", "a1"), predicted("b", "b2")
    expected = assign(USERS.select("user", a=a["pctr"], b=b["pctr"] * b["pcvr"]), CAMPAIGNS).summary
    result = assign(USERS.with_columns(creative=pl.lit("b1")), CAMPAIGNS, model=models, executor=Pickling())
    assert result.frame["user"].equals(USERS["user"])
    assert result.summary.value == pytest.approx(expected.value)
    for own, other in zip(result.summary.campaigns, expected.campaigns, strict=True):
        assert own.average_score == pytest.approx(other.average_score, rel=1e-3)


def test_past_events_are_the_users_histories(log):
    models = train(log.drop("conversion"), click_model="transformer-fm")
    campaigns = CAMPAIGNS.with_columns(goal=pl.Series(["click", "click", "view"]))
    users = USERS.with_columns(time=START + timedelta(days=5))
    result = assign(users, campaigns, model=models, events=log, executor=Pickling())

    shown = users.with_columns(campaign=pl.lit("a"), creative=pl.lit("a1"), click=False)
    expected = models.click.predict(
        read_log(pl.concat([log.drop("conversion"), shown], how="diagonal")), start=len(log)
    )
    assert result.summary.campaigns[0].average_score == pytest.approx(expected.mean(), rel=1e-5)
    assert result.frame["campaign"].zip_with(USERS["likes"] == "a", pl.Series(["-"])).eq("a").sum() >= 16
    without = assign(users, campaigns, model=models).summary
    assert without.campaigns[0].average_score != pytest.approx(expected.mean(), rel=1e-5)
    assert "--events" in without.notes[0]
    assert assign(USERS, campaigns, model=models, events=log).summary.notes == ()


def test_features_that_nobody_gives_are_named(models):
    summary = assign(USERS.drop("city", "user"), CAMPAIGNS.drop("creative"), model=models).summary
    assert "each row is a user" in summary.notes[0]
    assert summary.notes[1].endswith("city, creative.")


@pytest.mark.parametrize(
    ("users", "campaigns", "message"),
    [
        (pl.concat([USERS, USERS[7]]), CAMPAIGNS, "user `007` more than once"),
        (USERS.select("user"), CAMPAIGNS, "none of the model's features"),
        (USERS, CAMPAIGNS.drop("goal"), "never seen campaign `brand`"),
    ],
)
def test_what_cannot_be_scored_is_refused(models, users, campaigns, message):
    with pytest.raises(InputError, match=message):
        assign(users, campaigns, model=models)


def test_a_conversion_goal_needs_a_conversion_model(log):
    with pytest.raises(InputError, match="no conversion model for the goal of campaign `b`"):
        assign(USERS, CAMPAIGNS, model=train(log.drop("conversion"), click_model="logistic"))


def test_five_real_advertisers_from_one_command(data):
    logs = ["--train", f"{data}/season2-clicks/train.csv.gz", "--users", f"{data}/season2-clicks/test.csv.gz"]
    shown = (
        CliRunner().invoke(app, ["assign-experiment", *logs, "--click-model", "logistic", "--json"]).stdout
    )
    summary = json.loads(shown)
    assert [each["campaign"] for each in summary["campaigns"]] == ["1458", "3358", "3386", "3427", "3476"]
    assert summary["value"] == summary["upper_bound"] > summary["random_value"]
    assert all(each["value"] <= summary["value"] for each in summary["methods"] if each["meets_quotas"])
