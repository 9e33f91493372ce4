"""CuPy-backed dask.array and PyTorch tasks on two workers."""

from pathlib import Path

import framework_tasks
import pytest
from browser import profile_page
from chromium import chromium
from clusters import ROOT, assert_all_agree, gpu_stacks, register
from harness import COUNTS, LIBRARY, Recording, frame_at, need, under, wait_for
from viewer_page import ViewerPage

import cuflame.dask

pytestmark = [pytest.mark.gpu, pytest.mark.parametrize("cuda", ["gpu"], indirect=True)]


def test_cupy_and_torch_on_two_workers(connect, cuda):
    need("cupy")
    need("torch")
    files = cuda.new_folder()
    env = {"CUDA_INJECTION64_PATH": str(LIBRARY), "CUFLAME_OUTPUT": str(files)}
    client = register(connect(n_workers=2, threads_per_worker=1, env=env))
    framework_tasks.run_all(client)
    operations, ns = assert_all_agree(client)
    stored = cuflame.dask.collect(client)
    print(operations, ns, stored.summary(), sep="\n")
    stacks = gpu_stacks(client.profile())
    assert under(stacks, "normalise") > 0 < under(stacks, "spectrum")
    backward = {stack: seconds for stack, seconds in stacks.items() if "autograd backward" in stack}
    # Dask's own frames lie between the task and its function if Dask is installed outside site-packages.
    callers = {
        (
            stack[0],
            *stack[: stack.index("[forward at]" if "[forward at]" in stack else "autograd backward")][-2:],
        )
        for stack in backward
    }
    assert callers == {("train", "train", "Tensor.backward")}
    assert under(backward, "AddmmBackward0") > under(stacks, "train") / 3
    assert all(status.operations for status in cuflame.dask.status(client).values())

    client.cluster.close()
    saved, totals = Recording(files).totals, vars(stored.summary().totals)
    assert {key: saved[key] for key in [*COUNTS, "kernel_ns"]} == {
        key: totals[key] for key in [*COUNTS, "kernel_ns"]
    }


def test_the_page_shows_a_backward_kernel_under_the_tasks_line(connect, cuda):
    need("cupy")
    need("torch")
    client = register(connect(n_workers=2, threads_per_worker=1))
    framework_tasks.run_all(client)
    with profile_page(client) as page:
        page.box(ROOT)
        page.choose("[GPU] all")
        wait_for(lambda: page.box(ROOT)["left"] == 0)
        node = page.box("AddmmBackward0")
        within = [box for box in page.boxes() if node["left"] <= box["left"] < node["right"]]
        above = [box for box in within if box["level"] > node["level"]]
        kernel = max(above, key=lambda box: (box["name"].startswith("[GPU] "), box["right"] - box["left"]))
        line = frame_at(Path(framework_tasks.__file__), "train", "loss.backward()").rpartition(":")[2]
        assert ("train", int(line)) in [(box["name"], box["line"]) for box in page.callers(kernel)]
        assert f"from train (framework_tasks.py:{line})" in page.tooltip(kernel)


def test_the_open_tab_follows_the_frameworks(connect, cuda):
    need("cupy")
    need("torch")
    client = register(connect(n_workers=2, threads_per_worker=1))
    with chromium(1400, 1000) as driver:
        page = ViewerPage(driver).open(client.dashboard_link.replace("/status", "/kernels"))
        assert "No GPU work yet" in page.text("#empty")
        framework_tasks.run_all(client)
        kernels = cuflame.dask.collect(client).summary().totals.kernels
        wait_for(lambda: page.facts("#totals").get("Kernels") == f"{kernels:,}")
        page.keep_picture("live-tab")
        assert (page.text("#losses"), page.errors()) == ("", [])

        page.choose("label.task", "train")
        train = cuflame.dask.collect(client, key="train").summary().totals.kernels
        assert page.facts("#totals")["Kernels"] == f"{train:,}" != f"{kernels:,}"
        line = frame_at(Path(framework_tasks.__file__), "train", "loss.backward()")
        page.click_box(line)
        assert line in page.text("#limits")
