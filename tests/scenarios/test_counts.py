"""Every operation is counted once, with its true time and size."""

import sys

import pytest
from harness import DRIVER_API, MIB, MS, gpu_count, job_source, under


def test_every_kind_of_call_equals_the_bare_client(cuda):
    recording, _ = cuda.assert_equals_bare_client(*DRIVER_API, "every-call")
    counts = {
        (*stack[2:4], stack[-1]): n
        for stack, n in recording.functions("--metric", "count").items()
        if "spin" in stack[-1]
    }
    assert counts == {
        ("launch_each_way", "cuLaunchKernel", "[GPU] spin"): 2,
        ("launch_each_way", "cuLaunchKernelEx", "[GPU] spin"): 1,
        ("launch_each_way", "cuLaunchCooperativeKernel", "[GPU] spin"): 1,
        ("replay_graph", "cuGraphLaunch", "[GPU] spin"): 5000,
    }
    assert {stack[-3:]: size / MIB for stack, size in recording.functions("--metric", "bytes").items()} == {
        ("copy_each_way", "cuMemcpyHtoDAsync", "[GPU] memcpy HtoD pageable"): 1,
        ("copy_each_way", "cuMemcpyHtoDAsync", "[GPU] memcpy HtoD pinned"): 2,
        ("copy_each_way", "cuMemcpyDtoH", "[GPU] memcpy DtoH pageable"): 3,
        ("copy_each_way", "cuMemcpyDtoH", "[GPU] memcpy DtoH pinned"): 4,
        ("copy_each_way", "cuMemcpyDtoDAsync", "[GPU] memcpy DtoD"): 5,
        ("copy_each_way", "cuMemsetD8Async", "[GPU] memset"): 6,
    }


def test_kernels_of_fixed_duration_are_timed_within_two_percent(cuda):
    recording, bare = cuda.assert_equals_bare_client(*DRIVER_API, "ratio", 1)
    assert recording.totals["kernel_ns"] == pytest.approx(40 * MS, rel=0.02)
    assert recording.totals["kernel_ns"] == pytest.approx(bare["kernel_ns"], rel=0.02)


def test_a_storm_of_launches_loses_none(cuda):
    # The stand-in launches ten times as fast as a driver, which a busy machine's collector may not match.
    launches = 2_000_000 if cuda.real else 150_000
    recording = cuda.record(*DRIVER_API, "storm", launches)
    assert recording.totals["kernels"] == launches + 1000
    recording.assert_nothing_lost()


def test_a_kernel_that_outlasts_several_saves_counts_once_in_full(cuda):
    recording = cuda.record_python(job_source("counts/long_kernel"))
    summary = recording.summary
    endless, spin = summary["kernels"]
    print(endless, summary["gpus"])
    assert (endless["name"], endless["calls"], spin["calls"]) == ("endless", 1, 50)
    assert endless["total_ns"] == pytest.approx(5000 * MS, rel=0.002)
    assert summary["gpus"][0]["busy_ns"] == pytest.approx(5000 * MS, rel=0.01)
    recording.assert_nothing_lost()


def test_streams_add_up_in_gpu_time_but_not_in_busy_time(cuda):
    summary = cuda.record_python(job_source("counts/streams")).summary
    assert summary["totals"]["kernel_ns"] == pytest.approx(2000 * MS, rel=0.02)
    assert summary["gpus"][0]["busy_ns"] == summary["gpus"][0]["span_ns"] < 1000 * MS


def test_each_device_is_counted_apart_and_a_peer_copy_names_both(cuda):
    if cuda.real and gpu_count() < 2:
        pytest.skip("needs two GPUs")
    recording = cuda.record(*DRIVER_API, "two-devices")
    gpus = recording.summary["gpus"]
    assert len({gpu["uuid"] for gpu in gpus}) == 2
    assert sorted(gpu["busy_ns"] for gpu in gpus) == pytest.approx([20 * MS, 40 * MS], rel=0.05)
    assert (
        under(recording.functions("--metric", "bytes"), "two_devices", "[GPU] memcpy PtoP GPU1 to GPU0")
        == MIB
    )
    recording.assert_nothing_lost()


def test_kernel_names_are_demangled_and_shortened(cuda):
    script = cuda.script(job_source("counts/names"))
    recording = cuda.record(sys.executable, script)
    assert [stack[-1] for stack in recording.stacks()] == ["[GPU] solver::relax"]
    full = "[GPU] void solver::relax<float, 3>(unsigned long long)"
    assert [stack[-1] for stack in recording.stacks("--frames", "all")] == [full]
