import numpy as np
import polars as pl

from bidwright.forecast import forecast
from bidwright.report import write_report


def test_the_page_draws_each_curve_with_its_interval(tmp_path, open_page):
    rng = np.random.default_rng(0)
    result = forecast(pl.DataFrame({"pctr": rng.random(999) / 50, "price": rng.integers(1, 99, 999)}), cpc=2)
    write_report(result, tmp_path / "page.html")

    page = open_page(tmp_path / "page.html")
    page.wait_for_function("document.querySelectorAll('.js-plotly-plot .trace').length == 6")
    drawn = page.evaluate("document.querySelector('.js-plotly-plot').data[1].y.at(-1)")
    assert drawn == result.curve[-1].clicks.mean
    assert "can be held up to a budget of" in page.inner_text(".lead")
