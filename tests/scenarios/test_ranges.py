"""NVTX ranges."""

import json
import sys

import pytest
from harness import MS, cuflame, frame_at, job_source, under

NESTED = job_source("ranges/nested")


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
    recording = cuda.record_python(job_source("ranges/started"))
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
    script = cuda.script(job_source("ranges/new_names"))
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


def test_a_python_block_sees_ranges_without_the_launcher(cuda):
    output = cuda.run_python(job_source("ranges/block"))
    assert output.stdout.split() == ["inside", "1", "1"]


def test_every_layer_keeps_all_its_work(stand_in):
    recording = stand_in.record_python(job_source("ranges/layers", sites=120))
    recording.assert_nothing_lost()
    found = {name: row["gpu_ns"] for name, row in ranges_of(recording.summary).items()}
    assert found == {f"layer {number}": 240_000 for number in range(80)}


def test_past_the_cap_a_range_is_whole_or_its_loss_is_counted(stand_in):
    recording = stand_in.record_python(job_source("ranges/layers", sites=900))
    summary = recording.summary
    assert (summary["totals"]["kernels"], summary["totals"]["other"]) == (144_000, 0)
    rows = ranges_of(summary)
    short = sum(1_800_000 - row["gpu_ns"] for name, row in rows.items() if name[-1].isdigit())
    assert short == 1000 * summary["losses"]["range-cut"]
    assert sum(row["gpu_ns"] for row in rows.values()) == 144_000_000


@pytest.mark.parametrize("is_started", [True, False], ids=["started", "pushed"])
def test_a_tasks_range_holds_its_own_work_and_its_childrens(stand_in, is_started):
    recording = stand_in.record_python(job_source("ranges/tasks", is_started=is_started))
    found = {name: row["gpu_ns"] / MS for name, row in ranges_of(recording.summary).items()}
    assert found == {"all": 165, "small": 10, "large": 90}
