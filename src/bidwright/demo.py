"""The whole path on a simulated week: write logs, train, tune, replay and report."""

from datetime import timedelta
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import jinja2
import polars as pl

from bidwright.backtest import Backtest, backtest
from bidwright.market.simulation import FIRST_DAY, MarketSettings, simulate
from bidwright.models import train
from bidwright.output import replacing
from bidwright.report import write_report

BUDGET_SHARE = "1/8"
_SIZES = 6
_DAYS = {"train": range(4), "tune": range(4, 5), "test": range(5, 7)}
# Ten times iPinYou's click rate, so that a log small enough to wait for has clicks to learn from.
_MARKET = MarketSettings(ctr=0.008)


class Demo(NamedTuple):
    backtest: Backtest
    test_log: Path
    tuning_log: Path
    models: Path
    report: Path
    config: Path


def run_demo(out: str | PathLike[str], *, auctions: int = 350_000, seed: int = 0) -> Demo:
    """Leave `train`, `tune` and `test` logs, the models, `report.html` and `bidder.toml` in `out`."""
    folder = Path(out)
    week = simulate(auctions, days=7, seed=seed, settings=_MARKET)
    logs = {name: folder / f"{name}.parquet" for name in _DAYS}
    for name, days in _DAYS.items():
        dates = [FIRST_DAY + timedelta(days=day) for day in days]
        with replacing(logs[name]) as draft:
            week.filter(pl.col("time").dt.date().is_in(dates)).write_parquet(draft)

    models, report = folder / "models", folder / "report.html"
    trained = train(logs["train"], models, seed=seed)
    result = backtest(logs["test"], train=logs["tune"], model=trained, budget_share=BUDGET_SHARE, seed=seed)
    write_report(result, report)
    config = folder / "bidder.toml"
    with replacing(config) as draft:
        draft.write_text(_config(week, result, models, logs["tune"]), encoding="utf-8")
    return Demo(result, logs["test"], logs["tune"], models, report, config)


def _config(week: pl.DataFrame, result: Backtest, models: Path, tuning_log: Path) -> str:
    """The campaigns share the backtest's budget, and have a creative of each common size."""
    campaigns = week["campaign"].cast(pl.String).unique().sort().to_list()
    sizes = week.group_by("slotwidth", "slotheight").len().sort("len", descending=True).head(_SIZES)
    template = files("bidwright").joinpath("demo.toml.jinja").read_text(encoding="utf-8")
    text: str = jinja2.Template(template, trim_blocks=True).render(
        model=models.name,
        train=tuning_log.name,
        campaigns=campaigns,
        sizes=sizes.drop("len").rows(),
        daily_budget=round(result.budget / len(_DAYS["test"]) / len(campaigns), 2),
    )
    return text
