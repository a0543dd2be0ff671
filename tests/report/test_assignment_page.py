from bidwright.assignment import assign
from bidwright.assignment.synthetic import simulate_campaigns, simulate_scores
from bidwright.report import write_report


def test_the_page_draws_every_method_and_keeps_names_as_text(tmp_path, open_page):
    name, campaigns = "<img src=x onerror=fail()>", simulate_campaigns(3)
    campaigns[0, "campaign"] = name
    summary = assign(simulate_scores(500, 3).rename({"CA_2": name}), campaigns).summary
    write_report(summary, tmp_path / "page.html")

    page = open_page(tmp_path / "page.html")
    page.wait_for_function("document.querySelectorAll('.js-plotly-plot .trace.bars').length == 12")
    drawn = page.evaluate("document.querySelector('.js-plotly-plot').data[5].y")
    assert drawn == [each.value for each in summary.campaigns]
    assert "Every quota is met" in page.inner_text(".lead")
    assert name in page.inner_text("section:last-child")
