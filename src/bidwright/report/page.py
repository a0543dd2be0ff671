"""The shell that every HTML report shares: one file that opens offline."""

import html
from os import PathLike
from typing import Any

import jinja2
import plotly.graph_objects as go
import plotly.offline
from markupsafe import Markup

from bidwright.output import replacing
from bidwright.report import figures

PALETTE = ("#0b62c4", "#e07b00", "#1a9e77", "#c2478f", "#7a5bd1", "#8c6d31", "#3fb0d9", "#d1392e")

_AXIS = {
    "automargin": True,
    "gridcolor": "#e6eaef",
    "zerolinecolor": "#c5ccd6",
    "ticklabelstandoff": 5,
    "title": {"font": {"size": 13}, "standoff": 10},
}
_LAYOUT = go.Layout(
    colorway=PALETTE,
    font={"family": "system-ui, sans-serif", "size": 13, "color": "#1d2733"},
    height=360,
    margin={"l": 10, "r": 10, "t": 10, "b": 10},
    legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    plot_bgcolor="white",
    xaxis=_AXIS,
    yaxis=_AXIS,
)


def write_page(path: str | PathLike[str], template: str, **context: Any) -> None:
    page = render_page(template, **context)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def render_page(template: str, **context: Any) -> str:
    """Render a template that extends `page.html`.

    Templates draw a Plotly figure with `{{ figure | plot }}`, and format numbers with the functions of
    `report.figures` as filters.
    """
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("bidwright.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(plot=_plot, number=figures.number, percent=figures.percent)
    return pages.get_template(template).render(plotly_js=Markup(plotly.offline.get_plotlyjs()), **context)


def label(text: str) -> str:
    """A user's text, made safe for a legend or an axis, where Plotly would read tags in it."""
    return html.escape(text, quote=False)


def _plot(figure: go.Figure) -> Markup:
    figure.update_layout(template={"layout": _LAYOUT})
    config = {"displayModeBar": False, "responsive": True}
    return Markup(figure.to_html(full_html=False, include_plotlyjs=False, config=config))
