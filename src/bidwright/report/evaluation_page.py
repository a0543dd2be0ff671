"""An evaluation as one HTML page."""

from os import PathLike

import plotly.graph_objects as go

from bidwright.models import Evaluation
from bidwright.models.evaluation import ClickScores
from bidwright.report import evaluation as words
from bidwright.report import prices as price_words
from bidwright.report.page import label, write_page
from bidwright.report.plots import GUIDE, bands_plot
from bidwright.report.price_plots import price_plots


def write_evaluation_page(result: Evaluation, path: str | PathLike[str]) -> None:
    plots = {}
    if (clicks := result.clicks) and clicks.auc is not None:
        plots = {"Calibration": _calibration(clicks), "Ranking": _roc(clicks)}
        if len(clicks.campaigns) > 1:
            plots["Calibration by campaign"] = _by_campaign(
                clicks, "calibration", "Predicted / actual clicks", 1
            )
            plots["Ranking by campaign"] = _by_campaign(clicks, "auc", "AUC", 0.5)
    if result.prices:
        plots |= price_plots(result.prices)
    write_page(path, "evaluation.html", result=result, words=words, price_words=price_words, plots=plots)


def _calibration(result: ClickScores) -> go.Figure:
    axis = {"type": "log", "tickformat": ".2~p", "dtick": "D2"}
    return bands_plot(result.curves.bands, "Rows of similar pCTR").update_layout(
        xaxis=axis | {"title": "Predicted CTR"}, yaxis=axis | {"title": "Actual CTR"}
    )


def _roc(result: ClickScores) -> go.Figure:
    curves = result.curves
    figure = go.Figure(
        go.Scatter(
            x=curves.false_positive_rate, y=curves.true_positive_rate, mode="lines", name="Highest pCTR first"
        )
    )
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=GUIDE, name="At random")
    return figure.update_layout(
        xaxis={"title": "Share of unclicked impressions", "tickformat": ".0%"},
        yaxis={"title": "Share of clicks", "tickformat": ".0%"},
    )


def _by_campaign(result: ClickScores, measure: str, title: str, guide: float) -> go.Figure:
    points = [
        (label(each.campaign), getattr(each, measure), interval)
        for each in result.campaigns[: words.MAX_CAMPAIGNS]
        if (interval := getattr(each, f"{measure}_interval"))
    ]
    errors = {
        "array": [high - value for _, value, (_, high) in points],
        "arrayminus": [value - low for _, value, (low, _) in points],
        "thickness": 1,
    }
    names, values = [point[0] for point in points], [point[1] for point in points]
    figure = go.Figure(go.Scatter(x=names, y=values, error_y=errors, mode="markers"))
    figure.add_hline(guide, line=GUIDE)
    return figure.update_layout(xaxis={"title": "Campaign", "type": "category"}, yaxis={"title": title})
