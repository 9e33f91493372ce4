"""The answer for dask-cuda jobs, from their recordings on an H200."""

import json

import pytest
from harness import REAL_JOBS, ROOT, cuflame


def summary_of(name):
    return json.loads(cuflame("summary", REAL_JOBS / f"{name}.json.gz", "--json", cwd=ROOT).stdout)


@pytest.mark.parametrize(
    ("name", "kind", "setting"),
    [
        ("dask-cuda-old", "spilling", "device_memory_limit"),
        ("dask-cuda-fixed", "transfers", 'protocol="ucx"'),
        ("dask-small", "small-chunks", "chunks="),
        ("dask-compiles", "recompilation", "Define the kernel once"),
    ],
)
def test_the_first_finding_has_the_setting_to_change(name, kind, setting):
    first, *rest = summary_of(name)["findings"]
    assert (first["kind"], setting in first["advice"]) == (kind, True)
    assert not {"pageable", "launch-bound", "spilling"} & {finding["kind"] for finding in rest}


def test_all_work_has_a_task_and_a_name():
    summary = summary_of("dask-cuda-fixed")
    totals, tasks = summary["totals"], {task["name"]: task for task in summary["tasks"]}
    assert "[no task]" not in tasks
    gpu_ns = totals["kernel_ns"] + totals["copy_ns"] + totals["memset_ns"]
    assert sum(task["total_ns"] for task in tasks.values()) == gpu_ns
    assert sum(peer["bytes"] for peer in summary["peers"]) == totals["transfer_bytes"] > 2 << 30
    assert (tasks["qr"]["runs"], tasks["qr"]["source"]) == (22, "dask.compute(values, left.sum())")
    names = [line["name"] for line in summary["lines"]]
    assert {"cupy.linalg.qr [task qr]", "cupy.linalg.svd [task svd]", "[transfer]"} <= set(names)
    assert not any("library code" in name for name in names)


def test_a_diff_pairs_each_starved_line_with_itself():
    sides = [REAL_JOBS / f"dask-cuda-{name}.json.gz" for name in ("old", "fixed")]
    text = " ".join(cuflame("diff", *sides).stdout.split())
    assert "at [spill]: 4.47 s in all before, no finding after" in text
    assert "load:23: 2.03 s in all before, 2.42 s in all after, at dask_cuda_arrays.py:load:24" in text
