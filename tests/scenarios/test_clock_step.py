"""Setting the system's clock changes no duration and no gap."""

import json
import time

import pytest
from harness import BUILD, MS, cuflame, job_source


@pytest.mark.parametrize("seconds", [-7200, -5, 5, 86400])
def test_a_step_in_the_middle_of_a_kernel(cuda, seconds):
    began = time.monotonic_ns()
    recording = cuda.record_python(
        job_source("clock_step/step", seconds=seconds), LD_PRELOAD=BUILD / "programs/libclock_step.so"
    )
    took = time.monotonic_ns() - began
    summary = recording.summary
    recording.assert_nothing_lost()
    (used,) = summary["gpus"]
    (process,) = json.loads(cuflame("export", recording.folder, "--format", "json").stdout)["processes"]
    assert summary["totals"]["kernel_ns"] == pytest.approx(300 * MS, rel=0.01)
    assert used["busy_ns"] == summary["totals"]["kernel_ns"]
    assert used["busy_ns"] + used["idle_ns"] == pytest.approx(process["recorded_ns"], abs=5 * MS)
    assert 0 < summary["totals"]["host_ns"] < process["end_ns"] - process["start_ns"] < took
