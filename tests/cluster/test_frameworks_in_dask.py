"""CuPy-backed dask.array and PyTorch tasks on two workers."""

import os
from pathlib import Path

import framework_tasks
import pytest
from clusters import assert_all_agree, gpu_stacks, register
from harness import COUNTS, LIBRARY, Recording, need, under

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
    assert {stack[:3] for stack in backward} == {("train", "train", "backward")}
    assert under(backward, "AddmmBackward0") > under(stacks, "train") / 3
    assert all(status.operations for status in cuflame.dask.status(client).values())

    client.cluster.close()
    saved, totals = Recording(files).totals, vars(stored.summary().totals)
    assert {key: saved[key] for key in [*COUNTS, "kernel_ns"]} == {
        key: totals[key] for key in [*COUNTS, "kernel_ns"]
    }
    if kept := os.environ.get("CUFLAME_TEST_KEEP"):
        stored.export(Path(kept, "dask.json"))
