"""What is said of a backtest, in the terminal and in the page alike."""

from collections.abc import Callable
from dataclasses import dataclass

from bidwright.backtest import Backtest, BudgetRun, StrategyResult
from bidwright.report.figures import Cells, count_estimate, number, percent

CAUSES = {
    "budget_gone": "Budget gone",
    "slot_budget_gone": "Slot budget gone",
    "no_bid": "No bid",
    "under_floor": "Under the floor",
    "outbid": "Outbid",
    "price_unknown": "Price unknown",
}
_CLOSE = 0.995


@dataclass(frozen=True)
class Column:
    title: str
    cell: Callable[[StrategyResult], str]
    optimum: str = ""
    """The optimum's cell."""


def ranked(run: BudgetRun) -> list[StrategyResult]:
    return sorted(run.strategies, key=lambda strategy: -strategy.value)


def table(run: BudgetRun, columns: list[Column], title: str = "Strategy") -> Cells:
    """From the best strategy down, and then the optimum if the columns say anything of it."""
    cells = [[title, *(column.title for column in columns)]]
    cells += [[strategy.name, *(column.cell(strategy) for column in columns)] for strategy in ranked(run)]
    if any(column.optimum for column in columns):
        cells.append(["optimum", *(column.optimum for column in columns)])
    return cells


def result_columns(result: Backtest, run: BudgetRun) -> list[Column]:
    best = run.optimum
    columns = [
        Column(result.value_unit.capitalize(), lambda s: number(s.value), number(best.value)),
        Column("Of optimum", lambda s: percent(s.share_of_optimum)),
    ]
    if result.clicks is not None:
        columns.append(
            Column("Clicks (95%)", lambda s: count_estimate(s.clicks, s.clicks_interval), number(best.clicks))
        )
    columns += [
        Column("Impressions", lambda s: number(s.impressions), number(best.impressions)),
        Column("Spend", lambda s: number(s.spend), number(best.spend)),
    ]
    return columns


def detail_columns(result: Backtest, run: BudgetRun) -> list[Column]:
    columns = [
        Column("Budget used", lambda s: percent(s.budget_used)),
        Column("Smoothness", lambda s: percent(s.smoothness, 0)),
        Column("CPM", lambda s: number(s.cpm, 3)),
    ]
    if result.clicks is not None:
        columns += [Column("CTR", lambda s: percent(s.ctr, 3)), Column("CPC", lambda s: number(s.cpc, 3))]
    if any(s.conversions for s in run.strategies):
        columns.append(Column("Conversions", lambda s: number(s.conversions)))
    if result.simulated:
        columns.append(Column("True pCTR sum", lambda s: number(s.true_clicks)))
    if result.estimated:
        columns.append(Column("At estimated prices", lambda s: number(s.estimated_impressions)))
    if any(s.undecided_auctions for s in run.strategies):
        columns.append(Column("Undecided auctions", lambda s: number(s.undecided_auctions)))
    return columns


def lost_click_columns(run: BudgetRun) -> list[Column]:
    """Only the causes that cost some strategy a click."""

    def column(cause: str) -> Column:
        return Column(CAUSES[cause], lambda s: number(getattr(s.lost_clicks, cause)))

    return [column(cause) for cause in CAUSES if any(getattr(s.lost_clicks, cause) for s in run.strategies)]


def settings(strategy: StrategyResult) -> str:
    """In the form that `--strategy NAME:` takes."""
    return ",".join(f"{key}={value:.5g}" for key, value in strategy.settings.items())


def overview(result: Backtest) -> str:
    kind = "simulated " if result.simulated else ""
    prices = "first- and second-price" if result.auction == "mixed" else f"{result.auction}-price"
    clicks = "" if result.clicks is None else f", {number(result.clicks)} clicked"
    flight = f" The flight runs from {result.flight}." if result.flight else ""
    return (
        f"{number(result.auctions)} {kind}{prices} auctions{clicks}, which cost {number(result.cost)} in the "
        f"log.{flight} Ties {result.ties}. Click probabilities come from {result.pctr_source}."
    )


def budget_title(result: Backtest, run: BudgetRun) -> str:
    title = f"Budget {number(run.budget)}"
    if result.renewal != "flight":
        title += f": {number(run.period_budget)} in each of {number(result.periods)} {result.renewal}s"
    return title + (f" ({percent(run.budget / result.cost)} of the log's cost)" if result.cost else "")


def verdict(result: Backtest, run: BudgetRun) -> str:
    best = run.best
    if not best.value:
        return "No strategy bought anything of value with this budget."
    buys = "buys the most:" if len(run.strategies) > 1 else "buys"
    text = (
        f"{best.name} {buys} {'an estimated ' * result.estimated}{number(best.value)} {result.value_unit}, "
        f"{percent(best.share_of_optimum)} of the best possible."
    )
    if close := [other.name for other in ranked(run)[1:] if other.value >= _CLOSE * best.value]:
        text += f" Within {1 - _CLOSE:.1%} of it: {', '.join(close)}."
    luckiest = max(run.strategies, key=lambda strategy: strategy.clicks)
    if luckiest.clicks > best.clicks and result.value_unit == "expected clicks":
        within_noise = luckiest.clicks <= best.clicks_interval[1]
        reading = "within chance" if within_noise else "beyond its interval: check the click probabilities"
        score = f"{luckiest.clicks:,} to {best.clicks:,}"
        text += f" But {luckiest.name} got more actual clicks ({score}), which is {reading}."
    return text
