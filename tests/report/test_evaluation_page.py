import polars as pl

from bidwright.market.simulation import MarketSettings, simulate
from bidwright.models import evaluate, train
from bidwright.report import write_report


def test_the_page_draws_its_plots_and_keeps_names_as_text(tmp_path, open_page):
    frame = simulate(10_000, days=2, settings=MarketSettings(ctr=0.05))
    frame = frame.with_columns(campaign="<b>" + pl.col("campaign").cast(pl.String) + "</b>")
    result = evaluate(train(frame[:6000], click_model="logistic"), frame[6000:])
    write_report(result, tmp_path / "page.html")

    page = open_page(tmp_path / "page.html")
    page.wait_for_function("document.querySelectorAll('.js-plotly-plot .trace').length >= 12")
    assert f"{result.auc:.3f}" in page.inner_text("table")
    assert f"{result.anlp:.3f}" in page.inner_text("main")
    assert "<b>c1</b>" in page.inner_text("table")
    assert "<b>c1</b>" in page.locator(".xtick").all_text_contents()
