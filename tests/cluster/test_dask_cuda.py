"""dask-cuda, with two workers and an RMM pool."""

import os
import sys

import dask
import device_counts
import pytest
from clusters import assert_all_agree, register
from distributed import Client
from harness import TESTS, need, wait_for

import cuflame.dask

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("spills", [True, False])
def test_spills_and_transfers_are_exact_and_have_their_tasks(spills, monkeypatch):
    need("dask_cuda")
    monkeypatch.setattr(sys, "path", [*sys.path, str(TESTS / "gpu/jobs")])
    import dask_cuda_arrays as job

    settings = dask.config.set({"distributed.diagnostics.computations.nframes": 1})
    with settings, job.start_cluster(spills) as cluster, Client(cluster) as client:
        client.wait_for_workers(2)
        register(client).run(device_counts.begin)
        job.work()
        job.work()
        wait_for(lambda: device_counts.has_released_all(client))
        profile = cuflame.dask.collect(client)
        if folder := os.environ.get("CUFLAME_TEST_KEEP"):
            profile.export(f"{folder}/dask-cuda{'' if spills else '-fixed'}.json")
        counted = device_counts.take(client)
        summary = profile.summary()
        print(counted, summary, sep="\n")
        assert (summary.totals.spill_bytes, summary.totals.transfer_bytes) == counted
        assert_all_agree(client)
    assert (
        sum(task.total_ns for task in summary.tasks if task.name == "[no task]") < summary.totals.gpu_ns / 20
    )
    # Beside the pool, cuBLAS and cuSOLVER reserve some 170 MB.
    assert [8e9 <= gpu.reserved_bytes < 8.3e9 for gpu in summary.gpus] == [True, True]
    assert not any(gpu.peak_is_partial for gpu in summary.gpus)
    assert (
        sum(task.bytes for task in summary.peak.tasks if task.name != "[no task]") > 0.9 * summary.peak.bytes
    )
    kinds = [finding.kind for finding in summary.findings]
    assert not any(comparison.straggler for comparison in summary.comparisons)
    assert kinds[:1] == ["spilling"] if spills else "spilling" not in kinds
