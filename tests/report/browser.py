"""Fixtures that open a page in Chromium. Without one they skip, unless RPOSAT_REQUIRE_BROWSER is set."""

import json
import os
import shutil
from importlib.util import find_spec

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    needed = {
        "chromium": chromium,
        "chromedriver": shutil.which("chromedriver"),
        "selenium": find_spec("selenium"),
    }
    if missing := [name for name, found in needed.items() if not found]:
        stop = pytest.fail if os.environ.get("RPOSAT_REQUIRE_BROWSER") else pytest.skip
        stop(f"The browser tests need {' and '.join(missing)}.")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # where Chromium will not start with its sandbox
    for flag in [
        *FLAGS.split(),
        f"--user-data-dir={tmp_path_factory.mktemp('profile')}",
        *["--no-sandbox"] * as_root,
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # Given the driver's path, selenium downloads nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(needed["chromedriver"])) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Open a page from a file, and return the addresses that it asked for and what it logged."""

    def open_page(text, width=1280, height=800, scheme="light"):
        path = tmp_path / "report.html"
        path.write_text(text, "utf-8")
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        browser.get("about:blank")
        for log in ("browser", "performance"):
            browser.get_log(log)
        browser.get(path.as_uri())
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        asked = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        addresses = [one["request"]["url"] for one in asked if one["documentURL"] == path.as_uri()]
        others = [address for address in addresses if address != path.as_uri() and address[:5] != "data:"]
        return others, browser.get_log("browser")

    return open_page
