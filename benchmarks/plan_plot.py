"""Gain by round, with a panel for each market and bidder."""

import shutil
from itertools import cycle
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from playwright.sync_api import sync_playwright
from plotly.subplots import make_subplots

from bidwright.practice import Trial
from bidwright.report.page import PALETTE

SHOWN = ("bayes", "abplanner", "Q-MCKP", "HiBid-style", "equal", "oracle")
ROUNDS = np.arange(1, 9)
WIDTH, HEIGHT = 1280, 860


def draw(trials: dict[tuple[str, str], Trial], png: Path) -> None:
    markets, bidders = (list(dict.fromkeys(names)) for names in zip(*trials, strict=True))
    titles = [f"{market} · {bidder}" for market, bidder in trials]
    figure = make_subplots(len(markets), len(bidders), subplot_titles=titles, vertical_spacing=0.1)
    for panel, trial in enumerate(trials.values()):
        row, column = np.add(divmod(panel, len(bidders)), 1).tolist()
        for name, colour in zip(SHOWN, cycle([*PALETTE[:5], "#1d2733"])):
            mean, margin = 100 * np.array([trial.gain(name, number) for number in ROUNDS]).T
            band = {"x": [*ROUNDS, *ROUNDS[::-1]], "y": [*(mean + margin), *(mean - margin)[::-1]]}
            style = {
                "fill": "toself",
                "fillcolor": colour,
                "opacity": 0.2,
                "mode": "none",
                "showlegend": False,
            }
            line = {
                "color": colour,
                "width": 3 if name == "bayes" else 1.5,
                "dash": "dot" if name == "oracle" else None,
            }
            figure.add_trace(go.Scatter(**band, **style), row, column)
            figure.add_scatter(
                x=ROUNDS,
                y=mean,
                mode="lines",
                line=line,
                name=name,
                showlegend=panel == 0,
                row=row,
                col=column,
            )
    figure.update_annotations(font_size=13)
    figure.update_xaxes(dtick=1).update_xaxes(title="Round", row=len(markets))
    figure.update_yaxes(zerolinecolor="#8a95a3").update_yaxes(title="Gain over no plan, %", col=1)
    figure.update_layout(
        template="plotly_white",
        width=WIDTH,
        height=HEIGHT,
        margin={"l": 60, "r": 20, "t": 70, "b": 50},
        legend={"orientation": "h", "y": 1.04, "yanchor": "bottom"},
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(figure.to_html(config={"staticPlot": True}))
        page.locator(".svg-container").screenshot(path=png)
