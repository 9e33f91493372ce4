"""Findings that need no framework, and their look-alikes that must give none."""

import json
import sys

import pytest
from harness import Recording, cuflame, frame_at, job_source


def findings_of(*inputs):
    summary = json.loads(cuflame("summary", "--json", *inputs).stdout)
    return [(finding["kind"], finding["name"]) for finding in summary["findings"]]


def test_host_code_is_a_finding_only_if_the_gpu_idles_meanwhile(cuda):
    script = cuda.script(job_source("findings/waits"))
    planted, mended = (cuda.record(sys.executable, script, word).folder for word in ("waits", "goes-on"))
    line = frame_at(script, "<module>", "# planted")
    slow = frame_at(script, "<module>", "time.sleep")
    assert findings_of(planted) == [("starved", slow)]
    assert f"If {line} did not wait for the GPU" in Recording(planted).summary["findings"][0]["advice"]
    assert findings_of(mended) == []
    report = " ".join(cuflame("diff", planted, mended).stdout.split())
    assert f"The GPU waits for the host, at {slow}: " in report
    assert f"cuCtxSynchronize at {line}" in report


@pytest.mark.parametrize("is_pinned", [False, True])
def test_large_copies_are_a_finding_only_from_pageable_memory(cuda, is_pinned):
    script = cuda.script(job_source("findings/copies", is_pinned=is_pinned))
    found = findings_of(cuda.record(sys.executable, script).folder)
    assert found[:1] == ([] if is_pinned else [("pageable", frame_at(script, "<module>", "# planted"))])


def test_only_the_pageable_calls_of_a_line_count_as_such(cuda):
    recording = cuda.record_python(job_source("findings/mixed_copies"))
    copies = [row for row in recording.summary["call_sites"] if "cuMemcpy" in row["name"]]
    assert {"(pageable)" in row["name"]: row["calls"] for row in copies} == {True: 1, False: 199}


def test_kernels_that_are_shorter_than_their_gaps_are_launch_bound(cuda):
    script = cuda.script(job_source("findings/short_kernels"))
    found = findings_of(cuda.record(sys.executable, script).folder)
    assert ("launch-bound", frame_at(script, "<module>", "# planted")) in found


def test_warming_up_is_no_finding_however_many_processes_do_it(cuda):
    script = cuda.script(job_source("findings/warm_up"))
    warm_ups = [cuda.record(sys.executable, script, 4).folder for _ in range(3)]
    assert findings_of(*warm_ups) == []
    steady = cuda.record(sys.executable, script, 8).folder
    assert findings_of(steady, *warm_ups) == [("starved", frame_at(script, "<module>", "time.sleep"))]
