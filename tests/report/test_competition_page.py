from bidwright.arena import Advertiser, compete
from bidwright.report import write_report

HOSTILE = "</script><b>bold</b><img src=x onerror=alert(1)>"


def test_draws_every_plot_offline_and_keeps_names_as_text(open_page, tmp_path):
    result = compete([Advertiser(HOSTILE, 20), Advertiser("b", 30, "dual")], auctions=1000)
    write_report(result, tmp_path / "report.html")

    page = open_page(tmp_path / "report.html")

    assert page.locator(".js-plotly-plot:has(.trace)").count() == 3
    assert page.locator("#advertisers td").first.inner_text() == HOSTILE
    assert page.locator("main b, main img").count() == 0
    drawn = page.evaluate("document.querySelector('.js-plotly-plot').data[1].y")
    assert drawn[:10] == result["b"].multipliers[:10]
