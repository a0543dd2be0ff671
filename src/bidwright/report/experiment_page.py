"""The experiments as one HTML page."""

from os import PathLike

import plotly.graph_objects as go

from bidwright.experiment import Experiment
from bidwright.experiment.results import BudgetTrials
from bidwright.report import experiment as words
from bidwright.report.page import label, write_page
from bidwright.report.plots import GUIDE, causes_plot, wall_clock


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
    figure.add_vline(result.published.best_fixed_bid, line=GUIDE, annotation_text=" Published best (iPinYou)")
    return figure.update_layout(
        height=300, xaxis_title="Bid, CPM", yaxis={"title": _axis(result, "Clicks"), "rangemode": "tozero"}
    )


def _spend(result: Experiment, run: BudgetTrials) -> go.Figure:
    x = wall_clock(result.timeline)
    lines = [go.Scatter(x=x, y=spend, name=name, mode="lines") for name, spend in run.spend_curves.items()]
    return go.Figure(lines).update_layout(hovermode="x unified", yaxis_title=_axis(result, "Spend so far"))


def _lost_clicks(result: Experiment, run: BudgetTrials) -> go.Figure:
    trials = [*run.strategies, *run.allocators]
    names, bought, lost = zip(*((each.name, each.clicks, each.lost_clicks) for each in trials), strict=True)
    return causes_plot(names, "Bought", bought, lost, _axis(result, "Clicks"))
