"""Plots of predicted against actual prices."""

from collections.abc import Callable, Iterable
from itertools import accumulate

import plotly.graph_objects as go

from bidwright.prices.metrics import PriceScores
from bidwright.report.plots import bands_plot

_WIDEST_LINEAR_RANGE = 1000


def price_plots(scores: PriceScores) -> dict[str, go.Figure]:
    curves = scores.curves
    plots = {
        "Prices": _by_price(scores, list, "Share of auctions"),
        "Win rate against bid": _by_price(scores, accumulate, "Share of auctions won"),
    }
    if curves.win_bands:
        plots["Calibration of win probability"] = bands_plot(
            curves.win_bands, "Rows of similar win probability"
        ).update_layout(
            xaxis={"title": "Predicted win rate", "tickformat": ".0%"},
            yaxis={"title": "Actual win rate", "tickformat": ".0%"},
        )
    if curves.price_bands:
        plots["Expected price"] = bands_plot(
            curves.price_bands, "Rows of similar expected price"
        ).update_layout(xaxis={"title": "Expected CPM"}, yaxis={"title": "Actual mean CPM"})
    return plots


def _by_price(
    scores: PriceScores, heights: Callable[[list[float]], Iterable[float]], title: str
) -> go.Figure:
    curves, figure = scores.curves, go.Figure()
    actual = "Actual" if scores.exact_rows == scores.rows else "Actual, by Kaplan-Meier"
    for name, shares, width in (("Predicted", curves.predicted, 3), (actual, curves.actual, 1.2)):
        line = {"width": width, "shape": "hv"}
        figure.add_scatter(x=curves.prices, y=list(heights(shares)), mode="lines", line=line, name=name)
    scale = (
        "log"
        if curves.prices[-1] > _WIDEST_LINEAR_RANGE * (curves.prices[2] - curves.prices[1])
        else "linear"
    )
    return figure.update_layout(
        xaxis={"title": "CPM", "type": scale},
        yaxis={"title": title, "tickformat": ".0%", "rangemode": "tozero"},
    )
