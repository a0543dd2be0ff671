"""The experiments as one HTML page."""

from datetime import datetime
from os import PathLike

import plotly.graph_objects as go

from bidwright.experiment import Experiment
from bidwright.experiment.results import BudgetTrials
from bidwright.report import experiment as words
from bidwright.report.backtest import CAUSES
from bidwright.report.page import label, write_page

_PUBLISHED_LINE = {"color": "#5b6777", "dash": "dot", "width": 1.5}


def write_experiment_page(result: Experiment, path: str | PathLike[str]) -> None:
    small, large = result.budgets
    plots = {
        "fixed": _fixed_bids(result),
        "allocators": _spend(result, small),
        "lost": _lost_clicks(result, small),
        "allocators-large": _spend(result, large),
    }
    write_page(path, "experiment.html", result=result, words=words, plots=plots)


def _axis(result: Experiment, measure: str) -> str:
    """A plot may be copied out of its page, so each says where its figures come from."""
    return label(f"{measure} ({words.origin(result)})")


def _fixed_bids(result: Experiment) -> go.Figure:
    bids, clicks = zip(*((trial.settings["bid"], trial.clicks) for trial in result.fixed_bids), strict=True)
    figure = go.Figure(go.Scatter(x=bids, y=clicks, mode="lines+markers"))
    figure.add_vline(
        result.published.best_fixed_bid, line=_PUBLISHED_LINE, annotation_text=" Published best (iPinYou)"
    )
    return figure.update_layout(
        height=300, xaxis_title="Bid, CPM", yaxis={"title": _axis(result, "Clicks"), "rangemode": "tozero"}
    )


def _spend(result: Experiment, run: BudgetTrials) -> go.Figure:
    # Plotly has no time zones, so it gets the day's own wall clock.
    x = [point.replace(tzinfo=None) if isinstance(point, datetime) else point for point in result.timeline]
    lines = [go.Scatter(x=x, y=spend, name=name, mode="lines") for name, spend in run.spend_curves.items()]
    return go.Figure(lines).update_layout(hovermode="x unified", yaxis_title=_axis(result, "Spend so far"))


def _lost_clicks(result: Experiment, run: BudgetTrials) -> go.Figure:
    trials = [*run.strategies, *run.allocators]
    parts = {"Bought": [float(trial.clicks) for trial in trials]}
    parts |= {name: [getattr(trial.lost_clicks, cause) for trial in trials] for cause, name in CAUSES.items()}
    names = [trial.name for trial in trials]
    bars = [go.Bar(name=name, x=names, y=clicks) for name, clicks in parts.items() if any(clicks)]
    return go.Figure(bars).update_layout(
        barmode="stack", legend_traceorder="normal", yaxis_title=_axis(result, "Clicks")
    )
