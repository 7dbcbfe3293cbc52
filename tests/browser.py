"""Fixtures that open the product's pages in a real browser. Without Chromium, their tests skip."""

import shutil
from pathlib import Path

import pytest

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        pytest.skip(f"needs a browser on the PATH: one of {', '.join(PROGRAMS)}")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser):
    """`open_page(path, width=1200)` gives a Playwright page that shows a local file.

    The pages must work offline, so the test fails if one asks for anything but a file, or if its script throws.
    """
    context = browser.new_context(offline=True)
    faults = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            faults.append(f"asked for {request.url}")

    def open_file(path, width=1200, height=900):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.on("request", note_request)
        page.on("pageerror", lambda error: faults.append(f"threw {error}"))
        page.goto(Path(path).resolve().as_uri())
        return page

    yield open_file
    context.close()
    assert not faults
