"""The server's page in Chromium, and pages from elsewhere."""

import functools
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from chromium import chromium, in_page
from harness import TESTS, wait_for
from made_up_sender import Sender
from viewer_page import ViewerPage


@pytest.fixture(scope="module")
def page():
    with chromium(1400, 1100) as driver:
        yield ViewerPage(driver)


def test_the_page_follows_the_job_and_names_its_straggler(serve, page):
    with serve(token="s3cret") as server:
        page.open(server.url.replace("//", "//me:s3cret@"))
        page.open(server.url)  # the browser remembers the password
        assert "Nothing has arrived yet" in page.text("body")
        server.post((TESTS / "profiles/straggler-gpu-h100.json").read_bytes())
        wait_for(lambda: "straggler.py" in page.text("#jobs"))
        page.driver.execute_script("document.querySelector('#job-rows td:nth-child(3)').click()")
        wait_for(lambda: "?job=" in page.driver.current_url and "Straggler: rank 1" in page.text("body"))
        assert "straggler.py:augment:27" in page.text("body")
        assert "last save" not in page.text("body")
        page.keep_picture("server")
        tag = server.ask("/data?frames=default").headers["ETag"]
        known = {"Authorization": "Bearer s3cret", "If-None-Match": tag}
        assert server.ask("/data?frames=default", headers=known).status == 304
        assert server.ask("/data?frames=all", headers=known).status == 200
        page.driver.get("about:blank")


def test_the_address_chooses_a_part(server, page):
    now = int(time.time())
    for rank, age_s in enumerate([3 * 86400, 3600, 60]):
        sender = Sender(rank, 4)
        for second in range(2):
            server.post(sender.delta(second - age_s, now))

    def kernels(query):
        return page.open(f"{server.url}/{query}").facts("#totals")["Kernels"]

    assert kernels("?job=all") == "64"
    assert "This is the last day of data" in page.text("body")
    assert [kernels(query) for query in ("?from=-7d", "?label=rank=0&from=-7d", "?from=-10m")] == [
        "96",
        "32",
        "32",
    ]
    assert "only the part chosen by from=-10m" in page.text("body")
    assert page.find_all("#save")[0].get_attribute("href") == f"{server.url}/report.html?from=-10m"
    assert page.open(f"{server.url}/report.html?from=-10m").facts("#totals")["Kernels"] == "32"
    assert 'not "yesterday"' in page.open(f"{server.url}/?from=yesterday").text("#trouble")
    page.driver.get("about:blank")


def test_a_page_from_another_origin_can_neither_read_nor_post(server, page, tmp_path):
    (tmp_path / "index.html").write_text("<title>elsewhere</title>")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as elsewhere:
        threading.Thread(target=elsewhere.serve_forever, args=[0.05], daemon=True).start()
        page.driver.get(f"http://127.0.0.1:{elsewhere.server_port}/")
        elsewhere.shutdown()
    delta = Sender(0, 4).delta(0)
    assert (
        page.driver.execute_async_script(in_page("attempts"), server.url, delta.decode())[:3]
        == ["refused"] * 3
    )
    assert server.total() == 0
    page.open(server.url)  # the same from its own page goes through
    assert (
        page.driver.execute_async_script(in_page("attempts"), server.url, delta.decode())[:2] == ["let"] * 2
    )
    assert server.total() > 0
    page.driver.get("about:blank")
