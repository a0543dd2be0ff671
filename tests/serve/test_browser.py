"""A real client, and the operator's page, in Chromium."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serve.bidders import NOON, bidder, campaign, free_port, request

PREBID = Path(sys.prefix) / "prebid.js"
AD = """{ type = "banner", width = 300, height = 250, html = '<a href="{click_url}">Fine shoes</a>' }"""
PUBLISHER = """<!doctype html><iframe id="slot"></iframe><script src="/prebid.js"></script><script>
pbjs.que.push(() => {
  pbjs.requestBids({
    timeout: 30000,
    adUnits: [{
      code: "slot", mediaTypes: { banner: { sizes: [[300, 250]] } }, ortb2Imp: { secure: 0 },
      bids: [{ bidder: "rixengine", params: { endpoint: "ENDPOINT", sid: "1", token: "unused" } }],
    }],
    bidsBackHandler: () => pbjs.renderAd(slot.contentDocument, pbjs.getHighestCpmBids("slot")[0].adId),
  });
});
</script>"""


@pytest.fixture
def page():
    """Any request that is not to loopback is aborted."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("install Chromium to test in a browser")
    faults = []
    with sync_playwright() as playwright:
        # The test's own page is made up by a route, which Chromium takes for one from the internet.
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-features=LocalNetworkAccessChecks"]
        )
        page = browser.new_page()
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.on("pageerror", faults.append)
        expect.set_options(timeout=30_000)
        yield page
        browser.close()
    assert faults == []


def test_prebid_gets_a_bid_and_renders_it_and_the_ledger_shows_the_spend(tmp_path, page):
    if not PREBID.exists():
        pytest.skip("run `make test` with npm installed, which fetches Prebid.js")
    origin = f"http://127.0.0.1:{free_port()}"
    exchange = f'[exchanges.prebid]\nauction = "first"\nbill_on = "nurl"\norigins = ["{origin}"]'
    with bidder(tmp_path, campaign(creative=AD, strategy="fixed:bid=2.13") + exchange) as live:
        html = PUBLISHER.replace("ENDPOINT", f"http://127.0.0.1:{live.port}/bid/prebid")
        page.route(f"{origin}/", lambda route: route.fulfill(body=html, content_type="text/html"))
        page.route(f"{origin}/prebid.js", lambda route: route.fulfill(path=PREBID))

        with page.expect_response(lambda response: "/bill/" in response.url):
            page.goto(origin)

        assert any("Fine shoes" in frame.content() for frame in page.frames[1:])
        assert (live.totals()[0].impressions, live.totals()[0].billed_nanos) == (1, 2_130_000)


def test_the_live_page_follows_the_bidder(tmp_path, page):
    config = campaign(money="daily_budget = 4", extra='pacing = "even"', strategy="fixed:bid=40")
    with bidder(tmp_path, config + campaign("hats", "paused = true")) as live:
        page.goto(f"http://127.0.0.1:{live.port}/")
        shoes = page.locator("#campaigns tr").first.locator("td")
        expect(shoes.nth(4)).to_have_text("0.00")

        live.call(live.buy(price=30)["adm"].split('"')[1])
        live.bid()
        live.bids(request(cur=["JPY"]))
        live.path.write_text('"<b>bold</b>" = 1' + live.path.read_text())
        live.call("/reload", b"")
        live.move_to(NOON + 1)

        figures = ["shoes", "running", "4.00", "2.00", "0.03", "1", "50.0%", "1", "100.00%", "0.03", "0"]
        expect(shoes).to_have_text(figures)
        expect(page.locator("#outcomes")).to_contain_text("No allowed currency has a rate")
        expect(page.locator("#problems")).to_contain_text("`<b>bold</b>` is not a key")
        shoes.first.click()
        plan, billed = page.evaluate("document.getElementById('spend').data.map((line) => line.y)")
        assert (plan[48], plan[-1], billed[-1]) == (2, 4, 0.03)
