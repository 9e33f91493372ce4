"""With a CUPTI that misbehaves, every operation is still in one sample or one counter, and losses show."""

import json
import sys

import pytest
from harness import DRIVER_API, MS, cuflame, frame_at, under

LAUNCHES = 10_000


def storm(stand_in, **faults):
    return stand_in.record(*DRIVER_API, "storm", LAUNCHES - 1000, **faults)


@pytest.mark.parametrize(
    ("fault", "loss", "words"),
    [
        ("FAKE_CUDA_DROP_EVERY", "cupti-dropped", "dropped by CUPTI"),
        ("FAKE_CUDA_SPOIL_EVERY", "bad-time", "impossible timestamps"),
    ],
)
def test_lost_records_are_counted_and_shown(stand_in, fault, loss, words):
    recording = storm(stand_in, **{fault: 10})
    totals = recording.totals
    assert (totals["kernels"], totals["kernel_ns"], totals["dropped"]) == (9000, 9000 * 100, 1000)
    assert recording.summary["losses"][loss] == 1000
    assert words in recording.process.stderr
    assert words in cuflame("export", recording.folder).stderr


def test_work_from_no_public_call_is_unattributed(stand_in):
    recording = storm(stand_in, FAKE_CUDA_SILENT_EVERY=10)
    assert (recording.totals["kernels"], recording.totals["unattributed"]) == (LAUNCHES, 1000)
    assert recording.stacks()["[unattributed]", "[GPU] spin"] == 1000 * 100
    assert "1,000 operations were counted under [unattributed]" in recording.process.stderr


@pytest.mark.parametrize("edge", [1 << 31, 1 << 32])
def test_correlation_ids_wrap(stand_in, edge):
    recording = storm(stand_in, FAKE_CUDA_FIRST_ID=edge - 5000)
    assert under(recording.stacks("--metric", "count"), "main", "spin") == LAUNCHES
    recording.assert_nothing_lost()


def test_launches_that_the_ring_overtakes_are_counted(stand_in):
    recording = storm(stand_in, FAKE_CUDA_ID_STEP=1 << 18)
    assert (recording.totals["kernels"], recording.totals["dropped"]) == (LAUNCHES, 0)
    assert recording.summary["losses"].get("expired", 0) == recording.totals["unattributed"]


def test_forgotten_launches_keep_their_time(stand_in):
    # The quick kernels wait behind a long one, while later calls use up their ids.
    source = """
gpu.attach()
gpu.spin(3000)
for _ in range(160_000):
    gpu.spin(0.0001)
gpu.synchronise()
"""
    summary = stand_in.record_python(source, FAKE_CUDA_ID_STEP=64).summary
    totals = summary["totals"]
    assert (totals["kernels"], totals["kernel_ns"], totals["dropped"]) == (160_001, 3016 * 10**6, 0)
    assert summary["losses"]["expired"] == totals["unattributed"] > 0


def test_the_death_of_cupti_is_reported_and_the_program_goes_on(stand_in):
    recording = storm(stand_in, FAKE_CUDA_FATAL_AFTER=100)
    assert recording.process.stdout.startswith("storm ")
    (warning,) = recording.warnings
    assert "fatal error" in warning
    assert recording.totals["kernels"] + recording.totals["dropped"] == 100
    assert not recording.summary["processes"][0]["complete"]


def test_a_folder_that_goes_bad_costs_one_warning(stand_in):
    recording = stand_in.record_python("""
import os, shutil, time
shutil.rmtree(os.environ["CUFLAME_OUTPUT"])
open(os.environ["CUFLAME_OUTPUT"], "w").close()
gpu.attach()
for _ in range(5):
    gpu.spin(1)
    time.sleep(0.1)
print("done")
""")
    assert recording.process.stdout == "done\n"
    assert len([line for line in recording.warnings if "not saved" in line]) == 1


@pytest.mark.full
def test_a_long_run_keeps_a_bounded_and_even_history(stand_in):
    recording = stand_in.record_python("""
import time
gpu.attach()
end = time.monotonic() + 80
while time.monotonic() < end:
    gpu.spin(0.1)
    gpu.synchronise()
""")
    recording.assert_nothing_lost()
    (saved,) = recording.folder.glob("*.json")
    widths = json.loads(saved.read_text())["buckets"]["width_ms"][1:]
    assert (set(widths), 250 < len(widths) <= 256) == ({250, 500}, True)


@pytest.mark.parametrize(
    "flood",
    [
        pytest.param(
            """
exec("def launch():\\n" + 10 * "    gpu.spin(0)\\n")
for shift in range(100):  # the first round uses every name
    for row in range(100):
        nvtx.push(b"row %d" % row), nvtx.push(b"column %d" % ((row + shift) % 100))
        launch()
        nvtx.pop(), nvtx.pop()
""",
            id="ranges within ranges",
        ),
        pytest.param(
            """
exec("def launch():\\n" + 800 * "    gpu.spin(0, stream)\\n")
graph = gpu.capture(stream, launch)
for step in range(110):
    nvtx.push(b"step %d" % step)
    gpu.replay(graph, stream), gpu.synchronise()
    nvtx.pop()
""",
            id="a graph within ranges",
        ),
    ],
)
def test_stacks_that_multiply_leave_room_for_a_later_line(stand_in, flood):
    script = stand_in.script(f"""
import time
gpu.attach()
nvtx, stream = gpu.nvtx(), gpu.new_stream()
{flood}
time.sleep(1)
gpu.spin(1, name=b"later")  # later
gpu.synchronise()
""")
    recording = stand_in.record(sys.executable, script)
    later = recording.stacks("--metric", "count", "--match", "later")
    assert under(later, frame_at(script, "<module>", "# later")) == 1
    assert recording.totals["other"] == 0


def test_a_gpu_that_is_first_used_after_a_pause_was_idle_before_it(stand_in):
    summary = stand_in.record_python("""
import time, cuflame
gpu.attach()
gpu.spin(1)
time.sleep(0.2)
with cuflame.paused():
    time.sleep(0.1)
gpu.call("cuCtxSetCurrent", gpu.made_by("cuDevicePrimaryCtxRetain", 1))
gpu.spin(1)
gpu.synchronise()
""").summary
    recorded = pytest.approx(summary["processes"][0]["recorded_ns"], abs=MS)
    assert [gpu["busy_ns"] + gpu["idle_ns"] for gpu in summary["gpus"]] == [recorded, recorded]
