"""With a CUPTI that misbehaves, every operation is still in one sample or one counter, and losses show."""

import json
import sys

import pytest
from harness import DRIVER_API, MS, cuflame, frame_at, job_source, under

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
    assert under(recording.functions("--metric", "count"), "main", "spin") == LAUNCHES
    recording.assert_nothing_lost()


def test_launches_that_the_ring_overtakes_are_counted(stand_in):
    recording = storm(stand_in, FAKE_CUDA_ID_STEP=1 << 18)
    assert (recording.totals["kernels"], recording.totals["dropped"]) == (LAUNCHES, 0)
    assert recording.summary["losses"].get("expired", 0) == recording.totals["unattributed"]


def test_forgotten_launches_keep_their_time(stand_in):
    # The quick kernels wait behind a long one, while later calls use up their ids.
    source = job_source("losses/forgotten")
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
    recording = stand_in.record_python(job_source("losses/bad_folder"))
    assert recording.process.stdout == "done\n"
    assert len([line for line in recording.warnings if "not saved" in line]) == 1


@pytest.mark.full
def test_a_long_run_keeps_a_bounded_and_even_history(stand_in):
    recording = stand_in.record_python(job_source("losses/long_run"))
    recording.assert_nothing_lost()
    (saved,) = recording.folder.glob("*.json")
    widths = json.loads(saved.read_text())["buckets"]["width_ms"][1:]
    assert (set(widths), 250 < len(widths) <= 256) == ({250, 500}, True)


@pytest.mark.parametrize("multiplier", ["ranges", pytest.param("graph", marks=pytest.mark.full)])
def test_stacks_that_multiply_leave_room_for_a_later_line(stand_in, multiplier):
    script = stand_in.script(job_source("losses/multiplying", multiplier=multiplier))
    recording = stand_in.record(sys.executable, script)
    later = recording.stacks("--metric", "count", "--match", "later")
    assert under(later, frame_at(script, "<module>", "# later")) == 1
    assert recording.totals["other"] == 0


def test_a_gpu_that_is_first_used_after_a_pause_was_idle_before_it(stand_in):
    summary = stand_in.record_python(job_source("losses/used_after_pause")).summary
    recorded = pytest.approx(summary["processes"][0]["recorded_ns"], abs=MS)
    assert [gpu["busy_ns"] + gpu["idle_ns"] for gpu in summary["gpus"]] == [recorded, recorded]
