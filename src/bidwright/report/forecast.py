"""The words and cells of a forecast, for the terminal and the page alike."""

from bidwright.forecast import Estimate, Forecast
from bidwright.report.figures import Cells, count_estimate, number, with_interval
from bidwright.report.terminal import print_blocks, terminal_table

_HEADINGS = ["Budget", "Spend", "Impressions", "Clicks", "Cost per click"]


def print_forecast(result: Forecast) -> None:
    blocks = (
        f"{title(result)}\n{basis(result)}\n",
        terminal_table(table(result)),
        f"\n{verdict(result)}",
    )
    print_blocks(*blocks, notes=result.notes)


def title(result: Forecast) -> str:
    return f"Forecast for {result.period}, from {result.log}{' (simulated)' * result.simulated}"


def basis(result: Forecast) -> str:
    return (
        f"{result.auctions:,.0f} {result.auction}-price auctions, with pCTR from {result.pctr_source}. "
        f"Intervals are {result.confidence:.0%}."
    )


def table(result: Forecast) -> Cells:
    return [_HEADINGS] + [
        [
            number(each.budget, 3),
            number(each.spend, 3),
            _count(each.impressions),
            _count(each.clicks),
            _amount(each.cpc),
        ]
        for each in result.budgets
    ]


def verdict(result: Forecast) -> str:
    if (limit := result.cpc_limit) is None:
        return f"The market can take a budget of about {number(result.max_spend, 3)}."
    cost = f"A cost per click of {limit.cpc:g}"
    if limit.holds_at_any_budget:
        return f"{cost} can be held at any budget. The market can take about {number(result.max_spend, 3)}."
    if not limit.budget.mean:
        return f"{cost} cannot be held: the cheapest clicks cost about {number(result.curve[0].cpc.mean, 2)}."
    return f"{cost} can be held up to a budget of {_amount(limit.budget)}."


def _count(estimate: Estimate) -> str:
    return count_estimate(estimate.mean, (estimate.low, estimate.high))


def _amount(estimate: Estimate) -> str:
    return with_interval(number(estimate.mean, 3), number(estimate.low, 2), number(estimate.high, 2))
