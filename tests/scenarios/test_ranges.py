"""NVTX ranges."""

import json
import sys

import pytest
from harness import MS, cuflame, frame_at, under

NESTED = """
import time
nvtx = gpu.nvtx()
nvtx.push(b"whole")  # before CUDA starts
gpu.attach()
def step(ms):
    nvtx.push(b"forward")  # open
    gpu.spin(ms)  # forward
    nvtx.push_registered(b"solver", b"inner")
    gpu.spin(1)
    nvtx.pop_with_payload(b"solver")
    gpu.synchronise()
    nvtx.pop()
    gpu.spin(2)  # outside
for ms in (10, 30):
    step(ms)  # step
gpu.synchronise()
print(nvtx.pop(), nvtx.pop())
"""


def ranges_of(summary):
    return {row["name"]: row for row in summary["ranges"]}


def test_ranges_become_frames_where_they_were_opened_and_get_a_table(cuda):
    script = cuda.script(NESTED)
    recording = cuda.record(sys.executable, script)
    step, forward = frame_at(script, "<module>", "# step"), frame_at(script, "step", "# forward")
    outside = frame_at(script, "step", "# outside")
    starts = {stack[:4] for stack in recording.stacks()}
    assert ("[range] whole", step, "[range] forward", forward) in starts
    assert ("[range] whole", step, "[range] forward", "[range] solver:inner") in starts
    assert any(start[:3] == ("[range] whole", step, outside) for start in starts)
    ranges = ranges_of(recording.summary)
    assert {name: (row["calls"], row["gpu_ns"]) for name, row in ranges.items()} == {
        "whole": (1, pytest.approx(46 * MS, rel=0.02)),
        "forward": (2, pytest.approx(42 * MS, rel=0.02)),
        "solver:inner": (2, pytest.approx(2 * MS, rel=0.05)),
    }
    row = ranges["forward"]
    assert 10 * MS < row["min_ns"] <= row["max_ns"]
    assert row["total_ns"] == row["min_ns"] + row["max_ns"]
    assert row["mean_ns"] == row["total_ns"] // 2
    assert row["deviation_ns"] == pytest.approx((row["max_ns"] - row["min_ns"]) / 2, abs=10)
    assert f"job.py:step:{row['line']}" == frame_at(script, "step", "# open")
    assert recording.process.stdout == cuda.run_python(NESTED).stdout
    recording.assert_nothing_lost()

    part = json.loads(cuflame("summary", recording.folder, "--json", "--range", "forward").stdout)
    assert part["totals"]["kernels"] == 4
    assert ranges_of(part)["solver:inner"]["calls"] == 2
    assert sum(recording.stacks("--metric", "count", "--range", "inner").values()) == 2
    refusal = cuflame("summary", recording.folder, "--range", "backward", status=2).stderr
    assert 'no NVTX range "backward"' in refusal
    assert "solver:inner" in refusal


def test_started_ranges_overlap_and_end_on_any_thread(cuda):
    recording = cuda.record_python("""
import ctypes, threading
nvtx = gpu.nvtx()
gpu.attach()
first, second = ctypes.byref(ctypes.c_uint64()), ctypes.byref(ctypes.c_uint64())
nvtx.start(b"first", first)
gpu.spin(1, name=b"a")
nvtx.start(b"second", second)
gpu.spin(1, name=b"b")
ender = threading.Thread(target=nvtx.end, args=[first])
ender.start(); ender.join()
nvtx.end(first)
gpu.spin(1, name=b"c")
nvtx.end(second)
nvtx.push_wide("\\u00e9t\\u00e9")
gpu.spin(1, name=b"d")
nvtx.pop()
gpu.synchronise()
""")
    assert {
        stack[-1][-1]: [frame[8:] for frame in stack if "[range]" in frame] for stack in recording.stacks()
    } == {
        "a": ["first"],
        "b": ["first", "second"],
        "c": ["second"],
        "d": ["été"],
    }
    assert [row["calls"] for row in recording.summary["ranges"]] == [1, 1, 1]


def test_ever_new_names_stay_within_the_caps_and_cost_no_stack(cuda):
    script = cuda.script("""
import itertools, string
nvtx = gpu.nvtx()
gpu.attach()
words = ("".join(word) for word in itertools.product(string.ascii_lowercase, repeat=4))
names = [f"step {step}" for step in range(10_000)] + list(itertools.islice(words, 10_000))
for name in names:
    nvtx.push_registered(b"", name.encode() + 100 * b".")
    gpu.spin(0)  # launch
    nvtx.pop_in(b"")
for depth in range(100):
    nvtx.push(b"deep")
for depth in range(100):
    nvtx.pop()
gpu.synchronise()
""")
    recording = cuda.record(sys.executable, script)
    summary = recording.summary
    counts = {
        name.partition(":")[2].rstrip(".") or name: row["calls"] for name, row in ranges_of(summary).items()
    }
    assert len(counts) <= 2001
    assert (counts["step 99"], counts["step #"]) == (1, 9900)
    assert counts["[other ranges]"] > 8000
    assert sum(counts.values()) + summary["losses"]["host-events"] == 20_100
    assert under(recording.stacks("--metric", "count"), frame_at(script, "<module>", "# launch")) == 20_000
    for name, launches in [("step #", 10_000), ("step 9#", 10), ("step 9", 1)]:
        assert under(recording.stacks("--metric", "count", "--range", name + 100 * ".")) == launches


def test_a_range_around_backward_holds_the_engines_work(cuda):
    recording = cuda.record_python("""
import fake_torch
nvtx = gpu.nvtx()
gpu.attach()
fake_torch.forward()
nvtx.push(b"backward")
fake_torch.backward(3)
nvtx.pop()
gpu.synchronise()
""")
    counts = recording.stacks("--metric", "count")
    assert under(counts, "[range] backward") == under(counts, "autograd backward") > 0


def test_a_python_block_sees_ranges_without_the_launcher(cuda):
    output = cuda.run_python("""
import cuflame
gpu.attach()
with cuflame.profile() as profile:
    nvtx = gpu.nvtx()
    nvtx.push(b"inside")
    gpu.spin(1)
    nvtx.pop()
    gpu.spin(1)
(row,) = profile.summary().ranges
print(row.name, row.calls, profile.within("inside").summary().totals.kernels)
""")
    assert output.stdout.split() == ["inside", "1", "1"]


LAYERS = """
nvtx = gpu.nvtx()
gpu.attach()
exec(compile("def layer():\\n" + "    gpu.spin(0.001)\\n" * {sites}, "model.py", "exec"))
for step in range(2):
    for number in range(80):
        nvtx.push(b"layer %d" % number)
        layer()
        nvtx.pop()
        gpu.synchronise()
"""


def test_every_layer_keeps_all_its_work(stand_in):
    recording = stand_in.record_python(LAYERS.format(sites=120))
    recording.assert_nothing_lost()
    found = {name: row["gpu_ns"] for name, row in ranges_of(recording.summary).items()}
    assert found == {f"layer {number}": 240_000 for number in range(80)}


def test_past_the_cap_a_range_is_whole_or_its_loss_is_counted(stand_in):
    recording = stand_in.record_python(LAYERS.format(sites=900))
    summary = recording.summary
    assert (summary["totals"]["kernels"], summary["totals"]["other"]) == (144_000, 0)
    rows = ranges_of(summary)
    short = sum(1_800_000 - row["gpu_ns"] for name, row in rows.items() if name[-1].isdigit())
    assert short == 1000 * summary["losses"]["range-cut"]
    assert sum(row["gpu_ns"] for row in rows.values()) == 144_000_000


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("nvtx.start(name, handle)", "nvtx.end(handle)"), ("nvtx.push(name)", "nvtx.pop()")],
)
def test_a_tasks_range_holds_its_own_work_and_its_childrens(stand_in, opening, closing):
    recording = stand_in.record_python(f"""
import asyncio, ctypes
nvtx = ctypes.PyDLL(gpu.nvtx()._name)  # with the GIL, as the nvtx package and PyTorch call it
gpu.attach()
async def work(ms):
    for _ in range(5):
        gpu.spin(ms)
        await asyncio.sleep(0)
async def request(name, ms):
    handle = ctypes.byref(ctypes.c_uint64())
    {opening}
    await work(ms)
    await asyncio.create_task(work(ms))
    {closing}
    await work(ms)
async def main():
    await asyncio.gather(request(b"small", 1), request(b"large", 9), work(3))
nvtx.push(b"all")
asyncio.run(main())
nvtx.pop()
gpu.synchronise()
""")
    found = {name: row["gpu_ns"] / MS for name, row in ranges_of(recording.summary).items()}
    assert found == {"all": 165, "small": 10, "large": 90}
