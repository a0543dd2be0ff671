"""A forecast as one HTML page."""

from os import PathLike

import plotly.graph_objects as go

from bidwright.forecast import Forecast
from bidwright.report import forecast as words
from bidwright.report.page import PALETTE, write_page
from bidwright.report.plots import GUIDE

_BAND = "rgba(11, 98, 196, 0.15)"


def write_forecast_page(result: Forecast, path: str | PathLike[str]) -> None:
    plots = {
        "Clicks": _against_budget(result, "clicks", "Clicks"),
        "Cost per click": _cost_per_click(result),
        "Impressions": _against_budget(result, "impressions", "Impressions"),
    }
    write_page(path, "forecast.html", result=result, words=words, plots=plots)


def _cost_per_click(result: Forecast) -> go.Figure:
    figure = _against_budget(result, "cpc", "Cost per click")
    if limit := result.cpc_limit:
        figure.add_hline(limit.cpc, line=GUIDE)
        if limit.budget.mean and not limit.holds_at_any_budget:
            figure.add_vline(limit.budget.mean, line=GUIDE)
    return figure


def _against_budget(result: Forecast, measure: str, title: str) -> go.Figure:
    budgets = [outlook.budget for outlook in result.curve]
    estimates = [getattr(outlook, measure) for outlook in result.curve]
    outline = [each.low for each in estimates] + [each.high for each in reversed(estimates)]
    figure = go.Figure()
    figure.add_scatter(
        x=budgets + budgets[::-1],
        y=outline,
        mode="none",
        fill="toself",
        fillcolor=_BAND,
        hoverinfo="skip",
        name=f"{result.confidence:.0%} interval",
    )
    means = [each.mean for each in estimates]
    figure.add_scatter(x=budgets, y=means, mode="lines", line={"color": PALETTE[0]}, name="Forecast")
    return figure.update_layout(
        xaxis={"title": f"Budget for {result.period}"}, yaxis={"title": title, "rangemode": "tozero"}
    )
