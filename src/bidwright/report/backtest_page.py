"""A backtest as one HTML page."""

from itertools import cycle
from os import PathLike

import plotly.graph_objects as go

from bidwright.backtest import Backtest, BudgetRun
from bidwright.report import backtest as words
from bidwright.report.page import PALETTE, label, write_page
from bidwright.report.plots import causes_plot, wall_clock

_OPTIMUM_LINE = {"color": "#1d2733", "dash": "dot", "width": 1.5}


def write_backtest_page(result: Backtest, path: str | PathLike[str]) -> None:
    write_page(
        path,
        "backtest.html",
        result=result,
        words=words,
        over_time=_over_time,
        lost_clicks=_lost_clicks,
        missed_value=_missed_value,
        by_budget=_by_budget,
    )


def _over_time(result: Backtest, run: BudgetRun, curve: str, title: str) -> go.Figure:
    x = wall_clock(result.timeline)
    figure = go.Figure()
    for strategy, colour in zip(run.strategies, cycle(PALETTE)):
        line = {"color": colour, "width": 3 if strategy is run.best else 1.5}
        figure.add_scatter(x=x, y=getattr(strategy.curves, curve), name=label(strategy.name), line=line)
    figure.add_scatter(x=x, y=getattr(run.optimum.curves, curve), name="optimum", line=_OPTIMUM_LINE)
    figure.update_traces(mode="lines")
    return figure.update_layout(
        hovermode="x unified", xaxis_title=None if result.flight else "Auctions", yaxis_title=title
    )


def _lost_clicks(run: BudgetRun) -> go.Figure:
    names, bought, lost = zip(*((s.name, s.clicks, s.lost_clicks) for s in words.ranked(run)), strict=True)
    return causes_plot(names, "Bought", bought, lost, "Clicks in the log")


def _missed_value(result: Backtest, run: BudgetRun) -> go.Figure:
    rows = ((s.name, -s.other_value, s.missed_value) for s in words.ranked(run))
    names, instead, missed = zip(*rows, strict=True)
    return causes_plot(names, "Bought instead", instead, missed, result.value_unit.capitalize())


def _by_budget(result: Backtest) -> go.Figure:
    runs = sorted(result.runs, key=lambda run: run.budget)
    budgets = [run.budget for run in runs]
    figure = go.Figure()
    for strategy in result.strategies:
        shares = [run[strategy.name].share_of_optimum for run in runs]
        figure.add_scatter(x=budgets, y=shares, name=label(strategy.name), mode="lines+markers")
    return figure.update_layout(
        xaxis={"title": "Budget", "type": "log", "tickvals": budgets, "tickformat": ",.4~r"},
        yaxis={"title": "Share of the optimum", "tickformat": ".1~%"},
    )
