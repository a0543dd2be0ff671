"""What is said of a competition, in the terminal and in the page alike."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from bidwright.arena import AdvertiserResult, Competition
from bidwright.arena.measures import SETTLED_WITHIN
from bidwright.arena.results import Evenness
from bidwright.report.figures import Cells, number, percent

_MECHANISMS = {"first": "first-price", "second": "second-price", "gsp": "generalised second-price"}


def overview(result: Competition) -> str:
    slots = ""
    if len(result.discounts) > 1:
        slots = (
            f" Each has {len(result.discounts)} slots, worth {', '.join(f'{d:g}' for d in result.discounts)}."
        )
    reserve = f" The reserve is {result.reserve:g} CPM." if result.reserve else ""
    return (
        f"A simulated day of {number(result.auctions)} {_MECHANISMS[result.auction]} auctions among "
        f"{number(len(result.advertisers))} advertisers.{slots}{reserve} {percent(result.filled)} of the "
        f"slots were sold, for {number(result.revenue)}."
    )


def findings(result: Competition) -> dict[str, str]:
    when = ""
    if result.settled_after is not None:
        when = f", at the median after {percent(result.settled_after, 0)} of the day's auctions"
    return {
        "Convergence": f"{result.settled} of {len(result.advertisers)} multipliers settled within "
        f"{SETTLED_WITHIN:.0%} of a level{when}.",
        "Distance from Nash equilibrium": f"The most that an advertiser could gain by deviating is "
        f"{percent(result.nash_gap)} over the whole day (mean {_gain(result.mean_gain)}), and "
        f"{percent(result.steady_nash_gap)} over its middle half (mean {_gain(result.steady_mean_gain)}).",
        "Evenness": f"Impressions have {_evenness(result.evenness)}. Per unit of budget, they have "
        f"{_evenness(result.evenness_per_budget)}.",
    }


def by_strategy(result: Competition) -> dict[str, list[AdvertiserResult]]:
    groups = defaultdict(list)
    for advertiser in result.advertisers:
        groups[advertiser.strategy].append(advertiser)
    return groups


def strategy_table(result: Competition) -> Cells:
    return [
        [
            "Strategy",
            "Advertisers",
            "Budget used",
            "Cost per exp. click",
            "Settled",
            "Mean gain",
            "At mid-day",
        ],
        *(_strategy_row(name, group) for name, group in by_strategy(result).items()),
    ]


def advertiser_table(result: Competition, *, wide: bool = False) -> Cells:
    """Unless `wide`, it fits 80 columns."""
    rows = [_advertiser_row(advertiser) for advertiser in result.advertisers]
    titles = [title for title in rows[0] if wide or title not in ("Clicks", "Multiplier", "Best multiplier")]
    return [titles, *([row[title] for title in titles] for row in rows)]


def _advertiser_row(each: AdvertiserResult) -> dict[str, str]:
    return {
        "Name": each.name,
        "Strategy": each.strategy,
        "Budget": number(each.budget),
        "Used": percent(each.spend / each.budget, 0),
        "Won": number(each.impressions),
        "Exp. clicks": number(each.value, 3),
        "Clicks": number(each.clicks),
        "Multiplier": number(each.multiplier),
        "Settled after": "never" if each.settled_after is None else percent(each.settled_after, 0),
        "Best multiplier": number(each.best_multiplier),
        "Gain": _gain(each.gain),
        "At mid-day": _gain(each.steady_gain),
    }


def _strategy_row(name: str, group: Sequence[AdvertiserResult]) -> list[str]:
    spend, value = sum(each.spend for each in group), sum(each.value for each in group)
    steady = [each.steady_gain for each in group if each.steady_gain is not None]
    return [
        name,
        number(len(group)),
        percent(spend / sum(each.budget for each in group)),
        number(spend / value if value else None),
        number(sum(each.settled_after is not None for each in group)),
        _gain(fmean(each.gain for each in group)),
        _gain(fmean(steady) if steady else None),
    ]


def _gain(share: float | None) -> str:
    return percent(None) if share is None else f"{share:z.1%}"


def _evenness(evenness: Evenness) -> str:
    if evenness.gini is None:
        return "no measure of evenness"
    return f"a Gini coefficient of {evenness.gini:.3f} and a Jain index of {evenness.jain:.3f}"
