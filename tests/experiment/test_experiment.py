"""The experiments from end to end, on weeks that are small enough to wait for."""

import io
import json
from contextlib import redirect_stdout
from datetime import date

import polars as pl
import pytest
from typer.testing import CliRunner

from bidwright import InputError
from bidwright.backtest import backtest
from bidwright.cli import app
from bidwright.clicks import fit_click_model
from bidwright.experiment import run_experiment, scoring
from bidwright.experiment.week import Week
from bidwright.logs import ReadOptions
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import evaluate, train
from bidwright.report import write_report
from bidwright.report.experiment_terminal import print_experiment
from tests.report.conftest import open_page  # noqa: F401 (a fixture)

SUNDAY = date(2025, 1, 12)
HOSTILE = "</script><b>[red]</b>"


@pytest.fixture(scope="module")
def week():
    """Two campaigns, with no `true_pctr` to show that they are simulated."""
    settings = MarketSettings(ctr=0.05, conversion_rate=0.3, campaigns=2)
    log = simulate(14_000, days=7, settings=settings).drop("true_pctr")
    campaign = pl.col("campaign").cast(pl.String)
    return log.with_columns(
        campaign=pl.when(campaign == campaign.first()).then(pl.lit(HOSTILE)).otherwise(campaign)
    )


@pytest.fixture(scope="module", autouse=True)
def trained():
    """The click models asked for. Each is stood in for by logistic regression, which compiles no network."""
    names = []

    def fit(log, name, seed):
        names.append(name)
        return fit_click_model(log, "logistic", seed=seed)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "fit_click_model", fit)
        yield names


@pytest.fixture(scope="module")
def result(week, trained):
    trained.clear()
    result = run_experiment(week, campaign=HOSTILE, iterations=1)
    assert trained == ["logistic", "fm", "ffm", "deepfm", "transformer-fm", "auto"]
    return result


def printed(result):
    with redirect_stdout(io.StringIO()) as output:
        print_experiment(result)
    return output.getvalue()


def test_runs_every_experiment_on_the_last_day_of_the_campaign(result, week):
    test = week.filter(pl.col("campaign") == HOSTILE, pl.col("time").dt.date() == SUNDAY)

    assert (result.test_day, result.test_auctions, result.test_clicks) == (
        SUNDAY,
        len(test),
        test["click"].sum(),
    )
    assert [trial.settings["bid"] for trial in result.fixed_bids] == list(range(5, 301, 5))
    for run, share in zip(result.budgets, (0.165, 0.33), strict=True):
        assert run.budget == pytest.approx(share * test["price"].sum() / 1000)
        assert [trial.name for trial in run.strategies] == ["fixed", "linear", "ortb", "rlb", "auto", "rl"]
        assert [trial.name for trial in run.allocators] == ["nba", "ua", "uaa", "taa", "oaa", "hybrid"]
        for trial in result.to_dict()["budgets"][0]["allocators"]:
            assert trial["clicks"] + sum(trial["lost_clicks"].values()) == result.test_clicks
        for system in run.systems:
            assert system.clicks.estimate == pytest.approx(system.trial.clicks / run.baseline.clicks - 1)


def test_agrees_with_evaluate_and_backtest(result, week):
    own = week.filter(pl.col("campaign") == HOSTILE)
    earlier, test = (own.filter((pl.col("time").dt.date() == SUNDAY) == is_test) for is_test in (False, True))
    models = train(earlier, click_model="logistic")

    fixed = backtest(test, model=models, budget_share=0.165, strategies="fixed:bid=75")["fixed"]

    assert result.click_models["logistic"].auc == pytest.approx(evaluate(models, test).auc)
    assert (result.fixed_bids[14].clicks, result.fixed_bids[14].spend) == (fixed.clicks, fixed.spend)


def test_nothing_is_trained_or_tuned_on_the_test_days_clicks(result, week):
    on_sunday = pl.col("time").dt.date() == SUNDAY
    flipped = week.drop("click_time", "conversion", "conversion_time").with_columns(
        click=pl.when(on_sunday).then(1 - pl.col("click")).otherwise("click")
    )

    other = run_experiment(flipped, campaign=HOSTILE, iterations=1)

    def bought(experiment):
        run = experiment.budgets[0]
        return [
            (trial.settings, trial.spend)
            for trial in (run.baseline, *run.strategies[:5], *run.allocators[:5])
        ]

    assert bought(other) == bought(result)
    assert other.test_clicks == result.test_auctions - result.test_clicks


def test_a_simulated_week_says_so_over_every_table():
    command = ["experiment", "--auctions=60000", "--iterations=1"]

    text, as_json = (
        CliRunner().invoke(app, command + extra, env={"COLUMNS": "200"}) for extra in ([], ["--json"])
    )

    assert text.stdout.count("(simulated)") == 9
    assert "SIMULATED, and are not results on iPinYou" in text.stdout
    assert "mostly chance" in text.stdout
    found = json.loads(as_json.stdout)
    assert found["simulated"]
    assert found["training_auctions"] + found["test_auctions"] == 60_000
    assert found["published"]["changes"] == {"clicks": 0.175, "ctr": 0.112, "cpa": -0.243}


def test_the_page_keeps_published_figures_apart_and_text_as_text(result, open_page, tmp_path):  # noqa: F811
    write_report(result, tmp_path / "report.html")

    page = open_page(tmp_path / "report.html")

    assert page.locator("h1").inner_text() == f"Experiments on campaign {HOSTILE}"
    assert page.locator("main b").count() == 0
    assert page.locator(".js-plotly-plot:has(.trace)").count() == 4
    assert page.locator("#models th").last.inner_text() == "Published (iPinYou)"
    ffm = page.locator("#models tbody tr").nth(2).locator("td").all_inner_texts()
    assert (ffm[1], ffm[-1]) == (f"{result.click_models['ffm'].auc:.4f}", "AUC 0.8732")


def test_ipinyous_sample_runs_with_a_warning_or_is_refused(data):
    result = run_experiment(data / "season2-raw", campaign=3358, iterations=1)

    assert (result.test_day, result.training_clicks, result.test_clicks) == (date(2013, 6, 12), 8, 3)
    assert not result.simulated
    assert "Warning: Campaign 3358 has 8 clicks" in printed(result)
    with pytest.raises(InputError, match="5 clicks in the training days and 0 on the test day"):
        run_experiment(data / "season2-raw", campaign=1458)


def test_another_test_day_leaves_out_later_days_and_lost_auctions():
    log = simulate(7000, days=7, settings=MarketSettings(ctr=0.05, campaigns=1, logging_bid=70))

    week = Week.read(log, None, date(2025, 1, 10), ReadOptions())

    assert week.test.frame["time"].dt.date().unique().to_list() == [date(2025, 1, 10)]
    assert len(week.log) == len(log.filter(pl.col("won") == 1, pl.col("time").dt.day() <= 10))


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda log: log, {}, "several campaigns. Pass --campaign"),
        (lambda log: log, {"campaign": 1460}, "published for 1460 match 1458"),
        (lambda log: log, {"auctions": 10}, "Leave it out"),
        (lambda log: log, {"campaign": HOSTILE, "test_day": date(2025, 2, 1)}, "another --test-day"),
        (lambda log: log.drop("time"), {}, "no `time` column"),
        (lambda log: log.drop("campaign").head(50), {}, "earlier ones to train on"),
        (lambda log: None, {"campaign": 1458}, "need a log"),
        (lambda log: None, {"auctions": 500}, "Raise --auctions"),
        (lambda log: None, {"iterations": 0}, "iterations"),
    ],
)
def test_refuses_before_any_training(week, trained, change, settings, message):
    trained.clear()

    with pytest.raises(InputError, match=message):
        run_experiment(change(week), **settings)
    assert trained == []
