import pytest
from playwright.sync_api import expect, sync_playwright

from devkit.chromium import FLAGS, chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium(), args=FLAGS)
