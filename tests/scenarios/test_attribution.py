"""Work belongs to the code that launched it."""

import sys

import pytest
from harness import DRIVER_API, MS, PROGRAMS, frame_at, job_source, under


@pytest.mark.parametrize("threads", [1, 8])
def test_two_c_functions_come_out_three_to_one(cuda, threads):
    recording = cuda.record(*DRIVER_API, "ratio", threads)
    stacks = recording.functions()
    print(stacks)
    assert stacks == {
        ("heavy_then_light", "heavy", "spin", "cuLaunchKernel", "[GPU] spin"): pytest.approx(
            threads * 30 * MS, rel=0.02
        ),
        ("heavy_then_light", "light", "spin", "cuLaunchKernel", "[GPU] spin"): pytest.approx(
            threads * 10 * MS, rel=0.02
        ),
    }
    recording.assert_nothing_lost()


@pytest.mark.parametrize("threads", [1, 8])
def test_two_python_lines_come_out_three_to_one(cuda, threads):
    script = PROGRAMS / "ratio.py"
    recording = cuda.record(sys.executable, script, threads)
    stacks = recording.stacks()
    heavy = under(stacks, frame_at(script, "work", "heavy(own)"), frame_at(script, "heavy", "spin(3"))
    light = under(stacks, frame_at(script, "work", "light(own)"), frame_at(script, "light", "spin(1"))
    print(f"{heavy} : {light} = {heavy / light:.4f}")
    assert heavy + light == recording.totals["kernel_ns"]
    assert (heavy, light) == pytest.approx((threads * 30 * MS, threads * 10 * MS), rel=0.02)
    assert heavy / light == pytest.approx(3, rel=0.02)
    recording.assert_nothing_lost()


def test_graph_kernels_belong_to_the_line_that_replayed_them(cuda):
    script = cuda.script(job_source("attribution/replayed"))
    recording = cuda.record(sys.executable, script)
    assert {stack[0]: count for stack, count in recording.stacks("--metric", "count").items()} == {
        frame_at(script, "<module>", "# often"): 15_000,
        frame_at(script, "<module>", "# once"): 500,
    }
    recording.assert_nothing_lost()


def test_graph_kernels_then_show_the_line_that_captured_them(cuda):
    script = cuda.script(job_source("attribution/captured"))
    counts = cuda.record(sys.executable, script).stacks("--metric", "count")
    replay, capture, older = (
        frame_at(script, "<module>", f"# {mark}") for mark in ("replay", "capture", "older")
    )
    first, second, third = (frame_at(script, "work", f"# {mark}") for mark in ("first", "second", "third"))
    assert {
        tuple(frame for frame in stack if "gpu.py" not in frame): count for stack, count in counts.items()
    } == {
        (replay, "cuGraphLaunch", "[captured at]", capture, first, "cuLaunchKernel", "[GPU] spin"): 7,
        (replay, "cuGraphLaunch", "[captured at]", capture, second, "cuLaunchKernel", "[GPU] spin"): 7,
        (replay, "cuGraphLaunch", "[captured at]", capture, third, "cuLaunchKernel", "[GPU] other"): 7,
        (older, "cuGraphLaunch", "[GPU] spin"): 2,
        (older, "cuGraphLaunch", "[GPU] other"): 1,
    }


def test_each_view_shows_its_frames(cuda):
    recording = cuda.record_python("gpu.attach(); gpu.spin(1); gpu.synchronise()")
    (default,), (python,), (native,), (everything,) = (
        recording.stacks("--frames", frames) for frames in ("default", "python", "native", "all")
    )
    assert [frame.rsplit(":", 1)[0] for frame in default] == [
        "job.py:<module>",
        "gpu.py:spin",
        "gpu.py:call",
        "cuLaunchKernel",
        "[GPU] spin",
    ]
    assert python == default
    assert any(frame.startswith("ffi_call") for frame in native)  # on aarch64, ffi_call only jumps on
    assert [frame for frame in everything if ".py:" not in frame] == list(native)
    assert [frame for frame in everything if frame in python] == list(python)
    assert not [frame for frame in everything if frame.startswith(("libcu", "on_callback"))]
