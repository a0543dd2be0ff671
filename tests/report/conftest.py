import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def open_page():
    """Opens a file in Chromium with no network, and fails the test if the page wants any or has an error."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("install Chromium to test the HTML reports")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request)
        )

        def open_file(path):
            page.goto(path.as_uri())
            return page

        yield open_file
        browser.close()
    assert faults == []
