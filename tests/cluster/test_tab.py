"""The Kernels tab, as a user sees it."""

import gzip
import json
import os
import signal
import urllib.error
import urllib.request
from pathlib import Path

import pytest
import tasks
from chromium import chromium
from clusters import post, register
from harness import DASK_JOBS, REAL_JOBS, TORCH_JOBS, frame_at, wait_for
from made_up import HOSTILE
from viewer_page import ViewerPage

import cuflame.dask


def fetch(client, path, **options):
    """The status and the body."""
    request = urllib.request.Request(client.dashboard_link.replace("/status", f"/{path}"), **options)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def page_data(client):
    return json.loads(gzip.decompress(fetch(client, "kernels/data")[1]))


def test_the_tab_refreshes_by_itself_under_a_prefix(connect):
    client = register(connect(n_workers=2, scheduler_kwargs={"http_prefix": "behind/proxy"}))
    link = client.dashboard_link.removesuffix("/status").removesuffix("/behind/proxy") + "/behind/proxy"
    with chromium(1400, 1000) as driver:
        driver.get(f"{link}/profile")
        page = ViewerPage(driver)
        page.open(driver.find_element("link text", "Kernels").get_attribute("href"))
        assert "No GPU work yet" in page.text("#empty")

        client.gather(client.map(tasks.heavy, range(6)))
        wait_for(lambda: page.facts("#totals").get("Kernels") == "6")
        line = frame_at(Path(tasks.__file__), "heavy", "# the heavy line")
        page.click_box(line)
        client.submit(tasks.launch, "odd", 100, key=f"a{HOSTILE[0]}-1").result()
        wait_for(lambda: page.facts("#totals")["Kernels"] == "7")
        assert line in page.text("#limits")  # the zoom outlasts a refresh
        assert page.text("#losses") == ""
        wait_for(lambda: page.text("#notes").startswith("Processes share a GPU"))

        page.press("ESCAPE")
        (odd,) = [choice for choice in page.choices("label.task") if "onerror" in choice]
        page.choose("label.task", odd)
        page.click("All")
        page.drag_on_strip(0.001, 0.999)
        assert driver.current_url.startswith(f"{link}/kernels#frames=all&from=")
        page.open(driver.current_url)
        assert page.facts("#totals")["Kernels"] == "1"
        assert page.find_all("img") == []

        page.press("ESCAPE", "ESCAPE")
        page.click("Live")
        client.unregister_scheduler_plugin("cuflame")
        page.click("Paused")
        wait_for(lambda: "not registered" in page.text("#trouble"))
        assert page.facts("#totals")["Kernels"] == "7"


@pytest.mark.parametrize("cuda", ["stand-in"], indirect=True)
@pytest.mark.full
def test_the_tab_with_a_real_gpus_profile(connect):
    client = register(connect())
    post(client, DASK_JOBS.read_bytes())
    with chromium(1400, 1000) as driver:
        page = ViewerPage(driver).open(client.dashboard_link.replace("/status", "/kernels"))
        page.click("Kernels")
        page.choose("group", "worker")
        page.choose("label.task", "train")
        page.press("/", "sgemm")
        train = cuflame.dask.collect(client, key="train")
        stacks = train.stacks()
        assert page.facts("#totals")["Kernels"] == f"{train.summary().totals.kernels:,}"
        found = sum(ns for stack, ns in stacks.items() if "sgemm" in ";".join(stack).lower())
        assert page.text("#found").startswith(f"{found / sum(stacks.values()):.1%} ")

        page.drag_on_strip(0.8, 0.9)
        chosen = (page.text("#limits"), page.facts("#totals")["Kernels"])
        earlier = json.loads(TORCH_JOBS.read_text())
        post(client, json.dumps(earlier | {"base_s": earlier["base_s"] - 32}).encode())
        wait_for(lambda: "3 processes" in page.text("#origin"))
        assert (page.text("#limits"), page.facts("#totals")["Kernels"]) == chosen

        page.press("ESCAPE", "ESCAPE", "ESCAPE")
        assert page.facts("#totals")["Kernels"] == f"{752_081 + 13_328:,}"
        page.choose("latest", "latest 30 s")
        assert page.facts("#totals")["Kernels"] == "13,328"


@pytest.mark.parametrize("cuda", ["stand-in"], indirect=True)
def test_the_tab_leads_with_the_tasks_of_a_dask_cuda_job(connect):
    client = register(connect())
    post(client, (REAL_JOBS / "dask-cuda-fixed.json.gz").read_bytes())
    expected = cuflame.dask.collect(client).summary().tasks
    with chromium(1440, 1250) as driver:
        page = ViewerPage(driver).open(client.dashboard_link.replace("/status", "/kernels"))
        page.keep_picture("tab")
        assert page.box("task=qr")["y"] < page.box("[transfer]")["y"]
        rows = page.rows()
        assert [(row[0].split("from ")[0], row[3]) for row in rows[:5]] == [
            (task.name, str(task.runs)) for task in expected[:5]
        ]
        page.find_all('[data-key="task-qr"]')[0].click()
        qr = cuflame.dask.collect(client, key="qr").summary().totals.kernels
        assert (page.facts("#totals")["Kernels"], len(page.rows())) == (f"{qr:,}", len(rows))
        assert page.errors() == []


def test_the_tab_and_the_summary_name_the_worker_that_is_slower_at_the_same_task(connect):
    client = register(connect(n_workers=2))
    fast, slow = client.scheduler_info()["workers"]
    for worker, count, ms in [(fast, 20, 10), (slow, 5, 40)] * 2:
        client.gather(client.map(tasks.using, range(count), ms=ms, workers=[worker], pure=False))
    (comparison,) = cuflame.dask.collect(client).summary().comparisons
    assert (comparison.by, comparison.straggler, comparison.ranks[0].name) == ("worker", slow, slow)
    with chromium() as driver:
        page = ViewerPage(driver).open(client.dashboard_link.replace("/status", "/kernels"))
        assert f"worker {slow}, by its GPU work at {comparison.lines[0].name}" in page.text("#verdict")


def test_the_routes_only_read_and_go_with_the_plugin(connect):
    client = connect()
    assert fetch(client, "kernels")[0] == 404
    register(client)
    client.submit(tasks.heavy).result()
    cuflame.dask.status(client)

    assert page_data(client)["losses"] == []
    assert b"packed-page" in fetch(client, "kernels/report.html")[1]
    assert fetch(client, "kernels/")[1] == fetch(client, "kernels")[1]
    assert fetch(client, "kernels/data", data=b"{}")[0] in (403, 405)
    for query in ("frames=some", "frames=%00", "from=soon"):
        assert fetch(client, f"kernels/data?{query}")[0] == 400
    assert fetch(client, f"kernels/data?from=-1&to={10**30}")[0] == 200

    os.kill(*client.run(os.getpid).values(), signal.SIGKILL)
    wait_for(lambda: any("made no last save" in loss for loss in page_data(client)["losses"]))

    client.unregister_scheduler_plugin("cuflame")
    assert fetch(client, "kernels")[0] == 404
    assert b'href="kernels"' not in fetch(client, "profile")[1]
    register(client)
    assert fetch(client, "kernels")[1].count(b'href="kernels"') == 1


@pytest.mark.filterwarnings("ignore::cuflame.NotRecordingWarning")
def test_the_tab_says_why_no_worker_records(connect):
    client = register(connect(env={"CUFLAME_CUPTI": "/missing"}))
    wait_for(
        lambda: page_data(client)["notes"].startswith(
            "Not recording on 1 of 1 workers: cannot load the CUPTI"
        )
    )


@pytest.mark.full
def test_the_tab_shows_a_stuck_task_until_it_goes_on(connect):
    client = register(connect())
    with chromium(1400, 1000) as driver:
        page = ViewerPage(driver).open(client.dashboard_link.replace("/status", "/kernels"))
        future = client.submit(tasks.hanging)
        wait_for(lambda: "The job is stuck" in page.text("#findings"))
        assert frame_at(Path(tasks.__file__), "hanging", "# the hang") in page.text("#findings")
        assert "stuck" in [row[2] for row in page.rows("#now")]
        future.result()
        wait_for(lambda: "stuck" not in page.text("#findings"))
