"""Today's results for each campaign, beside its plan."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta

import msgspec
import numpy as np

from bidwright.budget.flight import QUARTER_HOUR_S
from bidwright.money import NANOS_PER_UNIT, to_currency
from bidwright.serve.engine.lineup import Lineup
from bidwright.serve.ledger import Store, Totals
from bidwright.serve.metrics import Labels


class CampaignStatus(msgspec.Struct, frozen=True):
    """Money is in the budgets' currency, and all but `win_rate` is of the campaign's current day."""

    name: str
    state: str
    day: date
    budget: float
    """What the day is expected to spend."""
    planned: float
    spend: float
    late_spend: float
    impressions: int
    clicks: int
    conversions: int
    win_rate: float | None
    """On this machine, since it started."""
    ctr: float | None
    cpc: float | None
    plan_curve: list[float]
    """The spend that is planned by each quarter of an hour, from midnight."""
    spend_curve: list[float]
    """The same for what was billed, up to now."""


class Status(msgspec.Struct, frozen=True):
    time: str
    currency: str
    problems: list[str]
    outcomes: dict[str, int]
    campaigns: list[CampaignStatus]


def status_of(
    lineup: Lineup,
    store: Store,
    spent_before: list[int],
    counts: Mapping[Labels, float],
    problems: list[str],
    now: float,
) -> Status:
    """Blocks. `spent_before` is each campaign's spend before its current day."""
    calendar, days = lineup.calendar, {budget.day for budget in lineup.calendar.budgets}
    totals, quarters = store.totals(days), {day: store.spend_over_time(day) for day in days}
    states = {
        "paused": calendar.unpaused,
        "outside its flight": calendar.in_flight,
        "outside its dayparts": calendar.in_daypart,
    }
    campaigns = []
    for slot, (pacer, (name, day, *_)) in enumerate(zip(lineup.pacers.all, calendar.budgets, strict=True)):
        zone, today = pacer.commission.flight.zone, date.fromordinal(day)
        start, end = (
            datetime.combine(today + timedelta(later), time(), zone).timestamp() for later in (0, 1)
        )
        edges = np.arange(start, end + 1, QUARTER_HOUR_S)
        plan = pacer.plan(edges, spent_before[slot]) / NANOS_PER_UNIT
        bought = quarters[day].get(name, {})
        billed = [
            bought[edge].billed_nanos if edge in bought else 0 for edge in edges[edges <= now].astype(int)
        ]
        total, bids = totals.get(name, {}).get(day, Totals()), counts.get(("bids", name), 0)
        spend, own = to_currency(total.billed_nanos), lineup.ads_by_slot.listing[slot]
        campaigns.append(
            CampaignStatus(
                name=name,
                state=next((state for state, ads in states.items() if not ads & own), "running"),
                day=today,
                budget=float(plan[-1]),
                planned=float(np.interp(now, edges, plan)),
                spend=spend,
                late_spend=to_currency(total.late_nanos),
                impressions=total.impressions,
                clicks=total.clicks,
                conversions=total.conversions,
                win_rate=counts.get(("wins", name), 0) / bids if bids else None,
                ctr=total.clicks / total.impressions if total.impressions else None,
                cpc=spend / total.clicks if total.clicks else None,
                plan_curve=plan.round(4).tolist(),
                spend_curve=(np.cumsum([0, *billed]) / NANOS_PER_UNIT).round(4).tolist(),
            )
        )
    outcomes: dict[str, int] = {}
    for (metric, *labels), count in sorted(counts.items(), key=lambda item: -item[1]):
        if metric == "requests":
            outcomes[labels[1]] = outcomes.get(labels[1], 0) + int(count)
    clock = lineup.pacers.all[0].commission.flight.local(now)
    return Status(
        f"{clock:%Y-%m-%d %H:%M:%S} {clock.tzinfo}", lineup.config.currency, problems, outcomes, campaigns
    )
