"""Findings that need no framework, and their look-alikes that must give none."""

import json
import sys

import pytest
from harness import cuflame, frame_at

PRELUDE = """
import sys, time
from ctypes import byref, c_size_t, c_void_p, create_string_buffer
gpu.attach()
driver, size = gpu.driver, c_size_t(32 << 20)
on_gpu = gpu.made_by("cuMemAlloc_v2", size)
"""


def findings_of(*inputs):
    summary = json.loads(cuflame("summary", "--json", *inputs).stdout)
    return [(finding["kind"], finding["name"]) for finding in summary["findings"]]


def test_a_wait_is_a_finding_only_if_the_gpu_idles_after_it(cuda):
    script = cuda.script(f"""{PRELUDE}
for _ in range(20):
    gpu.spin(30)
    if sys.argv[1] == "waits":
        driver.cuCtxSynchronize()  # planted
    time.sleep(0.01)
gpu.synchronise()
""")
    planted, mended = (cuda.record(sys.executable, script, word).folder for word in ("waits", "goes-on"))
    line = frame_at(script, "<module>", "# planted")
    assert findings_of(planted)[0] == ("synchronise", line)
    assert findings_of(mended) == []
    report = " ".join(cuflame("diff", planted, mended).stdout.split())
    assert f"Synchronise in a loop at {line}: " in report
    assert f"cuCtxSynchronize at {line}" in report


@pytest.mark.parametrize("is_pinned", [False, True])
def test_large_copies_are_a_finding_only_from_pageable_memory(cuda, is_pinned):
    script = cuda.script(f"""{PRELUDE}
on_host = gpu.made_by("cuMemAllocHost_v2", size) if {is_pinned} else create_string_buffer(size.value)
gpu.spin(100)
for _ in range(100):
    driver.cuMemcpyHtoDAsync_v2(on_gpu, on_host, size, None)  # planted
gpu.synchronise()
""")
    found = findings_of(cuda.record(sys.executable, script).folder)
    assert found[:1] == ([] if is_pinned else [("pageable", frame_at(script, "<module>", "# planted"))])


def test_only_the_pageable_calls_of_a_line_count_as_such(cuda):
    recording = cuda.record_python(f"""{PRELUDE}
size = c_size_t(8 << 20)
for on_host in [create_string_buffer(size.value), *199 * [gpu.made_by("cuMemAllocHost_v2", size)]]:
    driver.cuMemcpyHtoDAsync_v2(on_gpu, on_host, size, None)
gpu.synchronise()
""")
    copies = [row for row in recording.summary["call_sites"] if "cuMemcpy" in row["name"]]
    assert {"(pageable)" in row["name"]: row["calls"] for row in copies} == {True: 1, False: 199}


def test_kernels_that_are_shorter_than_their_gaps_are_launch_bound(cuda):
    script = cuda.script(f"""{PRELUDE}
for _ in range(20_000):
    sum(range(500))
    driver.cuLaunchKernel(*gpu.launch_arguments(0.001))  # planted
gpu.synchronise()
""")
    found = findings_of(cuda.record(sys.executable, script).folder)
    assert ("launch-bound", frame_at(script, "<module>", "# planted")) in found


def test_warming_up_is_no_finding_however_many_processes_do_it(cuda):
    script = cuda.script(f"""{PRELUDE}
for _ in range(int(sys.argv[1])):
    time.sleep(0.05)
    driver.cuLaunchKernel(*gpu.launch_arguments(1))  # stalls
gpu.spin(100)
gpu.synchronise()
""")
    warm_ups = [cuda.record(sys.executable, script, 4).folder for _ in range(3)]
    assert findings_of(*warm_ups) == []
    steady = cuda.record(sys.executable, script, 8).folder
    assert findings_of(steady, *warm_ups) == [("starved", frame_at(script, "<module>", "# stalls"))]
