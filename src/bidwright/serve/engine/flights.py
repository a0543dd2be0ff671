"""A live campaign's flight, terms and strategy, made as a backtest makes them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self
from zoneinfo import ZoneInfo

from bidwright.backtest.briefing import brief_by_clock
from bidwright.backtest.scored import Rules
from bidwright.backtest.training import PastAuctions
from bidwright.bidding import BatchBidder, Bidder
from bidwright.bidding.catalog import find_strategy
from bidwright.budget import Flight, Terms, TrafficHistory
from bidwright.budget.day_plans import DayPlanner
from bidwright.budget.dayparts import parse_dayparts
from bidwright.budget.flight import seconds_of
from bidwright.errors import InputError
from bidwright.logs import ReadOptions
from bidwright.money import to_nanos
from bidwright.serve.config import Campaign

SEASON_S = 28 * 86_400
"""A flight that lacks a start or an end is planned anew this often, and twice as far ahead."""

Past = tuple[PastAuctions | None, TrafficHistory | None]


@dataclass(frozen=True)
class Commission:
    """What a campaign's pacing depends on. A reload that changes none of it disturbs nothing."""

    flight: Flight
    dayparts: tuple[str, ...]
    terms_key: tuple[Any, ...]
    strategy_key: tuple[Any, ...]

    @classmethod
    def of(cls, campaign: Campaign, now: float) -> Self:
        zone = ReadOptions(timezone=campaign.timezone or "UTC").timezone
        return cls(
            _flight(campaign.start, campaign.end, zone, now // SEASON_S * SEASON_S),
            campaign.targeting.dayparts,
            (
                campaign.budget,
                campaign.daily_budget,
                campaign.pacing,
                campaign.planner,
                campaign.planner_history,
                campaign.max_bid,
            ),
            (campaign.strategy, campaign.goal, campaign.cost_cap),
        )


def terms_of(campaign: Campaign, planner: DayPlanner | None) -> Terms:
    return Terms(
        total=None if campaign.budget is None else to_nanos(campaign.budget),
        daily=None if campaign.daily_budget is None else to_nanos(campaign.daily_budget),
        pacing=campaign.pacing,
        dayparts=parse_dayparts(campaign.targeting.dayparts),
        planner=planner,
    )


def planner_of(name: str, campaign: Campaign, own_log: str) -> DayPlanner | None:
    """The bidder's own log may not have the campaign yet. Any other history must be usable."""
    if campaign.planner is None:
        return None
    from bidwright.planning import read_history
    from bidwright.planning.days import planner_for_hours

    reading, earlier = ReadOptions(timezone=campaign.timezone or "UTC"), None
    if campaign.planner_history == own_log:
        with suppress(InputError):
            earlier = read_history(own_log, campaign=name, reading=reading).rounds
    elif campaign.planner_history is not None:
        earlier = read_history(campaign.planner_history, reading=reading).rounds
    return planner_for_hours(campaign.planner, earlier)


def start_bidder(
    campaign: Campaign, flight: Flight, terms: Terms, past: Past, *, shares_auctions: bool
) -> Bidder | BatchBidder:
    rules = Rules(campaign.auction, max_bid=campaign.max_bid, cost_cap=campaign.cost_cap)
    briefing = replace(brief_by_clock(flight, terms, *past, rules), shares_auctions=shares_auctions)
    return find_strategy(campaign.strategy).strategy.start(briefing)


@lru_cache(1024)
def _flight(start: Any, end: Any, zone: str, season: float) -> Flight:
    tz = ZoneInfo(zone)
    opens = None if start is None else seconds_of(start, "`start`", tz)
    closes = None if end is None else seconds_of(end, "`end`", tz, ending=True)
    if opens is not None and closes is not None:
        return Flight(opens, closes, tz)
    first = season if closes is None else min(season, closes - 1)
    planned = Flight.around(first, max(season, opens or season) + 2 * SEASON_S, zone)
    return Flight(max(planned.start, opens or planned.start), min(planned.end, closes or planned.end), tz)
