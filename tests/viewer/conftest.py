import pytest
from chromium import chromium
from harness import cuflame
from viewer_page import ViewerPage


@pytest.fixture(scope="session")
def browser():
    with chromium(1400, 1100) as driver:
        yield driver


@pytest.fixture
def page(browser):
    """Whatever a test does, the browser must have nothing to complain of, such as a fetch that it refused."""
    page = ViewerPage(browser)
    yield page
    page.mouse((0, 0))
    assert page.errors() == []


@pytest.fixture
def show(page, tmp_path):
    """Opens what the command writes."""

    def open_output(*command, fragment=""):
        cuflame(*command, "-o", tmp_path / "page.html", cwd=tmp_path)
        return page.open((tmp_path / "page.html").as_uri() + fragment)

    return open_output
