"""An assignment as one HTML page."""

from collections.abc import Mapping, Sequence
from os import PathLike

import plotly.graph_objects as go

from bidwright.assignment import METHODS, Summary
from bidwright.report import assignment as words
from bidwright.report.page import PALETTE, label, write_page

_CAMPAIGNS_WITH_BARS = 12
_CAMPAIGNS_IN_THE_MAP = 200
_MARK = {"symbol": "line-ew", "line": {"width": 2, "color": "#1d2733"}}


def write_assignment_page(result: Summary, path: str | PathLike[str]) -> None:
    shown = words.largest(result, _CAMPAIGNS_WITH_BARS)
    which = "each campaign" if len(shown) == len(result.campaigns) else f"the {len(shown)} largest campaigns"
    values = {each.method: each.campaign_values for each in result.methods}
    users = {each.method: each.campaign_users for each in result.methods}
    best, quotas = [each.best_value for each in result.campaigns], [each.quota for each in result.campaigns]
    plots = {
        f"Mean value of {which}": _bars(result, shown, values, "Its own best users", best),
        f"Users of {which}": _bars(result, shown, users, "Quota", quotas),
    }
    write_page(
        path, "assignment.html", result=result, words=words, plots=plots, correlation=_correlation(result)
    )


def _bars(
    result: Summary,
    shown: list[int],
    by_method: Mapping[str, Sequence[float | None]],
    goal: str,
    goals: Sequence[float | None],
) -> go.Figure:
    names, figure = [label(result.campaigns[at].campaign) for at in shown], go.Figure()
    colours = dict(zip(METHODS, PALETTE, strict=False))
    for method, figures in by_method.items():
        figure.add_bar(x=names, y=[figures[at] for at in shown], name=method, marker_color=colours[method])
    mark = {**_MARK, "size": min(44, 220 // len(shown))}
    figure.add_scatter(x=names, y=[goals[at] for at in shown], name=goal, mode="markers", marker=mark)
    return figure.update_layout(xaxis={"type": "category"})


def _correlation(result: Summary) -> go.Figure:
    """A campaign that values all users alike has no correlations, and is left out."""
    shown = [at for at in words.largest(result, _CAMPAIGNS_IN_THE_MAP) if result.correlation[at][at]]
    names = [label(result.campaigns[at].campaign) for at in shown]
    heatmap = go.Heatmap(
        x=names,
        y=names,
        z=[[result.correlation[row][column] for column in shown] for row in shown],
        zmin=-1,
        zmax=1,
        colorscale=[[0, PALETTE[1]], [0.5, "white"], [1, PALETTE[0]]],
        texttemplate="%{z:.2f}" if len(shown) <= _CAMPAIGNS_WITH_BARS else None,
        hoverongaps=False,
    )
    axis = {"type": "category", "showgrid": False}
    return go.Figure(heatmap).update_layout(xaxis=axis, yaxis={**axis, "autorange": "reversed"})
