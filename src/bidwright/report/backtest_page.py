"""A backtest as one HTML page."""

from datetime import datetime
from itertools import cycle
from os import PathLike

import plotly.graph_objects as go

from bidwright.backtest import Backtest, BudgetRun
from bidwright.report import backtest as words
from bidwright.report.page import PALETTE, label, write_page

_OPTIMUM_LINE = {"color": "#1d2733", "dash": "dot", "width": 1.5}
_CAUSE_COLOURS = ("#d1392e", "#f09a8c", "#7a5bd1", "#e0b000", "#8fa3b8", "#1a9e77")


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
    # Plotly has no time zones, so it gets the flight's own wall clock.
    x = [point.replace(tzinfo=None) if isinstance(point, datetime) else point for point in result.timeline]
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
    bought = go.Bar(name="Bought", x=[s.clicks for s in words.ranked(run)], marker_color=PALETTE[0])
    return _stacked(run, "lost_clicks", "Clicks in the log", bought)


def _missed_value(result: Backtest, run: BudgetRun) -> go.Figure:
    instead = go.Bar(
        name="Bought instead", x=[-s.other_value for s in words.ranked(run)], marker_color=PALETTE[0]
    )
    return _stacked(run, "missed_value", result.value_unit.capitalize(), instead)


def _stacked(run: BudgetRun, field: str, title: str, first: go.Bar) -> go.Figure:
    strategies = words.ranked(run)
    figure = go.Figure([first])
    for (cause, name), colour in zip(words.CAUSES.items(), _CAUSE_COLOURS, strict=True):
        amounts = [getattr(getattr(strategy, field), cause) for strategy in strategies]
        if any(amounts):
            figure.add_bar(name=name, x=amounts, marker_color=colour)
    figure.update_traces(y=[label(strategy.name) for strategy in strategies], orientation="h")
    return figure.update_layout(
        barmode="relative",
        height=130 + 30 * len(strategies),
        legend_traceorder="normal",
        xaxis_title=title,
        yaxis={"autorange": "reversed", "type": "category", "ticksuffix": " "},
    )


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
