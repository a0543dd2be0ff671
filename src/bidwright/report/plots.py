"""What the plots of several pages share."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import plotly.graph_objects as go

from bidwright.clicks.metrics import Band
from bidwright.report.backtest import CAUSES
from bidwright.report.page import PALETTE, label

GUIDE = {"color": "#8a95a3", "dash": "dot", "width": 1}
_CAUSE_COLOURS = ("#d1392e", "#f09a8c", "#7a5bd1", "#e0b000", "#8fa3b8", "#1a9e77")


def bands_plot(bands: list[Band], name: str) -> go.Figure:
    """Actual against predicted, beside the line on which they agree."""
    predicted, actual = [band.predicted for band in bands], [band.actual for band in bands]
    errors = {"array": [band.actual_error for band in bands], "thickness": 1}
    figure = go.Figure(go.Scatter(x=predicted, y=actual, error_y=errors, mode="markers", name=name))
    return figure.add_scatter(x=predicted, y=predicted, mode="lines", line=GUIDE, name="Perfect")


def wall_clock(timeline: Iterable[object]) -> list[object]:
    """Plotly has no time zones, so it gets the flight's own clock."""
    return [point.replace(tzinfo=None) if isinstance(point, datetime) else point for point in timeline]


def causes_plot(
    names: Sequence[str], first: str, amounts: Sequence[float], losses: Sequence[object], title: str
) -> go.Figure:
    """A bar for each strategy: its amount of `first`, and then what it lost to each cause."""
    figure = go.Figure(go.Bar(name=first, x=amounts, marker_color=PALETTE[0]))
    for (cause, name), colour in zip(CAUSES.items(), _CAUSE_COLOURS, strict=True):
        if any(lost := [getattr(each, cause) for each in losses]):
            figure.add_bar(name=name, x=lost, marker_color=colour)
    figure.update_traces(y=[label(name) for name in names], orientation="h")
    return figure.update_layout(
        barmode="relative",
        height=130 + 30 * len(names),
        legend_traceorder="normal",
        xaxis_title=title,
        yaxis={"autorange": "reversed", "type": "category"},
    )
