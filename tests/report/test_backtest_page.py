from dataclasses import replace

import polars as pl
import pytest

from bidwright.backtest import backtest
from bidwright.logs import read_log
from bidwright.market.simulation import MarketSettings, simulate
from bidwright.report import write_report
from bidwright.report.figures import number

HOSTILE = "</script><b>bold</b><img src=x onerror=alert(1)>"


def test_shows_the_results_and_draws_every_plot_offline(open_page, tmp_path):
    log = simulate(5000, days=2, settings=MarketSettings(ctr=0.05)).with_columns(pctr="true_pctr")
    result = backtest(log, budget_share=["1/8", "1/2"])
    write_report(result, tmp_path / "report.html")

    page = open_page(tmp_path / "report.html")

    best = page.locator("tbody tr").first.locator("td").all_inner_texts()
    assert best[:2] == [result.best.name, number(result.best.value)]
    assert page.locator(".js-plotly-plot:has(.trace)").count() == 1 + 2 * 4
    drawn_spend = page.evaluate("document.querySelectorAll('.js-plotly-plot')[1].data[0].y.at(-1)")
    assert drawn_spend == result["auto"].spend


def test_users_text_stays_text_even_when_nothing_was_bought(open_page, tmp_path):
    def never(auctions, progress):
        return 0

    never.__name__ = HOSTILE
    log = replace(read_log(pl.DataFrame({"price": [5, 6], "pctr": 0.1})), name=HOSTILE)
    write_report(backtest(log, budget=1, strategies=never), tmp_path / "report.html")

    page = open_page(tmp_path / "report.html")

    assert page.locator("h1").inner_text() == f"Backtest of {HOSTILE}"
    assert page.locator(".legendtext").first.text_content() == HOSTILE
    assert page.locator("main b, main img").count() == 0


@pytest.mark.parametrize(
    ("value", "text"),
    [(1234567, "1,234,567"), (0.00012345, "0.0001234"), (307.751, "307.8"), (1e7 / 3, "3,333,333")],
)
def test_numbers_are_readable_at_any_size(value, text):
    assert number(value) == text
