"""What the plots of several pages share."""

import plotly.graph_objects as go

from bidwright.clicks.metrics import Band

GUIDE = {"color": "#8a95a3", "dash": "dot", "width": 1}


def bands_plot(bands: list[Band], name: str) -> go.Figure:
    """Actual against predicted, beside the line on which they agree."""
    predicted, actual = [band.predicted for band in bands], [band.actual for band in bands]
    errors = {"array": [band.actual_error for band in bands], "thickness": 1}
    figure = go.Figure(go.Scatter(x=predicted, y=actual, error_y=errors, mode="markers", name=name))
    return figure.add_scatter(x=predicted, y=predicted, mode="lines", line=GUIDE, name="Perfect")
