"""The page in a real headless Chromium."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.world import need

_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=[*_QUIET, "--disable-lcd-text"])
        yield browser
        browser.close()


def open_page(browser, path, **options):
    """`page.trouble` gathers errors, dialogs, and any request but the one for the file."""
    page = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options).new_page()
    page.set_default_timeout(120_000)
    page.trouble = []
    page.on("pageerror", lambda error: page.trouble.append(error))
    page.on("console", lambda message: page.trouble.append(message.text) if message.type == "error" else None)
    page.on("dialog", lambda dialog: (page.trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: page.trouble.append(request.url) if request.url != path.as_uri() else None)
    page.goto(path.as_uri())
    return page
