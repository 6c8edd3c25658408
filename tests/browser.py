"""A real Chromium, for pages in files."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage"),
)


@contextmanager
def chromium(folder):
    """A Selenium driver. Its profile and its downloads go into `folder`."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options, is_root = webdriver.ChromeOptions(), hasattr(os, "geteuid") and os.geteuid() == 0
    options.binary_location = browser
    for flag in (*_FLAGS, f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        opened.get("about:blank")
        where = {"behavior": "allow", "downloadPath": str(folder)}
        opened.execute_cdp_cmd("Browser.setDownloadBehavior", where)
        requests_of(opened)  # those of its own first tab
        yield opened


def set_width(browser, width):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def requests_of(browser):
    """The addresses asked for since the last call, but for data that a page holds itself."""
    events = (json.loads(each["message"])["message"] for each in browser.get_log("performance"))
    asked = (each for each in events if each["method"] == "Network.requestWillBeSent")
    urls = (each["params"]["request"]["url"] for each in asked)
    return [url for url in urls if not url.startswith("data:")]
