"""The auctions of one campaign, cut into training days and a test day."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from typing import Self

import polars as pl

from bidwright.backtest.scored import refusal_to_replay
from bidwright.errors import InputError
from bidwright.experiment.published import PUBLISHED
from bidwright.logs import AuctionLog, LogSource, ReadOptions, read_log
from bidwright.logs.tables import find_files
from bidwright.market.simulation import MarketSettings, simulate

CAMPAIGN_1458_AUCTIONS = 3_083_056
"""Its impressions from 6 to 12 June 2013."""
_FEWEST_TRAINING_CLICKS = 5
_ENOUGH_CLICKS = 100
_PURPOSE = "the experiment"


@dataclass(frozen=True)
class Week:
    log: AuctionLog
    """Won auctions in time order. The rows from `first` on are the test day's."""
    first: int
    test_day: date
    campaign: str | None

    @classmethod
    def simulated(cls, auctions: int, seed: int, test_day: date | None) -> Self:
        frame = simulate(auctions, days=7, seed=seed, settings=MarketSettings(campaigns=1))
        return cls._cut(replace(read_log(frame), name="the simulated week"), None, test_day)

    @classmethod
    def read(
        cls, source: LogSource, campaign: str | None, test_day: date | None, reading: ReadOptions
    ) -> Self:
        log = read_log(
            _without_bid_files(source), reading, keep=lambda offered: set(offered) - {"pctr", "value"}
        )
        for role in ("time", "price", "click"):
            log.require(role, _PURPOSE)
        log = replace(log, name=str(source)) if isinstance(source, str | PathLike) else log
        log, campaign = _of_campaign(log, campaign)
        if lost := len(log) - int(log.frame["won"].sum()):
            notes = (*log.notes, f"{lost:,} lost auctions are left out: only impressions are replayed.")
            log = replace(log, frame=log.frame.filter("won"), notes=notes)
        if refusal := refusal_to_replay(log):
            raise InputError(refusal)
        return cls._cut(log.in_time_order(), campaign, test_day)

    @classmethod
    def _cut(cls, log: AuctionLog, campaign: str | None, test_day: date | None) -> Self:
        days = log.frame["time"].dt.convert_time_zone(log.timezone).dt.date()
        test_day = test_day or days[-1]
        first, stop = int((days < test_day).sum()), int((days <= test_day).sum())
        if not 0 < first < stop:
            raise InputError(
                f"The experiment needs auctions on its test day, {test_day}, and earlier ones to train on. "
                f"In {log.name} they run from {days[0]} to {days[-1]}. Give more days, or another --test-day."
            )
        week = cls(log.rows(0, stop), first, test_day, campaign)
        if clicks(week.training) < _FEWEST_TRAINING_CLICKS or not clicks(week.test):
            remedy = "Raise --auctions" if log.has("true_pctr") else "Use the whole logs, not a sample"
            raise InputError(
                f"{week._clicks_in_words}. The experiment needs at least {_FEWEST_TRAINING_CLICKS} to train "
                f"on and one to test on, and hundreds to show anything. {remedy}, or try another --test-day."
            )
        return week

    @property
    def training(self) -> AuctionLog:
        return self.log.rows(0, self.first)

    @property
    def test(self) -> AuctionLog:
        return self.log.rows(self.first)

    def warnings(self) -> Iterator[str]:
        if min(clicks(self.training), clicks(self.test)) < _ENOUGH_CLICKS:
            yield (
                f"{self._clicks_in_words}. With fewer than {_ENOUGH_CLICKS} in either, the results are "
                "mostly chance, and say nothing of the published ones."
            )

    @property
    def _clicks_in_words(self) -> str:
        subject = f"Campaign {self.campaign}" if self.campaign else "The log"
        return (
            f"{subject} has {clicks(self.training):,} clicks in the training days and {clicks(self.test):,} "
            f"on the test day, {self.test_day}"
        )


def clicks(log: AuctionLog) -> int:
    return int(log.frame["click"].sum())


def _without_bid_files(source: LogSource) -> LogSource:
    """iPinYou's bid files add only lost auctions, and are several times as long as all its others."""
    if not isinstance(source, str | PathLike):
        return source
    files = find_files([source])
    return [file for file in files if not file.name.startswith("bid.")] or files


def _of_campaign(log: AuctionLog, campaign: str | None) -> tuple[AuctionLog, str | None]:
    if campaign is None and not log.has("campaign"):
        return log, None
    column = log.require("campaign", "--campaign").cast(pl.String)
    names = column.drop_nulls().unique().sort().to_list()
    if campaign is None and len(names) <= 1:
        return log, next(iter(names), None)
    if campaign not in names:
        problem = "holds several campaigns" if campaign is None else f"has no campaign {campaign}"
        hint = f" The figures published for 1460 match {PUBLISHED.campaign}." if campaign == "1460" else ""
        raise InputError(f"{log.name} {problem}. Pass --campaign with one of {', '.join(names[:20])}.{hint}")
    return replace(log, frame=log.frame.filter(column == campaign)), campaign
