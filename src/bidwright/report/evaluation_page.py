"""An evaluation as one HTML page."""

from os import PathLike

import plotly.graph_objects as go

from bidwright.models import Evaluation
from bidwright.report import evaluation as words
from bidwright.report.page import label, write_page

_GUIDE = {"color": "#8a95a3", "dash": "dot", "width": 1}


def write_evaluation(result: Evaluation, path: str | PathLike[str]) -> None:
    plots = {}
    if result.auc is not None:
        plots = {"Calibration": _calibration(result), "Ranking": _roc(result)}
        if len(result.campaigns) > 1:
            plots["Calibration by campaign"] = _by_campaign(
                result, "calibration", "Predicted / actual clicks", 1
            )
            plots["Ranking by campaign"] = _by_campaign(result, "auc", "AUC", 0.5)
    write_page(path, "evaluation.html", result=result, words=words, plots=plots)


def _calibration(result: Evaluation) -> go.Figure:
    bands = result.curves.bands
    predicted, actual = [band.predicted for band in bands], [band.actual for band in bands]
    errors = {"array": [band.actual_error for band in bands], "thickness": 1}
    figure = go.Figure(
        go.Scatter(x=predicted, y=actual, error_y=errors, mode="markers", name="Rows of similar pCTR")
    )
    figure.add_scatter(x=predicted, y=predicted, mode="lines", line=_GUIDE, name="Perfect")
    axis = {"type": "log", "tickformat": ".2~p", "dtick": "D2"}
    return figure.update_layout(xaxis=axis | {"title": "Predicted CTR"}, yaxis=axis | {"title": "Actual CTR"})


def _roc(result: Evaluation) -> go.Figure:
    curves = result.curves
    figure = go.Figure(
        go.Scatter(
            x=curves.false_positive_rate, y=curves.true_positive_rate, mode="lines", name="Highest pCTR first"
        )
    )
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=_GUIDE, name="At random")
    return figure.update_layout(
        xaxis={"title": "Share of unclicked impressions", "tickformat": ".0%"},
        yaxis={"title": "Share of clicks", "tickformat": ".0%"},
    )


def _by_campaign(result: Evaluation, measure: str, title: str, guide: float) -> go.Figure:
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
    figure.add_hline(guide, line=_GUIDE)
    return figure.update_layout(xaxis={"title": "Campaign", "type": "category"}, yaxis={"title": title})
