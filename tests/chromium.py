"""Headless Chromium, which can reach nothing but this machine."""

from contextlib import contextmanager

from harness import TESTS, need, need_program

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--no-proxy-server",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def in_page(name):
    """A script that calls that function of in_page.mjs with its own arguments."""
    functions = (TESTS / "in_page.mjs").read_text().replace("export function", "function")
    return f"{functions}\nreturn {name}(...arguments);"


@contextmanager
def chromium(width=1300, height=1000):
    need("selenium")
    browser, driver_program = need_program("chromium"), need_program("chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [*FLAGS, f"--window-size={width},{height}"]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver_program)) as driver:
        yield driver
