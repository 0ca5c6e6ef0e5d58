"""Headless Chromium, for the tests and the timing of the HTML report."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

PROGRAM = shutil.which("chromium-headless-shell") or shutil.which("chromium")


@contextmanager
def chromium() -> Iterator[Browser]:
    if PROGRAM is None:
        raise FileNotFoundError("Chromium is not installed: Debian has it as chromium-headless-shell")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=PROGRAM)


def wait_until_drawn(page: Page) -> None:
    """The second callback runs only after the frame of the first has been painted."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def show(page: Page, path: Path) -> None:
    page.goto(path.resolve().as_uri())
    wait_until_drawn(page)
