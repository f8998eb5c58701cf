"""The live view in a real browser."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from probing import PATIENCE_S

expect.set_options(timeout=PATIENCE_S * 1000)


@contextmanager
def chromium():
    """Skips the test where there is none, except in CI."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        missing = pytest.fail if os.environ.get("SURGATT_REQUIRE_BROWSER") else pytest.skip
        missing("The live view is tested in Chromium: sudo apt install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()
