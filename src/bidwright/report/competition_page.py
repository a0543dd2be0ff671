"""A competition as one HTML page."""

from collections.abc import Iterator
from itertools import cycle
from os import PathLike

import numpy as np
import plotly.graph_objects as go

from bidwright.arena import AdvertiserResult, Competition
from bidwright.report import competition as words
from bidwright.report.page import PALETTE, label, write_page
from bidwright.report.plots import GUIDE

_LOG_AXIS: dict[str, object] = {"type": "log", "tickformat": ",.4~r"}


def write_competition_page(result: Competition, path: str | PathLike[str]) -> None:
    write_page(
        path,
        "competition.html",
        result=result,
        words=words,
        multipliers=_multipliers(result),
        gains=_gains(result),
        lorenz=_lorenz(result),
    )


def _groups(result: Competition) -> Iterator[tuple[str, list[AdvertiserResult], str]]:
    for (name, group), colour in zip(words.by_strategy(result).items(), cycle(PALETTE)):
        yield label(name), group, colour


def _multipliers(result: Competition) -> go.Figure:
    """One trace for each strategy, broken between advertisers, so that a thousand of them still draw."""
    figure = go.Figure()
    for name, group, colour in _groups(result):
        figure.add_scatter(
            x=[*result.windows, None] * len(group),
            y=[multiplier or None for each in group for multiplier in (*each.multipliers, None)],
            hovertext=[label(each.name) for each in group for _ in range(len(result.windows) + 1)],
            name=name,
            mode="lines",
            opacity=0.6,
            line={"color": colour, "width": 1},
        )
    yaxis: dict[str, object] = {"title": "CPM per unit of pCTR", "dtick": "D2"} | _LOG_AXIS
    # Those that run dry fall towards 0, which would flatten everyone else.
    if levels := [each.best_multiplier for each in result.advertisers if each.best_multiplier]:
        yaxis["range"] = np.log10([min(levels) / 3, max(levels) * 3]).tolist()
    return figure.update_layout(
        showlegend=True, xaxis={"title": "Share of the day's auctions", "tickformat": ".0%"}, yaxis=yaxis
    )


def _gains(result: Competition) -> go.Figure:
    figure = go.Figure()
    for name, group, colour in _groups(result):
        for field, span, symbol in (
            ("gain", "whole day", "circle"),
            ("steady_gain", "mid-day", "circle-open"),
        ):
            figure.add_scatter(
                x=[each.budget for each in group],
                y=[getattr(each, field) for each in group],
                hovertext=[label(each.name) for each in group],
                name=f"{name}, {span}",
                mode="markers",
                marker={"color": colour, "symbol": symbol, "size": 8},
            )
    return figure.update_layout(
        xaxis={"title": "Budget"} | _LOG_AXIS,
        yaxis={"title": "Gain from deviating", "tickformat": ".1~%", "rangemode": "tozero"},
    )


def _lorenz(result: Competition) -> go.Figure:
    impressions = np.array([each.impressions for each in result.advertisers])
    budgets = np.array([each.budget for each in result.advertisers])
    figure = go.Figure()
    for name, amounts in (("Impressions", impressions), ("Per unit of budget", impressions / budgets)):
        held = np.cumulative_sum(np.sort(amounts), include_initial=True) / (amounts.sum() or 1)
        figure.add_scatter(x=np.linspace(0, 1, len(held)), y=held, name=name, mode="lines")
    figure.add_scatter(x=[0, 1], y=[0, 1], name="Even", mode="lines", line=GUIDE)
    return figure.update_layout(
        xaxis={"title": "Advertisers, from those with the least", "tickformat": ".0%"},
        yaxis={"title": "Their share", "tickformat": ".0%"},
    )
