import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "The report's tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def show(cli, browser, tmp_path_factory):
    """Open a folder's report. A request, a dialog or a complaint from the browser fails."""
    events = []

    def open_report(folder, *options):
        file = tmp_path_factory.mktemp("page") / "report.html"
        assert cli("report", folder, "-o", file, *options).stdout == f"{file}\n"
        page = browser.new_page(offline=True)
        page.on("request", lambda sent: sent.url == file.as_uri() or events.append(sent))
        for event in "console", "dialog", "pageerror":
            page.on(event, lambda happened: events.append(happened))
        page.goto(file.as_uri())
        assert not events
        return page

    yield open_report
    assert not events
